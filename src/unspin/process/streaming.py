"""Running a check's command in the foreground, on any system, while keeping both ends of its output."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO, NamedTuple

from unspin.engine.secrets import excerpt
from unspin.errors import Unavailable
from unspin.process.stopping import ALREADY_ASKED, ProcessTree, termination_as_exit
from unspin.support.files import discard_output

_KEPT_BYTES = 128 << 10
"""How much is kept of each end of the output."""
_MARK = "UNSPIN_CHECK_RUN"
_GRACE_SECONDS = 3
_LINGER_SECONDS = 2
_TICK_SECONDS = 0.05
_STDOUT, _STDERR = 1, 2
# Ctrl-C as POSIX, a shell and Windows report it.
_INTERRUPTED = (-signal.SIGINT, 128 + signal.SIGINT, 0xC000013A)


class StreamResult(NamedTuple):
    exit_code: int
    output: str
    """Stdout and stderr, in the order in which they arrived."""


class _Capture:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._head = bytearray()
        self._tail = bytearray()
        self._left_out = 0

    def add(self, chunk: bytes) -> None:
        with self._lock:
            room = _KEPT_BYTES - len(self._head)
            self._head += chunk[:room]
            self._tail += chunk[room:]
            self._left_out += max(0, len(self._tail) - _KEPT_BYTES)
            del self._tail[:-_KEPT_BYTES]

    def text(self) -> str:
        with self._lock:
            gap = f"\n[… {self._left_out:,} bytes left out …]\n" if self._left_out else ""
            return (self._head + gap.encode() + self._tail).decode("utf-8", "replace")


class _Relay(threading.Thread):
    """Copies one of the command's streams to ours, unchanged, and to the capture."""

    def __init__(self, source: IO[bytes], target: int, capture: _Capture) -> None:
        super().__init__(daemon=True)
        self._source, self._descriptor, self._capture = source, target, capture
        self._writing = False
        self._in_mid_line = False

    def run(self) -> None:
        with self._source:
            while chunk := self._source.read(1 << 16):
                self._writing = True
                self._capture.add(chunk)
                self._in_mid_line = not chunk.endswith(b"\n")
                self._write(chunk)
                self._writing = False

    def finish(self) -> None:
        """Waits for a slow reader, but not for a server that the command left holding its output."""
        idle = 0.0
        while self.is_alive() and idle < _LINGER_SECONDS:
            self.join(_TICK_SECONDS)
            idle += 0 if self._writing else _TICK_SECONDS

    def end_line(self) -> None:
        if self._in_mid_line:
            self._write(b"\n")

    def _write(self, chunk: bytes) -> None:
        while chunk:
            try:
                chunk = chunk[os.write(self._descriptor, chunk) :]
            except BlockingIOError:
                threading.Event().wait(_TICK_SECONDS)
            except OSError:
                discard_output(self._descriptor)


def run_streaming(arguments: Sequence[str]) -> StreamResult:
    """Raises Unavailable if the command cannot be started, and KeyboardInterrupt if it is interrupted."""
    capture, mark = _Capture(), os.urandom(8).hex()
    with termination_as_exit():
        process = _start(arguments, {**os.environ, _MARK: mark})
        streams = ((process.stdout, _STDOUT), (process.stderr, _STDERR))
        relays = [_Relay(source, target, capture) for source, target in streams if source]
        try:
            for relay in relays:
                relay.start()
            exit_code = process.wait()
        except BaseException as reason:
            first = ALREADY_ASKED if isinstance(reason, KeyboardInterrupt) else None
            tree = ProcessTree(process.pid, lambda: process.poll() is None)
            tree.add_marked(_MARK, mark)
            tree.stop(_GRACE_SECONDS, first)
            raise
        finally:
            for relay in relays:
                relay.finish()
    if exit_code in _INTERRUPTED:
        raise KeyboardInterrupt
    if exit_code:
        for relay in relays:
            relay.end_line()
    return StreamResult(exit_code, capture.text())


def _start(arguments: Sequence[str], env: dict[str, str]) -> subprocess.Popen[bytes]:
    program = arguments[0]
    if sys.platform == "win32":
        program = shutil.which(program) or program  # Finds `npm.cmd` for `npm`.
    # Two pipes would shuffle the lines that a terminal, or `2>&1`, shows in order.
    errors = subprocess.STDOUT if _streams_are_joined() else subprocess.PIPE
    try:
        return subprocess.Popen(
            [program, *arguments[1:]], stdout=subprocess.PIPE, stderr=errors, bufsize=0, env=env
        )
    except OSError as error:
        hint = " For a line of shell, use `-- sh -c '…'`." if " " in program or "=" in program else ""
        raise Unavailable(
            f"cannot start {excerpt(program, 200)!r}: {error.strerror}. Nothing was recorded.{hint}"
        ) from None


def _streams_are_joined() -> bool:
    try:
        # Windows numbers no pipe, so that any two look the same.
        return os.fstat(_STDOUT).st_ino != 0 and os.path.sameopenfile(_STDOUT, _STDERR)
    except OSError:
        return False
