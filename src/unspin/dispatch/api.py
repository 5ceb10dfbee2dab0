"""`unspin.run_jobs`: running commands and functions as a plan of jobs, from Python."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unspin.dispatch.deliveries import value_of
from unspin.dispatch.jobs import Job, Plan, checked_names
from unspin.dispatch.results import DispatchResult, Outcome
from unspin.dispatch.run import Listeners, run_plan
from unspin.engine.report.report import Report
from unspin.errors import BadInput, Halted
from unspin.retry.tries import Backoff
from unspin.settings import load_settings
from unspin.support.files import StrPath

_log = logging.getLogger("unspin")


@dataclass(frozen=True, kw_only=True)
class JobResults:
    id: str
    folder: Path
    """Holds the state, the deliveries and `report.md`."""
    outcome: Outcome
    """`done`; `escalated` if a person must decide; `halted` only on the `results` of a `Halted`."""
    states: Mapping[str, str]
    deliveries: Mapping[str, Any]
    notes: Mapping[str, str]
    """A note for each job that needed its retry, or is held or skipped."""
    votes: Mapping[str, str | None]
    decision: str | None


class JobsHalted(Halted):
    def __init__(self, report: Report, results: JobResults) -> None:
        super().__init__(report)
        self.args = (report, results)
        self.results = results


def run_jobs(
    jobs: Iterable[Job],
    *,
    parallel: int = 1,
    council: Sequence[str] = (),
    resume: bool | str = False,
    folder: StrPath = ".",
    backoff: float = Backoff.backoff,
    max_wait: float = Backoff.max_wait,
    ruling: str | None = None,
) -> JobResults:
    """Run the jobs, at most `parallel` at once. Commands run in `folder`, whose project keeps the state.

    A halt raises `unspin.Halted` once the work in flight has finished; its `results` hold what was collected.
    `resume` is the `id` of earlier results, or `True` for this program's latest with any of these jobs.
    With it, `ruling` decides in the council's place.
    """
    jobs = list(jobs)
    if not all(isinstance(job, Job) for job in jobs):
        raise TypeError('run_jobs takes a list of jobs, such as [unspin.Job("review", review)]')
    if not os.path.isdir(folder):
        raise BadInput(f"{folder}: is not a folder")
    program = f"python:{os.path.basename(sys.argv[0]) if sys.argv else ''}"
    plan = Plan(program, jobs, parallel, checked_names("council", council), Backoff(backoff, max_wait))
    listeners = Listeners(_log.info, _log.warning, load_settings(os.fspath(folder)).notify)
    result = run_plan(plan, Path(folder).resolve(), resume or False, ruling, listeners)
    if result.halt:
        raise JobsHalted(result.halt.report, _results(result)) from result.halt.error
    return _results(result)


def _results(result: DispatchResult) -> JobResults:
    outcome, dispatch, records, council, *_ = result
    return JobResults(
        id=dispatch.id,
        folder=dispatch.folder,
        outcome=outcome,
        states={name: record.state for name, record in records.items()},
        deliveries={
            name: value_of(dispatch.delivery(name), record.is_json)
            for name, record in records.items()
            if record.has_delivered
        },
        notes={name: record.note for name, record in records.items() if record.note},
        votes=council.votes if council else {},
        decision=council.decision if council else None,
    )
