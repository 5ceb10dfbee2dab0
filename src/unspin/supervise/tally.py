"""What a night has used so far. It is kept in memory, since the database may fail or be deleted.

A session is known from the database, from its hook's knock, or else from its process and the transcript that
this writes. Any one of the three will do.
"""

from __future__ import annotations

import math
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field

from unspin.errors import Unavailable
from unspin.hosts.table import HOSTS
from unspin.live import journal, reviews, store
from unspin.live.database import reading
from unspin.live.watch import Watch
from unspin.process import family
from unspin.reports.spending import Spending, Spent
from unspin.supervise.descendants import Descendants, HostProcess
from unspin.supervise.gate import Knock
from unspin.transcripts.meter import Meter

SECONDS_TO_SHOW = 60.0
"""A host that has been online for so long has fired a hook or saved a transcript, if it ever will."""
# A host writes its transcript late, and may add to it after its turn has ended.
_LAG_SECONDS = 5.0
_STEPS_OF_ONE_REPLY = 25
"""More calls than this have taken several replies, of which the first must be in the transcript."""
_READ_SECONDS = 0.5
_SEARCH_SECONDS = 0.2
_STAMP_SECONDS = 0.5
_SECONDS_TO_BEGIN = 15.0
"""A session that begins in a host's folder later than this, and after another, is someone else's."""
_UNSEEN = "has been online with neither a hook nor a transcript"
_SHARE_OF_TIME_FOR_SEARCHES = 0.1


@dataclass
class _Followed:
    """A host's process, until all that it wrote has been read."""

    meters: set[Meter] = field(default_factory=set)
    online: float = 0.0
    """Seconds for which it has had neither a hook nor a transcript."""


