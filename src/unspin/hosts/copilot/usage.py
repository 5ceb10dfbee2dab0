"""What a session of Copilot CLI has spent. Its sub-agents write to the same transcript."""

from __future__ import annotations

from typing import Any

from unspin.support.json_values import object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, tokens_at

_COUNTS = {"session.usage_record": "usage", "session.compaction_complete": "compactionTokensUsed"}


def usage_in(record: dict[str, Any]) -> Usage | None:
    """The usage in a record. Its input includes cached tokens, and its `cost` is not in dollars."""
    if not (counts := object_at(record, "data", _COUNTS.get(text_field(record, "type"), ""))):
        return None
    read, written = tokens_at(counts, "cacheReadTokens"), tokens_at(counts, "cacheWriteTokens")
    fresh = max(0, tokens_at(counts, "inputTokens") - read - written)
    return Usage(text_field(counts, "model"), fresh, tokens_at(counts, "outputTokens"), read, written)


class SessionMeter(Meter):
    marks = tuple(kind.encode() for kind in _COUNTS)

    @staticmethod
    def header_in(record: dict[str, Any]) -> tuple[str, str]:
        header = object_at(record, "data")
        return text_field(header, "sessionId"), text_field(header.get("context"), "cwd")

    def read(self, record: dict[str, Any], path: str) -> None:
        self.count(record.get("id"), record.get("timestamp"), usage_in(record))
