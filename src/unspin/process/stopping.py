"""The one way to stop a child: ask it and all that it started to end, wait, and only then kill them.

The keeper imports this before every command, so it imports little.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

GRACE_SECONDS = 10.0
ALREADY_ASKED = 0
"""In place of a signal, for a child that a terminal's Ctrl-C has reached."""

_KILL_SECONDS = 5.0
_TICK_SECONDS = 0.02


class ProcessTree:
    """A child, the process group that it may lead, and every process below it.

    `is_running` reaps the child. `root` is the child too, or the caller if that adopts orphans.
    """

    def __init__(self, child: int, is_running: Callable[[], bool], root: int | None = None) -> None:
        self._child = child
        self._is_running = is_running
        self._root = root
        self._seen: set[tuple[int, bytes]] = set()

    def add_marked(self, variable: str, value: str) -> None:
        """Add the processes that inherited this variable, and so those whose parent has ended already."""
        mark = os.fsencode(f"{variable}={value}")
        for pid, (_, _, born) in _process_table().items():
            with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
                if mark in file.read().split(b"\0"):
                    self._seen.add((pid, born))

    def stop(self, grace: float, first: int | None = None) -> None:
        """Send the signal `first`, then SIGTERM, then SIGKILL, for as long as `grace` seconds do not do."""
        if sys.platform == "win32":
            import subprocess

            if not (first == ALREADY_ASKED and self.ends_within(grace)):
                with suppress(OSError):
                    subprocess.run(["taskkill", "/T", "/F", "/PID", str(self._child)], capture_output=True)
                if not self.ends_within(_KILL_SECONDS):
                    send(self._child, signal.SIGTERM)
            return
        self._members()  # A parent that dies of the first signal leaves no trace of its children.
        for number in (signal.SIGTERM,) if first is None else (first, signal.SIGTERM):
            self._send(number)
            self._send(signal.SIGCONT)
            if self.ends_within(grace):
                return
        self.ends_within(_KILL_SECONDS, signal.SIGKILL)

    def ends_within(self, seconds: float, sending: int = 0) -> bool:
        deadline = time.monotonic() + seconds
        while self._send(sending) | self._is_running():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_TICK_SECONDS)
        return True

    def _send(self, number: int) -> bool:
        """Signal each process once, and say whether there was any."""
        if sys.platform == "win32":
            return False
        has_group = send(-self._child, number) and not _has_only_zombies(self._child)
        strays = [pid for pid, group in self._members() if group != self._child]
        if not has_group and self._root is None and self._child not in strays and self._is_running():
            strays.append(self._child)
        return any([has_group, *(send(pid, number) for pid in strays)])

    def _members(self) -> list[tuple[int, int]]:
        """Each living process, with its group. One that was seen stays a member when its parent ends."""
        root = self._root or (self._child if self._is_running() else None)
        table = _process_table() if self._seen or self._is_running() else {}
        found = [
            pid for pid, (parent, _, born) in table.items() if parent == root or (pid, born) in self._seen
        ]
        for member in found:
            found += [pid for pid, (parent, *_) in table.items() if parent == member and pid not in found]
        self._seen = {(pid, table[pid][2]) for pid in found}
        return [(pid, table[pid][1]) for pid in found]


@contextmanager
def termination_as_exit() -> Iterator[None]:
    """SIGTERM and SIGHUP raise SystemExit, so that children are stopped and their files removed."""
    with ExitStack() as restore:
        for name in ("SIGTERM", "SIGHUP"):
            # What was ignored, as under `nohup`, stays ignored.
            if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda got, _: sys.exit(128 + got))
                restore.callback(signal.signal, number, signal.SIG_DFL)
        yield


def send(target: int, number: int) -> bool:
    """Signal a process, or a group by its negative id, and say whether it exists."""
    try:
        os.kill(target, number)
    except OSError:
        return False
    return True


def _has_only_zombies(group: int) -> bool:
    """In a container whose first process reaps nobody, a group never goes away."""
    table = _process_table()
    return bool(table) and all(own != group for _, own, _ in table.values())


def _process_table() -> dict[int, tuple[int, int, bytes]]:
    """Each process's parent, group and start. Empty without a /proc that numbers processes as we do."""
    table = {}
    if os.path.realpath("/proc/self") == f"/proc/{os.getpid()}":
        for name in filter(str.isdigit, os.listdir("/proc")):
            try:
                with open(f"/proc/{name}/stat", "rb") as file:
                    state, parent, group, *rest = file.read().rpartition(b")")[2].split()
            except (OSError, ValueError):
                continue
            if state != b"Z":
                table[int(name)] = int(parent), int(group), rest[16]
    return table
