"""Gemini CLI.

Its payloads name neither the call, the model's reply nor the agent. So a result is paired with its call by
tool and input, the reply is read from the transcript, and calls made while `invoke_agent` runs are the
sub-agent's.
"""

from __future__ import annotations

import json
import os
import zlib
from typing import NamedTuple

from unspin.engine.events import HostError
from unspin.engine.observe.own_text import END, WARNING
from unspin.engine.text import joined
from unspin.engine.verdict import Verdict
from unspin.hosts.gemini.lookups import (
    FailedCall,
    call_that_ended_run,
    last_typed,
    last_words,
    recent_history,
    reported_error,
)
from unspin.hosts.gemini.steps import is_from_person, own_words, step_of
from unspin.hosts.protocol import Payload, Reply, reply_to, stop, with_notices
from unspin.live import briefing, turns
from unspin.live.session import Origin, Session, digest
from unspin.live.store import RunRecord
from unspin.support.content_blocks import text_of
from unspin.support.json_values import object_at, text_field

_START_AGENT = "invoke_agent"
_END_AGENT = "complete_task"
_STOP_AGENT = f"Only {_END_AGENT} is still allowed: give your report there."
_MOST_BEGUN = 64
_HOOK_SECONDS = 5


class _Begun(NamedTuple):
    """A call that has no result yet."""

    digest: int
    call_id: str
    agent: str
    starts_agent: bool


def origin(payload: Payload) -> Origin | None:
    session, event = text_field(payload, "session_id"), text_field(payload, "hook_event_name")
    if not session or event not in _HANDLERS:
        return None
    transcript = text_field(payload, "transcript_path")
    is_edge = event.endswith("Agent") or (event == "SessionEnd" and not last_words(transcript))
    unattended = is_edge and not last_typed(transcript, session)
    return Origin(session, text_field(payload, "cwd") or ".", transcript, unattended, event == "BeforeAgent")


def answer(payload: Payload, session: Session) -> Reply | None:
    event, when = payload["hook_event_name"], text_field(payload, "timestamp")
    if when and session.seen(f"{event} {when} {_digest(*_call_of(payload))}"):
        return None
    return with_notices(_HANDLERS[event](payload, session), session)


def last_error(run: RunRecord) -> HostError | None:
    return reported_error(run.project, run.updated)


def _before_call(payload: Payload, session: Session) -> Reply | None:
    tool, arguments = _call_of(payload)
    reply = _follow_transcript(payload, session)
    begun = _begun(session)
    agent = _caller(tool, begun)
    if agent is None or tool == _END_AGENT:
        return None
    run = session.run(agent)
    number = session.notes["calls"] = session.notes.get("calls", 0) + 1
    call = _Begun(_digest(tool, arguments), f"call-{number}", agent, tool == _START_AGENT)
    batch = None if agent else reply
    verdict = run.before(tool, arguments, call.call_id, batch=batch, folder=_folder_of(payload))
    if verdict.action == "allow":
        session.notes["begun"] = [*begun, call][-_MOST_BEGUN:]
        return None
    denial = {"decision": "deny", "reason": _words(verdict, agent)}
    return Reply({**denial, **stop(run.stop_reason())} if run.halted and not agent else denial)


def _after_call(payload: Payload, session: Session) -> Reply | None:
    tool, arguments = _call_of(payload)
    call = _take_begun(session, tool, arguments)
    agent = call.agent if call else _caller(tool, _begun(session))
    if agent is None or tool == _END_AGENT:
        return None
    run = session.run(agent)
    text, is_error = _result_of(payload)
    verdict = run.after(step_of(tool, arguments, text, is_error=is_error), call.call_id if call else "")
    if run.halted and not agent:
        return Reply(stop(run.stop_reason()))
    advice = joined(_words(verdict, agent), "" if agent else briefing.news(session))
    if not advice:
        return None
    if is_error:  # The host drops whatever is added to an error, but lets a hook replace it.
        return Reply({"decision": "deny", "reason": f"{text}\n\n{advice}"})
    return Reply({"hookSpecificOutput": {"hookEventName": "AfterTool", "additionalContext": advice}})


def _prompted(payload: Payload, session: Session) -> Reply | None:
    if not is_from_person(prompt := text_field(payload, "prompt")):
        return None
    session.notes.pop("begun", None)
    if session.notes.pop("sent_back", False) and WARNING in prompt:
        return None
    sender: turns.Sender = "program" if _is_from_stop_hook(payload, session) else "person"
    session.notes["prompt"] = digest(prompt)
    if sender == "person":
        session.notes.pop("said", None)
    return reply_to(
        payload, turns.prompted(session, own_words(prompt), text_field(payload, "timestamp"), sender)
    )


