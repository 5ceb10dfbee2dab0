"""What a supervised run has used so far. It is kept in memory, since the database may fail.

A session is known from the database, from its hook's request to begin, or from its process and transcript.
Any one of the three will do.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from unspin.errors import Unavailable
from unspin.hosts.table import HOSTS
from unspin.live import journal, reviews, store
from unspin.live.database import reading
from unspin.live.watch import Watch
from unspin.reports.spending import Spending
from unspin.supervise.descendants import Descendants, HostProcess
from unspin.supervise.gate import Knock
from unspin.supervise.unhooked import HostTraces
from unspin.support.prices import Spent
from unspin.transcripts.meter import Meter

# A host writes its transcript late, and may add to it after its turn has ended.
_LAG_SECONDS = 5.0
_READ_SECONDS = 0.5
_STEPS_OF_ONE_REPLY = 25
"""More calls than this have taken several replies, of which the first must be in the transcript."""


class Tally:
    def __init__(self, watch: Watch, descendants: Descendants) -> None:
        self._watch, self._descendants, self._began = watch, descendants, time.time()
        self._traces = HostTraces(watch.tag, self._meter, self._cannot_count)
        self._spending = Spending()
        self._meters: dict[tuple[str, str, str], Meter] = {}
        self._held: set[Meter] = set()
        self._out_of_sight: list[Meter] = []
        """The session that last asked to begin from a process that cannot be seen, as in a container."""
        self._runs: dict[Meter, store.RunRecord] = {}
        self._checks: dict[Meter, _CrossCheck] = {}
        self._read = 0.0
        self._hooked: set[str] = set()
        self._knocked: set[HostProcess] = set()
        self._stored: set[str] = set()
        self._chained = self._lost = 0
        self._reviews: dict[str, tuple[float, int]] = {}
        self.uncounted = ""
        """A sentence on spending that cannot be counted, once there is evidence of some."""

    @property
    def unhooked(self) -> list[HostProcess]:
        return self._traces.unhooked

    @property
    def sessions(self) -> int:
        """The number of sessions so far. Each time that one is resumed counts."""
        return max(len(self._stored), self._chained, len(self._knocked)) + len(self.unhooked)

    def lost_sessions(self) -> int:
        with suppress(Unavailable), reading() as database:
            self._lost = max(self._lost, journal.sessions_lost(database, self._watch.tag))
        return self._lost

    @property
    def spent(self) -> Spent:
        """What has been spent, the reviewer included."""
        spent, answers = self._spending.spent, self._reviews.values()
        cost, tokens = sum(cost for cost, _ in answers), sum(tokens for _, tokens in answers)
        return spent._replace(cost=spent.cost + cost, tokens=spent.tokens + tokens)

    @property
    def is_cost_known(self) -> bool:
        return bool(self._spending.spent.tokens) and not self._spending.spent.unpriced

    @property
    def has_hook_fired(self) -> bool:
        return bool(self._hooked) or self._watch.fired()

    def knocked(self, knock: Knock, *, may_begin: bool) -> None:
        if knock.host not in HOSTS:
            return
        meter, process = self._hooked_meter(*knock[:3]), self._descendants.knocked(knock.pid)
        self._traces.follow(self._descendants.hosts)
        self._read = 0.0
        if process in self._traces.processes and process.host.name == knock.host:
            self._traces.knocked(process, meter)
            self._knocked.update([process] * may_begin)
        else:
            self._out_of_sight = [meter]

    def update(self, *, is_last: bool = False) -> None:
        """Count what is new. `is_last`: every session has ended."""
        now, traces = time.time(), self._traces
        traces.follow(self._descendants.hosts)
        gone = [each for each in traces.processes if is_last or not each.is_alive]
        is_search_due = traces.is_search_due(gone)
        if is_last or is_search_due or abs(now - self._read) >= _READ_SECONDS:
            self._read, self._runs = now, self._read_database()
        if is_search_due:
            traces.search(self._runs)
        recent = (
            each for each, run in self._runs.items() if not run.ending or now - run.updated < _LAG_SECONDS
        )
        live = {*recent, *self._out_of_sight, *traces.meters}
        due = live | self._held | (self._runs.keys() if is_last else set())
        self._held = set() if is_last else live
        for meter in due:
            self._read_meter(meter, is_last)
        self._spending.add(due)
        for process in gone:
            traces.forget(process)

    def _read_meter(self, meter: Meter, is_last: bool) -> None:
        known = len(meter.requests)
        meter.update(is_live=meter in self._held)
        if len(meter.requests) > known and meter.session not in self._hooked:
            self._traces.credit(meter)
        if run := self._runs.get(meter):
            check = self._checks.setdefault(meter, _CrossCheck(run.steps * (run.started < self._began)))
            if lack := check.lack_of(meter, run, is_last):
                self._cannot_count(run.host, f"has had replies, but its transcript {lack}")

    def _read_database(self) -> dict[Meter, store.RunRecord]:
        night = self._watch.tag
        with suppress(Unavailable), reading() as database:
            self._reviews |= reviews.spent_below(database, night, self._began)
            chained = sum(chain.sessions for chain in store.find_chains(database, "night = ?", night))
            self._chained = max(self._chained, chained)
        runs = [run for run in self._watch.counted_runs() if not run.agent and run.host in HOSTS]
        self._stored.update(run.name for run in runs)
        return {self._hooked_meter(run.host, run.session, run.transcript): run for run in runs}

    def _hooked_meter(self, host: str, session: str, transcript: str) -> Meter:
        self._hooked.add(session)
        return self._meter(host, session, transcript, self._began)

    def _meter(self, host: str, session: str, transcript: str, since: float) -> Meter:
        if (key := (host, session, transcript)) not in self._meters:
            self._meters[key] = HOSTS[host].meter(session, transcript, since)
        return self._meters[key]

    def _cannot_count(self, host: str, cause: str) -> None:
        self.uncounted = f"A session of {HOSTS[host].title} {cause}"


class _CrossCheck:
    """Whether a transcript keeps up with the replies that the session's hook shows."""

    def __init__(self, earlier_steps: int) -> None:
        """The replies that a resumed session already had were paid for before this run."""
        self._earlier_steps = self._steps_read = earlier_steps
        self._last_read = self._lacking_since = 0.0

    def lack_of(self, meter: Meter, run: store.RunRecord, is_last: bool) -> str:
        """What the transcript lacks, if anything. Counts may come late, but the file must exist."""
        if meter.last_read != self._last_read:
            self._last_read, self._steps_read = meter.last_read, run.steps
        has_ended_well = run.ending not in ("", "halted") and not run.last_error
        has_gone_on = run.steps > self._steps_read and run.updated - meter.last_read > _LAG_SECONDS / 2
        is_unread = has_gone_on or (has_ended_well and not meter.last_read)
        has_replied = run.steps - self._earlier_steps >= (1 if has_ended_well else _STEPS_OF_ONE_REPLY)
        if is_unread and not any(map(os.path.isfile, meter.files())):
            lack = "is gone or out of reach"
        else:
            lack = "has no token counts" * (has_replied and not meter.requests)
        self._lacking_since = (self._lacking_since or time.time()) if lack else 0.0
        return lack if is_last or time.time() - self._lacking_since > _LAG_SECONDS / 2 else ""
