"""Calls that the policy ignores and findings that it expects, and the entries that would add to them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from unspin.engine.judge.records import Record
from unspin.engine.observe.calls import Call
from unspin.engine.observe.noise import without_noise
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.outcomes import telling_lines
from unspin.engine.policy import Policy
from unspin.engine.secrets import MASK, masked

_LONGEST_PATTERN = 160
_MOST_PATTERNS = 8
_MOST_ENTRIES = 20
_CALL = "$ "
_NAMING_SIGNS = ("failed-test", "failed-line", "tap", "error-line", "exception", "system-error")


def is_ignored(call: Call, policy: Policy) -> bool:
    if policy.ignore_tools and any(_matches(name.lower(), call.tool.lower()) for name in policy.ignore_tools):
        return True
    patterns = policy.ignore_commands if call.command else ()
    return bool(patterns) and any(_matches(pattern.strip(), call.text.strip()) for pattern in patterns)


def is_expected(seen: Observation, policy: Policy) -> bool:
    """Whether every failure that the result names is expected. If it names none, whether the call is."""
    call = seen.call
    if lines := _failure_lines(seen.result.text) if seen.failed else []:
        entries = [f"*{_plain(entry)}*" for entry in policy.expected if not entry.startswith(_CALL)]
        entries = [entry for entry in entries if entry.strip("*")]
        return all(any(_matches(entry, _plain(line)) for entry in entries) for line in lines)
    named = (call.text if call.command else call.tool).strip()
    return any(
        _matches(entry[len(_CALL) :].strip(), named) for entry in policy.expected if entry.startswith(_CALL)
    )


def finding_for(records: Sequence[Record]) -> str:
    """The entries for `expected` that cover these steps, one a line."""
    entries = []
    for record in records:
        attempt = record.attempt
        lines = (
            [_pattern_for(line).rstrip("*") for line in _failure_lines(attempt.output)]
            if record.failed
            else []
        )
        if not (lines or _is_edit_tool(record)):
            lines = [_CALL + (_pattern_for(attempt.call) if record.is_shell else attempt.tool)]
        entries += lines
    return "\n".join(list(dict.fromkeys(entries))[-_MOST_ENTRIES:])


def _failure_lines(text: str) -> list[str]:
    """The lines that name what failed, however much of the output around them a command shows."""
    signed = [(sign.name, line) for sign, line in telling_lines(text) if sign.means]
    for name in _NAMING_SIGNS:
        if lines := [line for sign, line in signed if sign == name]:
            return lines
    return [line for _, line in signed] or text.strip().splitlines()[-1:]


def _plain(line: str) -> str:
    # Runners cut the reason after a test's name to the width of the terminal.
    line = line.partition(" - ")[0] if line.startswith("FAILED ") else line
    return "".join(
        without_noise(f"\n{line}".encode("utf-8", "replace"), failed=True).decode("latin-1").split()
    )


def exemption_for(records: Sequence[Record], policy: Policy) -> str:
    """Lines for `unspin.toml` that exempt these calls, besides those that are exempt already."""
    commands = [_pattern_for(record.attempt.call) for record in records if record.is_shell]
    tools = [record.attempt.tool for record in records if not (record.is_shell or _is_edit_tool(record))]
    lines = [
        _setting("ignore_commands", policy.ignore_commands, commands),
        _setting("ignore_tools", policy.ignore_tools, tools),
    ]
    return "\n".join(filter(None, lines))


def _is_edit_tool(record: Record) -> bool:
    """To exempt one would hide every loop of edits."""
    return record.kind == "edit" and not record.is_shell


def _matches(pattern: str, text: str) -> bool:
    first, *rest = pattern.split("*")
    if not rest or not text.startswith(first):
        return text == pattern
    position = len(first)
    for part in rest[:-1]:
        position = text.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return text.endswith(rest[-1], position)


def _pattern_for(command: str) -> str:
    command = command.strip()
    shown = command[:_LONGEST_PATTERN].partition("\n")[0].partition(MASK)[0].partition("\ufffd")[0]
    return shown if shown == command else f"{shown}*"


def _setting(name: str, present: Iterable[str], added: list[str]) -> str:
    values = dict.fromkeys([*map(masked, present), *list(dict.fromkeys(added))[-_MOST_PATTERNS:]])
    return f"{name} = {json.dumps(list(values), ensure_ascii=False)}" if added else ""
