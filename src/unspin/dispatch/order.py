"""Which jobs may start, and why the others may not: what they need, and what the council has decided."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from unspin.dispatch.council import ANY, Council
from unspin.dispatch.jobs import Job, Plan
from unspin.dispatch.state import DispatchState


def council_of(plan: Plan, dispatch: DispatchState) -> Council | None:
    votes = {name: dispatch.vote(name) for name in plan.council}
    return Council(votes, dispatch.saved.ruling or None) if votes else None


def ready_jobs(jobs: Iterable[Job], plan: Plan, dispatch: DispatchState) -> Iterator[Job]:
    council = None
    for job in jobs:
        if not all(_is_met(need, plan, dispatch) for need in job.needs):
            continue
        if job.name in plan.decisions:
            council = council or council_of(plan, dispatch)
            if not (council and council.decision) or _unmet_decisions(job, plan, council.decision):
                continue
        yield job


def explain_unstarted(plan: Plan, dispatch: DispatchState, *, is_halted: bool) -> None:
    """Mark the jobs that wait for a person as held, and those that the decision rules out as skipped."""
    records = dispatch.saved.jobs

    def mark(jobs: Iterable[Job], state: str, note: str) -> None:
        pending = [(job.name, note) for job in jobs]
        for name, why in pending:
            if records[name].state == "never-started":
                records[name].state, records[name].note = state, why
                pending += [(job.name, f"needs {name}") for job in plan.jobs if name in job.needs]

    council = council_of(plan, dispatch)
    decision = council.decision if council else None
    for job in plan.jobs:
        if decision and (unmet := _unmet_decisions(job, plan, decision)):
            mark([job], "skipped", f"runs only on the decision {unmet[0]!r}")
    for name in [job.name for job in plan.jobs if records[job.name].state in ("could-not", "held")]:
        if not _is_met(name, plan, dispatch):
            mark((job for job in plan.jobs if name in job.needs), "held", f"needs {name}")
    if not decision and not is_halted:
        mark((job for job in plan.jobs if job.name in plan.decisions), "held", "needs a decision")


def _unmet_decisions(job: Job, plan: Plan, decision: str) -> list[str]:
    """The decisions that the job needs and the council did not make. A closing `.` or `!` is ignored."""
    asked = sorted(plan.decisions.get(job.name, ()))
    return [each for each in asked if each != ANY and each.rstrip(".!") != decision.rstrip(".!")]


def _is_met(need: str, plan: Plan, dispatch: DispatchState) -> bool:
    """Whether a needed job is done, or is a member of the council that gave up and was overruled."""
    state = dispatch.saved.jobs[need].state
    is_overruled = state == "could-not" and need in plan.council and bool(dispatch.saved.ruling)
    return state in ("done", "finding") or is_overruled
