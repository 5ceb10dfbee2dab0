"""Following a file that a host is writing, also when it is moved away, deleted or written anew."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

_MOST_HELD = 4
_REMEMBERED_BYTES = 256

_Identity = tuple[int, int]


class GrowingFile:
    def __init__(self, path: str) -> None:
        self._path = path
        self._held: dict[_Identity, BinaryIO] = {}
        """The files that have had this path. The host may go on writing to one that was moved."""
        self._read: dict[_Identity, tuple[int, bytes]] = {}
        """How far each was read, and what stood just before that place."""

    def new_lines(self, *, hold: bool) -> Iterator[bytes]:
        """The lines written since the last call. With `hold`, the file stays open until a call without it."""
        with suppress(OSError, ValueError):
            facts = os.stat(self._path)
            identity = facts.st_dev, facts.st_ino
            has_news = facts.st_size != self._read.get(identity, (0, b""))[0]
            if identity not in self._held and stat.S_ISREG(facts.st_mode) and (hold or has_news):
                self._held[identity] = open(self._path, "rb")  # noqa: SIM115
        for identity in list(self._held):
            with suppress(OSError):
                yield from self._lines_of(identity)
            if not hold or len(self._held) > _MOST_HELD:
                self._held.pop(identity).close()

    def _lines_of(self, identity: _Identity) -> Iterator[bytes]:
        file, (offset, before) = self._held[identity], self._read.get(identity, (0, b""))
        file.seek(0, os.SEEK_END)  # drops what is buffered
        file.seek(offset - len(before))
        if file.read(len(before)) != before:
            file.seek(0)
        while (line := file.readline()).endswith(b"\n"):
            self._read[identity] = file.tell(), line[-_REMEMBERED_BYTES:]
            yield line.lstrip(b"\0")  # A file that was emptied under its writer begins with a hole.
