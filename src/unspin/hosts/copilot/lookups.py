"""What Copilot CLI leaves out of a hook's payload, and its own files have."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from unspin.engine.events import HostError, Step
from unspin.engine.observe.own_text import is_refusal
from unspin.hosts.copilot.steps import step_of
from unspin.hosts.table import COPILOT_SESSIONS
from unspin.support.files import read_object
from unspin.support.json_values import field, object_at, status_at, text_field
from unspin.support.tail import records_from_end

_LARGEST_STATE = 4 << 20
_QUEUED_PROMPTS = 10
_RECENT_RECORDS = 40
_LONGEST_LAG_SECONDS = 1.0
_POLL_SECONDS = 0.02


def transcript_of(session: str) -> str:
    return os.path.join(COPILOT_SESSIONS(), session, "events.jsonl")


def wait_until_written(transcript: str, fired: object, seconds: float = _LONGEST_LAG_SECONDS) -> None:
    """Wait until the transcript lists the hook that `fired` at this time. The host writes 0.1 s late."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        hooks = islice(records_from_end(transcript, b'"hook.start"'), _RECENT_RECORDS)
        if any(field(hook, "data", "input", "timestamp") == fired for hook in hooks):
            return
        time.sleep(_POLL_SECONDS)


def is_attended(session: str) -> bool:
    """Whether the session is in the terminal UI, which alone runs under a loader and lists its sessions."""
    return "COPILOT_LOADER_PID" in os.environ or session in _state("open-sessions-state.json")


def was_typed(prompt: str) -> bool:
    """Whether the person has lately typed this in the terminal UI. A pasted text is logged as a label."""
    history = _state("command-history-state.json").get("commandHistory")
    recent = history[:_QUEUED_PROMPTS] if isinstance(history, list) else []
    return any(isinstance(typed, str) and typed.strip() == prompt.strip() for typed in recent)


def was_reason_to_go_on(transcript: str, prompt: str) -> bool:
    """Whether a stop hook has just answered with these words. The host may not have written that yet."""
    answers = _latest_turn(transcript, b'"agentStop"')
    return any(field(record, "data", "output", "reason") == prompt for record in answers)


def denied_calls(transcript: str, agent: str) -> list[Step]:
    """The agent's latest calls that got no permission, as far as the host has written them."""
    records = records_from_end(transcript, b'"tool.execution_start"', b'"tool.execution_complete"')
    own = (object_at(record, "data") for record in records if text_field(record, "agentId") == agent)
    errors, denied = {}, []
    for data in islice(own, _RECENT_RECORDS):
        call_id = text_field(data, "toolCallId")
        if field(data, "error", "code") in ("denied", "rejected"):
            errors[call_id] = text_field(data["error"], "message")
        elif call_id in errors:
            tool, arguments = text_field(data, "toolName"), data.get("arguments", {})
            denied.append(step_of(tool, arguments, errors[call_id], is_error=True))
    return [step for step in denied if not is_refusal(step.output)]


def last_words(transcript: str) -> str:
    """The main agent's last message in its latest turn."""
    for record in _latest_turn(transcript, b'"assistant.message"', b'"session.task_complete"'):
        if words := text_field(record["data"], "content") or text_field(record["data"], "summary"):
            return words
    return ""


def error_in(transcript: str) -> HostError | None:
    for record in _latest_turn(transcript, b'"session.error"'):
        if words := text_field(record["data"], "message"):
            return HostError(words, status_at(record["data"], "statusCode"))
    return None


def _latest_turn(transcript: str, *marks: bytes) -> Iterator[dict[str, Any]]:
    for record in records_from_end(transcript, b'"user.message"', *marks):
        if not record.get("agentId") and object_at(record, "data"):
            if field(record, "type") == "user.message":
                return
            yield record


def _state(name: str) -> dict[str, Any]:
    return read_object(os.path.join(os.path.dirname(COPILOT_SESSIONS()), name), _LARGEST_STATE)
