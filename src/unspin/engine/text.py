"""Making text from agents and tools short and harmless before it is shown."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable
from functools import cached_property


class LazyPattern:
    """A regular expression that is compiled at its first use: a hook call needs few, and each costs time."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.source)


_LONG_TEXT = 4000
_TERMINAL_CODE = LazyPattern(
    r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\(B)"
)
_UNPRINTABLE = LazyPattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# What hosts and models take for the frame of a message: any closing tag, and tags such as `<tool_result>`.
_FRAME = LazyPattern(
    r"(?i)<(?= ?/ ?[a-z]|\||[a-z]{1,40}[-_:][a-z][\w:-]{0,40}[ >]|(?:system|user|assistant|human)\b)"
)


def digest(text: str, start: int = 0) -> int:
    """A hash that is the same in every process, unlike `hash`."""
    return zlib.crc32(text.encode("utf-8", "replace"), start)


def blurred(text: str) -> str:
    """A lossy form of a text whose hash is safe to commit: each word, or part of a long text, keeps 12 bits.

    So one in 4,096 of all guesses at a secret fits, and trying them cannot tell which is right.
    """
    size = _LONG_TEXT
    pieces = text.split() if len(text) <= size else [text[at : at + size] for at in range(0, len(text), size)]
    return "".join([f"{digest(piece) & 0xFFF:03x}" for piece in pieces])


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODE.regex.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Text that cannot steer a terminal and can always be encoded. Tabs and newlines stay."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    text = without_terminal_codes(text).replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.regex.sub("\ufffd", text)


def inert(text: str) -> str:
    """Untrusted text, made safe for a model to read: it cannot open or close a host's tags."""
    return _FRAME.regex.sub("&lt;", text) if "<" in text else text


def shortened(text: str, limit: int, length: int = 0) -> str:
    """Both ends of a long text, since commands put what matters first or last.

    `length` is that of the whole, if the text is only its two ends already.
    """
    if len(text) <= limit:
        return text
    head = limit // 3
    return (
        f"{text[:head]}\n[… {(length or len(text)) - limit:,} characters left out …]\n{text[head - limit :]}"
    )


def one_line(text: str, limit: int = 160) -> str:
    line = " ".join(printable(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a misspelt name, with the nearest right one."""
    from difflib import get_close_matches

    choices = sorted(known)
    nearest = get_close_matches(name[:100].lower(), choices, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {one_line(', '.join(choices), 300)}"
    return f"unknown {kind} {one_line(name, 60)!r}; {hint}"


def joined(*messages: str) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, messages)))
