"""Telling from a loop's own logs which sessions it had, in which order, and where it was started anew.

Printed output names no prompt, so there must be another sign of a loop: the runner's header or log, one
session id in several processes, or names that speak of one. Without it, sessions stay runs of their own.
"""

from __future__ import annotations

import os
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from unspin.scan.log_names import LogName, log_name, runner_id
from unspin.scan.results import FileResult, RunResult
from unspin.transcripts.plain_text import PlainText
from unspin.transcripts.runner_text import Header, RunnerLog

_LONGEST_PAUSE_SECONDS = 3 * 3600
_RETRY_SECONDS = 60
# A runner may start the host again within an iteration, to review or to commit.
_MOST_IN_AN_ITERATION = 3
_CLOCK_SECONDS = 3
_MOST_NUMBERS_PER_LOG = 5


class Log(NamedTuple):
    """What one process of a host printed."""

    position: int
    """The position of its result in the scan."""
    file: str
    name: LogName
    header: Header | None
    session: str | None
    """The host's session id. Plain text has none."""
    project: str | None
    started: float | None
    seconds: float | None
    is_blank: bool

    @property
    def time(self) -> float | None:
        """When it began, by the best source. Names with a number but no time go by the number."""
        if self.header and self.header.started:
            return self.header.started
        return self.name.time or (self.started if self.name.number is None else None)

    @property
    def number(self) -> int | None:
        return self.header.iteration if self.header else self.name.number


Iteration = list[Log]
"""One session of a loop: its log, that log's copies, and any further process that the runner started."""


class LoopLogs:
    def __init__(self) -> None:
        self.folders: set[str] = set()
        """The folders in which a loop was found."""
        self.files: set[str] = set()
        """The files that proved to be a loop's sessions."""
        self._logs: dict[str, list[Log]] = defaultdict(list)
        self._runner_logs: dict[str, list[RunnerLog]] = defaultdict(list)
        self._named: set[str] = set()

    def add_file(self, result: FileResult, *, named: bool) -> None:
        if result.runner_log:
            self._runner_logs[log_name(result.path).folder].append(result.runner_log)
        if named:
            self._named.add(result.path)

    def add(self, run: RunResult, position: int) -> None:
        recording, name = run.recording, log_name(run.file)
        assert recording is not None
        session = None if run.format == PlainText.name else run.run.partition("#")[0]
        seconds = recording.end and recording.end.seconds
        known = session, run.project, recording.started, seconds, is_blank(run)
        self._logs[run.file].append(Log(position, run.file, name, recording.header, *known))

    def has_one_beside(self, path: str) -> bool:
        return os.path.dirname(os.path.abspath(path)) in self.folders

    def loops(self) -> Iterator[list[Iteration]]:
        """The loops in the logs, one for each start of a runner. Blank logs are still included."""
        series: dict[tuple[str, str], list[Log]] = defaultdict(list)
        appended: list[list[Log]] = []
        for file, logs in self._logs.items():
            name, header = logs[0].name, logs[0].header
            if header and header.started:
                series[name.folder, f"/{runner_id(file)}"] += logs
            elif len(logs) > (_MOST_IN_AN_ITERATION if name.time or name.number is not None else 1):
                appended.append(logs)
            elif logs[0].time or logs[0].number is not None:
                series[name.folder, name.series] += logs
        found = [loop for logs in series.values() for loop in self._in_series(logs)]
        # A run of one iteration is told by the runs beside it, whose names differ only in the runner's id.
        lone = [
            logs for logs in series.values() if _is_lone_iteration(logs) and logs[0].file not in self.files
        ]
        beside = Counter([*self.folders, *(logs[0].name.folder for logs in lone)])
        yield from found + [self._taken([logs]) for logs in lone if beside[logs[0].name.folder] > 1]
        with_series = self.folders.copy()
        for logs in appended:
            # Beside a log for each session, a text that has them all is the runner's own.
            if logs[0].session or logs[0].name.folder not in with_series:
                yield from self._in_one_file(logs)

    def _in_series(self, logs: list[Log]) -> Iterator[list[Iteration]]:
        logs.sort(key=_place)
        iterations = [list(same) for _, same in groupby(logs, _place)]
        first, runner_logs = logs[0], self._runner_logs[logs[0].name.folder]
        starts = sorted(start for log in runner_logs for start in log.starts) if first.name.time else []
        has_place = first.name.time or first.name.number is not None or first.name.names_loop
        is_told = (first.header and first.header.started) or (starts and first.name.suggests_loop)
        is_hinted = starts or (first.name.suggests_loop and has_place) or _is_resumed(iterations)
        if is_told or (is_hinted and _run_in_turn(iterations)):
            watched_until = max(log.end for log in runner_logs) if starts else 0
            times = {log.name.time for log in logs if log.name.time}
            if len(times) <= len(iterations) / 2 and not first.header:
                starts = sorted(times)  # A time that many names share is when the runner was started.
            yield from map(self._taken, _split(iterations, starts, watched_until))

    def _in_one_file(self, logs: list[Log]) -> Iterator[list[Iteration]]:
        iterations, first = [[log] for log in logs], logs[0]
        if first.session is None:
            is_loop = first.file in self._named or first.name.suggests_loop
        else:
            in_one_place = any(log.project for log in logs) and not first.name.is_trial
            is_loop = in_one_place or first.name.suggests_loop or _is_resumed(iterations)
        if is_loop and _in_one_project(iterations):
            chains = _split(iterations, [], 0) if first.header else [iterations]
            yield from map(self._taken, chains)

    def _taken(self, loop: list[Iteration]) -> list[Iteration]:
        self.folders.add(loop[0][0].name.folder)
        self.files.update(log.file for iteration in loop for log in iteration)
        return loop


