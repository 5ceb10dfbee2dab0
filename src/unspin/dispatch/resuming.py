"""Bringing the state of an earlier dispatch in line with its plan, so that only what is left runs."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Callable
from dataclasses import replace

from unspin.dispatch.deliveries import failure_of_delivery, is_unplanned, status_of
from unspin.dispatch.jobs import Job, Plan, digest_of
from unspin.dispatch.results import resume_advice
from unspin.dispatch.state import DispatchState, DispatchStore, JobRecord
from unspin.engine.text import counted, one_line
from unspin.errors import BadInput, Unavailable
from unspin.process.commands import Running

_LOST = "output-lost"


def latest_dispatch(plan: Plan, source: str, store: DispatchStore) -> DispatchState | None:
    """The latest dispatch of this plan. From Python, it must also share a job's name with it."""
    for dispatch in store.of_plan(source):
        if plan.is_file or any(job.name in dispatch.saved.jobs for job in plan.jobs):
            return dispatch
    return None


def check_fresh_start(plan: Plan, source: str, store: DispatchStore, warn: Callable[[str], None]) -> None:
    """Refuse to run beside jobs that outlived their dispatcher, and say which finished ones run again."""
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
    # One program may well run the same jobs in several threads.
    if running and (plan.is_file or not dispatch.is_running()):
        raise BadInput(
            f"dispatch {dispatch.id} was killed, and these of its jobs still run: {', '.join(running)}. "
            + resume_advice(plan, dispatch)
        )
    records = [(job.name, dispatch.saved.jobs.get(job.name)) for job in plan.jobs]
    again = [name for name, old in records if old and (old.has_delivered or old.work or old.cause == _LOST)]
    if again and dispatch.saved.outcome != "done" and (plan.is_file or not dispatch.is_running()):
        warn(
            f"Dispatch {dispatch.id} of this plan did not finish. This is a new one, so these jobs will run "
            f"again: {one_line(', '.join(again), 600)}. {resume_advice(plan, dispatch)}"
        )


def prepare_resume(
    plan: Plan, source: str, dispatch: DispatchState, tell: Callable[[str], None], warn: Callable[[str], None]
) -> None:
    state = dispatch.saved
    if changes := _changes(plan, source, dispatch):
        warn(f"The plan has changed since dispatch {dispatch.id} last ran: {'; '.join(changes)}.")
    for name in state.jobs.keys() - {job.name for job in plan.jobs}:
        _wait_for_removed_job(name, dispatch, tell)
    for job in plan.jobs:
        record = state.jobs.get(job.name)
        if record and record.cause == _LOST and not record.has_delivered:
            record = state.jobs[job.name] = _after_lost_output(job, record, dispatch)
        elif record is None or _starts_afresh(job, plan, dispatch):
            record = state.jobs[job.name] = JobRecord("")
        record.digest = digest_of(job)
    dispatch.drop_collected_work()
    state.plan, state.digest = source, plan.digest()
    left = sum(not state.jobs[job.name].has_delivered for job in plan.jobs)
    tell(f"Dispatch {dispatch.id} resumes, with {left:,} of {counted(len(plan.jobs), 'job')} left")


def _after_lost_output(job: Job, record: JobRecord, dispatch: DispatchState) -> JobRecord:
    """The record of a job that exited 0 but whose output was lost. It is held once before it runs again."""
    file = dispatch.delivery_file(job.name)
    if file.exists() and not failure_of_delivery(text := dispatch.delivery(job.name), job.expect):
        is_json = job.expect == "json"
        return JobRecord("", status_of(text, is_json), record.tries, is_json=is_json)
    if record.state == "held":
        return JobRecord("")
    with contextlib.suppress(OSError):
        file.parent.mkdir(exist_ok=True)
    note = (
        f"exited 0, but its output was lost: write its delivery to {file}, or the next resume runs it again"
    )
    return replace(record, state="held", note=note)


def _starts_afresh(job: Job, plan: Plan, dispatch: DispatchState) -> bool:
    record = dispatch.saved.jobs[job.name]
    if record.has_delivered and dispatch.saved.outcome == "escalated":
        # Once this has gone to a person, a resume is that person's word that the obstacle is gone.
        if job.name in plan.council:
            return not dispatch.saved.ruling and dispatch.vote(job.name) is None
        is_needed = any(job.name in other.needs for other in plan.jobs)
        return record.state == "could-not" and (is_needed or is_unplanned(dispatch.delivery(job.name)))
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


def _wait_for_removed_job(name: str, dispatch: DispatchState, tell: Callable[[str], None]) -> None:
    """Wait for a running job that is no longer in the plan, since it may only have been renamed."""
    record = dispatch.saved.jobs[name]
    record.digest = ""
    if record.work:
        running = Running(dispatch.work_folder(record.work))
        if not running.is_over():
            tell(f"Job {name!r} still runs from before; waiting for it")
        running.wait()
        shutil.rmtree(running.folder, ignore_errors=True)
        dispatch.saved.jobs[name] = JobRecord("")
