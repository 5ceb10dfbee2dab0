"""Running a host that nobody watches, so that a halt ends it and shows in the exit code."""

from __future__ import annotations

import math
import os
import shlex
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from unspin.budgets import Budgets, Overrun
from unspin.engine.patterns.causes import LIMIT, OVERTIME
from unspin.engine.policy import Policy
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report, build_report
from unspin.errors import BadInput, Exit, Unavailable
from unspin.halts import halt_of, located, spent_by, unhalted
from unspin.hosts.table import HOSTS, host_named
from unspin.install.hooks import Installation, installations
from unspin.live import database, store
from unspin.live.lifting import close_session
from unspin.live.live_settings import mildest
from unspin.live.notify import notify_all
from unspin.live.overrule import paused_until
from unspin.live.watch import CHAIN, NOTIFIES, ONE_SESSION, Watch
from unspin.process import child as children
from unspin.resident.lifetime import ending_own_servers
from unspin.settings import Settings, load_settings
from unspin.support.paths import working_folder

# A halted host gets this long to end by itself and print its result. A wrapper may be a loop that never does.
_SECONDS_TO_END = 10.0
_WRAPPERS_SECONDS_TO_END = 2.0
# A hook enforces the time limit at the next call, with a better report. This is for a host that makes none.
_OVERTIME_SHARE = 0.1
_MOST_OVERTIME_SECONDS = 60.0
_POLL_SECONDS = 0.05
_KILLED_BY_SIGNAL = 128
_WAY_ON = "To go on, run the command again, or resume the host's session with a message: that lifts the halt."


class SuperviseOptions(NamedTuple):
    max_steps: int | None = None
    max_minutes: float | None = None
    report_file: str | None = None
    notify: str | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    max_sessions: int | None = None
    fail_if_stuck: bool = False


@ending_own_servers()
def supervise(command: Sequence[str], options: SuperviseOptions, tell: Callable[[str], None]) -> int:
    """Run the command to its end or its halt, and return the exit code. `tell` gets all for stderr."""
    settings = load_settings(working_folder(), max_steps=options.max_steps, max_minutes=options.max_minutes)
    budgets = Budgets(options.max_cost, options.max_tokens, options.max_sessions, tell)
    hosts = [name for name, host in HOSTS.items() if os.path.basename(command[0]) == host.program]
    hooks = _working_hooks(hosts)
    _check_report_file(options.report_file)
    modes = {_mode_of(hook, settings) for hook in hooks}
    if paused_until(store.project_key(working_folder())):
        tell("unspin: this project is paused, so the hook will not halt this run until the pause ends")
    elif "enforce" not in modes:
        tell(f"unspin: the mode is {min(modes)}, so the hook will not halt this run")
    run = _Supervision(command, options, budgets, is_wrapper=not hosts)
    with children.started(command, run.watch.environment) as child:
        exit_code = run.attend(child)
    if not run.watch.fired():
        tell(_never_fired(hooks))
    if report := run.halt_report():
        _announce("unspin halted this run.", report, options, settings, tell)
        return Exit.HALTED
    if budgets.is_set:
        tell(f"unspin: this run spent {run.spent()}")
    policy = Policy(**{**settings.policy.to_dict(), "mode": mildest(modes)})
    if report := run.ending_report(policy):
        if options.fail_if_stuck and (exit_code or 0) <= _KILLED_BY_SIGNAL:
            _announce("unspin: this run needs a person.", report, options, settings, tell)
            return Exit.PERSON_MUST_DECIDE
        tell(f"\n{report.summary()}\nFull report: unspin report {report.run}")
    return exit_code or 0


