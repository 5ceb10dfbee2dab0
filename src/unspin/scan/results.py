"""What a scan is asked for, and what it finds."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unspin.engine.events import Ending
from unspin.engine.policy import Policy
from unspin.engine.replay import Replayed, ReplayedHalt, Span
from unspin.engine.report.attempts import shown_fingerprint
from unspin.engine.report.report import Report
from unspin.engine.sessions.record import SessionRecord
from unspin.engine.sessions.review import Question, Review
from unspin.scan.page_steps import PageSteps
from unspin.scan.recording import Recording
from unspin.scan.selection import Selection
from unspin.scan.spending import Cost
from unspin.transcripts.reader import LoggedRun
from unspin.transcripts.runner_text import RunnerLog
from unspin.transcripts.skips import Skip


class Request(NamedTuple):
    policy: Policy
    format: str | None = None
    selection: Selection = Selection()
    timeline: bool = False
    page_steps: bool = False
    warning_report: bool = False
    chain: bool = False
    """Treat all the sessions in the files as one chain, in their order."""
    whole_loops: bool = False
    """List a loop in a host's history as one run, even if it would not have been halted."""
    is_reviewed: bool = False
    """Keep each run's events, so that it can be replayed with a reviewer."""
    folder: str = ""
    """Where relative paths start. A cluster's workers have working folders of their own."""


_Kind = tuple[str, str, bool, str]


class Timeline:
    """The verdict on every step of a run, small enough to hold a million."""

    def __init__(self) -> None:
        self._known: dict[_Kind, _Kind] = {}
        self._kinds: list[_Kind] = []
        self._fingerprints = bytearray()  # One a line: a list of texts would be five times as large.

    def add(self, replayed: Replayed) -> None:
        evidence = replayed.evidence
        kind = (replayed.step.tool, evidence.outcome, evidence.progress, replayed.verdict.action)
        self._kinds.append(self._known.setdefault(kind, kind))
        self._fingerprints += f"{shown_fingerprint(evidence.fingerprint)}\n".encode()

    def __iter__(self) -> Iterator[dict[str, object]]:
        lines = io.BytesIO(self._fingerprints)
        for (tool, outcome, progress, action), line in zip(self._kinds, lines, strict=True):
            yield {
                "tool": tool,
                "outcome": outcome,
                "fingerprint": line[:-1].decode(),
                "progress": progress,
                "action": action,
            }


class RunResult(NamedTuple):
    run: str
    file: str
    format: str
    parent: str | None
    project: str | None
    ended: float | None
    spent: Cost
    failed_steps: int
    warnings: list[int]
    blocks: list[int]
    is_chain_warned: bool
    """An idle turn was warned, perhaps without a step to show for it."""
    halts: list[ReplayedHalt]
    ending: Ending
    ending_report: Report | None
    """The report on a run that ended stuck or bypassed."""
    warning_report: Report | None
    """The report on the latest warning, if it was asked for and there is no other."""
    after_halt: Cost
    """What the run spent after the halt, until the person's next prompt or its end."""
    journal: list[SessionRecord]
    """The sessions of a loop, also those after its halt, or of a run that was halted."""
    spans: list[Span]
    """The steps of each of those records."""
    outcome: str | None
    cost_is_estimate: bool
    unpriced: tuple[str, ...]
    """Models whose price is unknown, and which the dollars therefore leave out."""
    written: tuple[str, ...]
    """For a sub-agent: the first files that it wrote, notes included."""
    timeline: Timeline | None
    page_steps: PageSteps | None
    recording: Recording | None
    members: tuple[tuple[str, str], ...] = ()
    """For a chain that was put together from several runs: the name and the file of each."""
    is_given_as_chain: bool = False
    """Whether only `--chain` made it a chain, so that a later replay would not find it."""
    loop: str | None = None
    """For a session that is listed alone because its loop was not halted: that loop's first session."""
    source: tuple[LoggedRun, Recording] | None = None
    """All that a replay with a reviewer needs."""
    reviews: Sequence[tuple[Question, Review]] = ()

    @property
    def report(self) -> Report | None:
        """The report of the first halt."""
        return self.halts[0].report if self.halts else None


class FileResult(NamedTuple):
    path: str
    runs: list[RunResult]
    skips: list[Skip]
    """The first few lines that were skipped, or the one reason why the whole file was."""
    skipped_lines: int = 0
    cut_short: Skip | None = None
    unselected: int = 0
    """Runs left out by `--since` or `--project`."""
    unreadable: bool = False
    misreads: tuple[Skip, ...] = ()
    """Values that were left out of lines that still count."""
    runner_log: RunnerLog | None = None
