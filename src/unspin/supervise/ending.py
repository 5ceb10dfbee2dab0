"""The end of a supervised night: its outcome, its exit code, and who is told."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress

from unspin.engine.secrets import excerpt
from unspin.engine.sessions.judge import listed
from unspin.engine.text import one_line
from unspin.errors import Exit, Unavailable
from unspin.live import database, ended, journal, store
from unspin.live.journal import Supervised
from unspin.live.notify import Subject, notify_all
from unspin.process import family
from unspin.process.child import KILLED_BY_SIGNAL
from unspin.process.commands import run_command
from unspin.reports.nights import Night, Nights
from unspin.reports.summary import notification_of, summary_of
from unspin.supervise.options import SuperviseOptions
from unspin.supervise.plan import Plan
from unspin.support.paths import working_folder

CHECK_SECONDS = 3600


def save(run: Supervised) -> None:
    """Store the run. It is guarded and summed up even if that fails."""
    with suppress(Unavailable), database.writing() as connection:
        journal.save_supervised(connection, run)


def was_killed(exit_code: int | None) -> bool:
    return (exit_code or 0) > KILLED_BY_SIGNAL


def shut_out_the_rest(plan: Plan, *, is_halted: bool, tell: Callable[[str], None]) -> None:
    """Make the hooks refuse the processes that outlive a halt or a run with limits."""
    plan.descendants.look(now=True)
    left, night = plan.descendants.left, plan.night.name
    is_shut_out = (is_halted or bool(left)) and ended.end(night)
    if left:
        names = [f"{one_line(family.name_of(each), 40)} (process {each.pid})" for each in left]
        fate = (
            f"The hook refuses any unattended session that starts there, until `unspin allow {night}`."
            if is_shut_out
            else "unspin's state folder cannot be written, so nothing keeps a session from starting there."
        )
        tell(f"unspin: the command has left running: {listed(names)}. {fate}")


def conclude(
    run: Supervised,
    halt: store.Halt | None,
    options: SuperviseOptions,
    notify: Callable[[str, str], None] | None,
    tell: Callable[[str], None],
) -> int:
    """Decide the outcome, print the summary, and return the exit code. No `notify` if the owner knows."""
    save(run := run._replace(outcome=halt.report.outcome if halt else run.outcome or "finished"))
    if options.done_when and run.outcome in ("done", "idle"):
        run = _checked(run, options.done_when, tell)
    night = night_of(run, halt)
    if options.fail_if_stuck and not halt and not was_killed(run.exit_code) and _needs_a_person(night):
        run = run._replace(outcome="blocked")
    save(run)
    text = summary_of(night := night._replace(outcome=run.outcome, supervised=run))
    tell(f"\n{text.rstrip()}")
    if run.outcome == "finished":
        return run.exit_code or 0
    if options.report and (problem := _write(options.report, text)):
        tell(f"unspin: {problem}")
    if notify:
        notify(notification_of(night), run.outcome)
    if run.check_code == 0:
        return Exit.FINE
    return Exit.PERSON_MUST_DECIDE if run.outcome == "blocked" else Exit.HALTED


def notifier(
    run: Supervised, own: str | None, given: str | None, tell: Callable[[str], None]
) -> Callable[[str, str], None]:
    """A function of a text and an outcome, which runs the commands of the settings and of `--notify`."""

    def notify(text: str, outcome: str) -> None:
        for problem in notify_all(text, Subject(outcome, run.project, run.name), own, given):
            tell(f"unspin: {problem}")

    return notify


def _checked(run: Supervised, command: str, tell: Callable[[str], None]) -> Supervised:
    tell("unspin: the loop has stopped changing anything, so the check of --done-when runs now")
    try:
        check = run_command(command, cwd=working_folder(), timeout=CHECK_SECONDS, stdin="", env={})
    except Unavailable as error:
        code, output = 1, str(error)
    else:
        code = 0 if check.ok else check.exit_code or 1
        output = (
            f"It was ended after {CHECK_SECONDS} seconds." if check.ending == "timed-out" else check.output
        )
    return run._replace(
        outcome=run.outcome if code else "done",
        check_command=excerpt(command, 1000),
        check_code=code,
        check_output=excerpt(output, 900) if code else "",
    )


def night_of(run: Supervised, halt: store.Halt | None) -> Night:
    night = Night(
        run.name,
        run.project,
        "",
        run.outcome or None,
        [],
        0,
        time.time() - run.started,
        run.cost,
        supervised=run,
    )
    with suppress(Unavailable):
        nights = Nights()
        if listing := nights.listings.get(run.name):
            night = nights.read(listing)
    return night._replace(report=halt.report, halt=halt) if halt else night


def _needs_a_person(night: Night) -> bool:
    last = next((record for record in reversed(night.journal) if not record.is_aside), None)
    if last and (last.question or (last.refused and last.result == "idle")):
        return True
    try:
        nights = Nights()
    except Unavailable:
        return False
    return night.name in nights.listings and nights.bad_ending(nights.listings[night.name]) is not None


def _write(path: str, text: str) -> str | None:
    """Write the report in place, since it may be a pipe or a file that CI holds open."""
    try:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        return f"{path}: cannot be written: {error.strerror}"
    return None
