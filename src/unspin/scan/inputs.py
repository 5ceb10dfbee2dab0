"""From the command's arguments to the list of files."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from unspin.errors import BadInput
from unspin.hosts.table import HOSTS
from unspin.transcripts.source import STDIN

_NEVER_ENTERED = (".git", ".hg", ".venv", "__pycache__", "node_modules")


class Input(NamedTuple):
    path: str
    size: int
    changed: float | None
    named: bool
    """Whether it was named on the command line, and so must be a transcript."""


def find_inputs(arguments: Sequence[str], *, by_number: bool = False) -> list[Input]:
    """Each file once, in the order given. Without arguments, the hosts' history.

    `by_number`: within a folder or a pattern, `9.log` comes before `10.log`.
    """
    found: dict[object, Input] = {}
    for path, named in _given(arguments, _numbered if by_number else str) if arguments else _history():
        try:
            status = os.stat(path) if path != STDIN else None
        except OSError:
            status = None  # Whoever opens it will say why. On a cluster, a worker may well be able to.
        identity = (status.st_dev, status.st_ino) if status and status.st_ino else path
        if identity not in found or named:
            found[identity] = _input(path, status, named)
    return list(found.values())


def out_of_order(paths: list[str]) -> tuple[str, str] | None:
    """Two files that the shell's alphabetical order has put out of numerical order, if any."""
    pairs = pairwise(paths) if paths == sorted(paths) else ()
    return next(((one, other) for one, other in pairs if _numbered(one) > _numbered(other)), None)


def _numbered(path: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)


def _input(path: str, status: os.stat_result | None, named: bool) -> Input:
    if status is None:
        return Input(path, 0, None, named)
    # A database in use takes its changes in a file beside it.
    in_use = os.path.exists(f"{path}-wal")
    return Input(path, status.st_size, None if in_use else status.st_mtime, named)


def _given(arguments: Sequence[str], order: Callable[[str], str]) -> Iterator[tuple[str, bool]]:
    for argument in arguments:
        is_pattern = glob.has_magic(argument) and not os.path.lexists(argument)
        paths = (
            sorted(glob.glob(os.path.expanduser(argument), recursive=True), key=order)
            if is_pattern
            else [argument]
        )
        if not paths:
            raise BadInput(f"{argument}: no file matches this pattern")
        for path in paths:
            if path != STDIN and os.path.isdir(path):
                yield from ((file, False) for file in _files_under(path, order))
            else:
                yield path, not is_pattern


def _files_under(folder: str, order: Callable[[str], str]) -> Iterator[str]:
    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = sorted(set(folders).difference(_NEVER_ENTERED), key=order)
        # Opening a pipe or a device would wait for ever.
        yield from filter(os.path.isfile, (os.path.join(parent, name) for name in sorted(names, key=order)))
    # Passed on like files, so that each is named with its cause.
    yield from (error.filename for error in closed)


def _history() -> Iterator[tuple[str, bool]]:
    for folder, globs in (place for host in HOSTS.values() for place in host.history.items()):
        patterns = (os.path.join(glob.escape(folder()), pattern) for pattern in globs)
        paths = {path for pattern in patterns for path in glob.glob(pattern, recursive=True)}
        # While Codex packs or unpacks a session, it is there twice.
        paths -= {f"{path}.zst" for path in paths}
        yield from ((path, False) for path in sorted(paths) if _holds_data(path))


def _holds_data(path: str) -> bool:
    """Whether a file has content. An empty one is a session that has only just begun."""
    try:
        return os.path.isfile(path) and os.path.getsize(path) > 0
    except OSError:
        return False  # The host has just cleared it away.
