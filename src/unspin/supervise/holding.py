"""The one way to hold a loop: the session that it starts next is suspended, with the runner above it.

So all that a runner does between two sessions is left alone, its own waits and its fall-backs too.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile

import psutil

from unspin.engine.observe.pauses import seconds_in
from unspin.errors import Unavailable
from unspin.live import database
from unspin.live.gate import GO_LATE, WAIT
from unspin.process import family
from unspin.process.child import Child
from unspin.supervise.gate import Knock
from unspin.supervise.sessions import Running

_SECONDS_FOR_A_HOOK = 10.0


class Holding:
    def __init__(self, child: Child) -> None:
        self._child = child
        self.held: list[Running] = []
        self._knocks: list[Knock] = []
        self._timers: dict[psutil.Process, tuple[Running, float]] = {}
        """Each `timeout` above a session that was held, and when it may run again."""

    def hold(self, running: Running, knock: Knock | None, others: list[Running]) -> None:
        """Suspend a session and its runner, except for the processes that the `others` still need."""
        if knock:
            knock.say(WAIT)
            self._knocks.append(knock)
        shared = [each for other in others if other.process for each in family.line_of(other.process.pid)]
        if line := family.line_of(running.process.pid if running.process else self._child.pid):
            with _database_locked():
                self._child.suspend([each for each in reversed(line) if each not in shared])
                self._child.suspend(family.tree_of(line[0]))
        self.held.append(running)

    @contextmanager
    def runner_suspended(self, sessions: list[Running]) -> Iterator[None]:
        """Suspend the runner during slow work, in which a new host would not be noticed in time."""
        before = self._child.suspended
        hosts = [running.process for running in sessions if running.process]
        with _database_locked():
            level = family.line_of(self._child.pid)
            while level := [each for each in level if each not in hosts]:
                self._child.suspend(level)  # first, so that it starts nothing unseen
                level = [child for each in level for child in family.children_of(each)]
        yield
        self._child.resume(but=before)

    def release(self) -> None:
        """Resume what was held. A `timeout` stays suspended for its whole time, or it would fire at once."""
        self._let_hooks_answer()
        for running in self.held:
            for process in family.line_of(running.process.pid) if running.process else ():
                if seconds := _seconds_granted_by(process):
                    self._timers[process] = running, time.monotonic() + seconds
        self.drop()
        self._child.resume(but=self._timers)

    def _let_hooks_answer(self) -> None:
        """Let waiting hooks finish before their hosts resume, which would kill them for being overdue."""
        hooks = [each for knock in self._knocks for each in knock.processes()[0]]
        for knock in self._knocks:
            knock.say(GO_LATE)
        self._child.resume(but=[each for each in self._child.suspended if each not in hooks])
        family.wait_for(hooks, _SECONDS_FOR_A_HOOK)

    def restart_timers(self) -> None:
        now, timers = time.monotonic(), self._timers
        self._timers = {each: (run, end) for each, (run, end) in timers.items() if run.is_alive and now < end}
        if self._timers != timers and not self.held:
            self._child.resume(but=self._timers)

    def drop(self) -> None:
        """Stop holding without letting the sessions begin: their waiting hooks refuse the prompts."""
        for knock in self._knocks:
            knock.connection.close()
        self.held, self._knocks = [], []


@contextmanager
def _database_locked() -> Iterator[None]:
    """Hold the database's lock, so that no hook is suspended while it has it."""
    with ExitStack() as lock:
        with suppress(Unavailable):
            lock.enter_context(database.writing())
        yield


def _seconds_granted_by(process: psutil.Process) -> float:
    program, *words = family.words_of(process) or [""]
    if os.path.basename(program) not in ("timeout", "gtimeout"):
        return 0
    own = takewhile(lambda word: not (word[:1].islower() or "/" in word), words)
    return max((seconds_in(word) or seconds_in(f"{word}s") or 0 for word in own), default=0)
