"""Claude Code.

Results are read from `PostToolBatch` alone: only it has the calls that the host itself rejected, tells
which calls came from one reply, and carries the same text as the transcript.
"""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from unspin.engine.events import HostError
from unspin.engine.text import joined
from unspin.errors import BadInput, UnspinError
from unspin.hosts.claude.steps import is_from_person, is_notification, step_of
from unspin.hosts.protocol import Payload, Reply, for_model, reply_to, stop, with_notices
from unspin.live import briefing, turns
from unspin.live.run import LiveRun
from unspin.live.session import Origin, Session, digest
from unspin.live.store import RunRecord
from unspin.support.content_blocks import text_of
from unspin.support.files import read_text
from unspin.support.json_values import number_at, object_at, text_field
from unspin.support.tail import records_from_end

MAX_BATCH_CALLS = 1000

_TURN_EDGES = ("UserPromptSubmit", "Stop", "StopFailure")
_SCHEDULERS = ("ScheduleWakeup", "CronCreate")
_MOST_SCHEDULED = 16
_STATUS_OF_ERROR = {"rate_limit": 429, "server_error": 500, "overloaded": 529}
_NOT_A_FAULT = "(the hook did not fail: this is the only way for it to show a message here)"


def origin(payload: Payload) -> Origin | None:
    # Copilot CLI and Cursor may run this hook too. Their payloads differ in these fields.
    session, event = text_field(payload, "session_id"), text_field(payload, "hook_event_name")
    if not session or event not in _HANDLERS or "cursor_version" in payload or "timestamp" in payload:
        return None
    if event in ("PreToolUse", "PostToolUseFailure") and not text_field(payload, "tool_use_id"):
        return None
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or text_field(payload, "cwd") or "."
    transcript = text_field(payload, "transcript_path")
    is_edge = event in _TURN_EDGES or (event == "SessionEnd" and _error_in(transcript) is not None)
    return Origin(session, folder, transcript, is_edge and _is_unattended(), event == "UserPromptSubmit")


def answer(payload: Payload, session: Session) -> Reply | None:
    return with_notices(_HANDLERS[payload["hook_event_name"]](payload, session), session)


def last_error(run: RunRecord) -> HostError | None:
    return _error_in(run.transcript)


def _error_in(transcript: str) -> HostError | None:
    lines = records_from_end(transcript, b'"assistant"', b'"user"')
    last = next((line for line in lines if "message" in line and not line.get("isSidechain")), {})
    if not last.get("isApiErrorMessage"):
        return None
    limit = object_at(last, "quotaLimits") or object_at(last, "apiErrorParams", "rate_limit_info")
    return HostError(
        text_of(object_at(last, "message").get("content")),
        _STATUS_OF_ERROR.get(text_field(last, "error")),
        number_at(limit, "resetsAt") if limit.get("status") == "rejected" else None,
    )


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
        _note_schedule(payload, session)
        return None
    denial = for_model(payload, permissionDecision="deny", permissionDecisionReason=verdict.message)
    return Reply({**denial, **stop(run.stop_reason())} if run.halted else denial)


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
        return Reply(stop(run.stop_reason()))
    if not text_field(payload, "agent_id"):
        messages.append(briefing.news(session))
    return reply_to(payload, turns.Ruling(tell=joined(*messages)))


def _prompted(payload: Payload, session: Session) -> Reply | None:
    prompt, ruling = text_field(payload, "prompt"), turns.Ruling()
    if is_from_person(prompt) and not text_field(payload, "agent_id"):
        sender: turns.Sender = "schedule" if _is_wake_up(payload, session) else "person"
        ruling = turns.prompted(session, prompt, text_field(payload, "prompt_id"), sender)
    elif is_notification(prompt):
        _run_of(payload, session).woken()
    return reply_to(payload, ruling._replace(tell=joined(ruling.tell, briefing.news(session))))


def _note_schedule(payload: Payload, session: Session) -> None:
    """Remember each prompt that the agent schedules: from when it is due, and whether it recurs."""
    tool, arguments = text_field(payload, "tool_name"), object_at(payload, "tool_input")
    if tool in _SCHEDULERS:
        delay = arguments.get("delaySeconds")
        # The host keeps a delay between a minute and an hour.
        due = session.now + (min(delay, 3600) - 5 if isinstance(delay, int | float) and delay > 0 else 0)
        entry = [digest(text_field(arguments, "prompt").strip()), due, tool == "CronCreate"]
        session.notes["scheduled"] = [*session.notes.get("scheduled", []), entry][-_MOST_SCHEDULED:]


