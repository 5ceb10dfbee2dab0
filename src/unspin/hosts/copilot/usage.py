"""What a session of Copilot CLI has spent. Its sub-agents write to the same transcript."""

from __future__ import annotations

from typing import Any

from unspin.support.json_values import object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, tokens_at


def usage_in(record: dict[str, Any]) -> Usage | None:
    """The count of input includes the cached tokens. `cost` is in premium requests, and no price."""
    if record.get("type") != "session.usage_record" or not (counts := object_at(record, "data", "usage")):
        return None
    read, written = tokens_at(counts, "cacheReadTokens"), tokens_at(counts, "cacheWriteTokens")
    fresh = max(0, tokens_at(counts, "inputTokens") - read - written)
    return Usage(text_field(counts, "model"), fresh, tokens_at(counts, "outputTokens"), read, written)


class SessionMeter(Meter):
    marks = (b'"session.usage_record"',)

    def read(self, record: dict[str, Any], path: str) -> None:
        self.count(record.get("id"), record.get("timestamp"), usage_in(record))
