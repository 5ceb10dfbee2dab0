"""The answer or the error in what a host prints as JSON, as with `claude -p --output-format json`."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any, NamedTuple

from unspin.hosts.pi import steps as pi
from unspin.support.json_values import field, object_at, text_field
from unspin.transcripts.values import whole_number

_LAST_RECORDS = 20
_MAX_RECORD_CHARACTERS = 1 << 20


class HostResult(NamedTuple):
    text: str
    """The agent's last words, or the host's error."""
    is_error: bool = False
    status: int | None = None
    """The HTTP status of the error, where the host gives it."""


def host_result(printed: str) -> HostResult | None:
    """None if this is no host's JSON. The last result decides, since hosts retry by themselves."""
    return next(filter(None, map(_result_in, reversed(_last_records(printed.strip())))), None)


def _last_records(text: str) -> list[Any]:
    """One document, which may follow a log, or else a record on each line."""
    if not text.endswith(("}", "]")):
        return []
    records: list[Any] = []
    lines = text.rsplit("\n", _LAST_RECORDS)[-_LAST_RECORDS:]
    for part in [text[text.rfind("\n{\n") + 1 :]] if lines[-1] == "}" else lines:
        with suppress(ValueError, RecursionError):
            value = json.loads(part[:_MAX_RECORD_CHARACTERS] if len(lines) > 1 else part)
            records += value[-_LAST_RECORDS:] if isinstance(value, list) else [value]
    return records


def _result_in(record: Any) -> HostResult | None:
    kind, error = text_field(record, "type"), object_at(record, "error")
    if kind == "result" and "is_error" in record:  # Claude Code
        words = text_field(record, "result") or text_field(record, "subtype")
        return HostResult(words, record["is_error"] is True, _status(record.get("api_error_status")))
    if kind == "item.completed" and field(record, "item", "type") == "agent_message":  # Codex
        return HostResult(text_field(record["item"], "text"))
    if kind == "text" and "sessionID" in record:  # OpenCode
        return HostResult(text_field(record.get("part"), "text"))
    if kind == "error" and "sessionID" in record:
        data = object_at(error, "data")
        words = text_field(data, "message") or text_field(error, "name")
        return HostResult(words, True, _status(data.get("statusCode")))
    is_gemini = bool(text_field(record, "session_id")) or (kind == "result" and "stats" in record)
    if text_field(error, "message") and (is_gemini or kind == "turn.failed"):
        return HostResult(error["message"], True, _status(error.get("code")))
    if is_gemini and "stats" in record and text_field(record, "response"):
        return HostResult(record["response"])
    return _result_of_pi(kind, object_at(record, "message")) or _result_of_copilot(kind, record)


def _result_of_pi(kind: str, reply: dict[str, Any]) -> HostResult | None:
    """With `--mode json` it exits 0 after an error, whose words begin with the status."""
    if kind != "turn_end" or "stopReason" not in reply:
        return None
    if error := pi.error_in(reply):
        return HostResult(error, True, _status(whole_number(error.partition(" ")[0])))
    return HostResult(pi.words_in(reply))


def _result_of_copilot(kind: str, record: Any) -> HostResult | None:
    data = object_at(record, "data")
    if kind == "session.error" and not record.get("agentId"):
        return HostResult(text_field(data, "message"), True, _status(data.get("statusCode")))
    if kind in ("assistant.message", "session.task_complete") and not record.get("agentId"):
        return HostResult(text_field(data, "content") or text_field(data, "summary"))
    return None


def _status(value: object) -> int | None:
    return value if isinstance(value, int) and 400 <= value < 600 else None
