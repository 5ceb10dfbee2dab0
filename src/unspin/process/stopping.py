"""The one way to stop a child: ask it and all that it started to end, wait, and only then kill them.

The keeper imports this before every command, so it imports little.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from psutil import Process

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
        self._seen: set[Process] = set()

    def add(self, processes: Iterable["Process"]) -> None:
        """Add processes that have left the tree, with all below them."""
        self._seen.update(processes)

    def add_marked(self, variable: str, value: str) -> None:
        """Add the processes that inherited this variable, and so those whose parent has ended already."""
        if table := _process_table():
            from unspin.process.family import variables_of

            self.add(each for *_, each in table.values() if variables_of(each).get(variable) == value)

    def stop(self, grace: float, first: int | None = None, is_deaf: Callable[[], bool] = bool) -> None:
        """Send `first`, then SIGTERM, then SIGKILL, waiting up to `grace` seconds after each.

        The wait ends early if `is_deaf` returns true, as when the child starts new work.
        """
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
            if self.ends_within(grace, unless=is_deaf):
                return
        self.ends_within(_KILL_SECONDS, signal.SIGKILL)

    def ends_within(self, seconds: float, sending: int = 0, unless: Callable[[], bool] = bool) -> bool:
        deadline = time.monotonic() + seconds
        while self._send(sending) | self._is_running():
            if time.monotonic() >= deadline or unless():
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
        found = [pid for pid, (parent, _, each) in table.items() if parent == root or each in self._seen]
        for member in found:
            found += [pid for pid, (parent, *_) in table.items() if parent == member and pid not in found]
        self._seen = {table[pid][2] for pid in found}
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
    """Whether a group holds only zombies. In a container whose first process reaps none, they stay."""
    table = _process_table()
    return bool(table) and all(own != group for _, own, _ in table.values())


def _process_table() -> dict[int, tuple[int, int, "Process"]]:
    """Each living process, with its parent and its group."""
    # In a namespace without a /proc of its own, the numbers there are those of other processes.
    if sys.platform == "linux" and os.path.realpath("/proc/self") != f"/proc/{os.getpid()}":
        return {}
    try:
        import psutil
    except ImportError:  # What a hook leaves behind has only the standard library, and ends the group alone.
        return {}
    table = {}
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error), (process := psutil.Process(pid)).oneshot():
            if process.status() != psutil.STATUS_ZOMBIE:
                table[pid] = process.ppid(), os.getpgid(pid), process
    return table
