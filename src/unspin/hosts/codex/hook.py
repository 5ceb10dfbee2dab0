"""Codex CLI.

It throws away a reply with any key that it does not know, and no reply to a call can end its run: a halted
run has every call refused. A call that fails without firing a hook is counted when the next begins.
"""

from __future__ import annotations

import json
import os

from unspin.engine.events import HostError, Step
from unspin.engine.text import joined
from unspin.hosts.codex import steps
from unspin.hosts.codex.lookups import ShellOptions, error_in, finished_item, is_unattended, model_replies
from unspin.hosts.codex.open_calls import CodexCall, OpenCalls
from unspin.hosts.codex.steps import PATCH, SHELL
from unspin.hosts.protocol import Payload, Reply, for_model, reply_to, with_notices
from unspin.live import briefing, turns
from unspin.live.run import LiveRun
from unspin.live.session import Origin, Session
from unspin.live.store import RunRecord
from unspin.support.content_blocks import text_of
from unspin.support.json_values import integer_at, object_at, text_field

_TOOL_NAMES = {"Bash": SHELL}


def origin(payload: Payload) -> Origin | None:
    session, event = text_field(payload, "session_id"), text_field(payload, "hook_event_name")
    if not session or event not in _HANDLERS:
        return None
    if event.endswith("ToolUse") and not text_field(payload, "tool_use_id"):
        return None
    transcript = "" if payload.get("agent_id") else text_field(payload, "transcript_path")
    is_edge = event in ("UserPromptSubmit", "Stop") or (event == "SessionEnd" and bool(error_in(transcript)))
    unattended = is_edge and is_unattended(transcript)
    return Origin(
        session, text_field(payload, "cwd") or ".", transcript, unattended, event == "UserPromptSubmit"
    )


def answer(payload: Payload, session: Session) -> Reply | None:
    run = session.run(text_field(payload, "agent_id"), text_field(payload, "transcript_path"))
    return with_notices(_HANDLERS[payload["hook_event_name"]](payload, session, run), session)


def last_error(run: RunRecord) -> HostError | None:
    return error_in(run.transcript)


def _before_call(payload: Payload, session: Session, run: LiveRun) -> Reply | None:
    call_id, cwd = payload["tool_use_id"], text_field(payload, "cwd")
    transcript, begun = payload.get("transcript_path"), OpenCalls(run.notes)
    call = _call_of(payload)
    if reply := next(model_replies(transcript), None):
        options = reply.options_of(call_id) if call.tool == SHELL else ShellOptions()
        call = call._replace(reply=reply.name, folder=options.folder, escalated=options.escalated)
    failed = begun.take_failed(call_id, call.reply, transcript, cwd)
    advice = [run.after(step, failed_id).message for failed_id, step in failed.items()]
    # While a command's folder is in doubt, so is its result.
    if call.folder is not None or run.halted:
        folder = os.path.join(cwd, call.folder or "")
        verdict = run.before(call.tool, call.arguments(cwd), call_id, batch=call.reply, folder=folder)
        if verdict.action != "allow":
            reason = verdict.message.removesuffix(".")  # Codex adds a full stop, and the command.
            return _reply(payload, run, permissionDecision="deny", permissionDecisionReason=reason)
    begun.add(call_id, call)
    return _advise(payload, run, advice)


def _after_call(payload: Payload, session: Session, run: LiveRun) -> Reply | None:
    call_id, response, call = payload["tool_use_id"], payload.get("tool_response"), _call_of(payload)
    begun = OpenCalls(run.notes).take(call_id) or call._replace(folder=None)
    item = finished_item(payload.get("transcript_path"), call_id) if call.tool == SHELL else {}
    folder = steps.folder_of(item.get("cwd")) if begun.folder is None else begun.folder
    arguments = call._replace(folder=folder, escalated=begun.escalated).arguments(text_field(payload, "cwd"))
    output = text_of(response)
    exit_code = steps.exit_code_in(output) if call.tool == PATCH else integer_at(item, "exit_code")
    error = True if object_at(response).get("isError") else None
    verdict = run.after(Step(call.tool, arguments, output, exit_code, error, batch=begun.reply), call_id)
    if not payload.get("agent_id"):
        return _advise(payload, run, [verdict.message, briefing.news(session)])
    if call.tool == PATCH:  # Sub-agents work beside their parent, on the same files.
        session.run().disturbed()
    return _advise(payload, run, [verdict.message])


def _prompted(payload: Payload, session: Session, run: LiveRun) -> Reply | None:
    if payload.get("agent_id"):
        return None
    OpenCalls(run.notes).clear()
    return reply_to(
        payload, turns.prompted(session, text_field(payload, "prompt"), text_field(payload, "turn_id"))
    )


def _stopped(payload: Payload, session: Session, run: LiveRun) -> Reply | None:
    if payload.get("agent_id"):
        return None
    return reply_to(
        payload, turns.turn_ended(session, text_field(payload, "last_assistant_message")), at_end=True
    )


def _exited(payload: Payload, session: Session, run: LiveRun) -> None:
    if not payload.get("agent_id"):
        turns.exited(session, last_error(run.record))


def _compacted(payload: Payload, session: Session, run: LiveRun) -> None:
    run.compacted()


def _call_of(payload: Payload) -> CodexCall:
    name, arguments = text_field(payload, "tool_name")[:200], payload.get("tool_input", {})
    tool = _TOOL_NAMES.get(name, name)
    if tool in (SHELL, PATCH):
        return CodexCall(None, tool, text_field(arguments, "command") or text_of(arguments))
    return CodexCall(None, tool, json.dumps(arguments, ensure_ascii=False))


def _advise(payload: Payload, run: LiveRun, advice: list[str]) -> Reply | None:
    text = joined(*advice)
    return _reply(payload, run, additionalContext=text) if text else None


def _reply(payload: Payload, run: LiveRun, **fields: str) -> Reply:
    for_person = {"systemMessage": run.stop_reason()} if run.halted else {}
    return Reply({**for_model(payload, **fields), **for_person})


_HANDLERS = {
    "PreToolUse": _before_call,
    "PostToolUse": _after_call,
    "UserPromptSubmit": _prompted,
    "Stop": _stopped,
    "SessionEnd": _exited,
    "PostCompact": _compacted,
}
