"""The hooks that a client registers, called as Claude Code would call them. No host is started."""

import asyncio

import pytest
from claude_agent_sdk import ClaudeAgentOptions

from tests.hosts.scripted_claude import ScriptedClaude, payload
from unspin import Policy
from unspin.integrations.claude_agent_sdk import GuardedClient, guarded_query
from unspin.live.session import Session


class Caller(ScriptedClaude):
    def __init__(self, folder, options=None, **settings):
        super().__init__(folder)
        self.hooks = GuardedClient(options, **settings).options.hooks

    def send(self, event, **fields):
        (hook,) = self.hooks[event][-1].hooks
        reply = asyncio.run(hook(payload(event, self.folder, **fields), None, {"signal": None}))
        self.stop_reason = reply.get("stopReason")
        return {**reply, **reply.get("hookSpecificOutput", {})}


def test_a_stuck_agent_is_warned_refused_and_stopped_without_a_file_being_written(project, home):
    heard = []
    claude = Caller(project, on_verdict=heard.append)

    actions = claude.spin()

    assert list(dict.fromkeys(actions)) == ["allow", "warn", "block", "halt"]
    assert [verdict.action for verdict in heard] == actions[1:]
    assert claude.stop_reason.startswith("unspin halted this run")
    assert "unspin report" not in claude.stop_reason
    assert [path.name for path in (*home.iterdir(), *project.iterdir())] == [".git"]


def test_clients_share_nothing_even_with_one_options_object_and_session_id(project):
    options = ClaudeAgentOptions()
    assert Caller(project, options).spin() == Caller(project, options).spin()
    assert options.hooks is None


def test_the_policy_is_used(project):
    assert Caller(project, policy=Policy(preset="strict")).spin() == ["allow", "halt"]


def test_a_fault_is_logged_and_lets_the_call_through(project, monkeypatch, caplog):
    monkeypatch.setattr(Session, "save", lambda session: 1 / 0)
    assert set(Caller(project).spin(most=8)) == {"allow"}
    assert "ZeroDivisionError" in caplog.text


def test_a_wrong_policy_is_refused_before_a_host_is_started():
    with pytest.raises(TypeError, match="must be a Policy"):
        guarded_query(prompt="Go.", policy="strict")
