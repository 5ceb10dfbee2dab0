"""What a thread of Codex has spent. A sub-agent has a transcript, and so a meter, of its own."""

from __future__ import annotations

from typing import Any

from unspin.support.json_values import field, object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, tokens_at


def usage_of(counts: object, model: str) -> Usage:
    """Codex's count of input includes the cached tokens, and that of output the reasoning."""
    read, written = tokens_at(counts, "cached_input_tokens"), tokens_at(counts, "cache_write_input_tokens")
    fresh = max(0, tokens_at(counts, "input_tokens") - read - written)
    return Usage(model, fresh, tokens_at(counts, "output_tokens"), read, written)


class SessionMeter(Meter):
    marks = (b'"token_usage_record"', b'"token_count"', b'"turn_context"', b'"session_meta"')
    _model = ""
    _first_own_line = 0
    _has_usage_records = False

    def read(self, record: dict[str, Any], path: str) -> None:
        kind, payload, time = record.get("type"), object_at(record, "payload"), record.get("timestamp")
        if kind == "session_meta":
            self._first_own_line = self._first_own_line or tokens_at(
                payload, "subagent_history_start_ordinal"
            )
        elif kind == "turn_context":
            self._model = text_field(payload, "model") or self._model
        elif tokens_at(record, "ordinal") < self._first_own_line:
            return  # a copy of the parent's history
        elif kind == "token_usage_record":
            self._has_usage_records = True
            self.count(payload.get("response_id"), time, usage_of(payload.get("usage"), self._model))
        elif payload.get("type") == "token_count" and not self._has_usage_records:
            # Older versions send each count twice, with the same running total.
            request = f"{path} {field(payload, 'info', 'total_token_usage', 'total_tokens')}"
            self.count(request, time, usage_of(field(payload, "info", "last_token_usage"), self._model))
