"""A night that gives no sign of life: no hook fires, no transcript grows, and its host prints nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress

from unspin.engine.patterns.causes import SILENCE
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report, build_report
from unspin.process.child import Child
from unspin.supervise.plan import Plan
from unspin.supervise.sessions import Running, Sessions
from unspin.support.units import duration

NOTICE_SECONDS = 1800.0

_LOOK_SECONDS = 0.25
_LONGEST_TICK_SECONDS = 5.0
"""A longer gap means that this process, and its child with it, was suspended."""


class Silence:
    def __init__(self, plan: Plan, child: Child, sessions: Sessions, notice: Callable[[float], None]) -> None:
        """`notice` is called with the length of a silence."""
        self._watch, self._child, self._sessions, self._notice = plan.watch, child, sessions, notice
        self._limit = plan.options.seconds("max_silence")
        self._signs: list[object] = []
        self._looked, self._seconds = time.monotonic(), 0.0
        self._notice_after, self._has_told = NOTICE_SECONDS, False
        self.has_ended_one = False
        """Whether the latest session to end was ended in mid-turn, for its silence."""
        self.halt: Report | None = None

    def sessions_to_end(self, *, is_waiting: bool) -> list[Running]:
        """The sessions that have been silent for too long. If that ends the run, `halt` is set."""
        if (gap := time.monotonic() - self._looked) < _LOOK_SECONDS:
            return []
        self._looked, signs = time.monotonic(), self._signs_of_life()
        if signs != self._signs or is_waiting:
            self._signs, self._seconds, self._has_told = signs, 0.0, False
            return []
        self._seconds += min(gap, _LONGEST_TICK_SECONDS)
        if self._seconds >= self._notice_after and not self._has_told:
            # A night of long builds must not be a night of notifications.
            self._has_told, self._notice_after = True, 2 * self._notice_after
            self._notice(self._seconds)
        if not self._limit or self._seconds < self._limit:
            return []
        silent = [each for each in self._sessions.running if not each.ended_for and self._is_at_work(each)]
        if not silent:
            return []
        for running in silent:
            running.ended_for = f"gave no sign of life for {duration(self._limit)}"
        # One that hangs only after its turn has ended has done its work.
        is_cut_short = any(not ((run := self._sessions.run_of(each)) and run.ending) for each in silent)
        is_second, self.has_ended_one = is_cut_short and self.has_ended_one, is_cut_short
        if is_second:
            self.halt = self.report("2 sessions in a row")
        elif not all(each.process for each in silent):
            self.halt = self.report()
        return [] if self.halt else silent

    def note(self, gone: list[Running]) -> None:
        if any(each.session and not each.ended_for for each in gone):
            self.has_ended_one = False

    def report(self, who: str = "The session") -> Report:
        reason = f"{who} gave no sign of life for {duration(self._limit)}."
        attempt = failed_attempt("the host", reason, tool="supervise")
        diagnosis = diagnose([attempt], known=SILENCE, confidence="low")
        report = build_report(
            "silent",
            reason,
            [attempt],
            way_on="Run the command again.",
            check="--max-silence",
            diagnosis=diagnosis,
        )
        return report._replace(outcome="silent")

    def _is_at_work(self, running: Running) -> bool:
        """Whether a session is running. If its process cannot be seen, only an open turn shows that."""
        return bool(running.process or ((run := self._sessions.run_of(running)) and not run.ending))

    def _signs_of_life(self) -> list[object]:
        runs, running = self._watch.counted_runs(), self._sessions.running
        signs: list[object] = [max((run.updated for run in runs), default=0), *running]
        for run in runs:
            if run.transcript and not run.ending:
                with suppress(OSError):
                    signs.append(os.stat(run.transcript).st_size)
        # A runner's spinner says nothing of a host that prints into a log.
        output = self._child.output
        logs = [each.process and output.logs_of(each.process.pid) for each in running] or [None]
        signs += [output.last_printed if sizes is None else sizes for sizes in logs]
        return signs
