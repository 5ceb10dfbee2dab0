"""The loop of `supervise`: it follows the sessions, and holds, resumes or ends the command."""

from __future__ import annotations

import math
import signal
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from typing import NamedTuple

from unspin.engine.policy import Policy
from unspin.engine.report.report import Report
from unspin.errors import Unavailable
from unspin.hosts.table import HOSTS, host_named
from unspin.install.hooks import installations
from unspin.live import journal, store
from unspin.live.gate import GO, WAIT
from unspin.live.journal import Supervised
from unspin.live.lifting import stored_run
from unspin.live.overrule import paused_until
from unspin.live.watch import Watch
from unspin.process.child import KILLED_BY_SIGNAL, Child
from unspin.reports.halts import duration, unhalted
from unspin.supervise import ending
from unspin.supervise.budgets import Budgets, Overrun
from unspin.supervise.gate import Gate, Knock
from unspin.supervise.holding import Holding
from unspin.supervise.host_errors import HostErrors, report_of
from unspin.supervise.options import SuperviseOptions
from unspin.supervise.resuming import input_for_resuming, resumed
from unspin.supervise.sessions import Running, Sessions
from unspin.supervise.silence import Silence
from unspin.supervise.summary import summary_of
from unspin.supervise.waiting import Waiting
from unspin.support.paths import working_folder

# A halted host gets this long to end by itself and print its result. A wrapper may be a loop that never does.
_SECONDS_TO_END = 10.0
_WRAPPERS_SECONDS_TO_END = 2.0
# A hook enforces the time limit at the next call, with a better report. This is for a host that makes none.
_OVERTIME_SHARE = 0.1
_MOST_OVERTIME_SECONDS = 60.0
_SECONDS_FOR_AN_EDIT = 300.0
_POLL_SECONDS = 0.05
_HELD_POLL_SECONDS = 0.25


class Plan(NamedTuple):
    """What is settled before the command starts."""

    command: Sequence[str]
    is_wrapper: bool
    """False if the command is the host itself."""
    options: SuperviseOptions
    budgets: Budgets
    policy: Policy
    review_seconds: float | None
    watch: Watch
    night: Supervised


class Stop(NamedTuple):
    """How the night came to its end."""

    time: float
    """Ending the processes may take longer, and is no part of the night."""
    exit_code: int | None
    """The command's, if it ended first."""
    halt: store.Halt | None
    """A hook's."""
    report: Report | None
    """Of a halt of the supervisor's own."""
    has_asked: bool
    """The owner has been asked, and has let the time pass or has ended the wait."""