def _is_from_stop_hook(payload: Payload, session: Session) -> bool:
    """Another hook's "keep going" arrives unmarked, as a prompt that follows the end of a turn."""
    if not (stopped := session.notes.pop("stopped", None)):
        return False
    timestamp, when, was_continued = stopped
    if typed := last_typed(session.origin.transcript, session.origin.session):
        return bool(typed < timestamp)
    # An editor's prompts are not logged as typed, but nobody answers at once, or in a hook's words.
    is_repeat = was_continued and session.notes.get("prompt") == digest(text_field(payload, "prompt"))
    return bool(is_repeat or session.now - when < _HOOK_SECONDS)


def _stopped(payload: Payload, session: Session) -> Reply | None:
    # The payload joins all replies since the person's prompt.
    replies, was_continued = text_field(payload, "prompt_response"), bool(payload.get("stop_hook_active"))
    words = last_words(payload.get("transcript_path")) or replies[session.notes.get("said", 0) :].strip()
    ruling = turns.turn_ended(session, words)
    session.notes.update(said=len(replies), sent_back=bool(ruling.tell))
    if not ruling.stop:
        session.notes["stopped"] = [text_field(payload, "timestamp"), session.now, was_continued]
    return reply_to(payload, ruling, at_end=True)


def _exited(payload: Payload, session: Session) -> Reply | None:
    """End the session. Unseen by hooks, the host drops a fifth identical call and exits at a sixth."""
    record = session.run().record
    turns.exited(session, None if record.ending else last_error(record))
    session.notes.pop("stopped", None)
    run, call = session.run(), call_that_ended_run(payload.get("transcript_path"))
    if call is None or run.halted:
        return None
    for attempt in ("dropped", "last"):
        if run.before(*call, batch=attempt, folder=text_field(payload, "cwd")).action != "block":
            break
    return Reply({"systemMessage": run.stop_reason()}) if run.halted else None


def _follow_transcript(payload: Payload, session: Session) -> str | None:
    """Tells the main run what happened without a hook. Returns the id of the model's latest reply."""
    known = session.notes.get("reply")
    history = recent_history(payload.get("transcript_path"), known)
    if history.reply in (None, known):
        return history.reply
    for failed in history.failed_calls:
        _count_if_denied(failed, session)
    if history.compacted:
        session.run().compacted()
    session.notes.update(reply=history.reply, begun=[])
    return history.reply


def _count_if_denied(failed: FailedCall, session: Session) -> None:
    """Count a call that a policy or the person denied, since no hook fires for its result."""
    call = _take_begun(session, failed.tool, failed.arguments)
    if call and not call.agent:
        session.run().after(step_of(*failed, is_error=True), call.call_id)


def _caller(tool: str, begun: list[_Begun]) -> str | None:
    """Which agent makes a call: empty for the main one, None if several sub-agents run and it is unknown."""
    agents = [call.call_id for call in begun if call.starts_agent]
    if not agents or tool == _START_AGENT:
        return ""
    return agents[0] if len(agents) == 1 else None


def _begun(session: Session) -> list[_Begun]:
    return [_Begun(*fields) for fields in session.notes.get("begun", [])]


def _take_begun(session: Session, tool: str, arguments: object) -> _Begun | None:
    begun, digest = _begun(session), _digest(tool, arguments)
    taken = next((call for call in reversed(begun) if call.digest == digest), None)
    session.notes["begun"] = [call for call in begun if call is not taken]
    return taken


def _call_of(payload: Payload) -> tuple[str, object]:
    return text_field(payload, "tool_name"), payload.get("tool_input", {})


def _folder_of(payload: Payload) -> str:
    return os.path.join(text_field(payload, "cwd"), text_field(payload.get("tool_input"), "dir_path"))


def _result_of(payload: Payload) -> tuple[str, bool]:
    """What the model will read, and whether that is an error."""
    response = object_at(payload, "tool_response")
    error = object_at(response, "error")
    return text_field(error, "message") or text_of(response.get("llmContent")), bool(error)


def _digest(tool: str, arguments: object) -> int:
    return zlib.crc32(json.dumps([tool, arguments], sort_keys=True).encode())


def _words(verdict: Verdict, agent: str) -> str:
    """The verdict's message. A hook cannot end a sub-agent, so a halted one is told to end itself."""
    stops_agent = agent and verdict.action == "halt"
    return verdict.message.replace(END, f"{_STOP_AGENT} {END}") if stops_agent else verdict.message


_HANDLERS = {
    "BeforeTool": _before_call,
    "AfterTool": _after_call,
    "BeforeAgent": _prompted,
    "AfterAgent": _stopped,
    "SessionEnd": _exited,
}
