"""What a night has used so far. It is kept in memory, since the database may fail or be deleted.

A session is known from the database, from its hook's knock, or else from its process and the transcript that
this writes. Any one of the three will do.
"""

from __future__ import annotations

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
_SEARCH_SECONDS = 0.2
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
        self._searched = self._next_search = 0.0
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
        if process in self._followed and process.host.name == knock.host:
            self._followed[process].meters = {meter}
            self._knocked.update([process] * may_begin)
        else:
            self._out_of_sight = [meter]

    def update(self, *, is_last: bool = False) -> None:
        """`is_last`: every session has ended."""
        now, runs = time.time(), self._read_database()
        self._note_processes()
        gone = [each for each in self._followed if is_last or not each.is_alive]
        self._search(now, is_due=any(not each.has_knocked for each in gone))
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
            del self._followed[process]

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
                self.uncounted = f"{process.host.title} was started with {option}, so it saves no transcript"

    def _search(self, now: float, *, is_due: bool) -> None:
        """For the transcripts of hosts whose hook has not knocked. A long history is slow to search."""
        if now < self._next_search and not is_due:
            return
        tick, self._searched = min(now - self._searched, _LAG_SECONDS), now
        for process, followed in self._followed.items():
            if not process.has_knocked:
                followed.meters |= self._meters_of(process)
                if not followed.meters and process.is_headless and _is_online(process):
                    followed.online += tick
                if followed.online >= SECONDS_TO_SHOW:
                    self.uncounted = f"{process.host.title} is at work with neither a hook nor a transcript"
        self._next_search = now + max(_SEARCH_SECONDS, (time.time() - now) / _SHARE_OF_TIME_FOR_SEARCHES)

    def _meters_of(self, process: HostProcess) -> set[Meter]:
        """The sessions that have gone on in its folder since it began, but not those of another run."""
        host, since = process.host, process.since
        # An option may name the folder to work in.
        named = (word.rpartition("=")[2] for word in process.words if len(word) < 1000 and "\0" not in word)
        folders = {os.path.realpath(os.path.join(process.folder, word)) for word in ("", *named)}
        found = [
            (session, path)
            for path in host.history_files(process.variables)
            for session in host.meter.sessions_in(path, folders, since)
        ]
        others: set[str] = set()
        with suppress(Unavailable):
            runs = store.runs() if found else []
            others = {
                run.session for run in runs if run.updated >= since and self._watch.tag not in run.nights
            }
        return {self._meter(host.name, *each, since) for each in found if each[0] not in others}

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
        last_read, steps = self._steps_read.get(meter, (0.0, 0))
        if meter.last_read != last_read:
            self._steps_read[meter] = last_read, steps = meter.last_read, run.steps
        has_ended_well = run.ending not in ("", "halted") and not run.last_error
        has_gone_on = run.steps > steps and run.updated - last_read > _LAG_SECONDS / 2
        is_lost = (has_gone_on or (has_ended_well and not last_read)) and not any(
            map(os.path.isfile, meter.files())
        )
        has_replied = run.steps >= (1 if has_ended_well else _STEPS_OF_ONE_REPLY)
        if not (is_lost or (has_replied and not meter.requests)):
            self._unread_since.pop(meter, None)
        elif now - self._unread_since.setdefault(meter, time.time()) > _LAG_SECONDS / 2:
            lack = (
                "its transcript is gone or out of reach" if is_lost else "its transcript has no token counts"
            )
            self.uncounted = f"A session of {HOSTS[run.host].title} has had replies, but {lack}"


def _is_online(process: HostProcess) -> bool:
    """A host may also wait for its input, or be held."""
    is_fed = process.option_among(process.host.unresumable_options)
    return not (is_fed or family.is_suspended(process.process)) and family.is_connected(process.process)
