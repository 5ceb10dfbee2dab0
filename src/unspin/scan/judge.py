"""Judging the runs in one file. This is what every core and every cluster worker runs."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

from unspin.engine.policy import Policy
from unspin.engine.report.report import Report
from unspin.engine.secrets import excerpt
from unspin.errors import BadInput
from unspin.scan.formats import Transcript
from unspin.scan.results import FileResult, Request
from unspin.scan.tallies import MixedTallies, RunsAreMixed, Tallies
from unspin.transcripts.reader import Run
from unspin.transcripts.skips import Skip, Unreadable
from unspin.transcripts.source import STDIN


def scan_file(path: str, request: Request, on_progress: Callable[[int], None] | None = None) -> FileResult:
    """Never raises: whatever is wrong with one file, the scan goes on to the next."""
    try:
        return judge_file(path, request, on_progress)
    except Unreadable as error:
        skip = error.skip
    except MemoryError:
        skip = Skip(None, "too large for the memory at hand")
    except Exception as error:
        skip = Skip(None, f"unspin failed on this file: {excerpt(repr(error), 200)}")
    return FileResult(path, [], [skip], unreadable=True)


def judge_file(path: str, request: Request, on_progress: Callable[[int], None] | None = None) -> FileResult:
    place = path if path == STDIN else os.path.join(request.folder, path)
    if place != STDIN and os.path.isfile(place):  # Unlike a pipe, it can be read a second time.
        with contextlib.suppress(RunsAreMixed):
            return _judged(path, Transcript(place, request.format), request, Tallies(request), on_progress)
    return _judged(path, Transcript(place, request.format), request, MixedTallies(request), on_progress)


def _judged(
    path: str,
    transcript: Transcript,
    request: Request,
    tallies: Tallies,
    on_progress: Callable[[int], None] | None,
) -> FileResult:
    runs: dict[str, Run] = {}
    with contextlib.closing(tallies):
        for run, event in transcript.events(on_progress):
            runs[run.name] = run
            tallies.of(run.name).feed(event)
        results = [
            tallies.take(name).result(run, path, transcript.format or "") for name, run in runs.items()
        ]
    wanted = [result for result in results if request.selection.wants(result.ended, result.project)]
    skips = transcript.skips
    return FileResult(path, wanted, skips.named, skips.count, skips.cut_short, len(results) - len(wanted))


def scan_files(paths: list[str], request: Request) -> list[FileResult]:
    return [scan_file(path, request) for path in paths]


def reports_in(path: str, policy: Policy) -> list[tuple[str, Report]]:
    """The name and the report of each run in the file that would have been halted."""
    result = scan_file(path, Request(policy))
    if result.unreadable:
        raise BadInput(result.skips[0].described(path))
    return [(run.run, run.report) for run in result.runs if run.report]