class Attendant:
    def __init__(
        self,
        plan: Plan,
        child: Child,
        background: Executor,
        tell: Callable[[str], None],
        notify: Callable[[str, str], None],
    ) -> None:
        self._plan, self._child, self._background, self._tell, self._notify = (
            plan,
            child,
            background,
            tell,
            notify,
        )
        self._options, self._watch = plan.options, plan.watch
        self._sessions = Sessions(plan.watch, child, plan.policy, plan.review_seconds)
        self._errors = HostErrors(plan.watch, is_strict=plan.policy.preset == "strict")
        self._waiting = Waiting(plan.night, plan.options, self._errors, tell, self._notify_meanwhile)
        self._holding = Holding(child)
        self._silence = Silence(
            plan.watch, child, self._sessions, plan.options.seconds("max_silence"), self._tell_of_silence
        )
        self._began = time.monotonic()
        self._halt: store.Halt | None = None
        self._report: Report | None = None
        self._bypasses: set[str] = set()
        self._will_resume = False

    def attend(self, gate: Gate) -> Stop:
        """Wait for the child, and end it at a halt or a limit."""
        child, waiting = self._child, self._waiting
        while True:
            is_still = waiting.what_for and (self._holding.held or self._will_resume)
            knock = gate.next_knock(_HELD_POLL_SECONDS if is_still else _POLL_SECONDS)
            exit_code = child.wait(0)
            self._follow(has_exited=exit_code is not None)
            if self._must_end(has_exited=exit_code is not None):
                break
            self._admit(knock)
            knock = None
            if waiting.gave_up or (exit_code is not None and not self._goes_on(exit_code)):
                break
        if knock:
            knock.say(WAIT)
            knock.connection.close()
        return self._end(exit_code)

    def _follow(self, *, has_exited: bool) -> None:
        gone = self._sessions.reap(is_last=has_exited)
        self._errors.update(gone)
        self._holding.restart_timers()
        self._silence.note(gone)
        if self._waiting.is_over():
            self._holding.release()
        self._child.is_held = bool(self._waiting.what_for)
        for running in self._silence.sessions_to_end(is_waiting=self._child.is_held):
            self._tell(f"unspin: the session {running.ended_for}, so it is ended")
            self._background.submit(running.end)

    def _admit(self, knock: Knock | None) -> None:
        """Let the sessions begin that are about to, or hold them."""
        knocking = knock and self._sessions.admit(knock)
        if knocking:
            self._errors.began(knocking)
        for running in [knocking] if knocking else self._sessions.newcomers():
            if not self._waiting.what_for:
                self._child.interruption = 0  # The runner has outlived it.
            if self._may_step_in:
                self._waiting.begin_for(running.account)
            if self._waiting.what_for or self._waiting.gave_up:
                self._holding.hold(running, knock if knocking else None)
                knock = None if knocking else knock
        if knock:
            knock.say(GO)
            knock.connection.close()

    @property
    def _may_step_in(self) -> bool:
        """Whether a host's error may hold or halt the loop."""
        is_asked_for = self._plan.policy.mode == "enforce" or self._options.max_wait is not None
        return is_asked_for and not paused_until(self._plan.night.project)

    def _must_end(self, *, has_exited: bool) -> bool:
        budgets, waiting = self._plan.budgets, self._waiting
        self._halt = self._watch.halt(after=waiting.went_on) or self._unhooked()
        overrun = budgets.check(self._watch, is_last=has_exited) if budgets.is_set else None
        if not has_exited or self._will_resume:
            overrun = overrun or self._overtime()
        self._report = overrun.report(self._plan.command) if overrun else self._silence.halt
        if (
            not (self._report or self._child.interruption)
            and (halt := self._errors.halt())
            and self._may_step_in
        ):
            self._report = halt
        if self._report or (self._child.interruption and waiting.what_for):
            return True
        can_wait = self._options.wait_for_answer and not (has_exited and self._plan.is_wrapper)
        if self._halt and self._halt.report.outcome == "blocked" and can_wait:
            self._ask(self._halt)
        return waiting.is_overdue if waiting.what_for == "answer" else bool(self._halt)

    def _ask(self, halt: store.Halt) -> None:
        if self._waiting.what_for != "answer":
            self._waiting.ask(halt)
            self._will_resume = not self._plan.is_wrapper
        # No hook can end Codex, which would go on asking its model.
        if time.time() - halt.time > (
            _SECONDS_TO_END if host_named(halt.host).ends_on_halt else _WRAPPERS_SECONDS_TO_END
        ):
            for running in self._sessions.running:
                if (
                    running.session == halt.session
                    and not running.ended_for
                    and running not in self._holding.held
                ):
                    running.ended_for = halt.report.reason
                    self._background.submit(running.end)

    def _goes_on(self, exit_code: int) -> bool:
        """After the command has exited. The host itself may be resumed, at once or after a wait."""
        child, waiting, latest = self._child, self._waiting, self._sessions.latest
        if self._plan.is_wrapper or child.interruption or not latest:
            return False
        self._will_resume = self._will_resume or self._is_worth_resuming(latest, exit_code)
        if self._will_resume and not waiting.what_for:
            self._will_resume, self._errors.is_untried, latest.ended_for = False, False, ""
            self._tell(f"unspin: resuming session {latest.session}")
            child.start(resumed(HOSTS[latest.host], self._plan.command, latest.session), input_for_resuming())
            return True
        return self._will_resume

    def _is_worth_resuming(self, latest: Running, exit_code: int) -> bool:
        errors, waiting = self._errors, self._waiting
        if self._options.wait_for_answer and self._has_new_question():
            waiting.ask(None)
            return True
        may_wait = self._options.max_wait is not None and self._may_step_in
        if errors.pause_for(latest.account):
            if may_wait:
                waiting.begin_for(latest.account)
            return may_wait and not waiting.gave_up
        # Otherwise the host's own exit code tells of the error.
        if (
            errors.is_untried
            and errors.failures[-1].words
            and (may_wait or (self._may_step_in and not exit_code))
        ):
            self._report = report_of(errors.failures[-1], "The host ended on an error that will not pass.")
        return may_wait and bool(latest.ended_for)

    def _has_new_question(self) -> bool:
        with suppress(Unavailable):
            last = journal.entries(self._watch.tag)[-1:]
            return any(each.record.question and each.time > self._waiting.went_on for each in last)
        return False

    def _end(self, exit_code: int | None) -> Stop:
        child, waiting, halt = self._child, self._waiting, self._halt
        report, latest = self._report or waiting.gave_up, self._sessions.latest
        if (
            exit_code is not None
            and not (report or halt or self._plan.is_wrapper)
            and latest
            and latest.ended_for
        ):
            report = self._silence.report()
        is_interrupted = bool(child.interruption and waiting.what_for)
        stop = Stop(
            time.time(),
            KILLED_BY_SIGNAL + child.interruption if is_interrupted else exit_code,
            halt,
            report,
            waiting.what_for == "answer" and not report and (waiting.is_overdue or is_interrupted),
        )
        if exit_code is None and halt and not waiting.what_for and host_named(halt.host).ends_on_halt:
            self._let_host_finish(halt)
        child.is_held = False
        self._holding.drop()
        if halt or report or is_interrupted:
            # A shell's loop takes SIGINT for its child's business, and would start the next session.
            hosts = [HOSTS[run.host] for run in self._watch.runs() if run.host in HOSTS]
            is_deaf = self._plan.is_wrapper or (report and not all(host.heeds_interrupt for host in hosts))
            child.end(signal.SIGTERM if is_deaf else signal.SIGINT)
        return stop

    def _overtime(self) -> Overrun | None:
        seconds = (self._options.max_minutes or math.inf) * 60
        over = (
            time.monotonic() - self._began - seconds - min(seconds * _OVERTIME_SHARE, _MOST_OVERTIME_SECONDS)
        )
        if over <= 0 or (over < _SECONDS_FOR_AN_EDIT and self._is_editing()):
            return None
        limit = f"{self._options.max_minutes:g} minutes"
        return Overrun("max-minutes", limit, f"The host was still running after the limit of {limit}.")

    def _is_editing(self) -> bool:
        with suppress(Unavailable):
            runs = (
                stored_run(run.name, self._plan.policy) for run in self._watch.counted_runs() if run.in_call
            )
            return any(run and run.is_editing for run in runs)
        return False

    def _unhooked(self) -> store.Halt | None:
        """An agent that has taken the hooks out is guarded to the end of its session, but the next is not."""
        for run in self._watch.runs() if self._plan.is_wrapper else ():
            if run.ending == "bypassed" and run.name not in self._bypasses:
                self._bypasses.add(run.name)
                hooks = installations(working_folder(), [run.host])
                if all(hook.problem for hook in hooks) and (bypass := unhalted(run)):
                    reason = f"{bypass.report.reason} The hook is gone, so no further session may run."
                    return bypass._replace(report=bypass.report._replace(reason=reason))
        return None

    def _let_host_finish(self, halt: store.Halt) -> None:
        deadline = time.monotonic() + (_WRAPPERS_SECONDS_TO_END if self._plan.is_wrapper else _SECONDS_TO_END)
        while self._child.wait(_POLL_SECONDS) is None and time.monotonic() < deadline:
            if self._watch.has_session_after(halt.time):
                return

    def _tell_of_silence(self, seconds: float) -> None:
        words = (
            f"no sign of life for {duration(seconds)}. The host may be waiting for a limit or a long command"
        )
        self._tell(f"unspin: {words}; the run goes on.")
        summary = summary_of(ending.night_of(self._plan.night, None)).partition("\n")[2]
        self._notify_meanwhile(f"# Silent: {words}; the run goes on.\n{summary}", "silent")

    def _notify_meanwhile(self, text: str, outcome: str) -> None:
        self._background.submit(self._notify, text, outcome)
