"""A child process that has this one's input and output, gets its signals, and does not outlive it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from unspin.errors import Unavailable
from unspin.process.stopping import GRACE_SECONDS, ProcessTree, send

_PASSED_ON = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGCONT")
_KILLED_BY_SIGNAL = 128
# Its input ends only if this process is killed, which no handler here could notice.
_WATCHDOG = 'read -r _; kill -s TERM -- "-$1"; kill -s CONT -- "-$1"'


class Child:
    """A child that leads its own process group, so that a signal reaches it once, and nothing else."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def wait(self, seconds: float) -> int | None:
        """The exit code as a shell would give it, or None if the child still runs."""
        try:
            code = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        return code if code >= 0 else _KILLED_BY_SIGNAL - code

    def end(self, first: int = signal.SIGINT) -> None:
        """Interrupt it as a person would, so that it saves its session. Only then use force."""
        tree = ProcessTree(self._process.pid, lambda: self._process.poll() is None)
        tree.stop(GRACE_SECONDS, first)

    def pass_on(self, number: int) -> None:
        if number == signal.SIGTSTP:  # A group without a terminal would ignore it.
            send(-self._process.pid, signal.SIGSTOP)
            os.kill(os.getpid(), signal.SIGSTOP)
        else:
            send(-self._process.pid, number)


@contextmanager
def started(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Child]:
    """`environment` adds to this process's."""
    if sys.platform == "win32":
        raise Unavailable("supervise needs the process groups of Linux or macOS; on Windows, use WSL")
    with ExitStack() as cleanup:
        early_signals: list[int] = []
        _handle_signals(cleanup, early_signals.append)
        process = _start(command, env={**os.environ, **environment}, close_fds=False)
        child = Child(process)
        cleanup.callback(lambda: child.end() if process.poll() is None else None)
        watchdog = _start(
            ["/bin/sh", "-c", _WATCHDOG, "unspin-watchdog", str(process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        cleanup.enter_context(watchdog)
        cleanup.callback(watchdog.kill)
        _handle_signals(cleanup, child.pass_on)
        for number in early_signals:
            child.pass_on(number)
        yield child


def _start(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, start_new_session=True, **options)
    except OSError as error:
        raise Unavailable(f"{command[0]}: cannot be started: {error.strerror}") from None


def _handle_signals(cleanup: ExitStack, handle: Callable[[int], None]) -> None:
    for name in (*_PASSED_ON, "SIGTSTP"):
        number = getattr(signal, name)
        # What was ignored, as under `nohup`, stays ignored for the child too.
        if signal.getsignal(number) is not signal.SIG_IGN:
            cleanup.callback(signal.signal, number, signal.signal(number, lambda got, _: handle(got)))
