"""Bringing the state of an earlier dispatch in line with its plan, so that only what is left runs."""

from __future__ import annotations

import shutil
from collections.abc import Callable

from unspin.dispatch.jobs import Job, Plan, digest_of
from unspin.dispatch.results import way_on
from unspin.dispatch.state import DispatchState, DispatchStore, JobRecord
from unspin.engine.text import counted
from unspin.errors import BadInput, Unavailable
from unspin.process.commands import Running


def latest_dispatch(plan: Plan, source: str, store: DispatchStore) -> DispatchState | None:
    """A program may run several sets of jobs, which only their names tell apart."""
    for dispatch in store.of_plan(source):
        if plan.is_file or any(job.name in dispatch.saved.jobs for job in plan.jobs):
            return dispatch
    return None


def refuse_to_double(plan: Plan, source: str, store: DispatchStore) -> None:
    """Jobs outlive a dispatcher that was killed, and a fresh start would run them a second time."""
    try:
        dispatch = latest_dispatch(plan, source, store)
    except Unavailable:
        return
    if dispatch is None:
        return
    running = [
        name
        for name, record in dispatch.saved.jobs.items()
        if record.work and not Running(dispatch.work_folder(record.work)).is_over()
    ]
    if running and not dispatch.is_attended():
        raise BadInput(
            f"dispatch {dispatch.id} was killed, and these of its jobs still run: {', '.join(running)}. "
            + way_on(plan, dispatch)
        )


def prepare_resume(
    plan: Plan, source: str, dispatch: DispatchState, tell: Callable[[str], None], warn: Callable[[str], None]
) -> None:
    state = dispatch.saved
    if changes := _changes(plan, source, dispatch):
        warn(f"The plan has changed since dispatch {dispatch.id} last ran: {'; '.join(changes)}.")
    for name in state.jobs.keys() - {job.name for job in plan.jobs}:
        _outwait(name, dispatch, tell)
    for job in plan.jobs:
        record = state.jobs.get(job.name)
        if record is None or _starts_afresh(job, plan, dispatch):
            record = state.jobs[job.name] = JobRecord("")
        record.digest = digest_of(job)
    dispatch.drop_collected_work()
    state.plan, state.digest = source, plan.digest()
    left = sum(not state.jobs[job.name].has_delivered for job in plan.jobs)
    tell(f"Dispatch {dispatch.id} resumes, with {left:,} of {counted(len(plan.jobs), 'job')} left")


def _starts_afresh(job: Job, plan: Plan, dispatch: DispatchState) -> bool:
    record = dispatch.saved.jobs[job.name]
    if record.has_delivered and dispatch.saved.outcome == "escalated":
        # Once this has gone to a person, a resume is that person's word that the obstacle is gone.
        is_needed = record.state == "could-not" and any(job.name in other.needs for other in plan.jobs)
        return is_needed or (job.name in plan.council and dispatch.vote(job.name) is None)
    return not record.has_delivered and not (record.state == "in-flight" and record.work)


def _changes(plan: Plan, source: str, dispatch: DispatchState) -> list[str]:
    state = dispatch.saved
    changes = [] if state.plan == source else [f"it was {state.plan}"]
    for job in plan.jobs:
        record = state.jobs.get(job.name)
        if record is None:
            changes.append(f"job {job.name!r} is new")
        elif record.digest != digest_of(job):
            is_kept = not _starts_afresh(job, plan, dispatch)
            changes.append(f"job {job.name!r} differs" + (", but is not run again" if is_kept else ""))
    names = {job.name for job in plan.jobs}
    changes += [
        f"job {name!r} is gone" for name, old in state.jobs.items() if name not in names and old.digest
    ]
    return changes + ([] if state.digest == plan.digest() else ["its settings differ"])


def _outwait(name: str, dispatch: DispatchState, tell: Callable[[str], None]) -> None:
    """A job that has left the plan may only have a new name, so it must not run beside the rest."""
    record = dispatch.saved.jobs[name]
    record.digest = ""
    if record.work:
        running = Running(dispatch.work_folder(record.work))
        if not running.is_over():
            tell(f"Job {name!r} still runs from before; waiting for it")
        running.wait()
        shutil.rmtree(running.folder, ignore_errors=True)
        dispatch.saved.jobs[name] = JobRecord("")