class _Supervision:
    """One run of the command, with all the sessions that it starts."""

    def __init__(
        self, command: Sequence[str], options: SuperviseOptions, budgets: Budgets, *, is_wrapper: bool
    ) -> None:
        self._command, self._budgets, self._is_wrapper = command, budgets, is_wrapper
        self._max_minutes = options.max_minutes
        # A notify command that the hook started in the background would die with a CI job's container.
        self.watch = Watch(
            tag=os.urandom(8).hex() + NOTIFIES + CHAIN + ("" if is_wrapper else ONE_SESSION),
            max_steps=options.max_steps,
            max_minutes=options.max_minutes,
            max_sessions=options.max_sessions,
            counts=True,
        )
        self._began = time.monotonic()
        self._halt: store.Halt | None = None
        self._overrun: Overrun | None = None
        self._bypasses: set[str] = set()

    def attend(self, child: children.Child) -> int | None:
        """Wait for the child, and end it at a halt or a limit. Returns its exit code if it ended first."""
        while (exit_code := child.wait(_POLL_SECONDS)) is None and not self._must_end():
            pass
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

    def spent(self) -> str:
        runs = self.watch.counted_runs()
        return spent_by(runs, self._budgets.spending.update(runs), time.monotonic() - self._began)

    def halt_report(self) -> Report | None:
        if self._halt:
            return located(self._halt, self.spent())._replace(way_on=_WAY_ON)
        return self._overrun and located(self._recorded(self._overrun))

    def ending_report(self, policy: Policy) -> Report | None:
        """A later session may get past what an earlier one was stuck on, but a bypassed check stays so."""
        with suppress(Unavailable):
            for run in self.watch.runs():
                if not (run.agent or run.ending):
                    close_session(run.name, policy)
        sessions = [run for run in self.watch.runs() if not run.agent]
        bad = [run for run in sessions if run.ending == "bypassed"]
        bad = bad or [run for run in sessions[-1:] if run.ending == "stuck"]
        ending = unhalted(bad[-1]) if bad else None
        return ending and located(ending, self.spent())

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
                if all(hook.problem for hook in hooks) and (ending := unhalted(run)):
                    reason = f"{ending.report.reason} The hook is gone, so no further session may run."
                    return ending._replace(report=ending.report._replace(reason=reason))
        return None

    def _let_host_finish(self, child: children.Child, halt: store.Halt) -> None:
        deadline = time.monotonic() + (_WRAPPERS_SECONDS_TO_END if self._is_wrapper else _SECONDS_TO_END)
        while child.wait(_POLL_SECONDS) is None and time.monotonic() < deadline:
            if self.watch.has_session_after(halt.time):
                return

    def _recorded(self, overrun: Overrun) -> store.Halt:
        """The halt for a limit, stored as a hook's is, so that `unspin report` finds it the next morning."""
        attempt = failed_attempt(shlex.join(self._command), overrun.reason, tool="supervise")
        is_time = overrun.rule == "max-minutes"
        report = build_report(
            overrun.rule,
            overrun.reason,
            [attempt],
            way_on=f"Run the command again, with a higher --{overrun.rule} if the work needs more.",
            check=f"the limit of {overrun.limit}",
            diagnosis=diagnose(
                [attempt], known=OVERTIME if is_time else LIMIT, confidence="low" if is_time else "high"
            ),
        )._replace(spent=self.spent())
        sessions = [run for run in self.watch.runs() if not run.agent]
        if overrun.rule == "max-sessions" and len(sessions) > 1:
            del sessions[-1]  # it was refused, so there is nothing in it to resume
        name, project = self.watch.tag[:12], store.storable(store.project_key(working_folder()))
        run = sessions[-1] if sessions else store.RunRecord(name, "", name, "", project, self.watch.tag, 0)
        halt = halt_of(run, time.time(), report, enforced=True)
        with suppress(Unavailable), database.writing() as connection:
            store.save_halt(connection, halt)
            if stored := store.load_run(connection, run.name):
                store.save_run(connection, stored._replace(ending="halted"))
        return halt


def _working_hooks(hosts: list[str]) -> list[Installation]:
    """The installed hooks that can fire. For a wrapper, such as a script, any host's hook will do."""
    found = installations(working_folder(), hosts)
    if working := [hook for hook in found if not hook.problem]:
        return working
    if found:
        raise Unavailable(f"nothing was started, because the hook cannot work: {found[0].problem}")
    what = f"{hosts[0]} hook" if hosts else "hook"
    raise BadInput(
        f"nothing was started, because no {what} is installed in this project or for this user; "
        f"run `unspin install {hosts[0] if hosts else 'HOST'}` first"
    )


def _check_report_file(path: str | None) -> None:
    """Refuse a path that cannot be written now, since at the halt there is nobody to mend it."""
    if path is None:
        return
    if not os.path.basename(path) or os.path.isdir(path):
        raise BadInput(f"--report: {path!r} is not a file's name")
    nearest = file = os.path.abspath(path)
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.access(nearest, os.W_OK) or (nearest != file and not os.path.isdir(nearest)):
        raise Unavailable(f"--report: {path} cannot be written")


def _mode_of(hook: Installation, settings: Settings) -> str:
    return settings.policy.mode if "UNSPIN_MODE" in settings.sources else hook.mode or settings.policy.mode


def _never_fired(hooks: list[Installation]) -> str:
    setups = [host_named(host) for host in dict.fromkeys(hook.host for hook in hooks)]
    hints = [f"  {setup.title}: {setup.next_steps}" for setup in setups]
    return "\n".join(["unspin: no hook fired, so this run was not protected. See `unspin status`.", *hints])


def _announce(
    lead: str, report: Report, options: SuperviseOptions, settings: Settings, tell: Callable[[str], None]
) -> None:
    text = report.markdown()
    tell(f"\n{lead}\n\n{text}")
    problems = [_save(options.report_file, text)] if options.report_file else []
    problems += notify_all(text, settings.notify, options.notify)
    for problem in filter(None, problems):
        tell(f"unspin: {problem}")


def _save(path: str, text: str) -> str | None:
    """Write the report in place, since it may be a pipe or a file that CI holds open."""
    try:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        return f"{path}: cannot be written: {error.strerror}"
    return None
