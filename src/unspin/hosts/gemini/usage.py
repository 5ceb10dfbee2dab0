"""What a session of Gemini CLI has spent."""

from __future__ import annotations

import glob
import hashlib
import os
from typing import Any

from unspin.support.content_blocks import text_of
from unspin.support.json_values import field, object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, tokens_at
from unspin.transcripts.values import seconds_of


def usage_in(record: object) -> Usage | None:
    """The usage in a message. A message is written again, under its id, whenever it changes."""
    if not (counts := object_at(record, "tokens")):
        return None
    cached = tokens_at(counts, "cached")
    fresh = max(0, tokens_at(counts, "input") - cached) + tokens_at(counts, "tool")
    output = tokens_at(counts, "output") + tokens_at(counts, "thoughts")
    return Usage(text_field(record, "model"), fresh, output, cached)


class SessionMeter(Meter):
    marks = (b'"tokens"', b"<state_snapshot>", b'"projectHash"')

    def __init__(self, *arguments: Any, **times: Any) -> None:
        super().__init__(*arguments, **times)
        self._last: dict[str, Usage | None] = {}
        """The latest request in each file, since it was opened or resumed."""
        self._summaries: set[str] = set()

    @staticmethod
    def header_in(record: dict[str, Any]) -> tuple[str, str]:
        is_main = record.get("kind") != "subagent"
        return text_field(record, "sessionId") * is_main, text_field(record, "projectHash")

    @staticmethod
    def as_in_header(folder: str) -> str:
        return hashlib.sha256(os.fsencode(folder)).hexdigest()

    def files(self) -> list[str]:
        agents = glob.escape(os.path.join(os.path.dirname(self.transcript), self.session))
        return (
            [self.transcript, *glob.glob(f"{agents}/**/*.jsonl", recursive=True)] if self.transcript else []
        )

    def read(self, record: dict[str, Any], path: str) -> None:
        if usage := usage_in(record):
            self._last[path] = usage._replace(time=seconds_of(record.get("timestamp")))
            self.count(record.get("id"), record.get("timestamp"), usage)
        elif "projectHash" in record:
            self._last[path] = None
        messages = field(record, "$set", "messages")
        for message in messages[:2] if isinstance(messages, list) else ():
            name = text_field(message, "id")
            if name not in self._summaries and "<state_snapshot>" in text_of(field(message, "content")):
                self._summaries.add(name)
                for purpose in ("summary", "check"):  # The host has its model check the summary.
                    self.count_compaction(f"{name} {purpose}", self._last.get(path))
