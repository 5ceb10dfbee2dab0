"""Calls that the policy ignores, and the setting that would make it ignore more."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from unspin.engine.judge.records import Record
from unspin.engine.observe.calls import Call
from unspin.engine.policy import Policy
from unspin.engine.secrets import MASK, masked

_LONGEST_PATTERN = 160
_MOST_PATTERNS = 8


def is_ignored(call: Call, policy: Policy) -> bool:
    if policy.ignore_tools and any(_matches(name.lower(), call.tool.lower()) for name in policy.ignore_tools):
        return True
    patterns = policy.ignore_commands if call.command else ()
    return bool(patterns) and any(_matches(pattern.strip(), call.text.strip()) for pattern in patterns)


def exemption_for(records: Sequence[Record], policy: Policy) -> str:
    """Lines for `unspin.toml` that exempt these calls, besides those that are exempt already."""
    commands = [_pattern_for(record.attempt.call) for record in records if record.is_shell]
    tools = [record.attempt.tool for record in records if not record.is_shell]
    lines = [
        _setting("ignore_commands", policy.ignore_commands, commands),
        _setting("ignore_tools", policy.ignore_tools, tools),
    ]
    return "\n".join(filter(None, lines))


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