def _is_wake_up(payload: Payload, session: Session) -> bool:
    """Whether the agent scheduled this prompt. Only the transcript marks that, and perhaps too late."""
    prompt_id, text = text_field(payload, "prompt_id"), digest(text_field(payload, "prompt").strip())
    scheduled = session.notes.get("scheduled", [])
    for entry in scheduled:
        if entry[0] == text and session.now >= entry[1]:
            if not entry[2]:
                scheduled.remove(entry)
            return True
    lines = records_from_end(payload.get("transcript_path"), prompt_id.encode(errors="replace"))
    return bool(scheduled and prompt_id) and any(line.get("turnOrigin") == "scheduled" for line in lines)


def _stopped(payload: Payload, session: Session) -> Reply | None:
    words = text_field(payload, "last_assistant_message")
    if payload.get("background_tasks") and not payload.get("stop_hook_active") and not session.run().halted:
        turns.turn_suspended(session, words)
        return None
    # As context, the agent goes on too, and the person does not read that the hook "reported a problem".
    return reply_to(payload, turns.turn_ended(session, words, can_send_back=not payload.get("session_crons")))


def _model_failed(payload: Payload, session: Session) -> None:
    """Record a failed model request. The host does not wait for this hook, so it may come late or never."""
    is_late = session.run().record.ending and not session.conversation.in_process
    if not (text_field(payload, "agent_id") or is_late):
        kind = text_field(payload, "error")
        words = text_field(payload, "last_assistant_message") or kind
        turns.turn_failed(session, HostError(words, _STATUS_OF_ERROR.get(kind)))


def _settings_changed(payload: Payload, session: Session) -> Reply | None:
    """Block a change of settings by which an agent that was warned would remove unspin's hooks."""
    if not session.holds_settings or not text_field(payload, "source").endswith("_settings"):
        return None
    text = ""
    with suppress(UnspinError, ValueError):
        text = read_text(text_field(payload, "file_path"))
    if "unspin" in text and "disableAllHooks" not in text:
        return None
    return Reply({"decision": "block", "reason": "unspin keeps its hooks until the user's next message."})


def _compacted(payload: Payload, session: Session) -> None:
    _run_of(payload, session).compacted()


def _exited(payload: Payload, session: Session) -> Reply | None:
    """End the session, and show any halt on stderr, since `claude -p` itself does not mention one."""
    run = session.run()
    turns.exited(session, last_error(run.record))
    if not (run.halted and _is_unattended()) or session.watched or session.seen(f"exit {run.record.steps}"):
        return None
    if _write_to_host_stderr(run.stop_reason()):
        return None
    return Reply(stderr=f"{_NOT_A_FAULT}\n{run.stop_reason()}")


def _write_to_host_stderr(text: str) -> bool:
    """Write to Claude Code's own stderr, since it shows a hook's stderr only as that hook's failure.

    Returns False where this is not safe: anywhere but on Linux, and to a socket.
    """
    process = f"/proc/{os.environ.get('CLAUDE_PID', '')}"
    try:
        if _would_be_overwritten(process):
            return False
        handle = os.open(f"{process}/fd/2", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
        with open(handle, "w", encoding="utf-8", errors="replace") as stderr:
            print(text, file=stderr)
    except (OSError, ValueError, KeyError):
        return False
    return True


def _would_be_overwritten(process: str) -> bool:
    """Whether stderr is a loop's log opened with `>`, whose next line would be written over ours."""
    target = os.stat(f"{process}/fd/2")
    if not stat.S_ISREG(target.st_mode) or int(_proc_fields(f"{process}/fdinfo/2")["flags"], 8) & os.O_APPEND:
        return False
    parent = f"/proc/{int(_proc_fields(f'{process}/status')['PPid'])}"
    return any(os.path.samestat(target, os.stat(f"{parent}/fd/{number}")) for number in (1, 2))


def _proc_fields(path: str) -> dict[str, str]:
    with open(path, encoding="utf-8", errors="replace") as file:
        return dict(line.partition(":")[::2] for line in file)


def _is_unattended() -> bool:
    return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"


def _run_of(payload: Payload, session: Session) -> LiveRun:
    agent, main = text_field(payload, "agent_id"), text_field(payload, "transcript_path")
    own = os.path.join(main.removesuffix(".jsonl"), "subagents", f"agent-{agent}.jsonl")
    return session.run(agent, own if agent and main else "")


_HANDLERS = {
    "PreToolUse": _before_call,
    "PostToolUseFailure": _call_failed,
    "PostToolBatch": _after_batch,
    "UserPromptSubmit": _prompted,
    "Stop": _stopped,
    "StopFailure": _model_failed,
    "ConfigChange": _settings_changed,
    "PostCompact": _compacted,
    "SessionEnd": _exited,
}