class Tally:
    def __init__(self, watch: Watch, descendants: Descendants) -> None:
        self._watch, self._descendants, self._began = watch, descendants, time.time()
        self._meters: dict[tuple[str, str, str], Meter] = {}
        self._held: set[Meter] = set()
        self._hooked: set[tuple[str, str]] = set()
        self._stored: set[str] = set()
        self._followed: dict[HostProcess, _Followed] = {}
        self._writers: dict[Meter, HostProcess] = {}
        self._processes_seen = 0
        self._out_of_sight: list[Meter] = []
        """Of the latest knock whose process cannot be seen, as in a container."""
        self._knocked: set[HostProcess] = set()
        self._steps_read: dict[Meter, tuple[float, int]] = {}
        self._unread_since: dict[Meter, float] = {}
        self._spending = Spending()
        self._reviews: dict[str, tuple[float, int]] = {}
        self._chained = self._lost = 0
        self._searched = self._next_search = self._read = self._began
        self._runs: dict[Meter, store.RunRecord] = {}
        self._steps_before: dict[Meter, int] = {}
        self._unseen = 0
        self.unhooked: list[HostProcess] = []
        """Those that have spent something without a hook."""
        self.uncounted = ""
        """A sentence on spending that cannot be counted, once there is evidence of some."""

    @property
    def sessions(self) -> int:
        """A loop may also resume one session again and again."""
        return max(len(self._stored), self._chained, len(self._knocked)) + len(self.unhooked)

    def lost_sessions(self) -> int:
        with suppress(Unavailable), reading() as database:
            self._lost = max(self._lost, journal.sessions_lost(database, self._watch.tag))
        return self._lost

    @property
    def spent(self) -> Spent:
        """With the reviewer."""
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
        self._note_processes()
        self._read = 0.0
        if process in self._followed and process.host.name == knock.host:
            self._followed[process].meters = {meter}
            self._knocked.update([process] * may_begin)
        else:
            self._out_of_sight = [meter]

    def update(self, *, is_last: bool = False) -> None:
        """`is_last`: every session has ended."""
        now = time.time()
        self._note_processes()
        gone = [each for each in self._followed if is_last or not each.is_alive]
        is_search_due = any(
            not each.has_knocked for each in (self._followed if now >= self._next_search else gone)
        )
        if is_last or is_search_due or abs(now - self._read) >= _READ_SECONDS:
            self._read, self._runs = now, self._read_database()
        if is_search_due:
            self._search(now)
        runs = self._runs
        recent = [meter for meter, run in runs.items() if not run.ending or now - run.updated < _LAG_SECONDS]
        live = {
            *recent,
            *self._out_of_sight,
            *(one for each in self._followed.values() for one in each.meters),
        }
        due = live | self._held | (runs.keys() if is_last else set())
        self._held = set() if is_last else live
        for meter in due:
            known = len(meter.requests)
            meter.update(is_live=meter in self._held)
            if len(meter.requests) > known:
                self._note_unhooked(meter)
        self._spending.add(due)
        for meter in due & runs.keys():
            self._check_is_read(meter, runs[meter], now + _LAG_SECONDS * is_last)
        for process in gone:
            self._forget(process)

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
        self._hooked.add((host, session))
        return self._meter(host, session, transcript, self._began)

    def _meter(self, host: str, session: str, transcript: str, since: float) -> Meter:
        if (key := (host, session, transcript)) not in self._meters:
            self._meters[key] = HOSTS[host].meter(session, transcript, since)
        return self._meters[key]

    def _note_processes(self) -> None:
        for process in self._descendants.hosts[self._processes_seen :]:
            self._processes_seen += 1
            self._followed[process] = _Followed()
            if process.is_headless and (option := process.option_among(process.host.unsaved_options)):
                self._cannot_count(process.host.name, f"was started with {option}, so it saves no transcript")

    def _search(self, now: float) -> None:
        """For the transcripts of hosts whose hook has not knocked. A long history is slow to search."""
        tick, self._searched = min(now - self._searched, _LAG_SECONDS), now
        for process, followed in self._followed.items():
            if not process.has_knocked:
                followed.meters |= self._meters_of(process, followed)
                if not followed.meters and process.is_headless and _is_online(process):
                    followed.online += tick
                if followed.online >= SECONDS_TO_SHOW and not followed.meters:
                    self._cannot_count(process.host.name, _UNSEEN)
        self._next_search = now + max(_SEARCH_SECONDS, (time.time() - now) / _SHARE_OF_TIME_FOR_SEARCHES)

    def _meters_of(self, process: HostProcess, followed: _Followed) -> set[Meter]:
        """The sessions that have begun in its folder as it did, but not those of another run."""
        host, since = process.host, process.since
        earliest = 0 if process.may_resume else since - _STAMP_SECONDS
        latest = since + _SECONDS_TO_BEGIN if followed.meters else math.inf
        found = [
            (session, path)
            for path in host.history_files(process.variables)
            for session, began in host.meter.sessions_in(path, process.folders, since).items()
            if earliest <= began <= latest
        ]
        others: set[str] = set()
        with suppress(Unavailable):
            runs = store.runs() if found else []
            others = {
                run.session for run in runs if run.updated >= since and self._watch.tag not in run.nights
            }
        # Its hook may knock at a `supervise` below this one.
        stored = {
            meter
            for meter, run in self._runs.items()
            if run.host == host.name and run.updated >= since and not run.tags.endswith(self._watch.tag)
        }
        return stored | {self._meter(host.name, *each, since) for each in found if each[0] not in others}

    def _forget(self, process: HostProcess) -> None:
        """One host that has left no trace may have failed to start."""
        followed = self._followed.pop(process)
        if followed.online and not (followed.meters or process.has_knocked):
            self._unseen += 1
            if self._unseen > 1:
                self._cannot_count(process.host.name, _UNSEEN)

    def _cannot_count(self, host: str, cause: str) -> None:
        self.uncounted = f"A session of {HOSTS[host].title} {cause}"

    def _note_unhooked(self, meter: Meter) -> None:
        """It has read a new request. Sessions that follow closely or run side by side find the same files."""
        finders = [process for process, followed in self._followed.items() if meter in followed.meters]
        if self._writers.get(meter) not in finders:
            for process in finders:
                if process not in self.unhooked and (process.host.name, meter.session) not in self._hooked:
                    self._writers[meter] = process
                    self.unhooked.append(process)
                    break

    def _check_is_read(self, meter: Meter, run: store.RunRecord, now: float) -> None:
        """Its hook shows replies. Some hosts count theirs late, but not in a file that is not there."""
        before = self._steps_before.setdefault(meter, run.steps * (run.started < self._began))
        last_read, steps = self._steps_read.get(meter, (0.0, before))
        if meter.last_read != last_read:
            self._steps_read[meter] = last_read, steps = meter.last_read, run.steps
        has_ended_well = run.ending not in ("", "halted") and not run.last_error
        has_gone_on = run.steps > steps and run.updated - last_read > _LAG_SECONDS / 2
        is_lost = (has_gone_on or (has_ended_well and not last_read)) and not any(
            map(os.path.isfile, meter.files())
        )
        has_replied = run.steps - before >= (1 if has_ended_well else _STEPS_OF_ONE_REPLY)
        if not (is_lost or (has_replied and not meter.requests)):
            self._unread_since.pop(meter, None)
        elif now - self._unread_since.setdefault(meter, time.time()) > _LAG_SECONDS / 2:
            lack = "is gone or out of reach" if is_lost else "has no token counts"
            self._cannot_count(run.host, f"has had replies, but its transcript {lack}")


def _is_online(process: HostProcess) -> bool:
    """A host may also wait for its input, or be held."""
    is_fed = process.option_among(process.host.unresumable_options)
    return not (is_fed or family.is_suspended(process.process)) and family.is_connected(process.process)
