"""Passing a child's output on unchanged, while keeping its last lines."""

from __future__ import annotations

import os
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress

# A process of its own, so that what the child leaves running can still print when this one has gone.
_TEE = 'trap "" PIPE; command -p tee "/dev/fd/$1"'
_CHUNKS_KEPT = 64
_FLUSH_SECONDS = 1.0


class Relay:
    """Stands between a child and this process's stdout and stderr. A terminal stays a terminal."""

    def __init__(self) -> None:
        self.last_printed = 0.0
        """By `time.monotonic`."""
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

    def is_fed_by(self, pid: int) -> bool:
        """Whether that process prints here, and not into a log. Where that cannot be told, it may."""
        try:
            outlets = [os.stat(f"/proc/{pid}/fd/{number}") for number in (1, 2)]
        except OSError:
            return True
        return any(os.path.samestat(outlet, os.fstat(inlet)) for outlet in outlets for inlet in self._inlets)

    def fit_terminals(self) -> None:
        import termios

        for inlet, target in self._inlets.items():
            with suppress(termios.error):
                termios.tcsetwinsize(inlet, termios.tcgetwinsize(target))

    def close(self) -> None:
        """Returns when all is passed on, unless something that the child started still holds an inlet."""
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
                ["/bin/sh", "-c", _TEE, "unspin-relay", str(self._copy)],
                stdin=outlet,
                stdout=target,
                stderr=subprocess.DEVNULL,
                pass_fds=[self._copy],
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
