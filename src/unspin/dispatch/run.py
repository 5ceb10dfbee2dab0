"""One run of a plan, new or resumed, from opening its state to its result."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from unspin.dispatch.jobs import Plan, digest_of
from unspin.dispatch.results import DispatchHalt, DispatchResult, result_of, way_on
from unspin.dispatch.resuming import latest_dispatch, prepare_resume, refuse_to_double
from unspin.dispatch.scheduler import HaltCause, Scheduler
from unspin.dispatch.setbacks import log_setback
from unspin.dispatch.state import DispatchState, DispatchStore, JobRecord, StateFile
from unspin.dispatch.worker import WorkerContext
from unspin.engine.report.report import Report
from unspin.errors import BadInput, Unavailable
from unspin.live.notify import notify_all
from unspin.retry.failures import Failure
from unspin.retry.tries import Tries


def run_plan(
    plan: Plan,
    folder: Path,
    resume: bool | str,
    *,
    tell: Callable[[str], None],
    warn: Callable[[str], None],
) -> DispatchResult:
    """`resume` is the id of a dispatch, or `True` for the plan's latest. `tell` hears of the progress."""
    store = DispatchStore(folder)
    source = os.path.relpath(plan.source, store.project) if plan.is_file else plan.source
    if resume is False:
        refuse_to_double(plan, source, store)
        records = {job.name: JobRecord(digest_of(job)) for job in plan.jobs}
        opening = store.create(
            StateFile(source, plan.digest(), os.path.relpath(folder, store.project), jobs=records)
        )
    elif isinstance(resume, str):
        opening = store.reopen(resume)
    elif latest := latest_dispatch(plan, source, store):
        opening = store.reopen(latest.id)
    else:
        raise BadInput(f"there is no dispatch of {source} to resume in {store.folder}")
    with opening as dispatch:
        cwd = Path(os.path.normpath(store.project / dispatch.saved.folder))
        if resume is False:
            tell(f"Dispatch {dispatch.id} starts")
        else:
            prepare_resume(plan, source, dispatch, tell, warn)
        return _run(plan, dispatch, cwd, tell)


def notify_of(result: DispatchResult, own_command: str | None, given_command: str | None = None) -> list[str]:
    """Notify of a halt, or that a person must decide, and return what went wrong."""
    return [] if result.outcome == "done" else notify_all(result.text, own_command, given_command)


def _run(plan: Plan, dispatch: DispatchState, cwd: Path, tell: Callable[[str], None]) -> DispatchResult:
    dispatch.saved.outcome = "running"
    dispatch.save()
    context = WorkerContext(plan, dispatch, cwd, threading.Event(), tell)
    halting = HaltRecorder(context, way_on(plan, dispatch))
    Scheduler(context, halting.begin).run()
    _hold_what_cannot_start(plan, dispatch)
    result = result_of(plan, dispatch, halting.halt)
    dispatch.saved.outcome = result.outcome
    dispatch.save()
    dispatch.write("report.md", result.text)
    if halting.halt:
        dispatch.write(halting.halt.file, result.text)
    return result


def _hold_what_cannot_start(plan: Plan, dispatch: DispatchState) -> None:
    records = dispatch.saved.jobs
    stuck = [job.name for job in plan.jobs if records[job.name].state == "could-not"]
    for name in stuck:
        for job in plan.jobs:
            if name in job.needs and records[job.name].state == "never-started":
                records[job.name].state = "held"
                records[job.name].note = f"needs {name}"
                stuck.append(job.name)


class HaltRecorder:
    """Puts a halt on record at once, before the work in flight has finished."""

    def __init__(self, context: WorkerContext, way_on: str) -> None:
        self.halt: DispatchHalt | None = None
        self._context = context
        self._way_on = way_on

    def begin(self, stop: HaltCause) -> None:
        dispatch, worker = self._context.dispatch, stop.worker
        report = (worker.tries if worker else self._tries_of_signal(stop.signal)).report(self._way_on)
        place = worker.job.name if worker else dispatch.saved.plan
        file = f"halt-{len(dispatch.saved.halts) + 1}.md"
        self.halt = DispatchHalt(report, stop.in_flight, file, worker.error if worker else None)
        self._context.tell(f"Halting. {report.reason}")
        halt = {"time": round(time.time(), 3), "job": worker and worker.job.name, "cause": report.rule}
        dispatch.saved.halts.append({**halt, "error": report.output, "in_flight": stop.in_flight})
        dispatch.save()
        dispatch.write(self.halt.file, report.markdown())
        self._log(place, report, os.path.join(".agentic", "convenes", dispatch.id, self.halt.file))

    def _log(self, place: str, report: Report, report_file: str) -> None:
        """A log that cannot be written must not keep the person from hearing of the halt."""
        plan, dispatch, cwd, _, tell = self._context
        try:
            log_setback(cwd, "dispatch", place, report, report_file)
        except Unavailable as error:
            tell(f"The setback was not logged: {error}")
        try:
            if plan.incident_log:
                plan.incident_log.add(cwd, dispatch.id, place, report, report_file)
        except Unavailable as error:
            tell(f"The incident was not logged: {error}")

    def _tries_of_signal(self, name: str) -> Tries:
        tries = Tries("The dispatch", self._context.dispatch.saved.plan, self._context.plan.backoff)
        words = "Ctrl-C" if name == "SIGINT" else name
        tries.failed(Failure("interrupted", f"was interrupted by {words}", f"unspin received {name}"))
        return tries
