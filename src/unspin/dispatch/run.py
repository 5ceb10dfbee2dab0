"""One run of a plan, new or resumed, from opening its state to its account."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from pathlib import Path

from unspin.dispatch.account import Account, account_of, way_on
from unspin.dispatch.convene import Convene, Convenes, Record, State
from unspin.dispatch.halting import Halting
from unspin.dispatch.jobs import Plan, digest_of
from unspin.dispatch.resuming import latest_dispatch, prepare_resume, refuse_to_double
from unspin.dispatch.scheduler import Scheduler
from unspin.dispatch.worker import Setting
from unspin.errors import BadInput
from unspin.live.notify import notify_all


def run_plan(
    plan: Plan,
    folder: Path,
    resume: bool | str,
    *,
    tell: Callable[[str], None],
    warn: Callable[[str], None],
) -> Account:
    """`resume` is the id of a dispatch, or `True` for the plan's latest. `tell` hears of the progress."""
    convenes = Convenes(folder)
    source = os.path.relpath(plan.source, convenes.project) if plan.is_file else plan.source
    if resume is False:
        refuse_to_double(plan, source, convenes)
        records = {job.name: Record(digest_of(job)) for job in plan.jobs}
        opening = convenes.create(
            State(source, plan.digest(), os.path.relpath(folder, convenes.project), jobs=records)
        )
    elif isinstance(resume, str):
        opening = convenes.reopen(resume)
    elif latest := latest_dispatch(plan, source, convenes):
        opening = convenes.reopen(latest.id)
    else:
        raise BadInput(f"there is no dispatch of {source} to resume in {convenes.folder}")
    with opening as convene:
        cwd = Path(os.path.normpath(convenes.project / convene.state.folder))
        if resume is False:
            tell(f"Dispatch {convene.id} starts")
        else:
            prepare_resume(plan, source, convene, tell, warn)
        return _run(plan, convene, cwd, tell)


def notify_of(account: Account, own_command: str | None, given_command: str | None = None) -> list[str]:
    """Of a halt, or that a person must decide. Returns what went wrong."""
    return [] if account.outcome == "done" else notify_all(account.text, own_command, given_command)


def _run(plan: Plan, convene: Convene, cwd: Path, tell: Callable[[str], None]) -> Account:
    convene.state.outcome = "running"
    convene.save()
    setting = Setting(plan, convene, cwd, threading.Event(), tell)
    halting = Halting(setting, way_on(plan, convene))
    Scheduler(setting, halting.begin).run()
    _hold_what_cannot_start(plan, convene)
    account = account_of(plan, convene, halting.halt)
    convene.state.outcome = account.outcome
    convene.save()
    convene.write("report.md", account.text)
    if halting.halt:
        convene.write(halting.halt.file, account.text)
    return account


def _hold_what_cannot_start(plan: Plan, convene: Convene) -> None:
    records = convene.state.jobs
    stuck = [job.name for job in plan.jobs if records[job.name].state == "could-not"]
    for name in stuck:
        for job in plan.jobs:
            if name in job.needs and records[job.name].state == "never-started":
                records[job.name].state = "held"
                records[job.name].note = f"needs {name}"
                stuck.append(job.name)
