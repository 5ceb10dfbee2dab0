"""Running one job: its try, its one retry, the check of its result, and the record of each."""

from __future__ import annotations

import json
import os
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from unspin.dispatch.agent import HookWatch
from unspin.dispatch.deliveries import status_of, value_of
from unspin.dispatch.functions import FunctionCall, Returned, delivery_of
from unspin.dispatch.jobs import Job, Plan, call_of
from unspin.dispatch.state import DispatchState
from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.process.commands import NOT_RUN_BY_SHELL, Command, Finished, Running, start_command
from unspin.process.inner_halts import inner_halt
from unspin.retry.failures import Failure, failure_of_command, failure_of_halt
from unspin.retry.tries import Tries

_CHECK_BROKE = ("cannot-start", "crash", "ended", "lost", "timeout")
"""Failures of a check itself, which say nothing about the job's result."""
_NOTES_KEY = ".notes"
"""The key of the notes in a job's input. No job can have this name."""


class Deliveries(dict[str, Any]):
    """The results of the jobs that a job needs, by name."""

    notes: dict[str, str]
    """For each of them that needed its retry, what went wrong at first."""


class WorkerContext(NamedTuple):
    """What the workers of one dispatch share."""

    plan: Plan
    dispatch: DispatchState
    cwd: Path
    halting: threading.Event
    tell: Callable[[str], None]


