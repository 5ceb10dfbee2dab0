"""How a dispatch has ended, for a person and for a program."""

from __future__ import annotations

import os
import shlex
import textwrap
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from unspin.dispatch.council import Council
from unspin.dispatch.jobs import Plan
from unspin.dispatch.state import DispatchState, JobRecord
from unspin.engine.report.report import Report
from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line

Outcome = Literal["done", "escalated", "halted"]

_TITLES = {
    "done": "Completed",
    "finding": "Completed with a finding",
    "could-not": "Could not be done",
    "held": "Left for a person",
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
            "council": self.council and {"decision": self.council.decision, "votes": self.council.votes},
            "report": self.halt and self.halt.report.to_dict(),
        }


def way_on(plan: Plan, dispatch: DispatchState) -> str:
    if plan.is_file:
        command = shlex.join(["unspin", "dispatch", os.path.relpath(plan.source), "--resume", dispatch.id])
        return f"To run only what is left: `{command}`"
    return f'To run only what is left, call `run_jobs` again with `resume="{dispatch.id}"`.'


def result_of(plan: Plan, dispatch: DispatchState, halt: DispatchHalt | None) -> DispatchResult:
    records = {job.name: dispatch.saved.jobs[job.name] for job in plan.jobs}
    council = Council({name: _vote(name, dispatch) for name in plan.council}) if plan.council else None
    is_held = any(record.state == "held" for record in records.values())
    is_undecided = council is not None and council.decision is None
    outcome: Outcome = "halted" if halt else "escalated" if is_held or is_undecided else "done"
    result = DispatchResult(outcome, dispatch, records, council, halt, "")
    return result._replace(text="\n\n".join(_paragraphs(result, plan)) + "\n")


def _vote(name: str, dispatch: DispatchState) -> str | None:
    vote = dispatch.vote(name)
    return vote and one_line(excerpt(vote, 1000), 1000)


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
    is_held = any(record.state == "held" for record in records.values())
    if outcome == "escalated" and (is_held or (council and council.missing)):
        yield f"Once the obstacle is gone, a resume tries again. {way_on(plan, dispatch)}"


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
