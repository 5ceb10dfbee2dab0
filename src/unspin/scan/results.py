"""What a scan is asked for, and what it finds."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import NamedTuple

from unspin.engine.policy import Policy
from unspin.engine.replay import Replayed
from unspin.engine.report.attempts import shown_fingerprint
from unspin.engine.report.report import Report
from unspin.scan.page_steps import PageSteps
from unspin.scan.selection import Selection
from unspin.transcripts.skips import Skip


class Request(NamedTuple):
    policy: Policy
    format: str | None = None
    selection: Selection = Selection()
    timeline: bool = False
    page_steps: bool = False
    folder: str = ""
    """Where relative paths start. A cluster's workers have working folders of their own."""


class Cost(NamedTuple):
    """Time and tokens are `None` where the log has none. They are never estimated."""

    steps: int = 0
    seconds: float | None = None
    tokens: int | None = None

    def plus(self, other: Cost) -> Cost:
        return Cost(
            self.steps + other.steps,
            self.seconds if other.seconds is None else (self.seconds or 0) + other.seconds,
            self.tokens if other.tokens is None else (self.tokens or 0) + other.tokens,
        )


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
    steps: int
    failed_steps: int
    tokens: int | None
    warnings: list[int]
    blocks: list[int]
    halt: int | None
    halt_session: int | None
    ending: str
    report: Report | None
    after_halt: Cost
    """What the run spent while it would have stood halted: until the person next spoke, or it ended."""
    timeline: Timeline | None
    page_steps: PageSteps | None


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
