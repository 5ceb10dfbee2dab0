"""Reading halts from where they are stored: the database, the ledger of checks and `setbacks`."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from unspin.dispatch.setbacks import Setback, logged_setbacks, setback_of
from unspin.engine.report.markdown import code
from unspin.engine.report.report import HALTED, WITHHELD, Report
from unspin.engine.text import counted
from unspin.errors import BadInput, UnspinError
from unspin.hosts.table import HOSTS, Host
from unspin.live import store
from unspin.reports.spending import STAMP_SECONDS, spent_by
from unspin.strikes.reports import list_stops
from unspin.strikes.wording import report_command
from unspin.support.prices import Spent
from unspin.support.units import dollars, duration, local_time

BAD_ENDINGS = ("stuck", "bypassed")


def latest_halt(
    folder: str, tell: Callable[[str], None], *, with_endings: bool = False
) -> store.Halt | Setback | None:
    """The latest halt of any kind in the project around `folder`. `tell` gets any error in reading."""
    is_here = store.family_of(folder)
    found: list[store.Halt | Setback] = [halt for halt in store.halts() if is_here(halt.project)]
    if with_endings:
        # A run that the mode let go on usually ends stuck too, but its halt is what the person came for.
        ended = (run for run in store.runs() if run.ending in BAD_ENDINGS and run.verdict != "would halt")
        found += filter(None, (unhalted(run) for run in ended if is_here(run.project)))
    setbacks, problems = _project_setbacks(folder)
    for problem in problems:
        tell(f"unspin: {problem}")
    found += setbacks
    return max(found, key=lambda halt: halt.time or 0, default=None)


def halt_of_run(name: str, folder: str) -> store.Halt | Setback | None:
    """The latest halt of the run, chain, dispatch or loop whose id starts with `name`; else its warning."""
    runs = {run.name: run for run in store.runs()}
    halts = store.halts()
    known: list[store.Halt | store.RunRecord] = [*halts, *runs.values()]
    for fits in (str.__eq__, str.startswith):
        if matches := [entry for entry in known if any(fits(id, name) for id in _ids(entry, runs) if id)]:
            return _chosen(name, matches, runs, halts)
        for setback in reversed(_project_setbacks(folder)[0]):
            if setback.report and setback.report.run and fits(setback.report.run, name):
                return setback
    return None


def runs_named(name: str) -> list[store.RunRecord]:
    """The runs of the one session whose id starts with `name`, its main agent first."""
    runs = store.runs()
    for fits in (str.__eq__, str.startswith):
        if found := [
            run for run in runs if any(fits(id, name) for id in (run.name, run_id(run), run.agent) if id)
        ]:
            return sorted(found, key=lambda run: bool(run.agent))
    return []


def quiet_run(run: store.RunRecord) -> str:
    """The text for a run with a person present that had no warning or halt."""
    state = "It ended clean" if run.ending else "It has been fine so far"
    facts = [f"Run {code(run_id(run))}, from {local_time(run.started)}: {_spent_until(run, run.updated)}"]
    facts += [f"Task: {code(run.task)}"] * bool(run.task)
    return f"# {state}: unspin has no warning or halt to report.\n\n" + "\n".join(
        f"- {fact}" for fact in facts
    )


def unhalted(run: store.RunRecord) -> store.Halt | None:
    """The run's bad ending or latest warning, as a `Halt` that was not enforced."""
    report = run.parsed_report()
    return report and halt_of(run, run.updated, report, enforced=False)


def halt_of(run: store.RunRecord, moment: float, report: Report, *, enforced: bool) -> store.Halt:
    return store.Halt(
        run.name, run.host, run.session, run.agent, run.project, run.tags, moment, enforced, report
    )


def run_id(run: store.Halt | store.RunRecord) -> str:
    """The id that `scan` gives a run too: the host's own, for the session."""
    return f"{run.session}/{run.agent}" if run.agent else run.session


def located(halt: store.Halt, spent: str = "") -> Report:
    """The halt's report with where and when it was, what was spent, and how to resume."""
    report, host = halt.report, HOSTS.get(halt.host)
    if not halt.enforced and report.heading == HALTED:
        report = report._replace(heading=WITHHELD)
    return report._replace(
        project=halt.project,
        host=host.title if host else halt.host,
        when=local_time(halt.time),
        run=run_id(halt),
        spent=spent or report.spent or _spent_until(halt, halt.time),
        resume=in_folder(halt.project, resume_command(host, halt.session)),
    )


def in_folder(folder: str, command: str) -> str:
    return f"cd {shlex.quote(folder)} && {command}" if folder and command else command


def resume_command(host: Host | None, session: str) -> str:
    return host.resume.format(shlex.quote(session)) if host else ""


