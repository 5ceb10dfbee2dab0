"""The ledger file, which is only ever appended to, under a lock."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime

from unspin.errors import Unavailable
from unspin.strikes.counting import NamedCheck, StrikeCounts
from unspin.strikes.entries import VERSION, Entry, line_to_append, parse_entries, read_bytes
from unspin.support.paths import LEDGER_NAME, project_folder, working_folder

_LOCK_SECONDS = 30
_POLL_SECONDS = 0.025
_APPEND_SECONDS = 0.1


class Ledger:
    def __init__(self, path: str | None = None, *, around: str | None = None) -> None:
        """Without a path, the ledger of the project `around` a folder, by default the working one."""
        self.chosen = None if path is None else os.path.realpath(path)
        """The path, if this is not simply the project's ledger."""
        if path is None:
            path = os.path.join(project_folder(around or working_folder()), LEDGER_NAME)
        if os.path.exists(path) and not os.path.isfile(path):
            raise Unavailable(f"{path}: a ledger must be an ordinary file")
        self.path = os.path.realpath(path)
        self.folder = os.path.dirname(os.path.abspath(path))
        self._counted = b"", StrikeCounts()

    def read(self) -> StrikeCounts:
        """Count the entries. It takes no lock, so that a read-only checkout can be read."""
        data = read_bytes(self.path)
        if data and not data.endswith(b"\n"):
            time.sleep(_APPEND_SECONDS)  # The last line may be on its way.
            data = read_bytes(self.path)
        return self._count(data)

    def require_writable(self) -> None:
        """Raise if the ledger cannot be written, so that `run` fails before it starts its command."""
        with self._locked():
            if os.path.exists(self.path):
                open(self.path, "ab").close()

    def append(self, kind: str, name: str, note: str = "", **details: object) -> NamedCheck:
        """Add an entry, and return the state of its check right after it."""
        with suppress(Unavailable):  # Counted beforehand, so that a long ledger does not hold the lock long.
            self._count(read_bytes(self.path))
        with self._locked():
            data = read_bytes(self.path)
            tally = self._count(data)
            now = datetime.now(UTC).isoformat(timespec="seconds")
            entry: Entry = {"kind": kind, "check": name, "note": note, "at": now, **details, "v": VERSION}
            self._write(line := line_to_append(entry, data))
        self._counted = data + line, tally
        return tally.add(entry)

    def _count(self, data: bytes) -> StrikeCounts:
        """Count the entries in `data`, parsing only what was appended since the last count."""
        known, tally = self._counted
        added = None
        if known.endswith(b"\n") and data.startswith(known):
            with suppress(Unavailable):  # Only the whole file gives a faulty line its number.
                added = list(parse_entries(data[len(known) :], self.path))
        if added is None:
            tally = StrikeCounts(parse_entries(data, self.path))
        for entry in added or ():
            tally.add(entry)
        self._counted = data, tally
        return tally

    def _write(self, line: bytes) -> None:
        with open(self.path, "ab", buffering=0) as file:
            size = file.tell()
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)  # A full disk must not leave a torn line.
                raise

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
            with self._acquire():
                yield
        except OSError as error:
            raise Unavailable(
                f"{self.path}: cannot be written: {error.strerror or error}. Nothing was recorded."
            ) from None

    def _acquire(self) -> AbstractContextManager[object]:
        """Take the lock, waiting for as long as other writers keep adding entries."""
        from filelock import FileLock, Timeout  # Slow to import, and readers do without it.

        lock, size = FileLock(f"{self.path}.lock"), None
        while size != (size := os.path.getsize(self.path) if os.path.exists(self.path) else 0):
            with suppress(Timeout):
                return lock.acquire(_LOCK_SECONDS, _POLL_SECONDS)
        raise Unavailable(
            f"{self.path}: another writer has held it for {_LOCK_SECONDS} seconds. Nothing was recorded."
        )
