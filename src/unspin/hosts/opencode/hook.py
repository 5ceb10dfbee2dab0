"""OpenCode, through the plugin in `plugin.js`.

The plugin adds `cwd`, `rootSessionID` and `messageID` to each event. It acts on these keys of a reply:
`warn` (added to the result), `refuse` (the call or prompt fails), `halt` (the session is aborted),
`tell` (for the model: with the prompt, or as one), `show` and `notice` (for the person).
"""

from __future__ import annotations

import os

from unspin.engine.events import HostError, Step
from unspin.engine.text import joined
from unspin.hosts.opencode.steps import step_of, words_of_person
from unspin.hosts.protocol import Payload, Reply, with_notices
from unspin.live import briefing, turns
from unspin.live.run import LiveRun
from unspin.live.session import Origin, Session
from unspin.live.store import RunRecord
from unspin.support.content_blocks import text_of
from unspin.support.json_values import object_at, status_at, text_field

_ABORTED = "Tool execution aborted"
_MOST_COMPACTIONS = 3
_TOO_LONG = "The prompt is too long for the model, even after compaction."


def origin(payload: Payload) -> Origin | None:
    session = text_field(payload, "rootSessionID") or _own_session(payload)
    if not session or _kind(payload) not in _HANDLERS:
        return None
    is_unattended, is_prompt = payload.get("unattended") is True, _kind(payload) == "chat.message"
    return Origin(session, text_field(payload, "cwd") or ".", "", is_unattended, is_prompt)


def answer(payload: Payload, session: Session) -> Reply | None:
    if _kind(payload) != "session.compacted":
        session.run(_agent(payload)).notes.pop("compactions", None)
    return with_notices(_HANDLERS[_kind(payload)](payload, session), session, "notice")


def last_error(run: RunRecord) -> None:
    """Always None, since the plugin sends every error with the end of its turn."""


def _before_call(payload: Payload, session: Session) -> Reply | None:
    call, run = object_at(payload, "input"), session.run(_agent(payload))
    arguments = object_at(payload, "output", "args")
    verdict = run.before(
        text_field(call, "tool"),
        arguments,
        _call_id(payload, call),
        batch=text_field(payload, "messageID") or None,
        folder=os.path.join(text_field(payload, "cwd"), text_field(arguments, "workdir")),
    )
    if verdict.action == "allow":
        return None
    return Reply({"refuse": verdict.message, **_stop(payload, run)})


def _after_call(payload: Payload, session: Session) -> Reply | None:
    call, result = object_at(payload, "input"), object_at(payload, "output")
    output = text_of(result.get("output", result.get("content")))
    state = {"input": call.get("args"), "output": output, "metadata": result.get("metadata")}
    return _judge(payload, session, step_of(text_field(call, "tool"), state), _call_id(payload, call))


def _part_updated(payload: Payload, session: Session) -> Reply | None:
    part = object_at(payload, "event", "properties", "part")
    state = object_at(part, "state")
    if state.get("status") != "error" or state.get("error") == _ABORTED:
        return None
    return _judge(payload, session, step_of(text_field(part, "tool"), state), _call_id(payload, part))


def _prompted(payload: Payload, session: Session) -> Reply | None:
    parts = object_at(payload, "output").get("parts")
    words = words_of_person(parts) if isinstance(parts, list) else None
    if words is None or _agent(payload):
        return None
    session.notes.pop("was_aborted", None)
    prompt_id = text_field(object_at(payload, "output", "message"), "id")
    ruling = turns.prompted(session, words, prompt_id, "program" if payload.get("fromPlugin") else "person")
    if ruling.stop:
        return Reply({"refuse": ruling.stop, "show": ruling.stop})
    return Reply({"tell": ruling.tell}) if ruling.tell else None


def _stopped(payload: Payload, session: Session) -> Reply | None:
    if session.notes.pop("was_aborted", False):  # Its record is made already.
        return None
    was_halted = session.run().halted
    if error := text_field(payload, "error"):
        ruling = turns.turn_failed(session, HostError(error, status_at(payload, "status")))
    else:
        # `opencode run` exits before a prompt could reach the agent.
        can_send_back = not session.origin.unattended
        ruling = turns.turn_ended(session, text_field(payload, "words"), can_send_back=can_send_back)
    if ruling.stop and not was_halted:
        return Reply({"show": ruling.stop})
    return Reply({"tell": ruling.tell}) if ruling.tell else None


def _exited(payload: Payload, session: Session) -> None:
    turns.exited(session)


def _compacted(payload: Payload, session: Session) -> Reply | None:
    """Count a compaction, and end the turn after several in a row: the host would compact for ever."""
    run = session.run(_agent(payload))
    run.compacted()
    count = run.notes["compactions"] = run.notes.get("compactions", 0) + 1
    if count != _MOST_COMPACTIONS or session.paused or session.policy.mode != "enforce":
        return None
    if _agent(payload):
        return Reply({"halt": True})
    error = text_field(payload, "error") or _TOO_LONG
    turns.turn_failed(session, HostError(error, 400))
    session.notes["was_aborted"] = True
    ended = f"unspin ended this turn, which was compacted {count} times with no call in between: {error}"
    return Reply({"halt": True, "show": ended})


def _judge(payload: Payload, session: Session, step: Step, call_id: str) -> Reply | None:
    run = session.run(_agent(payload))
    verdict = run.after(step, call_id)
    if verdict.action == "halt":
        return Reply(_stop(payload, run))
    advice = joined(verdict.message, "" if _agent(payload) else briefing.news(session))
    return Reply({"warn": advice}) if advice else None


def _stop(payload: Payload, run: LiveRun) -> dict[str, object]:
    if not run.halted:
        return {}
    return {"halt": True} if _agent(payload) else {"halt": True, "show": run.stop_reason()}


def _call_id(payload: Payload, call: Payload) -> str:
    """A call's id with its reply's, since some providers number their calls anew in every reply."""
    reply = text_field(call, "messageID") or text_field(payload, "messageID")
    return f"{reply}/{call_id}" if (call_id := text_field(call, "callID")) else ""


def _kind(payload: Payload) -> str:
    return text_field(object_at(payload, "event"), "type") or text_field(payload, "hook_event_name")


def _own_session(payload: Payload) -> str:
    return text_field(object_at(payload, "input") or object_at(payload, "event", "properties"), "sessionID")


def _agent(payload: Payload) -> str:
    own = _own_session(payload)
    return "" if text_field(payload, "rootSessionID") in ("", own) else own


_HANDLERS = {
    "tool.execute.before": _before_call,
    "tool.execute.after": _after_call,
    "message.part.updated": _part_updated,
    "chat.message": _prompted,
    "turn.ended": _stopped,
    "exit": _exited,
    "session.compacted": _compacted,
}
