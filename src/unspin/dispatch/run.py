"""One run of a plan, new or resumed, from opening its state to its result."""

from __future__ import annotations

import contextlib
import os
import shlex
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from unspin.dispatch.council import as_vote
from unspin.dispatch.jobs import Plan, digest_of
from unspin.dispatch.order import explain_unstarted
from unspin.dispatch.results import DispatchHalt, DispatchResult, result_of, resume_advice, resume_command
from unspin.dispatch.resuming import check_fresh_start, latest_dispatch, prepare_resume
from unspin.dispatch.scheduler import HaltCause, Scheduler
from unspin.dispatch.setbacks import log_setback, placed
from unspin.dispatch.state import DispatchState, DispatchStore, JobRecord, StateFile
from unspin.dispatch.worker import WorkerContext
from unspin.engine.report.report import Report
from unspin.engine.text import one_line
from unspin.errors import BadInput, Unavailable
from unspin.live.notify import Subject, notify_all
from unspin.process.commands import require_posix
from unspin.process.inner_halts import pass_up
from unspin.retry.failures import Failure
from unspin.retry.tries import Tries


class Listeners(NamedTuple):
    tell: Callable[[str], None]
    """Called with each line of progress."""
    warn: Callable[[str], None]
    own_notify: str | None
    """The `notify` command in the user's settings."""
    given_notify: str | None = None


def run_plan(
    plan: Plan, folder: Path, resume: bool | str, ruling: str | None, listeners: Listeners
) -> DispatchResult:
    """Run the plan. `resume` is the id of a dispatch, or `True` for the plan's latest."""
    _check_use(plan, resume, ruling)
    store = DispatchStore(folder)
    source = os.path.relpath(plan.source, store.project) if plan.is_file else plan.source
    with contextlib.ExitStack() as held:
        if plan.is_file:
            held.enter_context(store.lock_plan(source))
        dispatch = held.enter_context(_open_dispatch(plan, source, folder, store, resume, listeners))
        dispatch.saved.ruling = as_vote(ruling or "") or dispatch.saved.ruling
        if resume is False:
            listeners.tell(f"Dispatch {dispatch.id} starts")
        else:
            prepare_resume(plan, source, dispatch, listeners.tell, listeners.warn)
        left = [job for job in plan.jobs if dispatch.saved.jobs[job.name].is_left]
        if endless := [job.name for job in left if not job.timeout and not callable(job.command)]:
            names = one_line(", ".join(endless), 600)
            listeners.warn(f"These jobs have no timeout, so one that hangs is never ended: {names}")
        cwd = Path(os.path.normpath(store.project / dispatch.saved.folder))
        return _run(WorkerContext(plan, dispatch, cwd, threading.Event(), listeners.tell), listeners)


def _check_use(plan: Plan, resume: bool | str, ruling: str | None) -> None:
    if ruling is not None and not (resume and plan.council):
        raise BadInput(
            "a ruling decides in a council's place, so it needs a council and a dispatch to resume"
        )
    if ruling is not None and not as_vote(ruling):
        raise BadInput('the ruling is empty; give a decision, such as "approve"')
    if any(step and not callable(step) for job in plan.jobs for step in (job.command, job.verify)):
        require_posix()


def _open_dispatch(
    plan: Plan, source: str, folder: Path, store: DispatchStore, resume: bool | str, listeners: Listeners
) -> contextlib.AbstractContextManager[DispatchState]:
    if resume is False:
        check_fresh_start(plan, source, store, listeners.warn)
        records = {job.name: JobRecord(digest_of(job)) for job in plan.jobs}
        return store.create(
            StateFile(source, plan.digest(), os.path.relpath(folder, store.project), jobs=records)
        )
    if isinstance(resume, str):
        return store.reopen(resume)
    if latest := latest_dispatch(plan, source, store):
        return store.reopen(latest.id)
    raise BadInput(f"there is no dispatch of {source} to resume in {store.folder}")


def _run(context: WorkerContext, listeners: Listeners) -> DispatchResult:
    plan, dispatch, cwd, *_ = context
    recorder = HaltRecorder(context)
    try:
        dispatch.saved.outcome = "running"
        dispatch.save()
        Scheduler(context, recorder.begin).run()
        explain_unstarted(plan, dispatch, is_halted=recorder.halt is not None)
        result = result_of(plan, dispatch, recorder.halt)
        dispatch.saved.outcome = result.outcome
        dispatch.save()
        dispatch.write("report.md", result.text)
        if recorder.halt:
            dispatch.write(recorder.halt.file, result.text)
    except Unavailable as error:
        message = f"dispatch {dispatch.id} cannot go on: {error}. {resume_advice(plan, dispatch)}"
        halt = f"\n{recorder.halt.report.markdown()}" if recorder.halt else ""
        _notify(
            f"# Halted: state-unavailable\n\nIn {cwd}, {message}\n{halt}",
            Subject("halted", str(cwd), dispatch.id),
            listeners,
        )
        raise Unavailable(message) from None
    if result.outcome != "done":
        is_passed_up = result.halt is not None and pass_up(result.halt.report, cwd)
        subject = Subject(result.outcome, str(cwd), dispatch.id)
        _notify(result.text, subject, listeners._replace(own_notify=None) if is_passed_up else listeners)
    return result


def _notify(text: str, subject: Subject, listeners: Listeners) -> None:
    for problem in notify_all(text, subject, listeners.own_notify, listeners.given_notify):
        listeners.warn(f"unspin: {problem}")


class HaltRecorder:
    """Records a halt at once, before the running jobs have finished."""

    def __init__(self, context: WorkerContext) -> None:
        self.halt: DispatchHalt | None = None
        self._context = context
        self._started = time.monotonic()

    def begin(self, stop: HaltCause) -> None:
        plan, dispatch, cwd, *_ = self._context
        worker = stop.worker
        report = (worker.tries if worker else self._tries_of_signal(stop.signal)).report(
            resume_advice(plan, dispatch)
        )
        command = resume_command(plan, dispatch)
        resume = command and f"cd {shlex.quote(os.getcwd())} && {command}"
        report = placed(report, cwd, dispatch.id, time.monotonic() - self._started, resume)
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
        """Add the halt to the logs. A failure to write is only printed, so the halt is still reported."""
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
