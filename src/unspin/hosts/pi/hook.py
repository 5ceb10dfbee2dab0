"""pi, through the extension in `extension.js`.

The extension adds `session`, `cwd`, `transcript` and `reply` (the model's latest) to each event. It acts on
these keys of a reply: `refuse` (the call or prompt is turned down), `tell` (for the model: with the result or
the prompt, or to send it back), `halt` (the run is aborted), `show` and `notice` (for the person).
"""

from __future__ import annotations

from unspin.engine.events import HostError
from unspin.engine.text import joined
from unspin.hosts.pi.steps import error_in, step_of, words_in
from unspin.hosts.protocol import Payload, Reply, with_notices
from unspin.live import briefing, turns
from unspin.live.session import Origin, Session
from unspin.live.store import RunRecord
from unspin.support.json_values import object_at, text_field


def origin(payload: Payload) -> Origin | None:
    session = text_field(payload, "session")
    if not session or text_field(payload, "hook_event_name") not in _HANDLERS:
        return None
    folder, transcript = text_field(payload, "cwd") or ".", text_field(payload, "transcript")
    return Origin(
        session, folder, transcript, payload.get("unattended") is True, payload["hook_event_name"] == "input"
    )


def answer(payload: Payload, session: Session) -> Reply | None:
    return with_notices(_HANDLERS[payload["hook_event_name"]](payload, session), session, "notice")


def last_error(run: RunRecord) -> None:
    """Always None, since the extension sends every error with the end of its turn."""


def _before_call(payload: Payload, session: Session) -> Reply | None:
    verdict = session.run().before(
        text_field(payload, "toolName"),
        payload.get("input", {}),
        _call_id(payload, payload),
        batch=text_field(payload, "reply") or None,
        folder=text_field(payload, "cwd"),
    )
    return None if verdict.action == "allow" else Reply({"refuse": verdict.message, **_stop(session)})


def _after_call(payload: Payload, session: Session) -> Reply | None:
    result = object_at(payload, "message")
    step = step_of(
        text_field(result, "toolName"),
        payload.get("input", {}),
        result,
        batch=text_field(payload, "reply") or None,
    )
    # An unknown tool and invalid arguments are rejected before `tool_call` can refuse them.
    step = step._replace(rejected=payload.get("rejected") is True)
    verdict = session.run().after(step, _call_id(payload, result))
    if verdict.action == "halt":
        return Reply(_stop(session))
    advice = joined(verdict.message, briefing.news(session))
    return Reply({"tell": advice}) if advice else None


def _prompted(payload: Payload, session: Session) -> Reply | None:
    sender: turns.Sender = "program" if payload.get("source") == "extension" else "person"
    ruling = turns.prompted(session, text_field(payload, "text"), text_field(payload, "id"), sender)
    if ruling.stop:
        # An extension's prompt is relayed only once its turn has begun.
        return Reply({"halt" if sender == "program" else "refuse": True, "show": ruling.stop})
    return Reply({"tell": ruling.tell}) if ruling.tell else None


def _stopped(payload: Payload, session: Session) -> Reply | None:
    reply = payload.get("message")
    error = error_in(reply)
    ruling = (
        turns.turn_failed(session, HostError(error)) if error else turns.turn_ended(session, words_in(reply))
    )
    if ruling.stop:
        return Reply({"halt": True, "show": ruling.stop})
    return Reply({"tell": ruling.tell}) if ruling.tell else None


def _exited(payload: Payload, session: Session) -> None:
    turns.exited(session)


def _compacted(payload: Payload, session: Session) -> None:
    session.run().compacted()


def _stop(session: Session) -> dict[str, object]:
    run = session.run()
    return {"halt": True, "show": run.stop_reason()} if run.halted else {}


def _call_id(payload: Payload, call: Payload) -> str:
    """A call's id with its reply's, since some providers number their calls anew in every reply."""
    call_id = text_field(call, "toolCallId")
    return call_id and f"{text_field(payload, 'reply')}/{call_id}"[-200:]


_HANDLERS = {
    "tool_call": _before_call,
    "result": _after_call,
    "input": _prompted,
    "stop": _stopped,
    "session_shutdown": _exited,
    "session_compact": _compacted,
}
