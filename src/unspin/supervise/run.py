"""Running a host that nobody watches, so that a halt ends it and shows in the exit code."""

from __future__ import annotations

import math
import os
import shlex
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress

from unspin.engine.patterns.causes import LIMIT, OVERTIME
from unspin.engine.policy import Policy
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import HALTED, Report, build_report, with_outcome
from unspin.engine.secrets import excerpt, hide_values
from unspin.errors import BadInput, Unavailable
from unspin.hosts.table import HOSTS, host_named
from unspin.install.hooks import installations
from unspin.live import database, store
from unspin.live.journal import Supervised
from unspin.live.lifting import close_session
from unspin.live.live_settings import mildest
from unspin.live.overrule import paused_until
from unspin.live.watch import Watch
from unspin.process import child as children
from unspin.reports.halts import halt_of, unhalted
from unspin.resident.lifetime import ending_own_servers
from unspin.review.reviewer import Reviewer
from unspin.settings import load_settings
from unspin.supervise import ending, preflight
from unspin.supervise.budgets import Budgets, Overrun
from unspin.supervise.options import SuperviseOptions
from unspin.supervise.reviews import NightReviews
from unspin.support.paths import working_folder

# A halted host gets this long to end by itself and print its result. A wrapper may be a loop that never does.
_SECONDS_TO_END = 10.0
_WRAPPERS_SECONDS_TO_END = 2.0
# A hook enforces the time limit at the next call, with a better report. This is for a host that makes none.
_OVERTIME_SHARE = 0.1
_MOST_OVERTIME_SECONDS = 60.0
_POLL_SECONDS = 0.05
_LONGEST_COMMAND = 100_000


@ending_own_servers()
def supervise(command: Sequence[str], options: SuperviseOptions, tell: Callable[[str], None]) -> int:
    """Run the command to its end or its halt, and return the exit code. `tell` gets all for stderr."""
    hide_values(os.environ)
    settings = load_settings(working_folder(), max_steps=options.max_steps, max_minutes=options.max_minutes)
    budgets = Budgets(options.max_cost, options.max_tokens, options.max_sessions, tell)
    hosts = [name for name, host in HOSTS.items() if os.path.basename(command[0]) == host.program]
    hooks = preflight.working_hooks(hosts)
    preflight.check_report_file(options.report)
    if options.done_when is not None and not options.done_when.strip():
        raise BadInput("--done-when needs a command; an empty one would always pass")
    reviewer = preflight.reviewer_of(options.review, settings)
    modes = {preflight.mode_of(hook, settings) for hook in hooks}
    if paused_until(store.project_key(working_folder())):
        tell("unspin: this project is paused, so the hook will not halt this run until the pause ends")
    elif "enforce" not in modes:
        tell(f"unspin: the mode is {min(modes)}, so the hook will not halt this run")
    run = _Supervision(command, options, budgets, is_wrapper=not hosts, reviewer=reviewer)
    reviews = reviewer and NightReviews(reviewer, run.watch.tag, tell)
    line = excerpt(options.command_line(command, working_folder()), _LONGEST_COMMAND)
    night = Supervised(run.watch.tag, run.project, line, os.getpid(), time.time())
    with (
        reviews.answering() if reviews else nullcontext(),
        children.started(command, run.watch.environment) as child,
    ):
        ending.save(night)
        exit_code = run.attend(child)
        if reviews and ending.was_killed(exit_code):
            reviews.call_off()
    if not run.watch.fired():
        tell(preflight.never_fired(hooks))
    policy = Policy(**{**settings.policy.to_dict(), "mode": mildest(modes)})
    halt = run.close(policy)
    if reviews and options.fail_if_stuck and not halt and not ending.was_killed(exit_code):
        halt = run.ask_about_ending(reviews, policy)
    spent = budgets.spent(run.watch, run.watch.counted_runs())
    cost = spent.cost if budgets.is_cost_known else None
    night = night._replace(ended=run.ended, exit_code=exit_code, cost=cost, tokens=spent.tokens or None)
    return ending.conclude(night, halt, options, settings.notify, tell)


