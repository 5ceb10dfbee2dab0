"""What only Copilot CLI needs."""

import json
import threading
import time

import pytest

from tests.hosts.scripted_hosts import TEST, ScriptedCopilot
from unspin.install.hooks import install
from unspin.live import store
from unspin.live.faults import recent_faults


@pytest.fixture
def host(project):
    yield ScriptedCopilot(project)
    assert recent_faults() == []


def test_a_halted_command_cannot_run_even_where_no_permission_is_asked(host):
    host.spin()
    reply = host.send("preToolUse", toolName="bash", toolArgs={"command": "git push"})
    assert reply["modifiedArgs"]["command"] == "exit 1"
    assert host.send("preToolUse", toolName="view", toolArgs={"path": "a"})["permissionDecision"] == "deny"


def test_the_calls_of_one_reply_are_one_attempt(host):
    calls = [{"toolName": "view", "toolArgs": {"path": "gone", "view_range": [n, 9]}} for n in range(8)]
    for call in calls:
        host.send("preToolUse", **call, timestamp=1)
    for call in calls:
        host.send("postToolUseFailure", **call, error="Path does not exist")
    assert (host.replies, store.recent_runs(1)[0].steps) == ([], 8)


def test_a_call_that_is_denied_again_and_again_is_warned_about_and_halted(host):
    call = {"toolName": "bash", "toolArgs": {"command": "git push"}}
    error = {"message": "Permission denied because no user response was available.", "code": "denied"}
    for number in "0123456789":
        if set(host.send("preToolUse", **call)) <= {"additionalContext"}:
            start = {"toolCallId": number, "toolName": "bash", "arguments": call["toolArgs"]}
            host.write({"type": "tool.execution_start", "data": start})
            host.write({"type": "tool.execution_complete", "data": {"toolCallId": number, "error": error}})
    assert "additionalContext" in host.replies[0]
    assert store.halts()[0].report.command == "git push"


def test_denials_that_the_host_writes_late_count_once_and_bring_a_warning_in_time(host):
    call = {"toolName": "bash", "toolArgs": {"command": "git push"}}
    error = {"message": "Permission denied because no user response was available.", "code": "denied"}
    unwritten = []
    for number in range(10):
        unwritten.append({"type": "hook.start", "data": {"input": {"timestamp": number}}})
        writer = threading.Timer(0.1, lambda records=unwritten: list(map(host.write, records)))
        writer.start()
        reply = host.send("preToolUse", **call, timestamp=number)
        writer.join()
        if reply:
            break
        start = {"toolCallId": str(number), "toolName": "bash", "arguments": call["toolArgs"]}
        unwritten = [
            {"type": "tool.execution_start", "data": start},
            {"type": "tool.execution_complete", "data": {"toolCallId": str(number), "error": error}},
        ]
    assert (list(reply), number, store.recent_runs(1)[0].steps) == (["additionalContext"], 2, 3)


def test_a_sub_agent_is_halted_alone_and_its_parent_is_told(host):
    host.agent = "agent-1"
    assert host.spin()[-1] == "halt"
    host.agent = None
    assert host.run("ls", "calc.py", 0) == "warn"
    assert "it was halted" in host.replies[-1]["additionalContext"]


@pytest.mark.parametrize(
    "prompt",
    [
        "Keep going.",
        "You have not yet marked the task as complete using the task_complete tool. If you were planning…",
        "<system_notification>\nShell command has completed successfully.\n</system_notification>",
    ],
    ids=["a stop hook", "autopilot", "a notification"],
)
def test_a_prompt_that_nobody_typed_lifts_no_halt(host, prompt):
    host.prompt()
    host.spin()
    host.stop("I am stuck.")
    host.prompt(prompt, typed=False)
    assert host.run("ls", "calc.py", 0) == "halt"
    host.prompt("I have mended it.")
    assert host.run(TEST, "OK", 0) == "allow"


@pytest.mark.parametrize(("answer", "action"), [({"reason": "Keep going."}, "halt"), ({}, "allow")])
def test_a_late_prompt_is_the_persons_unless_a_stop_hook_said_it(host, monkeypatch, answer, action):
    host.spin()
    host.stop("I am stuck.")
    host.write({"type": "hook.end", "data": {"hookType": "agentStop", "output": answer}})
    later = time.time() + 30
    monkeypatch.setattr(time, "time", lambda: later)
    host.prompt("Keep going.", typed=False)
    assert host.run("ls", "calc.py", 0) == action


@pytest.mark.parametrize("hooks", [1, 2])
def test_an_agent_that_claims_success_is_sent_back_once(host, hooks):
    host.hooks = hooks
    host.prompt()
    host.spin(most=2)
    reason = host.stop("All tests pass.")["reason"]
    assert (host.prompt(reason, typed=False), host.stop("It still fails.")) == ({}, {})
    assert store.recent_runs(1)[0].ending == "stuck"


def test_the_person_sees_a_warning_on_a_line_before_the_reply(host, project, unspin):
    host.run()
    host.send("preToolUse", toolName="bash", toolArgs={"command": TEST})
    shown, reply = map(
        json.loads, unspin("hook", "copilot", stdin=json.dumps(host.payloads[2])).stdout.splitlines()
    )
    assert (shown["type"], "unspin warned" in shown["message"]) == ("progress", True)
    assert list(reply) == ["additionalContext"]


def test_the_terminal_shows_the_whole_reason_for_a_halt(host):
    host.prompt()
    host.spin()
    assert "unspin report" in host.interim[-1]["message"]


def test_no_entry_can_fail_on_a_teammates_windows(project):
    install(["copilot"], project)
    events = json.loads((project / ".github/hooks/unspin.json").read_text())["hooks"].values()
    assert {groups[0]["hooks"][0]["powershell"] for groups in events} == {"exit 0"}
