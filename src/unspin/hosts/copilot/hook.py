"""GitHub Copilot CLI, through the events whose names are in camel case.

Only those keep the tool names that the transcript has. Their payloads name neither the event nor the call:
the event is told by its fields, and a call by its tool, its arguments and the time of the model's reply.
"""

from __future__ import annotations

import json
from collections.abc import Callable

from unspin.engine.events import HostError
from unspin.engine.observe.own_text import WARNING, refusal
from unspin.engine.text import joined
from unspin.engine.verdict import Verdict
from unspin.hosts.copilot import lookups, steps
from unspin.hosts.protocol import Payload, Reply
from unspin.live import briefing, turns
from unspin.live.run import LiveRun
from unspin.live.session import Origin, Session, digest
from unspin.live.store import RunRecord
from unspin.support.json_values import field, text_field

_Handler = Callable[[Payload, Session, LiveRun], Reply | None]

_HOOK_SECONDS = 5
_LOCKED_WAIT_SECONDS = 0.5  # Other hooks wait a second for the database.
# Only the answer to a request for permission can end a run, and a denied call makes no such request. So a
# halted agent's command is swapped for this one, which does nothing if the request should not come.
_PLACEHOLDER_COMMAND = {"command": "exit 1", "description": "unspin halted this run"}


def origin(payload: Payload) -> Origin | None:
    session = text_field(payload, "parentAgentId") or text_field(payload, "sessionId")
    if not session or not (handler := _handler(payload)):
        return None
    is_end = handler is _stopped or (handler is _exited and payload["reason"] == "error")
    unattended = (is_end or handler is _prompted) and not _agent(payload) and not lookups.is_attended(session)
    transcript = lookups.transcript_of(session)
    # Both read how the turn ended. The wait is here, where the database is not locked yet.
    if is_end and not _agent(payload):
        lookups.wait_until_written(transcript, payload.get("timestamp"))
    return Origin(session, text_field(payload, "cwd") or ".", transcript, unattended, handler is _prompted)


def answer(payload: Payload, session: Session) -> Reply | None:
    handler = _handler(payload)
    reply = handler(payload, session, session.run(_agent(payload))) if handler else None
    if (notices := session.notices()) and not (reply and reply.interim):
        return (reply or Reply())._replace(interim=_shown(notices))
    return reply


def last_error(run: RunRecord) -> HostError | None:
    return lookups.error_in(run.transcript)


def _before_call(payload: Payload, session: Session, run: LiveRun) -> Reply | None:
    (tool, arguments), reply = _call_of(payload), str(payload.get("timestamp"))[:30]
    advice = _close_last_reply(payload, session, run) if run.notes.get("reply") != reply else ""
    run.notes["reply"] = reply
    call_id = _call_id(reply, tool, arguments)
    verdict = run.before(tool, arguments, call_id, batch=reply, folder=text_field(payload, "cwd"))
    if verdict.action == "allow":
        return Reply({"additionalContext": advice}) if advice else None
    if run.halted and tool in steps.SHELLS:
        return Reply({"modifiedArgs": _PLACEHOLDER_COMMAND})
    denial = {"permissionDecision": "deny", "permissionDecisionReason": verdict.message}
    return Reply(denial, interim=_halt_notice(payload, run, verdict))


def _close_last_reply(payload: Payload, session: Session, run: LiveRun) -> str:
    """Count the last reply's denied calls now. Counted late and at once, they could halt with no warning."""
    advice = _count_denied(session, run)
    if any(_reply_of(call_id) == run.notes.get("reply") for call_id in run.open_calls):
        # The database is locked, so wait only while a call has neither a result nor a written denial.
        lookups.wait_until_written(session.origin.transcript, payload.get("timestamp"), _LOCKED_WAIT_SECONDS)
        return joined(advice, _count_denied(session, run))
    return advice


def _count_denied(session: Session, run: LiveRun) -> str:
    """Count the calls that a rule or the user denied, which fire no hook. Returns the warnings."""
    if not (unanswered := run.open_calls):
        return ""
    denied, advice = lookups.denied_calls(session.origin.transcript, run.record.agent), []
    for call_id in unanswered:
        reply = _reply_of(call_id)
        if step := next((step for step in denied if _call_id(reply, step.tool, step.input) == call_id), None):
            advice.append(run.after(step, call_id).message)
    return joined(*advice)


def _permission_requested(payload: Payload, session: Session, run: LiveRun) -> Reply | None:
    if not run.halted:
        return None
    reason = run.stop_reason()
    # The terminal UI cuts the message to one line.
    is_cut = not _agent(payload) and lookups.is_attended(session.origin.session)
    interruption = {"behavior": "deny", "message": refusal(reason), "interrupt": True}
    return Reply(interruption, interim=_shown(reason) if is_cut else None)