def is_blank(run: RunResult) -> bool:
    """Whether the log shows nothing of the agent: no call, no word and no result."""
    end = run.recording and run.recording.end
    return not (run.spent.steps or (end and (end.text.strip() or end.calls or end.cost is not None)))


def _place(log: Log) -> tuple[float, int]:
    return log.time or 0, log.number or 0


def _is_lone_iteration(logs: list[Log]) -> bool:
    name = logs[0].name
    return name.suggests_loop and name.number is not None and len(set(map(_place, logs))) == 1


def _is_resumed(iterations: list[Iteration]) -> bool:
    sessions = [session for logs in iterations for session in {log.session for log in logs} if session]
    return len(sessions) > 1 and len(set(sessions)) <= len(sessions) / 2


def _in_one_project(iterations: list[Iteration]) -> bool:
    """Whether the logs belong to one project, which may have moved, and not to a batch with a folder each."""
    projects = [logs[0].project for logs in iterations if logs[0].project]
    return len(set(projects)) <= max(len(projects) / 2, 1)


def _run_in_turn(iterations: list[Iteration]) -> bool:
    """Whether one follows another, unlike jobs that run side by side or that a scheduler starts."""
    if len(iterations) < 2 or not _in_one_project(iterations):
        return False
    if any(len({log.session for log in logs} - {None}) > _MOST_IN_AN_ITERATION for logs in iterations):
        return False
    numbers = [logs[0].number for logs in iterations if logs[0].number is not None]
    if numbers and max(numbers) - min(numbers) > _MOST_NUMBERS_PER_LOG * len(numbers):
        return False  # They number something else, such as issues.
    first, apart = iterations[0][0].time or 0, 0
    for (last, *_), (log, *_) in pairwise(iterations):
        if log.time and last.time and (period := log.time - last.time):
            # A scheduler keeps to one second of the minute. A loop that sleeps a minute drifts.
            is_on_time = period > 30 and (log.time - first + _CLOCK_SECONDS) % 60 <= 2 * _CLOCK_SECONDS
            apart += is_on_time or period < (last.seconds or 0) - _CLOCK_SECONDS
    return apart <= (len(iterations) - 1) / 2


def _split(iterations: list[Iteration], starts: list[float], watched_until: float) -> list[list[Iteration]]:
    loops = [[iterations[0]]]
    for (last, *_), iteration in pairwise(iterations):
        if _begins_anew(last, iteration[0], starts, watched_until):
            loops.append([])
        loops[-1].append(iteration)
    return loops


def _begins_anew(last: Log, log: Log, starts: list[float], watched_until: float) -> bool:
    """Whether the runner was restarted here. Until `watched_until`, its own log's `starts` decide."""
    ended = (last.header and last.header.ended) or last.time
    pause = log.time - ended if log.time and ended else 0
    if log.number is not None and last.number is not None:
        is_retry = log.number == last.number and log.header and log.time and 0 <= pause < _RETRY_SECONDS
        if log.number <= last.number and not is_retry:
            return True
    before, now = (bisect_right(starts, (each.name.time or 0) + 1) for each in (last, log))
    return before != now or (pause > _LONGEST_PAUSE_SECONDS and (log.time or 0) > watched_until)
