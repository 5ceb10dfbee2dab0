"""The one reader of every store of halts: the hooks' database, the ledger of checks, the log of setbacks."""

from __future__ import annotations

from collections import Counter
from datetime import UTC, datetime
from typing import Any, NamedTuple

from unspin.dispatch.setbacks import Setback, logged_setbacks, setback_of
from unspin.engine.text import one_line
from unspin.errors import BadInput, UnspinError
from unspin.live import store
from unspin.strikes.reports import list_stops
from unspin.strikes.wording import report_command


def latest_halt(folder: str) -> store.Halt | None:
    """The latest halt by a hook in the project around `folder`, or anywhere if that has none."""
    halts = store.halts(project=store.project_key(folder)) or store.halts()
    return halts[0] if halts else None


def halt_of_run(name: str) -> store.Halt:
    """The latest halt of the run whose name, or whose host's session id, starts with `name`."""
    halts = store.halts()
    matches = [halt for halt in halts if halt.run.startswith(name.lower())]
    matches = matches or [halt for halt in halts if halt.session.startswith(name)]
    if not matches:
        raise BadInput(
            f"{one_line(name, 80)!r} is neither a file nor a run with a halt "
            f"in the last {store.KEEP_DAYS} days; `unspin status` lists recent runs"
        )
    matches = [halt for halt in matches if name in (halt.run, halt.session)] or matches
    if len({halt.session for halt in matches}) > 1:
        runs = list(dict.fromkeys(halt.run for halt in matches))
        raise BadInput(f"{name!r} fits several runs: {', '.join(runs[:5])}")
    return next((halt for halt in matches if not halt.agent), matches[0])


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
    setbacks, problems = logged_setbacks(folder)
    for read in (_of_hooks, _of_strikes):
        try:
            setbacks += read(folder, setbacks)
        except UnspinError as error:
            problems.append(str(error))
    groups: dict[tuple[str, str, str], SetbackGroup] = {}
    for setback in sorted(setbacks, key=lambda setback: setback.time or 0):
        groups.setdefault((setback.source, setback.place, setback.cause), SetbackGroup([])).setbacks.append(
            setback
        )
    ordered = sorted(
        groups.values(), key=lambda group: (-len(group.setbacks), -(group.setbacks[-1].time or 0))
    )
    return ordered, problems


def _of_hooks(folder: str, logged: list[Setback]) -> list[Setback]:
    # When a hook halts an agent of a dispatch or a loop, that one logs the halt too.
    twins = Counter((setback.cause, setback.error) for setback in logged)
    setbacks = []
    for halt in store.halts(project=store.project_key(folder)):
        setback = setback_of("hook", halt.report.command, halt.report, halt.time, f"unspin report {halt.run}")
        if not halt.enforced:
            continue
        if halt.tags and not halt.agent and twins[setback.cause, setback.error] > 0:
            twins[setback.cause, setback.error] -= 1
        else:
            setbacks.append(setback)
    return setbacks


def _of_strikes(folder: str, logged: list[Setback]) -> list[Setback]:
    return [
        setback_of("strikes", stop.check, stop.report, stop.time, report_command(stop.check))
        for stop in list_stops(folder)
    ]


def _stamp(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