def _after_call(payload: Payload, session: Session, run: LiveRun) -> Reply | None:
    error = payload.get("error")
    text = error if isinstance(error, str) else text_field(payload.get("toolResult"), "textResultForLlm")
    is_error = error is not None or field(payload, "toolResult", "resultType") not in (None, "success")
    step = steps.step_of(*_call_of(payload), text, is_error=is_error)
    reply = run.notes.get("reply")
    verdict = run.after(step._replace(batch=reply), _call_id(reply, step.tool, step.input))
    advice = joined(verdict.message, "" if _agent(payload) else briefing.news(session))
    return (
        Reply({"additionalContext": advice}, interim=_halt_notice(payload, run, verdict)) if advice else None
    )


def _prompted(payload: Payload, session: Session, run: LiveRun) -> Reply | None:
    prompt, when = text_field(payload, "prompt"), payload.get("timestamp")
    if _agent(payload):
        return None
    if steps.is_notification(prompt):
        run.woken()
        return None
    is_program = steps.is_from_autopilot(prompt) or _is_from_stop_hook(prompt, session)
    if is_program and WARNING in prompt:  # unspin has sent the agent back, and the turn goes on
        return None
    ruling = turns.prompted(session, prompt, str(when), "program" if is_program else "person")
    if ruling.stop:
        return Reply({"handled": True, "responseContent": ruling.stop})
    return Reply({"additionalContext": ruling.tell}) if ruling.tell else None


def _is_from_stop_hook(prompt: str, session: Session) -> bool:
    """Whether another hook sent this prompt to keep the agent going. The host does not mark that."""
    if (stopped := session.notes.get("stopped")) is None:
        return False
    if session.now - stopped < _HOOK_SECONDS:
        return session.origin.unattended or not lookups.was_typed(prompt)
    return lookups.was_reason_to_go_on(session.origin.transcript, prompt)


def _stopped(payload: Payload, session: Session, run: LiveRun) -> Reply | None:
    if _agent(payload):
        return None
    was_halted = run.halted
    _count_denied(session, run)
    ruling = turns.turn_ended(session, lookups.last_words(session.origin.transcript))
    session.notes["stopped"] = session.now
    if ruling.stop:
        return None if was_halted else Reply(interim=_shown(ruling.stop))
    return Reply({"decision": "block", "reason": ruling.tell}) if ruling.tell else None


def _exited(payload: Payload, session: Session, run: LiveRun) -> None:
    if not _agent(payload):
        error = None
        if payload["reason"] == "error":
            error = last_error(run.record) or HostError("The request to the model failed.")
        turns.exited(session, error)
        session.notes.pop("stopped", None)


def _notified(payload: Payload, session: Session, run: LiveRun) -> None:
    if text_field(payload, "notification_type").endswith("_completed"):
        run.disturbed()


def _compacted(payload: Payload, session: Session, run: LiveRun) -> None:
    run.compacted()


def _halt_notice(payload: Payload, run: LiveRun, verdict: Verdict) -> Payload | None:
    """The user's notice of a new halt. An agent that stops when told never asks for a permission."""
    is_new = run.new_halts and verdict.action == "halt" and not _agent(payload)
    return _shown(run.stop_reason()) if is_new else None


def _shown(text: str) -> Payload:
    return {"type": "progress", "message": text}


def _call_of(payload: Payload) -> tuple[str, object]:
    return text_field(payload, "toolName"), payload.get("toolArgs", {})


def _call_id(reply: object, tool: str, arguments: object) -> str:
    """An id for a call, from its reply's timestamp, its tool and its arguments."""
    return f"{reply} {digest(json.dumps([tool, arguments], sort_keys=True))}"


def _reply_of(call_id: str) -> str:
    return call_id.partition(" ")[0]


def _agent(payload: Payload) -> str:
    return text_field(payload, "agentId") if text_field(payload, "parentAgentId") else ""


def _handler(payload: Payload) -> _Handler | None:
    return next((handler for fields, handler in _HANDLERS if all(name in payload for name in fields)), None)


# The first row whose fields are all in the payload takes it.
_HANDLERS: tuple[tuple[tuple[str, ...], _Handler], ...] = (
    (("toolName", "toolInput"), _permission_requested),
    (("toolName", "toolResult"), _after_call),
    (("toolName", "error"), _after_call),
    (("toolName",), _before_call),
    (("prompt",), _prompted),
    (("stopReason",), _stopped),
    (("notification_type",), _notified),
    (("trigger",), _compacted),
    (("reason",), _exited),
)
