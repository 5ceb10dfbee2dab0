"""Writing others' text into Markdown so that it stays text: no link, image, tag or heading comes of it."""

from __future__ import annotations

import re

from unspin.engine.text import LazyPattern, printable

_LIVE = LazyPattern(
    r"«(?P<quoted> ?+[^«»\n]++)»"
    r"|(?P<span>(?<!`)(?P<ticks>`{1,9}+)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`))"
    r"|(?P<address>(?i:https?://|ftp://|www\.)[^\s`«]*[\w/]|(?<![\w.+-])[\w.+-]++@[\w-]++\.[\w.-]*\w)"
    r"|[\\`*<~]|&(?=#?\w+;)|(?<![^\W_])_|(?<=\])[(:]|^[#>|=+-]"
)


def prose(text: str) -> str:
    """One paragraph. Its code spans stay, and quotations and addresses become code spans."""
    return _LIVE.regex.sub(_harmless, " ".join(printable(text).split()))


def code(text: str) -> str:
    line = " ".join(printable(text).split())
    ticks = "`" * (_longest_backticks(line) + 1)
    padding = " " if len(ticks) > 1 else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def fenced(text: str) -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}\n{text}\n{fence}"


def _harmless(found: re.Match[str]) -> str:
    if found["quoted"]:
        return f"«{code(found['quoted'])}»"
    if found["address"]:
        # Backticks next to those of a neighbour would change where the span ends.
        return (
            f" {code(found[0])} "
            if "`" in found.string[max(0, found.start() - 1) : found.end() + 1]
            else code(found[0])
        )
    return found["span"] or f"\\{found[0]}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0) if "`" in text else 0
