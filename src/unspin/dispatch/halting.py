"""What is put on record at the moment of a halt, before the work in flight has finished."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from unspin.dispatch.scheduler import Stop
from unspin.dispatch.setbacks import log_setback
from unspin.dispatch.worker import Setting
from unspin.engine.report.report import Report
from unspin.errors import Unavailable
from unspin.retry.failures import Failure
from unspin.retry.tries import Tries


class Halt(NamedTuple):
    report: Report
    in_flight: list[str]
    file: str
    error: BaseException | None
    """What the job's function raised."""


class Halting:
    def __init__(self, setting: Setting, way_on: str) -> None:
        self.halt: Halt | None = None
        self._setting = setting
        self._way_on = way_on

    def begin(self, stop: Stop) -> None:
        convene, worker = self._setting.convene, stop.worker
        report = worker.tries.report(self._way_on) if worker else self._report_of_signal(stop.signal)
        place = worker.job.name if worker else convene.state.plan
        file = f"halt-{len(convene.state.halts) + 1}.md"
        self.halt = Halt(report, stop.in_flight, file, worker.error if worker else None)
        self._setting.tell(f"Halting. {report.reason}")
        convene.state.halts.append(
            {
                "time": round(time.time(), 3),
                "job": worker and worker.job.name,
                "cause": report.rule,
                "error": report.output,
                "in_flight": stop.in_flight,
            }
        )
        convene.save()
        convene.write(self.halt.file, report.markdown())
        self._log(place, report, os.path.join(".agentic", "convenes", convene.id, self.halt.file))

    def _log(self, place: str, report: Report, report_file: str) -> None:
        """A log that cannot be written must not keep the person from hearing of the halt."""
        plan, convene, cwd, _, tell = self._setting
        try:
            log_setback(cwd, "dispatch", place, report, report_file)
        except Unavailable as error:
            tell(f"The setback was not logged: {error}")
        try:
            if plan.incident_log:
                plan.incident_log.add(cwd, convene.id, place, report, report_file)
        except Unavailable as error:
            tell(f"The incident was not logged: {error}")

    def _report_of_signal(self, name: str) -> Report:
        tries = Tries("The dispatch", self._setting.convene.state.plan, self._setting.plan.backoff)
        words = "Ctrl-C" if name == "SIGINT" else name
        tries.failed(Failure("interrupted", f"was interrupted by {words}", f"unspin received {name}"))
        return tries.report(self._way_on)
