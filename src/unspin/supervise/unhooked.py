"""Finding the transcript of a host's process when no hook has named it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from unspin.errors import Unavailable
from unspin.live import store
from unspin.process import family
from unspin.supervise.descendants import HostProcess
from unspin.transcripts.meter import Meter

SECONDS_TO_SHOW = 60.0
"""A host that has been online this long has fired a hook or saved a transcript, if it ever will."""
_SEARCH_SECONDS = 0.2
_SHARE_OF_TIME_FOR_SEARCHES = 0.1
_LONGEST_TICK_SECONDS = 5.0
_STAMP_SECONDS = 0.5
_SECONDS_TO_BEGIN = 15.0
"""A further session that begins in a host's folder later than this is someone else's."""
_UNSEEN = "has been online with neither a hook nor a transcript"


@dataclass
class _Trace:
    meters: set[Meter] = field(default_factory=set)
    online: float = 0.0
    """Seconds for which it has had neither a hook nor a transcript."""


class HostTraces:
    """Finds each host process's transcripts. `cannot_count` is called with a host's name and the cause."""

    def __init__(
        self,
        night: str,
        meter_of: Callable[[str, str, str, float], Meter],
        cannot_count: Callable[[str, str], None],
    ) -> None:
        self._night, self._meter_of, self._cannot_count = night, meter_of, cannot_count
        self._traces: dict[HostProcess, _Trace] = {}
        self._writers: dict[Meter, HostProcess] = {}
        self._seen = self._traceless = 0
        self._searched = self._next_search = time.time()
        self.unhooked: list[HostProcess] = []
        """The processes that have spent something without a hook."""

    @property
    def processes(self) -> list[HostProcess]:
        return list(self._traces)

    @property
    def meters(self) -> set[Meter]:
        return {meter for trace in self._traces.values() for meter in trace.meters}

    def follow(self, all_so_far: list[HostProcess]) -> None:
        for process in all_so_far[self._seen :]:
            self._seen += 1
            self._traces[process] = _Trace()
            if process.is_headless and (option := process.option_among(process.host.unsaved_options)):
                self._cannot_count(process.host.name, f"was started with {option}, so it saves no transcript")

    def knocked(self, process: HostProcess, meter: Meter) -> None:
        """Take the transcript that a hook names. Keep one already counted: the hook may be a child's."""
        self._traces[process] = _Trace(
            {meter, *(self._traces[process].meters if process in self.unhooked else ())}
        )

    def is_search_due(self, gone: list[HostProcess]) -> bool:
        """Whether it is time to search again. A long history is slow to search."""
        return any(
            not each.has_knocked for each in (self._traces if time.time() >= self._next_search else gone)
        )

    def search(self, stored: Mapping[Meter, store.RunRecord]) -> None:
        now = time.time()
        tick, self._searched = min(now - self._searched, _LONGEST_TICK_SECONDS), now
        for process, trace in self._traces.items():
            if process.has_knocked:
                continue
            trace.meters |= self._begun_with(process, has_one=bool(trace.meters))
            # Its hook may knock at a `supervise` below this one.
            trace.meters |= {
                meter
                for meter, run in stored.items()
                if run.host == process.host.name
                and run.updated >= process.since
                and not run.tags.endswith(self._night)
            }
            if not trace.meters and _is_online(process):
                trace.online += tick
                if trace.online >= SECONDS_TO_SHOW:
                    self._cannot_count(process.host.name, _UNSEEN)
        self._next_search = now + max(_SEARCH_SECONDS, (time.time() - now) / _SHARE_OF_TIME_FOR_SEARCHES)

    def credit(self, meter: Meter) -> None:
        """Note a new request of a session that no hook knows. Several processes may have found its file."""
        finders = [process for process, trace in self._traces.items() if meter in trace.meters]
        writer = next((process for process in finders if process not in self.unhooked), None)
        if writer and self._writers.get(meter) not in finders:
            self._writers[meter] = writer
            self.unhooked.append(writer)

    def forget(self, process: HostProcess) -> None:
        """Stop following a process. A single one that left no transcript may just have failed to start."""
        trace = self._traces.pop(process)
        if trace.online and not (trace.meters or process.has_knocked):
            self._traceless += 1
            if self._traceless > 1:
                self._cannot_count(process.host.name, _UNSEEN)

    def _begun_with(self, process: HostProcess, *, has_one: bool) -> set[Meter]:
        """The sessions that began in a process's folder as it started, except those of another run."""
        host, since = process.host, process.since
        earliest = 0 if process.may_resume else since - _STAMP_SECONDS
        latest = since + _SECONDS_TO_BEGIN if has_one and process.has_one_prompt else math.inf
        found = [
            (session, path)
            for path in host.history_files(process.variables)
            for session, began in host.meter.sessions_in(path, process.folders, since).items()
            if earliest <= began <= latest
        ]
        others: set[str] = set()
        with suppress(Unavailable):
            runs = store.runs() if found else []
            others = {run.session for run in runs if run.updated >= since and self._night not in run.nights}
        return {self._meter_of(host.name, *each, since) for each in found if each[0] not in others}


def _is_online(process: HostProcess) -> bool:
    """Whether a host is using the network, and not waiting for input or held."""
    is_waiting = not process.has_one_prompt or family.is_suspended(process.process)
    return not is_waiting and family.is_connected(process.process)
