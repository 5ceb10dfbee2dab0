"""The hook's test of a shell command against the stopped checks. It is quick while none is stopped."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from unspin.errors import Unavailable
from unspin.support.paths import LEDGER_NAME, project_folder

_MAX_FOLDERS = 8
# Counting a longer ledger costs more than searching it for the command.
_MAX_COUNTED_BYTES = 400_000


def refusal(command: str | Sequence[str], folder: str) -> str | None:
    """The refusal for a `command` that would bypass a stopped check when run in `folder`, or None.

    Raises Unavailable if a ledger that matters to the command is damaged.
    """
    line = command if isinstance(command, str) else " ".join(command)
    projects = set(map(project_folder, _folders_named(line, folder)))
    if "--ledger" not in line and not any(map(_may_have_a_stop, projects)):
        return None
    from unspin.strikes.evasion import find_evasion

    evasion = find_evasion(command, folder)
    return evasion.message() if evasion else None


def _folders_named(line: str, folder: str) -> list[str]:
    """The folders that a shell line may `cd` to. It is rough, and only rules out that a ledger matters."""
    folders = [folder]
    for rest in line.split("cd ", _MAX_FOLDERS)[1:]:
        rest = rest[:1000].lstrip()
        quoted = rest.startswith(("'", '"'))
        target = rest[1:].partition(rest[0])[0] if quoted else rest.partition("\n")[0].partition(" ")[0]
        with suppress(ValueError):  # `~name`, with a name that no user can have.
            folders.append(os.path.join(folder, os.path.expanduser(target.rstrip(";&"))))
    return folders


def _may_have_a_stop(project: str) -> bool:
    path = os.path.join(project, LEDGER_NAME)
    if not os.path.isfile(path):
        return False
    from unspin.strikes.counting import StrikeCounts
    from unspin.strikes.entries import parse_entries, read_bytes

    try:
        if os.path.getsize(path) > _MAX_COUNTED_BYTES:
            return True
        return bool(StrikeCounts(parse_entries(read_bytes(path), path)).stopped())
    except (OSError, Unavailable):
        return True
