"""Replaying the runs in one file. This is what every core and every cluster worker runs."""

from __future__ import annotations

import contextlib
import os
import pickle
from collections import OrderedDict
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import IO

from unspin.engine.secrets import excerpt, hide_values
from unspin.scan.formats import FORMATS, Transcript
from unspin.scan.results import FileResult, Request
from unspin.scan.run_replay import RunReplay
from unspin.transcripts.reader import LoggedRun
from unspin.transcripts.skips import Skip, Unreadable
from unspin.transcripts.source import STDIN

MAX_OPEN_RUNS = 8
MAX_MIXED_RUNS = 500


def scan_file(path: str, request: Request, on_progress: Callable[[int], None] | None = None) -> FileResult:
    """Never raises: whatever is wrong with one file, the scan goes on to the next."""
    try:
        return replay_file(path, request, on_progress)
    except Unreadable as error:
        skip = error.skip
    except MemoryError:
        skip = Skip(None, "too large for the memory at hand")
    except Exception as error:
        skip = Skip(None, f"unspin failed on this file: {excerpt(repr(error), 200)}")
    return FileResult(path, [], [skip], unreadable=True)


def replay_file(path: str, request: Request, on_progress: Callable[[int], None] | None = None) -> FileResult:
    """Replay the runs in one file. Raises `Unreadable`."""
    hide_values(os.environ)
    place = path if path == STDIN else os.path.join(request.folder, path)
    if place != STDIN and os.path.isfile(place):  # Unlike a pipe, it can be read a second time.
        with contextlib.suppress(_RunsAreMixed):
            return _replayed(
                path, Transcript(place, request.format, request.chain), _OpenRuns(request, None), on_progress
            )
    with TemporaryFile() as shelf:
        return _replayed(
            path, Transcript(place, request.format, request.chain), _OpenRuns(request, shelf), on_progress
        )


def _replayed(
    path: str, transcript: Transcript, replays: _OpenRuns, on_progress: Callable[[int], None] | None
) -> FileResult:
    runs: dict[str, LoggedRun] = {}
    try:
        for run, event in transcript.events(on_progress):
            runs[run.name] = run
            replays.of(run, transcript).feed(event)
    except Unreadable as error:
        if not transcript.runner_log:
            raise
        return FileResult(path, [], [error.skip], unreadable=True, runner_log=transcript.runner_log)
    results = [
        replays.take(run, transcript).result(run, path, transcript.format or "") for run in runs.values()
    ]
    wanted = [result for result in results if replays.request.selection.wants(result.ended, result.project)]
    skips = transcript.skips
    unselected = len(results) - len(wanted)
    result = FileResult(path, wanted, skips.named, skips.count, skips.cut_short, unselected)
    return result._replace(misreads=skips.misreads(), runner_log=transcript.runner_log)


class _RunsAreMixed(Exception):
    """A run went on after it had been taken for finished."""


class _OpenRuns:
    """The replays of one file's runs, in bounded memory.

    Without a shelf, a run is over when the next main run begins, as in most files. With one it waits on
    disk, which is slower but takes lines in any mix.
    """

    def __init__(self, request: Request, shelf: IO[bytes] | None) -> None:
        self.request = request
        self._shelf = shelf
        self._recent: OrderedDict[str, RunReplay] = OrderedDict()
        self._finished: dict[str, RunReplay] = {}
        self._offsets: dict[str, int] = {}

    def of(self, run: LoggedRun, transcript: Transcript) -> RunReplay:
        name = run.name
        if name in self._recent:
            self._recent.move_to_end(name)
        elif name in self._finished:
            raise _RunsAreMixed
        else:
            self._recent[name] = self.take(run, transcript)
            # A scan is an eighth faster if each run reuses the memory of the one before it.
            most = MAX_MIXED_RUNS if self._shelf else MAX_OPEN_RUNS if run.parent else 1
            while len(self._recent) > most:
                self._put_away(*self._recent.popitem(last=False))
        return self._recent[name]

    def take(self, run: LoggedRun, transcript: Transcript) -> RunReplay:
        name = run.name
        if self._shelf and name in self._offsets:
            self._shelf.seek(self._offsets.pop(name))
            self._recent[name] = pickle.load(self._shelf)
        if replay := self._recent.pop(name, None) or self._finished.pop(name, None):
            return replay
        is_session = self.request.chain or FORMATS[transcript.format or ""].is_printed or bool(run.header)
        may_be_session = is_session or bool(run.project and run.unattended is not False)
        return RunReplay(
            self.request,
            is_sub_agent=bool(run.parent),
            may_be_session=may_be_session and not run.parent,
            is_session=is_session,
        )

    def _put_away(self, name: str, replay: RunReplay) -> None:
        if self._shelf:
            self._offsets[name] = self._shelf.seek(0, os.SEEK_END)
            pickle.dump(replay, self._shelf)
        else:
            replay.finish()
            self._finished[name] = replay