def _ids(entry: store.Halt | store.RunRecord, runs: dict[str, store.RunRecord]) -> Iterator[str]:
    name = entry[0]
    yield from (name, run_id(entry), entry.agent, runs[name].chain if name in runs else "")
    if isinstance(entry, store.Halt):
        yield entry.night


def _chosen(
    name: str,
    matches: list[store.Halt | store.RunRecord],
    runs: dict[str, store.RunRecord],
    all_halts: list[store.Halt],
) -> store.Halt | None:
    """The first of the matches that exists: a main agent's halt, any halt, a warning, their loop's halt."""
    chains = {runs[entry[0]].chain if entry[0] in runs else "" for entry in matches}
    is_one_chain = any(chain.startswith(name) for chain in chains) and len(chains) == 1
    if len(sessions := list(dict.fromkeys(entry.session for entry in matches))) > 1 and not is_one_chain:
        raise BadInput(f"{name!r} fits several runs: {', '.join(sessions[:5])}")
    halts = sorted((each for each in matches if isinstance(each, store.Halt)), key=lambda h: bool(h.agent))
    others = filter(None, (unhalted(each) for each in matches if isinstance(each, store.RunRecord)))
    same_loop = {run.name for run in runs.values() if run.chain and run.chain in chains and not run.agent}
    return next(iter([*halts, *others, *(halt for halt in all_halts if halt.run in same_loop)]), None)


def _spent_until(halt: store.Halt | store.RunRecord, moment: float) -> str:
    """The cost, steps and time of the session and its sub-agents up to that moment, in words."""
    runs = [
        run
        for run in store.runs(project=halt.project)
        if run.session == halt.session and run.started <= moment
    ]
    if not (started := min((run.started for run in runs), default=0)):
        return ""
    spent, steps = spent_by(runs, moment + STAMP_SECONDS), sum(run.steps for run in runs)
    parts = [
        _cost_and_tokens(spent) if spent.tokens else "",
        counted(steps, "step") if steps else "",
        duration(moment - started),
    ]
    return ", ".join(filter(None, parts))


def _cost_and_tokens(spent: Spent) -> str:
    costs = [f"{dollars(spent.cost)} (an estimate)"] if spent.cost or not spent.unpriced else []
    if spent.unpriced:
        costs.append(f"an unknown cost for {', '.join(spent.unpriced)}")
    return f"{' and '.join(costs)}, {counted(spent.tokens, 'token')}"


class SetbackGroup(NamedTuple):
    """Setbacks with the same source, place and cause."""

    setbacks: list[Setback]
    """Oldest first."""

    def to_dict(self) -> dict[str, Any]:
        first, last = self.setbacks[0], self.setbacks[-1]
        return {
            "count": len(self.setbacks),
            "source": last.source,
            "place": last.place,
            "cause": last.cause,
            "first": _stamp(first.time),
            "last": _stamp(last.time),
            "error": last.error,
            "details": last.details,
        }


def grouped_setbacks(folder: str) -> tuple[list[SetbackGroup], list[str]]:
    """A project's grouped setbacks, the most frequent and then the latest first; and what was unreadable."""
    setbacks, problems = _project_setbacks(folder)
    try:
        setbacks += _of_hooks(folder, setbacks)
    except UnspinError as error:
        problems.append(str(error))
    groups: dict[tuple[str, str, str], SetbackGroup] = {}
    for setback in sorted(setbacks, key=lambda setback: setback.time or 0):
        key = setback.source, setback.place, setback.cause
        groups.setdefault(key, SetbackGroup([])).setbacks.append(setback)
    ordered = sorted(
        groups.values(), key=lambda group: (-len(group.setbacks), -(group.setbacks[-1].time or 0))
    )
    return ordered, problems


def _project_setbacks(folder: str) -> tuple[list[Setback], list[str]]:
    """The halts that are logged in the project's own files, and messages on what was unreadable."""
    setbacks: list[Setback] = []
    problems: list[str] = []
    try:
        setbacks, problems = logged_setbacks(folder)
        for stop in list_stops(folder):
            setback = setback_of("strikes", stop.check, stop.report, stop.time, report_command(stop.check))
            setbacks.append(setback._replace(report=stop.report))
    except UnspinError as error:
        problems.append(str(error))
    return setbacks, problems


def _of_hooks(folder: str, logged: list[Setback]) -> list[Setback]:
    # When a hook halts an agent of a dispatch or a loop, that one logs the halt too.
    twins = Counter((setback.cause, setback.error) for setback in logged if setback.source != "strikes")
    is_here = store.family_of(folder)
    setbacks = []
    for halt in store.halts():
        if not halt.enforced or not is_here(halt.project):
            continue
        setback = setback_of("hook", halt.report.command, halt.report, halt.time, f"unspin report {halt.run}")
        if halt.tags and not halt.agent and twins[setback.cause, setback.error] > 0:
            twins[setback.cause, setback.error] -= 1
        else:
            setbacks.append(setback)
    return setbacks


def _stamp(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
