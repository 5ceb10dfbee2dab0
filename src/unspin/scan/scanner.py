"""A whole scan: find the files, judge them, name what was skipped, and add it all up."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from unspin.errors import BadInput
from unspin.hosts.table import HOSTS
from unspin.scan.chains import with_chains
from unspin.scan.inputs import Input, find_inputs, out_of_order
from unspin.scan.loop_logs import LoopLogs
from unspin.scan.parallel import OnProgress, core_count, scan_all
from unspin.scan.results import FileResult, Request, RunResult
from unspin.scan.summary import Summary
from unspin.transcripts.plain_text import PlainText
from unspin.transcripts.skips import NO_TRANSCRIPT, Skip

# A folder of results holds many files that are no transcripts. Damaged ones are always named.
_MAX_STRANGERS_NAMED = 20


class Scanner:
    def __init__(self, arguments: Sequence[str], request: Request, complain: Callable[[str], None]) -> None:
        self.summary = Summary(request.policy)
        self.bad_input = False
        """Whether a file given by name was no transcript, or nothing that was given was one."""
        self._request = request
        self._complain = complain
        self._strangers = 0
        self._logs = LoopLogs()
        self._doubtful: list[tuple[Input, FileResult]] = []
        """Files of which only the whole scan tells whether they belong to a loop."""
        found = find_inputs(arguments, by_number=request.chain)
        if request.chain and (pair := out_of_order([item.path for item in found])):
            complain(
                f"{pair[0]} was given before {pair[1]}. To have files sorted by number, quote the pattern."
            )
        if not found and arguments:
            raise BadInput(f"no files in {', '.join(arguments)}")
        self.found_nothing = not found
        since = request.selection.since or 0
        self._inputs = [item for item in found if item.changed is None or item.changed >= since]
        self.summary.old_files = len(found) - len(self._inputs)
        self.total_bytes = sum(item.size for item in self._inputs)

    def runs(
        self,
        jobs: int | None,
        cluster: str | None,
        on_progress: OnProgress,
        review: Callable[[Iterator[RunResult]], Iterator[RunResult]] = iter,
    ) -> Iterator[RunResult]:
        """The runs of all files, in order. `review` may replace each with its reviewed replay."""
        runs = with_chains(self._runs_of_files(jobs, cluster, on_progress), self._request, self._logs)
        for run in review(runs):
            self.summary.add_run(run)
            yield run
        for item, result in self._doubtful:
            if item.path in self._logs.files:
                self._count(item, result)
            elif not (self._logs.has_one_beside(item.path) or (self._request.chain and result.runner_log)):
                self._count(item, result if result.unreadable else _as_stranger(item))
        if self._strangers > _MAX_STRANGERS_NAMED:
            self._complain(f"{self._strangers - _MAX_STRANGERS_NAMED:,} more files are no transcripts")
        self.bad_input |= bool(self._inputs) and not self.summary.files and not self.summary.old_files

    def _runs_of_files(
        self, jobs: int | None, cluster: str | None, on_progress: OnProgress
    ) -> Iterator[RunResult]:
        results = scan_all(
            self._inputs, self._request, jobs=jobs or core_count(), cluster=cluster, on_progress=on_progress
        )
        for item, result in zip(self._inputs, results, strict=True):
            self._logs.add_file(result, named=item.named)
            is_guess = not (self._request.chain or self._request.format) and any(
                run.format == PlainText.name for run in result.runs
            )
            if is_guess or _is_stranger(result):
                runs = [
                    run._replace(recording=None, source=None, timeline=None, page_steps=None)
                    for run in result.runs
                ]
                self._doubtful.append((item, result._replace(runs=runs)))
            else:
                self._count(item, result)
            yield from result.runs

    def _count(self, item: Input, result: FileResult) -> None:
        self.summary.add_file(result)
        self.bad_input |= item.named and result.unreadable
        self._name_skips(result, item.named)

    def _name_skips(self, result: FileResult, named: bool) -> None:
        if _is_stranger(result) and not named:
            self._strangers += 1
            if self._strangers > _MAX_STRANGERS_NAMED:
                return
        for skip in result.skips:
            self._complain(skip.described(result.path) + ("" if result.unreadable else "; skipped"))
        if (unnamed := result.skipped_lines - len(result.skips)) > 0:
            self._complain(f"{result.path}: {unnamed:,} more lines skipped")
        for misread in result.misreads:
            self._complain(misread.described(result.path))
        if result.cut_short:
            self._complain(f"{result.cut_short.described(result.path)}; read up to there")


def _is_stranger(result: FileResult) -> bool:
    return result.unreadable and result.skips[0].cause.startswith(NO_TRANSCRIPT)


def _as_stranger(item: Input) -> FileResult:
    cause = "it is empty" if not item.size else "if this text is what a loop's session printed, add --chain"
    return FileResult(item.path, [], [Skip(None, f"{NO_TRANSCRIPT}: {cause}")], unreadable=True)


def where_history_was_sought() -> str:
    places = "".join(f"  {host.title:<12} {folder()}\n" for host in HOSTS.values() for folder in host.history)
    return f"No agent history found. Looked in:\n{places}To scan something else, name files or folders."
