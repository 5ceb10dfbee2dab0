"""The host errors since the last session that ran, and whether to wait or to halt for them."""

from __future__ import annotations

from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from unspin.engine.patterns.causes import IDLE_LOOP
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report, build_report
from unspin.engine.secrets import excerpt
from unspin.engine.sessions.judge import CUT_OFF
from unspin.errors import Unavailable
from unspin.hosts.table import HOSTS
from unspin.live import journal
from unspin.live.watch import Watch
from unspin.retry.waits import wait_in_text
from unspin.supervise.sessions import Account, Running

FIRST_PAUSE_SECONDS = 15.0
"""Each further pause is four times as long, since every try uses up one of the runner's rounds."""
_LONGEST_PAUSE_SECONDS = 3600.0
_MARGIN_SECONDS = 2.0
_TRIES = 2


class Failure(NamedTuple):
    account: Account
    kind: str
    """`limit`, `outage` or `other`."""
    words: str
    time: float = 0.0
    resets: float | None = None


class Pause(NamedTuple):
    failure: Failure
    until: float


class HostErrors:
    def __init__(self, watch: Watch, *, is_strict: bool) -> None:
        self._watch, self._is_strict = watch, is_strict
        self._failures: dict[int, Failure] = {}
        """The failures, by their position in the journal."""
        self._sessions: dict[tuple[str, str], Running] = {}
        self._latest = 0, 0.0
        """The place and the time of the latest entry that was read."""
        self._unhooked: list[Failure] = []
        self.waited = 0.0
        """Seconds waited since the last session that ran."""
        self.is_untried = False
        """Whether no session has been let through since the latest failure."""

    @property
    def failures(self) -> list[Failure]:
        return list(self._failures.values())

    def began(self, running: Running) -> None:
        self._sessions[running.host, running.session], self._unhooked = running, []

    def update(self, gone: list[Running]) -> None:
        """Read what the journal has gained. A host may write the time of a reset only as it exits."""
        with suppress(Unavailable):
            for entry in journal.entries(self._watch.tag, self._latest[0]):
                is_known = (entry.place, entry.time) == self._latest
                if not is_known or (gone and self.is_untried and entry.place in self._failures):
                    self._add(entry)
                self._latest = entry.place, entry.time
        for running in gone:
            if not running.session:
                self._add_unhooked(running)

    def pause_for(self, account: Account) -> Pause | None:
        """How long to hold an account. If fall-back hosts failed too, until the first of them may work."""
        failures = self.failures
        own = [place for place, each in enumerate(failures) if each.account == account]
        if not (self.is_untried and own and failures[own[-1]].kind != "other"):
            return None
        pauses = (
            Pause(each, self._end_of_pause(each)) for each in failures[own[-1] :] if each.kind != "other"
        )
        return min(pauses, key=lambda pause: pause.until)

    @property
    def outages(self) -> int:
        """How many outages in a row the host of the latest failure has met."""
        own = [each for each in self.failures if each.account == self.failures[-1].account]
        return len(list(takewhile(lambda each: each.kind == "outage", reversed(own))))

    def halt(self) -> Report | None:
        lasting = list(takewhile(lambda each: each.kind == "other", reversed(self.failures)))
        if sum(each.account == lasting[0].account for each in lasting) >= _TRIES:
            return report_of(
                lasting[0],
                f"{_TRIES} sessions in a row got nowhere, and ended on an error that will not pass.",
            )
        if len(self._unhooked) >= _TRIES and len(set(self._unhooked[-_TRIES:])) == 1:
            return report_of(
                self._unhooked[-1], f"The host failed {_TRIES} times in a row before its session began."
            )
        if self._is_strict and self.outages >= _TRIES:
            return report_of(self.failures[-1], "The host's service is down, and its one retry failed too.")
        return None

    def _add(self, entry: journal.Entry) -> None:
        record = entry.record
        run = next((run for run in self._watch.runs() if run.name == entry.run), None)
        running = run and self._sessions.get((run.host, run.session))
        if record.result != "error":
            # Only a fall-back that does the work makes another account's limit no matter.
            has_worked = record.result == "progress" and not record.is_aside
            self._clear(None if has_worked or not running else running.account)
        if not (run and running and (record.result == "error" or record.was_turned_away)):
            return
        if not record.last_words and running.is_alive:  # It runs beside the next, and has not ended at all.
            return
        kind, words = record.host_error or "other", record.last_words or excerpt(running.error, 1000)
        known = HOSTS[run.host].hook.last_error(run)
        resets = known.resets if known and (kind != "other" or known.status) else None
        if resets:
            kind = "limit"
        elif kind != "other" and (wait := wait_in_text(words, entry.time)):
            resets = entry.time + wait
        self._failures[entry.place] = Failure(running.account, kind, words, entry.time, resets)
        self.is_untried = True

    def _add_unhooked(self, running: Running) -> None:
        """A host that fired no hook has failed at its start, or is a fall-back that unspin does not watch."""
        if running.error and running.is_brief:
            self._unhooked.append(Failure(running.account, "other", excerpt(running.error, 1000)))
        elif not running.error and all(each.account[0] != running.host for each in self.failures):
            self._clear()

    def _clear(self, only: Account | None = None) -> None:
        """Forget the failures after a session has run. With `only`, other accounts keep their waits."""
        self._failures = {
            place: each
            for place, each in self._failures.items()
            if only and each.account != only and each.kind != "other"
        }
        self._unhooked, self.waited, self.is_untried = [], 0.0, self.is_untried and bool(self._failures)

    def _end_of_pause(self, failure: Failure) -> float:
        tries = sum(each.account == failure.account and each.kind != "other" for each in self.failures)
        if failure.resets and failure.resets > failure.time:
            return max(failure.resets + _MARGIN_SECONDS, failure.time + _pause(tries - 1))
        return failure.time + _pause(tries + (failure.kind == "limit"))


def report_of(failure: Failure, reason: str, needed: str = "") -> Report:
    words = failure.words or f"The host {CUT_OFF}, and gave no reason."
    attempt = failed_attempt(failure.account[0], words, tool="supervise")
    report = build_report(
        "host-error",
        reason,
        [attempt],
        way_on="Run the command again.",
        check="the host",
        diagnosis=diagnose([attempt], known=IDLE_LOOP["host-error"]),
    )
    return report._replace(outcome="host-error", output=words, needed=needed or report.needed)


def _pause(number: int) -> float:
    return min(FIRST_PAUSE_SECONDS * 4.0 ** min(number - 1, 10), _LONGEST_PAUSE_SECONDS) if number else 0.0
