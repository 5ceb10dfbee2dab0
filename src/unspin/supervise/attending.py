"""The loop of `supervise`: it follows the sessions, and holds, resumes or ends the command."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

from unspin.engine.report.report import Report
from unspin.hosts.table import HOSTS, host_named
from unspin.install.hooks import installations
from unspin.live import ended, store
from unspin.live.gate import GO
from unspin.process.child import KILLED_BY_SIGNAL, Child
from unspin.reports.halts import unhalted
from unspin.reports.summary import summary_of
from unspin.supervise import ending
from unspin.supervise.budgets import Overrun, overtime
from unspin.supervise.gate import Gate, Knock
from unspin.supervise.holding import Holding
from unspin.supervise.host_errors import HostErrors
from unspin.supervise.plan import Plan
from unspin.supervise.resuming import Resuming
from unspin.supervise.sessions import Running, Sessions
from unspin.supervise.silence import Silence
from unspin.supervise.waiting import Waiting
from unspin.support.paths import working_folder
from unspin.support.units import duration

# A halted host gets this long to end by itself and print its result. A wrapper may be a loop that never does.
_SECONDS_TO_END = 10.0
_WRAPPERS_SECONDS_TO_END = 2.0
_POLL_SECONDS = 0.05
_HELD_POLL_SECONDS = 0.25


class Stop(NamedTuple):
    """How a supervised run ended."""

    time: float
    """When it ended. The time that it takes to stop the processes is not counted."""
    exit_code: int | None
    """The command's exit code, if it ended first."""
    halt: store.Halt | None
    """The halt that a hook made."""
    report: Report | None
    """The report on a halt that the supervisor made."""
    overrun: Overrun | None
    """The limit that was reached, if that was the reason."""
    has_asked: bool
    """Whether the owner was asked, and did not answer in time or interrupted the wait."""


