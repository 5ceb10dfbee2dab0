"""What a session of pi has spent. It prices each request itself."""

from __future__ import annotations

from typing import Any

from unspin.support.json_values import object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, dollars_at, tokens_at


def usage_in(message: object) -> Usage | None:
    """The usage in a reply, in the result of a tool that asked a model, or in a compaction's entry."""
    if not (counts := object_at(message, "usage")):
        return None
    return Usage(
        text_field(message, "model"),
        tokens_at(counts, "input"),
        tokens_at(counts, "output"),
        tokens_at(counts, "cacheRead"),
        tokens_at(counts, "cacheWrite"),
        tokens_at(counts, "cacheWrite1h"),
        cost=dollars_at(counts, "cost", "total"),
    )


class SessionMeter(Meter):
    marks = (b'"usage"',)

    @staticmethod
    def header_in(record: dict[str, Any]) -> tuple[str, str]:
        return text_field(record, "id"), text_field(record, "cwd")

    def read(self, record: dict[str, Any], path: str) -> None:
        # An entry's id is unique only within its session.
        request = f"{record.get('id')} {record.get('timestamp')}"
        self.count(request, record.get("timestamp"), usage_in(record.get("message", record)))
