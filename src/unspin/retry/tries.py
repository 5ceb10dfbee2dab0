"""The retry rule: one retry for a network or provider error, and a halt for anything else."""

from __future__ import annotations

import functools
import os
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from unspin.engine.patterns.causes import EXTERNAL
from unspin.engine.report.attempts import Attempt, failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report, build_report
from unspin.engine.secrets import excerpt, hide_values
from unspin.retry.causes import CAUSES
from unspin.retry.failures import Failure
from unspin.support.validation import check_seconds

ERROR_LIMIT = 20_000
"""A longer error is kept and shown by its two ends."""
_JITTER = 0.25


@dataclass(frozen=True)
class Backoff:
    backoff: float = 2.0
    """Seconds before the retry, where the service names no time."""
    max_wait: float = 60.0
    """The longest wait, whatever the service asks for."""

    def __post_init__(self) -> None:
        check_seconds("backoff", self.backoff)
        check_seconds("max_wait", self.max_wait)

    def seconds(self, asked: float | None) -> float:
        # Jobs that failed together should not all come back together.
        own = self.backoff * (1 + _JITTER * random.random())
        return min(own if asked is None else asked, self.max_wait)


class Tries:
    """The failed tries, at most two, of one piece of work."""

    def __init__(self, name: str, call: str, backoff: Backoff) -> None:
        hide_values(os.environ)
        self.name = name
        self.call = call
        self.backoff = backoff
        self.failures: list[Failure] = []

    def failed(self, failure: Failure) -> float | None:
        """The seconds to wait before the one retry, or `None` for a halt."""
        self.failures.append(
            failure._replace(what=excerpt(failure.what, 1000), error=excerpt(failure.error, ERROR_LIMIT))
        )
        return self.backoff.seconds(failure.wait) if failure.transport and len(self.failures) == 1 else None

    def may_retry(self, failure: Failure, halting: threading.Event, tell: Callable[[str], None]) -> bool:
        """Record the failure and wait for the retry. False if there is none, or if `halting` is set."""
        wait = self.failed(failure)
        if wait is None or halting.is_set():
            return False
        tell(f"{self.name} {self.failures[-1].what}; its one retry starts in {wait:.1f} s")
        return not halting.wait(wait)

    def note(self) -> str:
        """A note for work that succeeded on its retry. Empty if the first try succeeded."""
        if not self.failures:
            return ""
        said = f": {gist}" if (gist := self._attempt(1).gist) else ""
        return f"worked on its one retry; the first try {self.failures[0].what}{said}"

    def report(self, way_on: str) -> Report:
        last = self.failures[-1]
        if last.report:
            return last.report._replace(
                reason=f"{self.name} {last.what}. {last.report.reason}", way_on=way_on
            )
        attempts = [self._attempt(number) for number in range(1, len(self.failures) + 1)]
        known = EXTERNAL[last.fault_kind] if last.fault_kind else CAUSES.get(last.cause)
        diagnosis = diagnose(attempts, known=known, confidence="high" if last.fault_kind else "medium")
        report = build_report(
            last.cause, self._reason(), attempts, way_on=way_on, check=self.name, diagnosis=diagnosis
        )
        return report._replace(output=last.error)

    def _reason(self) -> str:
        first, last = self.failures[0], self.failures[-1]
        if len(self.failures) > 1:
            again = "so did its one retry" if first.what == last.what else f"its one retry {last.what}"
            return f"{self.name} {first.what}, and {again}."
        if last.cause in ("ended", "interrupted", "halted"):
            return f"{self.name} {last.what}."
        if last.transport:
            return f"{self.name} {last.what}, and was not retried because of the halt."
        return f"{self.name} {last.what}. Only a transport failure is retried."

    def _attempt(self, number: int) -> Attempt:
        failure = self.failures[number - 1]
        return failed_attempt(self.call, failure.error, failure.exit_code or None, number, failure.what)


def name_of(function: Callable[..., Any]) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__qualname__", type(function).__qualname__)).rpartition("<locals>.")[2]
