"""The verdict on every step of a run, small enough to hold a million."""

from __future__ import annotations

import io
from collections.abc import Iterator

from unspin.engine.replay import Replayed
from unspin.engine.report.attempts import shown_fingerprint

_Kind = tuple[str, str, bool, str]


class Timeline:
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
