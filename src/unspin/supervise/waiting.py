"""What a night waits for, and until when: the end of a limit or an outage, or the owner's answer."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from unspin.engine.report.diagnosis import quotation
from unspin.engine.report.report import Report
from unspin.errors import Unavailable
from unspin.live import answers, database, store
from unspin.live.overrule import paused_until
from unspin.reports.nights import wait_in_words
from unspin.reports.summary import notification_of, summary_of
from unspin.supervise import ending
from unspin.supervise.host_errors import HostErrors, Pause, report_of
from unspin.supervise.plan import Plan
from unspin.supervise.sessions import Account
from unspin.support.units import duration, local_time


class Waiting:
    """The current wait. It goes by the wall clock, which runs on while the machine sleeps."""

    def __init__(self, plan: Plan, errors: HostErrors, tell: Callable[[str], None]) -> None:
        self._night, self._options, self._errors, self._tell = plan.night, plan.options, errors, tell
        self.has_news = False
        """Whether the owner is still to be told of this wait."""
        self.gave_up: Report | None = None
        self.went_on = 0.0
        """When the latest question was answered."""
        self._asked_by: store.Halt | None = None
        self._since = 0.0

    @property
    def what_for(self) -> str:
        """`limit`, `outage` or `answer`; or empty."""
        return self._night.waits_for

    @property
    def is_overdue(self) -> bool:
        return bool(self.what_for) and time.time() >= (self._night.waits_until or 0)

    def must_wait(self, account: Account) -> bool:
        """Whether a session on this account must not begin yet. Past `--max-wait`, `gave_up` says why."""
        errors, now = self._errors, time.time()
        if not (pause := errors.pause_for(account)) or pause.until <= now:
            return False
        if not self.what_for:
            self._wait_out(pause, now)
        return True

    def _wait_out(self, pause: Pause, now: float) -> None:
        errors = self._errors
        failure, longest = pause.failure, self._options.longest_wait
        left, needed = longest - errors.waited, "Wait for that, or give a longer `--max-wait`."
        if failure.resets and failure.resets - now > left:
            when = local_time(failure.resets)
            reason = f"The host's limit resets at {when}, and the run may wait only {duration(longest)}."
            self.gave_up = report_of(failure, reason, needed)
        elif left <= 0:
            what = "usage limit has not reset" if failure.kind == "limit" else "service is still down"
            reason = f"The host's {what} after a wait of {duration(longest)}."
            self.gave_up = report_of(
                failure, reason, "Wait until it has passed, or give a longer `--max-wait`."
            )
        else:
            self._begin(failure.kind, min(pause.until, now + left))
            errors.waited += min(pause.until - now, left)
            self._tell(
                f"unspin: {quotation(failure.words, 300)}\nunspin: waiting {wait_in_words(self._night)}"
            )
            self.has_news = errors.outages == 2

    def ask(self, halt: store.Halt | None, since: float = 0) -> None:
        """Wait for an answer to a halt or, without one, for any answer given after the time `since`."""
        self._asked_by, self._since = halt, since
        self._begin("answer", time.time() + self._options.seconds("wait_for_answer"))
        self.has_news = True

    def announce(self, notify: Callable[[str, str], None]) -> None:
        """Tell the owner of the wait. This reads the run's transcripts, which is slow."""
        self.has_news, is_asking = False, self.what_for == "answer"
        night = ending.night_of(self._night, self._asked_by if is_asking else None)
        if is_asking:
            self._tell(f"\n{summary_of(night)}")
        notify(notification_of(night), "blocked" if is_asking else "waiting")

    def is_over(self) -> bool:
        """Ends the wait, if what it waited for has come."""
        if self.what_for == "answer" and self._is_answered():
            self.went_on = time.time()
        elif self.what_for in ("limit", "outage") and (self.is_overdue or paused_until(self._night.project)):
            self._errors.is_untried = False
        else:
            return False
        self._begin("", None)
        self._tell("unspin: going on")
        return True

    def _is_answered(self) -> bool:
        """Whether the owner has answered, or has lifted the halt with `unspin allow`."""
        with suppress(Unavailable), database.reading() as connection:
            if self._asked_by:
                run = store.load_run(connection, self._asked_by.run)
                return run is not None and run.verdict != "halt"
            return any(each.time > self._since for each in answers.standing(connection, self._night.project))
        return False

    def _begin(self, what_for: str, until: float | None) -> None:
        self._night = self._night._replace(waits_for=what_for, waits_until=until)
        ending.save(self._night)
