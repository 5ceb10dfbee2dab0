"""The process between unspin and a command in the background.

It copies the command's output to files, holds it to its timeout, ends whatever it leaves behind and writes
down how it ended. Being a process of its own, it goes on doing so when unspin is killed.

It is started before every command, so it imports little.
"""

import os
import select
import signal
import sys
import time
from contextlib import suppress

from unspin.process.stopping import ProcessTree

MAX_OUTPUT_BYTES = 32 << 20
"""Of a longer stream, only this much of the start is kept, and the end."""
ENDING_FILE = "ending"
"""Holds `HOW EXIT_CODE SECONDS`, once nothing of the command runs any more."""
CALL_OFF_FILE = "call-off"
"""Creating this file cancels the command."""
STARTED_FILE = "started"
"""Holds `PID DEADLINE GRACE`, in case the keeper is killed. It is locked while the keeper lives."""
RESERVE_FILE = "reserve"
"""Reserves disk space that is freed at the end, so that a full disk loses no result or short output."""
UNSTARTED = 127

_POLL_SECONDS = 0.2
_KEPT_END_BYTES = 64 << 10
_LINGER_SECONDS = 2.0
_DRAIN_SECONDS = 5.0
_PR_SET_CHILD_SUBREAPER = 36


class _Copy:
    """One of the command's streams on its way to a file."""

    def __init__(self, path: str) -> None:
        self.source, self.inlet = os.pipe()
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        self.size = 0
        self.end = b""
        self.unwritten = bytearray()

    def pump(self) -> bool:
        chunk = os.read(self.source, 1 << 16)
        room = max(0, MAX_OUTPUT_BYTES - self.size)
        self.size += len(chunk)
        self.end = (self.end + chunk[room:])[-_KEPT_END_BYTES:]
        self.write(chunk[:room])
        return bool(chunk)

    def write(self, data: bytes) -> None:
        self.unwritten += data
        with suppress(OSError):
            while self.unwritten:
                del self.unwritten[: os.write(self.file, self.unwritten)]


class _Keeper:
    def __init__(self, folder: str, lifeline: int) -> None:
        self.copies = [_Copy(os.path.join(folder, name)) for name in ("stdout", "stderr")]
        self.open_copies = {copy.source: copy for copy in self.copies}
        self.lifelines = [lifeline] if lifeline >= 0 else []
        self.folder = folder
        self.is_abandoned = False
        self.leader = 0
        self.exit_code: int | None = None
        self.called_off = False
        self.alarm, bell = os.pipe()
        os.set_blocking(bell, False)
        signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)

    def run(self, command: list[str], timeout: float, grace: float) -> str:
        started = self._open_started()
        try:
            self._start(command)
        except OSError as error:
            self.copies[1].write(os.fsencode(f"{command[0]}: cannot be started: {error.strerror}\n"))
            self.exit_code = UNSTARTED
            return "unstarted"
        with suppress(OSError):
            os.write(started, f"{self.leader} {time.time() + timeout} {grace}".encode())
        deadline = time.monotonic() + timeout
        while self.exit_code is None and not self.called_off and (left := deadline - time.monotonic()) > 0:
            self._attend(min(left, _POLL_SECONDS))
            self.called_off |= os.path.exists(os.path.join(self.folder, CALL_OFF_FILE))
        how = "exited" if self.exit_code is not None else "called-off" if self.called_off else "timed-out"
        # A child that outlives the command by a moment is often still writing, as `tee` is.
        tree = ProcessTree(self.leader, lambda: self._attend(0), root=os.getpid())
        if how != "exited" or not tree.ends_within(_LINGER_SECONDS):
            tree.stop(grace)
        self._drain()
        return how

    def finish(self, how: str, seconds: float) -> None:
        if self.is_abandoned:  # Nobody is left to remove the output, which is not masked.
            import shutil

            return shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            os.unlink(os.path.join(self.folder, RESERVE_FILE))
        exit_code = -signal.SIGKILL if self.exit_code is None else self.exit_code
        # The ending takes its room before the output does.
        write_ending(self.folder, "unkept", exit_code, seconds, is_final=False)
        for copy in self.copies:
            copy.write(copy.end)
        is_unkept = how == "exited" and exit_code == 0 and self.copies[0].unwritten
        return write_ending(self.folder, "unkept" if is_unkept else how, exit_code, seconds)

    def _open_started(self) -> int:
        import fcntl

        file = os.open(os.path.join(self.folder, STARTED_FILE), os.O_WRONLY | os.O_CREAT, 0o600)
        fcntl.flock(file, fcntl.LOCK_EX)
        return file

    def _start(self, command: list[str]) -> None:
        _adopt_orphans()
        self.leader = os.posix_spawnp(
            command[0],
            command,
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, copy.inlet, fd) for fd, copy in enumerate(self.copies, 1)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
        for copy in self.copies:
            os.close(copy.inlet)

    def _on_signal(self, number: int, frame: object) -> None:
        self.called_off |= number != signal.SIGCHLD

    def _attend(self, seconds: float) -> bool:
        """Copy output and reap children for up to this long, and say whether any child still runs."""
        for ready in select.select([self.alarm, *self.lifelines, *self.open_copies], [], [], seconds)[0]:
            if ready == self.alarm:
                os.read(ready, 4096)
            elif ready in self.lifelines:
                self.called_off, self.is_abandoned, self.lifelines = True, True, []
            elif not self.open_copies[ready].pump():
                del self.open_copies[ready]
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.leader:
                    self.exit_code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def _drain(self) -> None:
        deadline = time.monotonic() + _DRAIN_SECONDS
        while select.select(list(self.open_copies), [], [], 0)[0] and time.monotonic() < deadline:
            self._attend(0)


def write_ending(folder: str, how: str, exit_code: int, seconds: float, *, is_final: bool = True) -> None:
    path = os.path.join(folder, ENDING_FILE)
    with open(os.open(f"{path}.tmp", os.O_WRONLY | os.O_CREAT, 0o600), "w", encoding="ascii") as file:
        file.write(f"{how:12} {exit_code:d} {seconds:.3f}\n")
    if is_final:
        os.replace(f"{path}.tmp", path)


def _adopt_orphans() -> None:
    """On Linux, become the parent of orphaned descendants. Agents start their shells in new sessions."""
    if sys.platform == "linux":
        try:
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        except (ImportError, OSError, AttributeError):
            pass


def main(folder: str, lock: str, lifeline: str, timeout: str, grace: str, *command: str) -> None:
    # The command inherits the lock, so that it is seen to run even if this process is killed.
    os.set_inheritable(int(lock), True)
    if int(lifeline) >= 0:
        os.set_inheritable(int(lifeline), False)
    started = time.monotonic()
    keeper = _Keeper(folder, int(lifeline))
    how = keeper.run(list(command), float(timeout), float(grace))
    keeper.finish(how, time.monotonic() - started)
