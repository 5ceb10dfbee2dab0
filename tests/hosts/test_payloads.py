"""Captured, foreign and mangled payloads: each gets a reply that its host accepts."""

import json
import random

import pytest

from tests.hosts.accepted import assert_accepted, refuses
from tests.hosts.mangling import feed_mangled_run
from tests.hosts.scripted_claude import ScriptedClaude
from tests.hosts.scripted_hosts import FAILURE, SCRIPTED, TEST
from unspin.hook import respond
from unspin.hosts.table import HOSTS
from unspin.live import store
from unspin.live.faults import recent_faults


def captured(shared, host, project):
    files = sorted((shared / "hosts" / "payloads" / host).glob("*.json"))
    assert files
    return [json.loads(file.read_text().replace("/home/user/project", str(project))) for file in files]


def reply_to(host, payload):
    reply = respond(host, payload)
    assert not (reply and reply.stderr)
    return reply and reply.stdout


def copilot_turn(number):
    call = {
        "sessionId": "s",
        "timestamp": number,
        "toolName": "bash",
        "toolArgs": json.dumps({"command": TEST}),
    }
    yield call
    yield {**call, "toolResult": {"resultType": "failure", "textResultForLlm": FAILURE}}
    call = {"session_id": "s", "timestamp": str(number), "tool_name": "Bash", "tool_input": {"command": TEST}}
    yield {**call, "hook_event_name": "PreToolUse"}
    yield {**call, "hook_event_name": "PostToolUse", "tool_result": {"text_result_for_llm": FAILURE}}
    yield {**call, "hook_event_name": "PostToolUseFailure", "error": FAILURE}
    yield {"session_id": "s", "hook_event_name": "SessionEnd", "reason": "complete"}


def cursor_turn(number):
    common = {"conversation_id": "s", "session_id": "s", "cursor_version": "3.1", "transcript_path": None}
    call = {**common, "tool_name": "Shell", "tool_input": {"command": TEST}, "tool_use_id": f"t{number}"}
    for event in ("preToolUse", "PreToolUse"):
        yield {**call, "hook_event_name": event}
    yield {**call, "hook_event_name": "postToolUse", "tool_output": json.dumps({"exitCode": 1})}
    yield {**call, "hook_event_name": "postToolUseFailure", "error_message": FAILURE}


@pytest.mark.parametrize("host", HOSTS)
def test_a_captured_payload_that_begins_a_run_gets_no_reply(shared, project, monkeypatch, host):
    for number, payload in enumerate(captured(shared, host, project)):
        monkeypatch.setenv("UNSPIN_HOME", str(project / str(number)))
        assert (reply_to(host, payload), recent_faults()) == (None, [])


@pytest.mark.parametrize("host", HOSTS)
def test_a_captured_payload_in_a_halted_run_gets_a_reply_that_its_host_accepts(shared, project, host):
    replies = []
    for payload in captured(shared, host, project):
        own = payload.get("input") or payload.get("event", {}).get("properties", {})
        session = next(filter(None, map(payload.get, ("session_id", "sessionId", "session"))), None)
        session = session or own["sessionID"]
        assert {**SCRIPTED, "claude": ScriptedClaude}[host](project, session).spin()[-1] == "halt"
        replies.append(reply_to(host, payload))
        assert_accepted(host, payload.get("hook_event_name") or payload["hookName"], replies[-1])
    assert any(map(refuses, replies))
    assert recent_faults() == []


@pytest.mark.parametrize("host", HOSTS)
def test_the_payloads_of_another_host_are_never_refused(shared, project, host):
    payloads = [payload for other in HOSTS if other != host for payload in captured(shared, other, project)]
    assert not any(refuses(reply_to(host, payload)) for payload in payloads)
    assert recent_faults() == []


@pytest.mark.parametrize("turn", [copilot_turn, cursor_turn])
def test_copilot_and_cursor_get_no_reply_from_claude_codes_hook(project, turn):
    payloads = [{**payload, "cwd": str(project)} for number in range(10) for payload in turn(number)]
    assert [payload for payload in payloads if respond("claude", payload)] == []
    assert (store.recent_runs(1), recent_faults()) == ([], [])


@pytest.mark.parametrize("host", SCRIPTED)
def test_mangled_payloads_and_transcripts_cause_no_fault(project, host):
    for seed in range(5):
        feed_mangled_run(SCRIPTED[host](project, f"session-{seed}"), random.Random(seed))
    assert store.recent_runs(1)
    assert recent_faults() == []