class _Supervision:
    """One run of the command, with all the sessions that it starts."""

    def __init__(
        self,
        command: Sequence[str],
        options: SuperviseOptions,
        budgets: Budgets,
        *,
        is_wrapper: bool,
        reviewer: Reviewer | None,
    ) -> None:
        self._command, self._budgets, self._is_wrapper = command, budgets, is_wrapper
        self._max_minutes, self._review_seconds = options.max_minutes, reviewer.seconds if reviewer else None
        self.project = store.storable(store.project_key(working_folder()))
        self.watch = Watch(
            is_night=True,
            is_one_session=not is_wrapper,
            is_reviewed=reviewer is not None,
            max_steps=options.max_steps,
            max_minutes=options.max_minutes,
            max_sessions=options.max_sessions,
        )
        self._began = time.monotonic()
        self.ended: float | None = None
        """Ending the processes may take longer, and is no part of the night."""
        self._halt: store.Halt | None = None
        self._overrun: Overrun | None = None
        self._bypasses: set[str] = set()

    def attend(self, child: children.Child) -> int | None:
        """Wait for the child, and end it at a halt or a limit. Returns its exit code if it ended first."""
        while (exit_code := child.wait(_POLL_SECONDS)) is None and not self._must_end():
            pass
        self.ended = time.time()
        if exit_code is not None:
            self._halt = self.watch.halt()
            self._overrun = self._budgets.check(self.watch, is_last=True)
        elif self._halt and host_named(self._halt.host).ends_on_halt:
            self._let_host_finish(child, self._halt)
        if self._halt or self._overrun:
            # A shell's loop takes SIGINT for its child's business, and would start the next session.
            hosts = [HOSTS[run.host] for run in self.watch.runs() if run.host in HOSTS]
            is_deaf = self._is_wrapper or (self._overrun and not all(host.heeds_interrupt for host in hosts))
            child.end(signal.SIGTERM if is_deaf else signal.SIGINT)
        return exit_code

    def close(self, policy: Policy) -> store.Halt | None:
        """Complete the journal, and return the halt that ended the night, if one did."""
        cut_short = self._overrun.reason if self._overrun and not self._halt else ""
        with suppress(Unavailable):
            sessions = [run for run in self.watch.runs() if not run.agent]
            for run in sessions:
                if not run.ending or run.ending == "halted" or run is sessions[-1]:
                    close_session(
                        run.name, policy, cut_short if run is sessions[-1] else "", self._review_seconds
                    )
        if self._halt and not self._halt.enforced:
            return self._saved(self._halt.report._replace(heading=HALTED, outcome="circling"))
        if self._overrun and not self._halt:
            return self._saved(self._report_of(self._overrun))
        return self._halt

    def ask_about_ending(self, reviews: NightReviews, policy: Policy) -> store.Halt | None:
        """What the reviewer holds against the last session, as far as the mode lets it."""
        sessions = [run for run in self.watch.runs() if not run.agent]
        if not sessions or paused_until(sessions[-1].project):
            return None
        report = reviews.on_the_ending(sessions[-1], policy)
        return self._saved(report) if report and policy.mode == "enforce" else None

    def _must_end(self) -> bool:
        self._halt = self.watch.halt() or self._unhooked()
        if self._budgets.is_set:
            self._overrun = self._budgets.check(self.watch)
        seconds = (self._max_minutes or math.inf) * 60
        if time.monotonic() - self._began > seconds + min(seconds * _OVERTIME_SHARE, _MOST_OVERTIME_SECONDS):
            limit = f"{self._max_minutes:g} minutes"
            self._overrun = Overrun(
                "max-minutes", limit, f"The host was still running after the limit of {limit}."
            )
        return bool(self._halt or self._overrun)

    def _unhooked(self) -> store.Halt | None:
        """An agent that has taken the hooks out is guarded to the end of its session, but the next is not."""
        for run in self.watch.runs() if self._is_wrapper else ():
            if run.ending == "bypassed" and run.name not in self._bypasses:
                self._bypasses.add(run.name)
                hooks = installations(working_folder(), [run.host])
                if all(hook.problem for hook in hooks) and (bypass := unhalted(run)):
                    reason = f"{bypass.report.reason} The hook is gone, so no further session may run."
                    return bypass._replace(report=bypass.report._replace(reason=reason))
        return None

    def _let_host_finish(self, child: children.Child, halt: store.Halt) -> None:
        deadline = time.monotonic() + (_WRAPPERS_SECONDS_TO_END if self._is_wrapper else _SECONDS_TO_END)
        while child.wait(_POLL_SECONDS) is None and time.monotonic() < deadline:
            if self.watch.has_session_after(halt.time):
                return

    def _report_of(self, overrun: Overrun) -> Report:
        attempt = failed_attempt(shlex.join(self._command), overrun.reason, tool="supervise")
        is_time = overrun.rule == "max-minutes"
        return build_report(
            overrun.rule,
            overrun.reason,
            [attempt],
            way_on=f"Run the command again, with a higher --{overrun.rule} if the work needs more.",
            check=f"the limit of {overrun.limit}",
            diagnosis=diagnose(
                [attempt], known=OVERTIME if is_time else LIMIT, confidence="low" if is_time else "high"
            ),
        )

    def _saved(self, report: Report) -> store.Halt:
        """A halt of the supervisor's own is stored as a hook's is, for the next morning."""
        sessions, night = [run for run in self.watch.runs() if not run.agent], self.watch.tag
        if report.rule == "max-sessions" and len(sessions) > 1:
            del sessions[-1]  # it was refused, so there is nothing in it to resume
        run = sessions[-1] if sessions else store.RunRecord(night, "", night, "", self.project, night, 0)
        halt = halt_of(run, time.time(), with_outcome(report), enforced=True)._replace(night=night)
        with suppress(Unavailable), database.writing() as connection:
            store.save_halt(connection, halt)
            if stored := store.load_run(connection, run.name):
                store.save_run(connection, stored._replace(ending="halted"))
        return halt
