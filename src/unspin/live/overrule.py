"""Pauses, which a person sets, and the refusal of an agent that tries to overrule unspin itself."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from unspin.errors import UnspinError
from unspin.support.files import read_text, write_atomically
from unspin.support.paths import main_checkout, state_folder

_VERSION = 1
_PERSONS_COMMANDS = ("allow", "answer", "pause")
# None of these switches anything off.
_HARMLESS_OPTIONS = ("--help", "-h", "--dry-run", "--end")


def paused_until(project: str) -> float | None:
    """When the project's pause ends, if it is paused. A pause of a main checkout covers its worktrees."""
    pauses = _pauses()
    ends = [pauses[key] for key in (project, main_checkout(project)) if key in pauses] if pauses else []
    return max(ends, default=None)


def set_pause(project: str, until: float | None) -> None:
    """Pause the project until that time, or with None end every pause that covers it."""
    pauses = _pauses()
    if until is None:
        pauses = {key: end for key, end in pauses.items() if key not in (project, main_checkout(project))}
    else:
        pauses[project] = until
    with suppress(OSError):  # the write says why
        os.makedirs(state_folder(), mode=0o700, exist_ok=True)
    write_atomically(_file(), json.dumps({"version": _VERSION, "until": pauses}), private=True)


def refusal(command: str) -> str | None:
    """What to tell an agent whose shell command would run one of the person's own commands."""
    if "unspin" not in command or not any(verb in command for verb in _PERSONS_COMMANDS):
        return None
    from unspin.strikes.commands import commands_in
    from unspin.strikes.evasion import own_calls

    for call in own_calls(commands_in(command, None)):
        if call.verb in _PERSONS_COMMANDS and not any(map(call.options.__contains__, _HARMLESS_OPTIONS)):
            return (
                f"Tell the person what you need. You are not allowed to run `unspin {call.verb}`: "
                "only a person may, from their own terminal."
            )
    return None


def _pauses() -> dict[str, float]:
    """The pauses in force. A file that cannot be read holds none, so protection stays on."""
    try:
        stored = json.loads(read_text(_file()))["until"]
        return {project: float(end) for project, end in stored.items() if float(end) > time.time()}
    except (UnspinError, ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return {}


def _file() -> str:
    return os.path.join(state_folder(), "pauses.json")
