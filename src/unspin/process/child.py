"""A child process that shares this one's input, output and signals, and does not outlive it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import psutil

from unspin.errors import Unavailable
from unspin.process import family
from unspin.process.relay import Relay
from unspin.process.stopping import GRACE_SECONDS, ProcessTree, send

KILLED_BY_SIGNAL = 128

_ENDING = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM")
_PASSED_ON = (*_ENDING, "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGCONT", "SIGTSTP")
# Its input ends only if this process is killed, which no handler here could notice. The last line names
# the processes to end, and its argument a file to make first.
_WATCHDOG = """
while read -r line; do left=$line; done
[ -z "$1" ] || touch -- "$1"
kill -s TERM -- $left; kill -s CONT -- $left
for _ in 1 2 3 4 5 6 7 8 9 10; do
    left=$(for each in $left; do kill -s 0 -- "$each" && echo "$each"; done)
    [ -n "$left" ] || exit; sleep 1
done
kill -s KILL -- $left
"""


class Child:
    """A child that leads its own process group, so that a signal reaches it once, and nothing else."""

    def __init__(
        self, environment: Mapping[str, str], relay: Relay, watchdog: subprocess.Popen[bytes]
    ) -> None:
        self.output = relay
        self.interruption = 0
        """The latest signal that asked it to end."""
        self.is_held = False
        """While true, an ending signal is noted but not passed on: whoever holds the child must end it."""
        self._environment, self._watchdog = {**os.environ, **environment}, watchdog
        self._process: subprocess.Popen[bytes] | None = None
        self.suspended: list[psutil.Process] = []
        self._guarded: list[psutil.Process] = []
        self._early_signals: list[int] = []
        self._told = ""

    @property
    def pid(self) -> int:
        return self._process.pid if self._process else 0

    def start(self, command: Sequence[str], given: bytes | None = None) -> None:
        """Start the command, or start it again after it has ended. `given` replaces its standard input."""
        self._process = _start(
            command,
            env=self._environment,
            close_fds=False,
            stdin=None if given is None else subprocess.PIPE,
            stdout=self.output.stdout,
            stderr=self.output.stderr,
        )
        self._tell_watchdog()
        if self._process.stdin:
            with suppress(OSError), self._process.stdin as stdin:
                stdin.write(given or b"")
        while self._early_signals:
            self.pass_on(self._early_signals.pop(0))

    def wait(self, seconds: float) -> int | None:
        """The exit code as a shell would give it, or None if the child still runs."""
        assert self._process
        try:
            code = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        return code if code >= 0 else KILLED_BY_SIGNAL - code

    def end(
        self,
        first: int = signal.SIGINT,
        others: Iterable[psutil.Process] = (),
        is_deaf: Callable[[], bool] = bool,
    ) -> None:
        """Interrupt it as a person would, so that it saves its session. Only then use force."""
        _signal(self.suspended, first)
        if self._process:
            tree = ProcessTree(self.pid, lambda: self.wait(0) is None)
            tree.add(others)
            tree.stop(GRACE_SECONDS, first, is_deaf)
        self.resume()

    def guard(self, processes: Iterable[psutil.Process]) -> None:
        """Name the processes outside the child's group that must also end if this process is killed."""
        self._guarded = list(processes)
        self._tell_watchdog()

    def suspend(self, processes: Sequence[psutil.Process]) -> None:
        """Suspend the processes, parents first, so that none sees its child stop."""
        self.suspended = list(dict.fromkeys([*self.suspended, *processes]))
        self._tell_watchdog()
        _signal(processes, signal.SIGSTOP)

    def resume(self, but: Iterable[psutil.Process] = ()) -> None:
        suspended, self.suspended = self.suspended, [each for each in self.suspended if each in but]
        _signal([each for each in reversed(suspended) if each not in but], signal.SIGCONT)
        self._tell_watchdog()

    def pass_on(self, number: int) -> None:
        if self._process is None:
            self._early_signals.append(number)
            return
        is_ending = signal.Signals(number).name in _ENDING
        if is_ending:
            self.interruption = number
        if number == signal.SIGWINCH:
            self.output.fit_terminals()
        if number == signal.SIGCONT and self.suspended:
            _signal((each for each in family.group_of(self.pid) if each not in self.suspended), number)
        elif self._process.returncode is None and not (is_ending and self.is_held):
            # A group without a terminal would ignore SIGTSTP.
            send(-self.pid, signal.SIGSTOP if number == signal.SIGTSTP else number)
        if number == signal.SIGTSTP:
            os.kill(os.getpid(), signal.SIGSTOP)

    def leave(self) -> None:
        if self._process and (self.suspended or self.wait(0) is None):
            self.end(signal.SIGTERM if self.suspended else signal.SIGINT)

    def _tell_watchdog(self) -> None:
        group = [-self.pid] if self._process and self._process.returncode is None else []
        line = " ".join(map(str, [*group, *(each.pid for each in (*self._guarded, *self.suspended))]))
        if line != self._told and self._watchdog.stdin:
            self._told = line
            with suppress(OSError):
                self._watchdog.stdin.write(f"{line}\n".encode())


@contextmanager
def started(command: Sequence[str], environment: Mapping[str, str], mark: str = "") -> Iterator[Child]:
    """Run a child. `environment` adds to this one's. The file `mark` is created if this process is killed."""
    with ExitStack() as cleanup:
        relay = cleanup.enter_context(closing(Relay()))
        watchdog = _start(
            ["/bin/sh", "-c", _WATCHDOG, "unspin-watchdog", mark],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        cleanup.enter_context(watchdog)
        cleanup.callback(watchdog.kill)
        child = Child(environment, relay, watchdog)
        _handle_signals(cleanup, child.pass_on)
        cleanup.callback(child.leave)
        child.start(command)
        yield child


def check_platform() -> None:
    if sys.platform == "win32":
        raise Unavailable("supervise needs the process groups of Linux or macOS; on Windows, use WSL")


def _start(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, start_new_session=True, **options)
    except OSError as error:
        raise Unavailable(f"{command[0]}: cannot be started: {error.strerror}") from None


def _signal(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _handle_signals(cleanup: ExitStack, handle: Callable[[int], None]) -> None:
    for name in _PASSED_ON:
        number = getattr(signal, name)
        # What was ignored, as under `nohup`, stays ignored for the child too.
        if signal.getsignal(number) is not signal.SIG_IGN:
            cleanup.callback(signal.signal, number, signal.signal(number, lambda got, _: handle(got)))
