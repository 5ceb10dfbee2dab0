"""Taking off what hosts and tool servers put around a result."""

from __future__ import annotations

import re
from typing import NamedTuple

from unspin.engine.observe.own_text import without_warning
from unspin.engine.patterns.host_wrappers import CODE, HEADS, TAILS
from unspin.engine.patterns.pattern import Table
from unspin.engine.text import LazyPattern, digest, without_terminal_codes

# Of a longer result only both ends are read, with a digest standing in for the middle.
_END = 32_000
_EDGE = 400


class Result(NamedTuple):
    text: str
    exit_code: int | None
    running: bool
    """Whether the host says that the command has not ended."""
    rejected: bool
    """Whether the wrapper itself says that the call failed."""


_HEAD_HINTS = tuple(hint for wrapper in HEADS for hint in wrapper.hints)
_TAILS = Table(TAILS, "</|exit")
# What hosts put in place of an empty result.
_NO_OUTPUT = frozenset(
    {"(empty)", "(no output)", "(no new output)", "(Bash completed with no output)", "(No content)"}
)
_CODE_POINT = LazyPattern(r"\\u(?![dD][89a-fA-F]|00[01])([0-9a-fA-F]{4})")
_ENVELOPE = LazyPattern(r'.*"text": ?"')
_JSON_EXIT_CODE = LazyPattern(rf'"(?:exit_?[cC]ode|return_?code)": ?{CODE}')
_JSON_EXIT_HINTS = ('"exit_code"', '"exitCode"', '"returncode"', '"return_code"')

_CUT_HINTS = ("truncated", "omitted", "elided", " cut", "too long", "too large", "persisted")
_CUT = LazyPattern(
    r"(?i)\d (?:characters|chars|tokens|lines|bytes) (?:truncated|omitted|elided|cut)|\[cut \d"
    r"|(?:output|observation|content) (?:was |is )?(?:truncated|too large)|truncated output|\[truncated"
    r"|last command was too long|persisted[-_]output|\.\.\. ?\(?truncated"
)


def result_of(output: str) -> Result:
    if len(output) > 2 * _END:
        output = without_warning(output)
        output = f"{output[:_END]}\n{digest(output[_END:-_END])}\n{output[-_END:]}"
    text = without_terminal_codes(without_warning(output))
    found: dict[str, str | None] = {}
    text = _without_tails(_without_heads(text, found), found).strip()
    if text[:1] in "{[" and text:
        text = _unescaped(text, found)
    code = found.get("code")
    return Result(
        "" if len(text) < 40 and text in _NO_OUTPUT else text,
        int(code) if code else None,
        bool(found.get("running")),
        bool(found.get("rejected")),
    )


def inner_text(text: str) -> str:
    """What a tool server's JSON envelope holds, or else the text itself."""
    if text[:1] not in ("{", "[") or not (start := _ENVELOPE.regex.search(text, 0, 120)):
        return text
    end = text.rfind('"annotations"', -200)
    return text[start.end() : end if end > 0 else None].rstrip('", ')


def is_cut(output: str) -> bool:
    """Whether the host left part of the result out."""
    text = output if len(output) <= 2 * _END else output[:_END] + output[-_END:]
    return (
        any(
            _CUT.regex.search(text, max(0, found.start() - 40), found.end() + 20)
            for hint in _CUT_HINTS
            if hint in text
            for found in re.finditer(hint, text)
        )
        or "[cut " in text
    )


def _without_heads(text: str, found: dict[str, str | None]) -> str:
    if (head := text[:30].lower()).startswith(_HEAD_HINTS):
        for wrapper in HEADS:
            if head.startswith(wrapper.hints) and (match := wrapper.regex.match(text)):
                text = text[match.end() :]
                found |= match.groupdict()
                if not (head := text[:30].lower()).startswith(_HEAD_HINTS):
                    break
    return text


def _without_tails(text: str, found: dict[str, str | None]) -> str:
    hints = _TAILS.hints_in(text[-_EDGE:].lower())
    for wrapper in _TAILS.rows_with(hints) if hints else ():
        if match := wrapper.regex.search(text, max(0, len(text) - _EDGE)):
            text = text[: match.start()]
            found["code"] = match.groupdict().get("code") or found.get("code")
    return text


def _unescaped(text: str, found: dict[str, str | None]) -> str:
    """JSON with its escapes undone, however deeply it is quoted, and even if it is cut short."""
    if "\\" in text:
        # Left as numbers, different answers in a script such as Chinese would look alike.
        if "\\u" in text:
            text = _CODE_POINT.regex.sub(lambda found: chr(int(found[1], 16)), text)
        text = text.replace("\\n", "\n").replace("\\t", "\t").replace("\\", "")
    edges = text[:_EDGE] + text[-_EDGE:]
    if "ode" in edges and any(hint in edges for hint in _JSON_EXIT_HINTS):
        match = _JSON_EXIT_CODE.regex.search(edges)
        found["code"] = match["code"] if match else found.get("code")
    return text