class Attendant:
    def __init__(
        self,
        plan: Plan,
        child: Child,
        background: Executor,
        tell: Callable[[str], None],
        notify: Callable[[str, str], None],
    ) -> None:
        self._plan, self._child, self._background = plan, child, background
        self._tell, self._notify = tell, notify
        self._watch = plan.watch
        self._sessions = Sessions(plan.watch, child, plan.policy, plan.review_seconds)
        self._errors = HostErrors(plan.watch, is_strict=plan.policy.preset == "strict")
        self._waiting = Waiting(plan, self._errors, tell)
        self._holding = Holding(child)
        self._resuming = Resuming(plan, child, self._errors, self._waiting, tell)
        self._silence = Silence(plan, child, self._sessions, self._tell_of_silence)
        self._began = time.monotonic()
        self._halt: store.Halt | None = None
        self._report: Report | None = None
        self._overrun: Overrun | None = None
        self._bypasses: set[str] = set()
        self._is_detached = False
        """Whether the run has gone on without the command."""

    def attend(self, gate: Gate) -> Stop:
        """Wait for the child, and end it at a halt or a limit."""
        waiting = self._waiting
        while True:
            is_still = waiting.what_for and (self._holding.held or self._resuming.is_due)
            knock = gate.next_knock(_HELD_POLL_SECONDS if is_still else _POLL_SECONDS)
            exit_code = self._exit_code()
            if knock:
                self._plan.budgets.tally.knocked(knock, may_begin=not waiting.what_for)
            self._follow(has_exited=exit_code is not None)
            if self._must_end(has_exited=exit_code is not None):
                return self._end(exit_code, gate, knock)
            self._admit(knock)
            if waiting.gave_up or (exit_code is not None and not self._goes_on(exit_code)):
                return self._end(exit_code, gate, None)
            if waiting.has_news and not knock:  # Another may stand behind it.
                with self._holding.runner_suspended(self._sessions.running):
                    waiting.announce(self._notify_meanwhile)

    def _exit_code(self) -> int | None:
        """The command's exit code, or None while it or a loop that it left in the background runs."""
        exit_code, descendants = self._child.wait(0), self._plan.descendants
        goes_on = descendants.goes_on(self._child.pid if exit_code is None else 0)
        if exit_code is None or not (goes_on and self._plan.is_wrapper) or self._child.interruption:
            return exit_code
        if descendants.at_work and not self._is_detached:
            self._is_detached = True
            self._tell("unspin: the command has exited, but its sessions go on, and are still supervised")
        return None

    def _follow(self, *, has_exited: bool) -> None:
        gone = self._sessions.reap(is_last=has_exited)
        hosts = [each.process for each in self._sessions.running if each.process]
        self._child.guard([*hosts, *self._plan.descendants.at_work])
        self._errors.update(gone)
        self._holding.restart_timers()
        self._silence.note(gone)
        is_over = not self._child.interruption and self._waiting.is_over()
        self._child.is_held = bool(self._waiting.what_for)  # first, or a signal during the release is lost
        if is_over:
            self._holding.release()
        for running in self._silence.sessions_to_end(is_waiting=self._child.is_held):
            self._tell(f"unspin: the session {running.ended_for}, so it is ended")
            self._background.submit(running.end)

    def _admit(self, knock: Knock | None) -> None:
        """Let new sessions begin, or hold them."""
        knocking = knock and self._sessions.admit(knock)
        if knocking:
            self._errors.began(knocking)
        for running in [knocking] if knocking else self._sessions.newcomers():
            if not self._waiting.what_for:
                self._child.interruption = 0  # The runner has outlived it.
            others = self._sessions.at_work(but=[running, *self._holding.held])
            if self._must_wait(running, others):
                self._holding.hold(running, knock if knocking else None, others)
                knock = None if knocking else knock
        if knock:
            knock.answer(GO)

    def _must_wait(self, running: Running, others: list[Running]) -> bool:
        waiting = self._waiting
        if waiting.what_for == "answer" or any(
            each.account == running.account for each in self._holding.held
        ):
            return True
        must_wait = self._plan.may_step_in and waiting.must_wait(running.account)
        if waiting.gave_up and others:  # They may be healthy.
            waiting.gave_up, must_wait = None, False
        return must_wait

    def _must_end(self, *, has_exited: bool) -> bool:
        plan, waiting, is_interrupted = self._plan, self._waiting, bool(self._child.interruption)
        self._halt = self._watch.halt(after=waiting.went_on) or self._unhooked()
        overrun = (
            plan.budgets.check(is_last=has_exited and not self._resuming.is_due)
            if plan.budgets.is_set
            else None
        )
        if not overrun and (not has_exited or self._resuming.is_due):
            overrun = overtime(
                plan.options.max_minutes, time.monotonic() - self._began, self._watch, plan.policy
            )
        self._overrun = overrun
        self._report = overrun.report(plan.command) if overrun else self._silence.halt
        if (
            not (self._report or is_interrupted)
            and (halt := self._errors.halt())
            and not self._is_any_at_work()
        ):
            self._report = halt if plan.may_step_in else None
        if self._report or (is_interrupted and waiting.what_for):
            return True
        can_wait = plan.options.wait_for_answer and not (has_exited and plan.is_wrapper)
        if self._halt and self._halt.report.outcome == "blocked" and can_wait:
            self._ask(self._halt)
        return waiting.is_overdue if waiting.what_for == "answer" else bool(self._halt)

    def _is_any_at_work(self) -> bool:
        """Whether another session is still running, which may be healthy although some have failed."""
        runs = map(self._sessions.run_of, self._sessions.at_work(but=self._holding.held))
        return any(run and not run.ending for run in runs)

    def _ask(self, halt: store.Halt) -> None:
        if self._waiting.what_for != "answer":
            self._waiting.ask(halt)
            self._resuming.is_due = not self._plan.is_wrapper
        # No hook can end Codex, which would go on asking its model.
        grace = _SECONDS_TO_END if host_named(halt.host).ends_on_halt else _WRAPPERS_SECONDS_TO_END
        for running in self._sessions.at_work(but=self._holding.held):
            if running.session == halt.session and not running.ended_for and time.time() - halt.time > grace:
                running.ended_for = halt.report.reason
                self._background.submit(running.end)

    def _goes_on(self, exit_code: int) -> bool:
        latest = self._sessions.latest
        return bool(latest and not self._child.interruption and self._resuming.goes_on(latest, exit_code))

    def _end(self, exit_code: int | None, gate: Gate, knock: Knock | None) -> Stop:
        child, waiting, halt = self._child, self._waiting, self._halt
        report = self._report or waiting.gave_up or self._resuming.halt
        if not (report or halt or self._plan.is_wrapper) and self._silence.has_ended_one:
            report = self._silence.report()
        interruption = child.interruption if waiting.what_for or self._is_detached else 0
        has_asked = waiting.what_for == "answer" and not report and bool(waiting.is_overdue or interruption)
        stop = Stop(
            time.time(),
            KILLED_BY_SIGNAL + interruption if interruption else exit_code,
            halt,
            report,
            self._overrun,
            has_asked,
        )
        if (
            exit_code is None
            and halt
            and not (waiting.what_for or knock)
            and host_named(halt.host).ends_on_halt
        ):
            knock = self._let_host_finish(gate)
        if halt or report or has_asked:
            ended.end(self._plan.night.name)
        if knock:
            knock.refuse()
        gate.close()
        child.is_held = False
        self._holding.drop()
        if halt or report or interruption:
            # A shell's loop takes SIGINT for its child's business, and would start the next session.
            hosts = [HOSTS[run.host] for run in self._watch.runs() if run.host in HOSTS]
            is_deaf = self._plan.is_wrapper or (report and not all(host.heeds_interrupt for host in hosts))
            self._end_processes(interruption or (signal.SIGTERM if is_deaf else signal.SIGINT))
        return stop

    def _end_processes(self, first: int) -> None:
        descendants = self._plan.descendants
        descendants.look(now=True)
        known = len(descendants.hosts)

        def has_begun_another() -> bool:
            descendants.look()
            return any(each.is_headless for each in descendants.hosts[known:])

        self._child.end(first, descendants.at_work, has_begun_another)

    def _unhooked(self) -> store.Halt | None:
        """A halt, if an agent has removed the hooks. The next session would run unguarded."""
        for run in self._watch.runs() if self._plan.is_wrapper else ():
            if run.ending == "bypassed" and run.name not in self._bypasses:
                self._bypasses.add(run.name)
                hooks = installations(working_folder(), [run.host])
                if all(hook.problem for hook in hooks) and (bypass := unhalted(run)):
                    reason = f"{bypass.report.reason} The hook is gone, so no further session may run."
                    return bypass._replace(report=bypass.report._replace(reason=reason))
        return None

    def _let_host_finish(self, gate: Gate) -> Knock | None:
        """Give a halted host time to exit. Returns the request of a next session that starts meanwhile."""
        deadline = time.monotonic() + (_WRAPPERS_SECONDS_TO_END if self._plan.is_wrapper else _SECONDS_TO_END)
        while self._exit_code() is None and time.monotonic() < deadline:
            # A host that is ended in the middle of its prompt's hook may still send that prompt.
            self._sessions.reap(is_last=True)
            if self._sessions.newcomers():
                break
            if knock := gate.next_knock(_POLL_SECONDS):
                return knock
        return None

    def _tell_of_silence(self, seconds: float) -> None:
        words = (
            f"no sign of life for {duration(seconds)}. The host may be waiting for a limit or a long command"
        )
        self._tell(f"unspin: {words}; the run goes on.")
        summary = summary_of(ending.night_of(self._plan.night, None)).partition("\n")[2]
        self._notify_meanwhile(f"# Silent: {words}; the run goes on.\n{summary}", "silent")

    def _notify_meanwhile(self, text: str, outcome: str) -> None:
        self._background.submit(self._notify, text, outcome)
