"""Claude Code.

Results are read from `PostToolBatch` alone: only it has the calls that the host itself rejected, tells
which calls came from one reply, and carries the same text as the transcript.
"""

from __future__ import annotations

import os

from unspin.errors import BadInput
from unspin.hosts.claude.steps import is_from_person, is_notification, step_of
from unspin.hosts.protocol import Payload, Reply
from unspin.live.run import LiveRun
from unspin.live.session import Origin, Session
from unspin.support.json_values import text_field

MAX_BATCH_CALLS = 1000


def origin(payload: Payload) -> Origin | None:
    # Copilot CLI and Cursor may run this hook too. Their payloads differ in these fields.
    session, event = text_field(payload, "session_id"), text_field(payload, "hook_event_name")
    if not session or event not in _HANDLERS or "cursor_version" in payload:
        return None
    if event in ("PreToolUse", "PostToolUseFailure") and not text_field(payload, "tool_use_id"):
        return None
    return Origin(session, os.environ.get("CLAUDE_PROJECT_DIR") or text_field(payload, "cwd") or ".")


def answer(payload: Payload, session: Session) -> Reply | None:
    return _HANDLERS[payload["hook_event_name"]](payload, session)


def _before_call(payload: Payload, session: Session) -> Reply | None:
    run = _run_of(payload, session)
    verdict = run.before(
        text_field(payload, "tool_name"),
        payload.get("tool_input", {}),
        text_field(payload, "tool_use_id"),
        batch=run.notes.get("batch", 0),
        folder=text_field(payload, "cwd"),
    )
    if verdict.action == "allow":
        return None
    denial = _for_model(payload, permissionDecision="deny", permissionDecisionReason=verdict.message)
    return Reply({**denial, **_stop(run)} if run.halted else denial)


def _call_failed(payload: Payload, session: Session) -> None:
    notes = _run_of(payload, session).notes
    notes["failed"] = [*notes.get("failed", []), text_field(payload, "tool_use_id")][-MAX_BATCH_CALLS:]


def _after_batch(payload: Payload, session: Session) -> Reply | None:
    calls = payload.get("tool_calls")
    calls = calls if isinstance(calls, list) else []
    if len(calls) > MAX_BATCH_CALLS:
        raise BadInput(f"a batch over the limit of {MAX_BATCH_CALLS:,} calls was passed over")
    run = _run_of(payload, session)
    failed, batch = run.notes.pop("failed", []), run.notes.get("batch", 0)
    run.notes["batch"] = batch + 1
    messages = []
    for call in calls:
        if isinstance(call, dict):
            tool, call_id = text_field(call, "tool_name"), text_field(call, "tool_use_id")
            result = call.get("tool_response")
            step = step_of(tool, call.get("tool_input", {}), result, is_error=call_id in failed, batch=batch)
            messages.append(run.after(step, call_id).message)
    if run.halted:
        return Reply(_stop(run))
    if not text_field(payload, "agent_id"):
        messages.append(session.take_news())
    return _context(payload, "\n\n".join(dict.fromkeys(filter(None, messages))))


def _prompted(payload: Payload, session: Session) -> Reply | None:
    prompt = text_field(payload, "prompt")
    if is_from_person(prompt) and not text_field(payload, "agent_id"):
        session.person_spoke(prompt)
    elif is_notification(prompt):
        _run_of(payload, session).disturbed()
    return _context(payload, session.take_news())


def _compacted(payload: Payload, session: Session) -> None:
    _run_of(payload, session).compacted()


def _ended(payload: Payload, session: Session) -> Reply | None:
    # `claude -p` prints no word of a halt, but it does pass on what a failing last hook wrote.
    unattended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0" and not session.watched
    run = session.run()
    return Reply(stderr=run.stop_reason()) if run.halted and unattended else None


def _run_of(payload: Payload, session: Session) -> LiveRun:
    return session.run(text_field(payload, "agent_id"))


def _stop(run: LiveRun) -> dict[str, object]:
    return {"continue": False, "stopReason": run.stop_reason()}


def _context(payload: Payload, text: str) -> Reply | None:
    return Reply(_for_model(payload, additionalContext=text)) if text else None


def _for_model(payload: Payload, **fields: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **fields}}


_HANDLERS = {
    "PreToolUse": _before_call,
    "PostToolUseFailure": _call_failed,
    "PostToolBatch": _after_batch,
    "UserPromptSubmit": _prompted,
    "PostCompact": _compacted,
    "SessionEnd": _ended,
}
