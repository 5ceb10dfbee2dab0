"""Passing a child's output on unchanged, while keeping its last lines."""

from __future__ import annotations

import os
import stat
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress

# A process of its own, so that what the child leaves running can still print when this one has gone. It
# ends when its reader does, as the child would, but outlives the reader of the copy, on stderr.
_TEE = """
exec 4>&1
command -p tee /dev/fd/3 3>&1 >&4 2>/dev/null | { command -p cat >&2 || command -p cat >/dev/null; } 4>&-
"""
_CHUNKS_KEPT = 64
_FLUSH_SECONDS = 1.0


class Relay:
    """Stands between a child and this process's stdout and stderr. A terminal stays a terminal."""

    def __init__(self) -> None:
        self.last_printed = 0.0
        """When the child last printed, by `time.monotonic`."""
        self._chunks: deque[tuple[float, bytes]] = deque(maxlen=_CHUNKS_KEPT)
        self._inlets: dict[int, int] = {}
        self._tees: list[subprocess.Popen[bytes]] = []
        copies, self._copy = os.pipe()
        self._reader = threading.Thread(target=self._read, args=(copies,), daemon=True)
        self._reader.start()
        self.stdout = self._inlet_to(1)
        # Through one inlet, the two keep their order.
        self.stderr = self.stdout if _is_same_file(1, 2) else self._inlet_to(2)
        os.close(self._copy)
        self.fit_terminals()

    def printed_since(self, moment: float) -> str:
        return b"".join(data for when, data in list(self._chunks) if when >= moment).decode(errors="replace")

    def logs_of(self, pid: int) -> list[int] | None:
        """The sizes of the files that a process prints into. None if its output may arrive here."""
        try:
            outlets = [os.stat(f"/proc/{pid}/fd/{number}") for number in (1, 2)]
        except OSError:
            return None
        if all(stat.S_ISREG(each.st_mode) or os.path.samestat(each, os.stat(os.devnull)) for each in outlets):
            return [each.st_size for each in outlets]
        return None

    def fit_terminals(self) -> None:
        import termios

        for inlet, target in self._inlets.items():
            with suppress(termios.error):
                termios.tcsetwinsize(inlet, termios.tcgetwinsize(target))

    def close(self) -> None:
        """Wait until all output is passed on, unless a descendant of the child still holds the pipe open."""
        for inlet in self._inlets:
            os.close(inlet)
        self._reader.join(_FLUSH_SECONDS)
        for tee in self._tees:
            threading.Thread(target=tee.wait, daemon=True).start()

    def _inlet_to(self, target: int) -> int | None:
        import termios

        if not _is_same_file(target, target):  # It is closed.
            return None
        if os.isatty(target):
            outlet, inlet = os.openpty()
            settings = termios.tcgetattr(inlet)
            settings[1] &= ~termios.OPOST  # The real terminal sees to the ends of lines.
            termios.tcsetattr(inlet, termios.TCSANOW, settings)
        else:
            outlet, inlet = os.pipe()
        self._tees.append(
            subprocess.Popen(
                ["/bin/sh", "-c", _TEE, "unspin-relay"],
                stdin=outlet,
                stdout=target,
                stderr=self._copy,
                start_new_session=True,
            )
        )
        os.close(outlet)
        self._inlets[inlet] = target
        return inlet

    def _read(self, copies: int) -> None:
        while data := os.read(copies, 1 << 16):
            self.last_printed = time.monotonic()
            self._chunks.append((self.last_printed, data))
        os.close(copies)


def _is_same_file(one: int, other: int) -> bool:
    try:
        return os.path.sameopenfile(one, other)
    except OSError:
        return False
