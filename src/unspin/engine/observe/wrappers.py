"""Taking off what hosts and tool servers put around a result."""

from __future__ import annotations

import re
from typing import NamedTuple

from unspin.engine.observe.own_text import without_warning
from unspin.engine.text import LazyPattern, digest, without_terminal_codes

# Of a longer result only both ends are read, with a digest standing in for the middle.
_END = 32_000
_EDGE = 400


class Result(NamedTuple):
    text: str
    exit_code: int | None
    running: bool
    """The host says that the command has not ended."""
    rejected: bool
    """The wrapper itself says that the call failed."""


class _Wrapper(NamedTuple):
    hints: tuple[str, ...]
    pattern: LazyPattern
    """It may name the groups `code`, `running` and `rejected`."""


def _wrapper(hints: str, pattern: str) -> _Wrapper:
    return _Wrapper(tuple(hints.split("|")), LazyPattern(pattern))


_CODE = r"(?P<code>-?\d{1,10})"

# A result that starts with one of the hints loses what the pattern matches there.
_HEADS = (
    _wrapper("<untrusted_context>", r"<untrusted_context>\n?"),
    _wrapper(
        "Chunk ID: |Wall time",
        rf"(?:Chunk ID: \w+\n)?Wall time[^\n]*\n(?:Process exited with code {_CODE}\n"
        r"|(?P<running>Process running)[^\n]*\n)?(?:Original token count: \d+\n)?Output:\n?",
    ),
    _wrapper(
        "Script ",
        r"Script (?:(?P<running>running)|(?P<rejected>failed)|completed)[^\n]*\nWall time[^\n]*\nOutput:\n?",
    ),
    _wrapper("Exit code", rf"Exit code:? {_CODE}(?:\n|$)(?:Wall time[^\n]*\n(?:Total[^\n]*\n)?Output:\n?)?"),
    _wrapper("<returncode>", rf"<returncode>{_CODE}</returncode>\n(?:<output>\n)?"),
    _wrapper("[exit_code=", rf"\[exit_code={_CODE}\]"),
    _wrapper("<tool_use_error>", r"(?P<rejected><tool_use_error>)"),
    _wrapper("Command: ", r"Command: [\s\S]{1,4000}?\nDirectory: [^\n]*\n(?=Output: )"),
    _wrapper("Output: ", r"Output: "),
    _wrapper("<persisted-output>|[persisted_output]", r"(?:[^\n]*\n){2}"),
)
_HEAD_HINTS = tuple(hint for wrapper in _HEADS for hint in wrapper.hints)

# A result that holds one of the hints near its end loses all from where the pattern matches.
_TAILS = (
    _wrapper("Error: (none)", rf"\nError: \(none\)\nExit Code: {_CODE}"),
    _wrapper("</", r"</(?:output|untrusted_context|tool_use_error)>\s*$"),
    _wrapper("</usage>", r"\n(?:agentId: [^\n]*\n)?<usage>"),
    _wrapper(
        "Process Group PGID", rf"(?:\nExit Code: {_CODE})?\n(?:Background PIDs[^\n]*\n)?Process Group PGID"
    ),
    _wrapper(
        "exit code",
        rf"\[(?:The command completed|Command finished) with exit code {_CODE}\.?\](?:\n\[[^\n]*)*\s*$",
    ),
    _wrapper("exited with code", rf"\(?(?:Command|Process) exited with code {_CODE}[.)]*\s*$"),
    _wrapper("Exit Code: ", rf"\nExit Code: {_CODE}\s*$"),
)
_NO_OUTPUT = frozenset(
    {"(empty)", "(no output)", "(no new output)", "(Bash completed with no output)", "(No content)"}
)
_ENVELOPE = LazyPattern(r'.*"text": ?"')
_JSON_EXIT_CODE = LazyPattern(rf'"(?:exit_?[cC]ode|return_?code)": ?{_CODE}')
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
    if text.startswith(_HEAD_HINTS):
        for hints, pattern in _HEADS:
            if text.startswith(hints) and (match := pattern.regex.match(text)):
                text = text[match.end() :]
                found |= match.groupdict()
    text = _without_tails(text, found).strip()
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


def _without_tails(text: str, found: dict[str, str | None]) -> str:
    edge = text[-_EDGE:]
    for (hint,), pattern in _TAILS:
        if hint in edge and (match := pattern.regex.search(text, max(0, len(text) - _EDGE))):
            text = text[: match.start()]
            found["code"] = match.groupdict().get("code") or found.get("code")
    return text


def _unescaped(text: str, found: dict[str, str | None]) -> str:
    """JSON with the lines of its strings set free, however deeply it is quoted, and even if it is cut."""
    if "\\" in text:
        text = text.replace("\\n", "\n").replace("\\t", "\t").replace("\\", "")
    edges = text[:_EDGE] + text[-_EDGE:]
    if "ode" in edges and any(hint in edges for hint in _JSON_EXIT_HINTS):
        match = _JSON_EXIT_CODE.regex.search(edges)
        found["code"] = match["code"] if match else found.get("code")
    return text