class Worker:
    def __init__(self, job: Job, context: WorkerContext) -> None:
        self.job = job
        self.tries = Tries(f"Job {job.name!r}", call_of(job.command), context.plan.backoff)
        self.error: BaseException | None = None
        """What a function raised last."""
        self._context = context
        self._dispatch = context.dispatch
        self._record = context.dispatch.saved.jobs[job.name]
        self._current: Running | FunctionCall | None = None

    def run(self, on_failure: Callable[[Worker], None], *, adopting: bool) -> None:
        """Run the job. `on_failure` is called as soon as it has failed with no retry left."""
        result = self._adopt() if adopting else self._try()
        halting, tell = self._context.halting, self._context.tell
        while isinstance(result, Failure) and self.tries.may_retry(result, halting, tell):
            result = self._try()
        if isinstance(result, Returned):
            if not (failure := self._verify(result)):
                self._record_delivery(result)
                return
            self.tries.failed(failure)
        if self.tries.failures:
            on_failure(self)
            self._record_failure()

    def call_off(self) -> None:
        if self._current:
            self._current.call_off()

    def _adopt(self) -> Returned | Failure | None:
        """The result of a try that a killed dispatch left running, if it has one."""
        record = self._record
        running = self._current = Running(self._dispatch.work_folder(record.work))
        if not running.is_over():
            self._context.tell(f"{self.tries.name} still runs from before; waiting for it")
        watch = HookWatch(self._context.cwd, record.work)
        finished = running.wait(watch.runs_past_halt)
        for folder in running.folder.glob("verify-*"):
            Running(folder).wait()
        result = self._result_of(finished, watch)
        if finished.was_cut_off and not (isinstance(result, Failure) and result.report):
            self._context.tell(f"{self.tries.name} was cut off and left no result")
            self._save(state="never-started", tries=0)
            return None
        if record.tries > 1:
            self.tries.failed(Failure(record.cause, record.what, record.error, transport=True))
        return result

    def _try(self) -> Returned | Failure | None:
        if self._context.halting.is_set():
            return None
        work = os.urandom(8).hex()
        self._save(state="in-flight", work=work, tries=len(self.tries.failures) + 1, **self._last_failure())
        if not self.tries.failures:
            self._context.tell(f"{self.tries.name} starts")
        needs = Deliveries({name: self._delivery_of(name) for name in self.job.needs})
        needs.notes = {name: note for name in needs if (note := self._dispatch.saved.jobs[name].note)}
        if callable(self.job.command):
            value = self._call(self.job.command, needs)
            return value if isinstance(value, Failure) else delivery_of(value, self.job)
        given = {**needs, _NOTES_KEY: needs.notes} if needs.notes else needs
        stdin = json.dumps(given, ensure_ascii=False) + "\n" if needs else ""
        watch = HookWatch(self._context.cwd, work)
        running = self._start(self.job.command, self._dispatch.work_folder(work), stdin, watch.environment)
        return self._result_of(running.wait(watch.runs_past_halt), watch)

    def _result_of(self, finished: Finished, watch: HookWatch) -> Returned | Failure:
        failure = watch.failure(self.tries.call, finished, self.job.expect)
        return failure or Returned(finished.stdout, self.job.expect == "json")

    def _verify(self, returned: Returned) -> Failure | None:
        verify = self.job.verify
        if verify is None or status_of(*returned) == "could-not":
            return None
        if callable(verify):
            answer = self._call(verify, value_of(*returned))
            failure = Failure("error", "returned False", "") if answer is False else answer
        else:
            folder = self._dispatch.work_folder(self._record.work) / f"verify-{os.urandom(4).hex()}"
            finished = self._start(verify, folder, returned.text, {}).wait()
            report = inner_halt(finished.passed_up, self._context.cwd, finished.exit_code)
            failure = failure_of_halt(report) if report else failure_of_command(finished)
        if not isinstance(failure, Failure):
            return None
        self._dispatch.write(self._dispatch.rejected_file(self.job.name), returned.text)
        if failure.report:
            return failure
        is_broken = failure.cause in _CHECK_BROKE or failure.exit_code in NOT_RUN_BY_SHELL
        cause, verdict = ("unverified", "could not judge") if is_broken else ("contradicts-order", "rejects")
        what = (
            f"delivered what its check {verdict}: `{one_line(excerpt(call_of(verify), 200))}` {failure.what}"
        )
        return Failure(cause, what, failure.error, exit_code=failure.exit_code)

    def _start(self, command: Command, folder: Path, stdin: str, env: dict[str, str]) -> Running:
        plan, cwd = self._context.plan, self._context.cwd
        # Copies, and only of what it needs, so that no job can change a delivery or stumble on a peer's.
        deliveries = folder / "deliveries"
        deliveries.mkdir(parents=True)
        for name in self.job.needs:
            shutil.copy(self._dispatch.delivery_file(name), deliveries)
        env = {**env, "UNSPIN_JOB": self.job.name, "UNSPIN_DELIVERIES": str(deliveries)}
        if plan.is_file:
            env["UNSPIN_PLAN_FOLDER"] = os.path.dirname(plan.source)
        running = self._current = start_command(
            command, folder, cwd=cwd, timeout=self.job.timeout, stdin=stdin, env=env, grace=plan.grace
        )
        return running

    def _call(self, function: Callable[..., Any], argument: object) -> Any | Failure:
        call = self._current = FunctionCall(function, argument, self.job.timeout)
        result = call.wait(self._context.plan.grace)
        self.error = call.error
        return result

    def _delivery_of(self, name: str) -> Any:
        return value_of(self._dispatch.delivery(name), self._dispatch.saved.jobs[name].is_json)

    def _record_delivery(self, returned: Returned) -> None:
        status, note = status_of(*returned), self.tries.note()
        self._dispatch.deliver(self.job.name, returned.text)
        self._save(state=status, note=note, is_json=returned.is_json)
        self._context.tell(f"{self.tries.name} has delivered: {status}" + (f"; it {note}" if note else ""))

    def _record_failure(self) -> None:
        is_empty = self.tries.failures[-1].cause == "empty-return"
        self._save(state="returned-nothing" if is_empty else "failed", **self._last_failure())

    def _last_failure(self) -> dict[str, str]:
        last = self.tries.failures[-1] if self.tries.failures else Failure("", "", "")
        return {"cause": last.cause, "what": last.what, "error": last.error}

    def _save(self, *, work: str = "", **changes: object) -> None:
        """Save the changes, then delete the files of the last try, whose output is not masked."""
        before = self._record.work
        self._dispatch.update(self.job.name, work=work, **changes)
        if before:
            shutil.rmtree(self._dispatch.work_folder(before), ignore_errors=True)
