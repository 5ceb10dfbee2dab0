"""Running a host that nobody watches, so that a halt ends it and shows in the exit code."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress

from unspin.engine.patterns.causes import UNCOUNTED
from unspin.engine.policy import Policy
from unspin.engine.report.report import HALTED, Report, with_outcome
from unspin.engine.secrets import excerpt, hide_values
from unspin.errors import Unavailable
from unspin.hosts.table import HOSTS
from unspin.live import database, ended, store
from unspin.live.journal import Supervised
from unspin.live.lifting import close_session
from unspin.live.live_settings import mildest
from unspin.live.overrule import paused_until
from unspin.live.watch import Watch
from unspin.process import child as children
from unspin.reports.halts import halt_of
from unspin.resident.lifetime import ending_own_servers
from unspin.settings import Limits, load_settings
from unspin.supervise import ending, preflight
from unspin.supervise.attending import Attendant, Stop
from unspin.supervise.budgets import Budgets
from unspin.supervise.descendants import Descendants
from unspin.supervise.gate import Gate
from unspin.supervise.options import SuperviseOptions
from unspin.supervise.plan import Plan
from unspin.supervise.reviews import NightReviews
from unspin.supervise.tally import Tally
from unspin.support.paths import working_folder

_LONGEST_COMMAND = 100_000


@ending_own_servers()
def supervise(command: Sequence[str], options: SuperviseOptions, tell: Callable[[str], None]) -> int:
    """Run the command to its end or its halt, and return the exit code. `tell` prints on stderr."""
    children.check_platform()
    hide_values(os.environ)
    limits = {name: getattr(options, name) for name in ("max_steps", "max_minutes", *Limits._fields)}
    settings = load_settings(working_folder(), **limits)
    hosts = [name for name, host in HOSTS.items() if os.path.basename(command[0]) == host.program]
    hooks = preflight.working_hooks(hosts)
    preflight.check_options(options)
    reviewer = preflight.reviewer_of(options.review, settings)
    modes = {preflight.mode_of(hook, settings) for hook in hooks}
    project = store.storable(store.project_key(working_folder()))
    if paused_until(project):
        tell("unspin: this project is paused, so the hook will not halt this run until the pause ends")
    elif "enforce" not in modes:
        tell(f"unspin: the mode is {min(modes)}, so the hook will not halt this run")
    policy = Policy(**{**settings.policy.to_dict(), "mode": mildest(modes)})
    watch = Watch(
        is_night=True,
        is_one_session=bool(hosts),
        is_reviewed=reviewer is not None,
        max_steps=options.max_steps,
        max_minutes=options.max_minutes,
        max_sessions=settings.limits.max_sessions,
    )
    descendants = Descendants(watch)
    budgets = Budgets(settings.limits, Tally(watch, descendants), tell)
    line = excerpt(options.command_line(command, working_folder()), _LONGEST_COMMAND)
    night = Supervised(watch.tag, project, line, os.getpid(), time.time())
    review_seconds = reviewer.seconds if reviewer else None
    plan = Plan(command, not hosts, options, budgets, descendants, policy, review_seconds, watch, night)
    reviews = reviewer and NightReviews(reviewer, watch.tag, tell)
    notify = ending.notifier(night, settings.notify, options.notify, tell)
    with (
        closing(Gate(watch.tag)) as gate,
        reviews.answering() if reviews else nullcontext(),
        ThreadPoolExecutor() as background,
        children.started(command, watch.environment, _mark_if_killed(plan)) as child,
    ):
        ending.save(night)
        stop = Attendant(plan, child, background, tell, notify).attend(gate)
        if reviews and ending.was_killed(stop.exit_code):
            reviews.call_off()
    budgets.tally.update(is_last=True)
    is_uncounted = stop.overrun and stop.overrun.cause is UNCOUNTED  # It may have been ended before its hook.
    if not (budgets.tally.has_hook_fired or is_uncounted):
        tell(preflight.never_fired(hooks))
    if stop.overrun:
        stop = stop._replace(report=budgets.in_the_end(stop.overrun).report(command))
    halt = _closed(plan, stop)
    if reviews and options.fail_if_stuck and not halt and not ending.was_killed(stop.exit_code):
        halt = _held_against_ending(plan, reviews)
    spent = budgets.tally.spent
    night = night._replace(
        ended=stop.time,
        exit_code=stop.exit_code,
        outcome="blocked" * stop.has_asked,
        cost=spent.cost if budgets.tally.is_cost_known else None,
    )
    if halt or stop.has_asked or budgets.is_set:
        ending.shut_out_the_rest(plan, is_halted=bool(halt or stop.has_asked), tell=tell)
    return ending.conclude(night, halt, options, None if stop.has_asked else notify, tell)


def _mark_if_killed(plan: Plan) -> str:
    """The file that marks the run as ended if `supervise` is killed, since nobody counts its budget then."""
    with suppress(Unavailable):
        return ended.mark_of(plan.night.name) * plan.budgets.is_set
    return ""


def _closed(plan: Plan, stop: Stop) -> store.Halt | None:
    """Complete the journal, and return the halt that ended the night, if one did."""
    cut_short = stop.report.reason if stop.report and not stop.halt else ""
    with suppress(Unavailable):
        sessions = _sessions(plan)
        for run in sessions:
            if not run.ending or run.ending == "halted" or run is sessions[-1]:
                halt = cut_short if run is sessions[-1] else ""
                close_session(run.name, plan.policy, halt=halt, review_seconds=plan.review_seconds)
    if stop.halt and not stop.halt.enforced:
        return _saved(plan, stop.halt.report._replace(heading=HALTED, outcome="circling"))
    return stop.halt or (stop.report and _saved(plan, stop.report))


def _held_against_ending(plan: Plan, reviews: NightReviews) -> store.Halt | None:
    """The reviewer's report against the last session, unless the mode holds it back."""
    sessions = _sessions(plan)
    if not sessions or paused_until(sessions[-1].project):
        return None
    report = reviews.on_the_ending(sessions[-1], plan.policy)
    return _saved(plan, report) if report and plan.policy.mode == "enforce" else None


def _saved(plan: Plan, report: Report) -> store.Halt:
    """Store the supervisor's own halt like a hook's, so that `unspin report` finds it."""
    sessions, night = _sessions(plan), plan.night.name
    if report.rule == "max-sessions" and len(sessions) > 1 and not sessions[-1].chain:
        del sessions[-1]  # it was refused, so there is nothing in it to resume
    run = sessions[-1] if sessions else store.RunRecord(night, "", night, "", plan.night.project, night, 0)
    halt = halt_of(run, time.time(), with_outcome(report), enforced=True)._replace(night=night)
    with suppress(Unavailable), database.writing() as connection:
        store.save_halt(connection, halt)
        if stored := store.load_run(connection, run.name):
            store.save_run(connection, stored._replace(ending="halted"))
    return halt


def _sessions(plan: Plan) -> list[store.RunRecord]:
    return [run for run in plan.watch.runs() if not run.agent]
