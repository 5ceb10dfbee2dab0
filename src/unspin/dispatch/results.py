"""The result of a dispatch, as Markdown and as JSON."""

from __future__ import annotations

import os
import shlex
import textwrap
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from unspin.dispatch.council import ANY, Council
from unspin.dispatch.deliveries import is_unplanned
from unspin.dispatch.jobs import Plan
from unspin.dispatch.order import council_of
from unspin.dispatch.state import DispatchState, JobRecord
from unspin.engine.report.report import Report
from unspin.engine.secrets import excerpt

Outcome = Literal["done", "escalated", "halted"]

_TITLES = {
    "done": "Completed",
    "finding": "Completed with a finding",
    "could-not": "Could not be done",
    "held": "Left for a person",
    "skipped": "Skipped",
    "failed": "Failed",
    "returned-nothing": "Returned nothing",
    "never-started": "Never started",
}
_SHOWN_DELIVERY = 2000


class DispatchHalt(NamedTuple):
    report: Report
    in_flight: list[str]
    file: str
    error: BaseException | None
    """What the job's function raised."""


class DispatchResult(NamedTuple):
    outcome: Outcome
    dispatch: DispatchState
    records: dict[str, JobRecord]
    """The record of each job, in the plan's order."""
    council: Council | None
    halt: DispatchHalt | None
    text: str
    """The whole report in Markdown, without secrets."""

    def to_dict(self) -> dict[str, Any]:
        jobs = [
            {
                "name": name,
                "state": record.state,
                "tries": record.tries,
                "note": record.note,
                "cause": record.cause,
                "error": record.error,
                "delivery": str(self.dispatch.delivery_file(name)) if record.has_delivered else None,
            }
            for name, record in self.records.items()
        ]
        return {
            "id": self.dispatch.id,
            "outcome": self.outcome,
            "folder": str(self.dispatch.folder),
            "jobs": jobs,
            "council": self.council and self.council.to_dict(),
            "report": self.halt and self.halt.report.to_dict(),
        }


def resume_command(plan: Plan, dispatch: DispatchState) -> str:
    """The command that resumes the dispatch from the working folder. Empty for jobs from Python."""
    words = (
        ["unspin", "dispatch", os.path.relpath(plan.source), "--resume", dispatch.id] if plan.is_file else []
    )
    return shlex.join(words)


def resume_advice(plan: Plan, dispatch: DispatchState) -> str:
    if plan.is_file:
        return f"To run only what is left: `{resume_command(plan, dispatch)}`"
    return f'To run only what is left, call `run_jobs` again with `resume="{dispatch.id}"`.'


def result_of(plan: Plan, dispatch: DispatchState, halt: DispatchHalt | None) -> DispatchResult:
    records = {job.name: dispatch.saved.jobs[job.name] for job in plan.jobs}
    council = council_of(plan, dispatch)
    is_held = _is_held(records, plan, dispatch)
    is_undecided = council is not None and council.decision is None
    outcome: Outcome = "halted" if halt else "escalated" if is_held or is_undecided else "done"
    result = DispatchResult(outcome, dispatch, records, council, halt, "")
    return result._replace(text="\n\n".join(_paragraphs(result, plan)) + "\n")


def _is_held(records: dict[str, JobRecord], plan: Plan, dispatch: DispatchState) -> bool:
    """Whether any job waits for a person. After a ruling, the council's members do not."""
    overruled = plan.council if dispatch.saved.ruling else ()
    return any(
        record.state == "held"
        or (record.state == "could-not" and name not in overruled and is_unplanned(dispatch.delivery(name)))
        for name, record in records.items()
    )


def _paragraphs(result: DispatchResult, plan: Plan) -> Iterator[str]:
    outcome, dispatch, records, council, halt, _ = result
    if halt:
        yield halt.report.markdown().rstrip()
    else:
        yield "# Done" if outcome == "done" else "# A person must decide"
    yield f"## The jobs of dispatch {dispatch.id}"
    yield "\n".join(_lists(result))
    if council:
        yield council.sentence()
    for name, record in records.items():
        if record.state == "could-not":
            yield f"Job {name!r} could not, and says:"
            yield _quoted(excerpt(dispatch.delivery(name), _SHOWN_DELIVERY))
        elif record.state in ("failed", "returned-nothing") and name != dispatch.saved.halts[-1]["job"]:
            yield f"Job {name!r} also {record.what}:"
            yield _quoted(record.error)
    yield f"The state and the deliveries are in {dispatch.folder}"
    if outcome != "escalated":
        return
    is_undecided = council is not None and council.decision is None
    if (
        not is_undecided
        or (council and council.missing)
        or "could-not" in (r.state for r in records.values())
    ):
        yield f"Once the obstacle is gone, a resume tries again. {resume_advice(plan, dispatch)}"
    if is_undecided:
        command = resume_command(plan, dispatch)
        how = f"`{command} --ruling DECISION`" if command else f'`resume="{dispatch.id}", ruling="DECISION"`'
        yield f"To decide in the council's place: {how}"
        if ungated := [name for name, asked in plan.decisions.items() if asked == {ANY}]:
            yield f"These jobs run whatever is decided: {', '.join(ungated)}"


def _lists(result: DispatchResult) -> Iterator[str]:
    for state, title in _TITLES.items():
        if names := [name for name, record in result.records.items() if record.state == state]:
            yield f"- {title}: {', '.join(names)}"
    if result.halt and result.halt.in_flight:
        yield f"- In flight at the halt, and collected: {', '.join(result.halt.in_flight)}"
    for name, record in result.records.items():
        if record.cause in ("contradicts-order", "unverified"):
            yield f"- What job {name!r} returned is in {result.dispatch.rejected_file(name)}"
        if record.note:
            yield f"- Job {name!r} {record.note}"


def _quoted(text: str) -> str:
    return textwrap.indent(text or "(no output)", "    ")
