"""What a session of Gemini CLI has spent."""

from __future__ import annotations

import glob
import os
from typing import Any

from unspin.support.json_values import object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, tokens_at


def usage_in(record: object) -> Usage | None:
    """The usage in a message. A message is written again, under its id, whenever it changes."""
    if not (counts := object_at(record, "tokens")):
        return None
    cached = tokens_at(counts, "cached")
    fresh = max(0, tokens_at(counts, "input") - cached) + tokens_at(counts, "tool")
    output = tokens_at(counts, "output") + tokens_at(counts, "thoughts")
    return Usage(text_field(record, "model"), fresh, output, cached)


class SessionMeter(Meter):
    marks = (b'"tokens"',)

    def files(self) -> list[str]:
        agents = glob.escape(os.path.join(os.path.dirname(self.transcript), self.session))
        return (
            [self.transcript, *glob.glob(f"{agents}/**/*.jsonl", recursive=True)] if self.transcript else []
        )

    def read(self, record: dict[str, Any], path: str) -> None:
        self.count(record.get("id"), record.get("timestamp"), usage_in(record))
