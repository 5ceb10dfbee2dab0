import json

import pytest

from tests.hosts.scripted_claude import FAILURE, TEST, ScriptedClaude, call, payload, shell
from unspin.hook import respond
from unspin.hosts.claude.steps import step_of
from unspin.live import store
from unspin.live.faults import recent_faults

NOTIFICATION = "<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>\n</task-notification>"


@pytest.fixture
def claude(project):
    agent = ScriptedClaude(project)
    agent.prompt()
    return agent


def test_a_repeated_failure_is_warned_about_then_blocked_then_halted(claude):
    actions = claude.spin()
    assert list(dict.fromkeys(actions)) == ["allow", "warn", "block", "halt"]
    assert actions.index("block") <= 3
    assert len(actions) <= 7
    assert any("LOOP_DIAGNOSIS" in text for text in claude.told)
    assert f"unspin report {store.halts()[0].run}" in claude.stop_reason


def test_a_healthy_run_hears_nothing(claude):
    edit = call("Edit", {"file_path": "calc.py", "old_string": "-", "new_string": "+"}, "Updated.")
    actions = [claude.reply(one) for one in (call(), shell("cat calc.py", "a - b"), edit, call(result="OK"))]
    assert actions == ["allow"] * 4
    assert claude.told == []


def test_an_edit_that_the_host_rejects_is_counted(claude):
    arguments = {"file_path": "calc.py", "old_string": "*", "new_string": "+"}
    result = "<tool_use_error>String to replace not found in file.\nString: *</tool_use_error>"
    assert claude.spin(lambda: call("Edit", arguments, result), most=20)[-1] == "halt"


def test_a_failure_that_only_the_failure_event_marks_is_one(claude):
    claude.spin(lambda: call("Read", {"file_path": "gone.py"}, "File does not exist."))
    assert store.halts()[0].report.tries[0].outcome == "failure"


def test_a_parallel_batch_is_one_attempt(claude):
    assert claude.reply(*(call() for _ in range(6))) == "allow"
    assert store.recent_runs(1)[0].steps == 6


def test_a_halt_stands_until_the_person_speaks(claude):
    claude.spin()
    claude.prompt(NOTIFICATION)
    assert claude.reply(shell("ls", "calc.py")) == "halt"
    claude.prompt("fixed, try again")
    assert claude.reply(call(result="OK")) == "allow"
    assert len(store.halts()) == 1


def test_work_that_ends_in_the_background_earns_a_refused_call_one_rerun(claude):
    claude.spin(until="block")
    claude.prompt(NOTIFICATION)
    assert claude.reply(call(result="OK")) == "allow"


def test_a_file_may_be_read_again_after_each_compaction(claude):
    for _ in range(5):
        assert claude.reply(call("Read", {"file_path": "calc.py"}, "1\tdef add(a, b):")) == "allow"
        claude.send("PostCompact", trigger="auto")


def test_sub_agents_do_not_add_up(claude, project):
    assert {ScriptedClaude(project, agent=f"agent-{n}").reply() for n in range(8)} == {"allow"}
    assert claude.reply() == "allow"


def test_a_halted_sub_agent_ends_alone_and_its_parent_is_told_once(claude, project):
    assert ScriptedClaude(project, agent="a1").spin()[-1] == "halt"
    assert claude.reply(call("Agent", {"prompt": "Look."}, "(no output)")) == "warn"
    assert "Sub-agent a1" in claude.told[0]
    assert "root_cause" in claude.told[0]
    assert claude.reply(shell("ls", "calc.py")) == "allow"


def test_the_parent_of_a_background_sub_agent_is_told_with_the_notification(claude, project):
    ScriptedClaude(project, agent="a1").spin()
    assert "Sub-agent a1" in claude.prompt(NOTIFICATION)["additionalContext"]


def test_the_person_lifts_the_halt_of_a_sub_agent_too(claude, project):
    helper = ScriptedClaude(project, agent="a1")
    helper.spin()
    claude.prompt("Fixed. Let it go on.")
    assert helper.reply(call(result="OK")) == "allow"


def test_two_installed_hooks_act_as_one(claude, project):
    twice = ScriptedClaude(project, "session-2", modes=(None, None))
    twice.prompt()
    assert twice.spin() == claude.spin()
    assert twice.told == claude.told


@pytest.mark.parametrize("modes", [("warn",), (None, "warn"), ("warn", "enforce")])
def test_warn_mode_never_refuses_but_records_the_halt_that_it_held_back(project, modes):
    claude = ScriptedClaude(project, modes=modes)
    claude.prompt()
    assert set(claude.spin(most=15)) == {"allow", "warn"}
    assert [halt.enforced for halt in store.halts()] == [False]
    assert store.recent_runs(1)[0].verdict == "would halt"


def test_the_environment_overrides_the_installed_mode(project, monkeypatch):
    monkeypatch.setenv("UNSPIN_MODE", "log")
    assert set(ScriptedClaude(project, modes=("enforce",)).spin(most=10)) == {"allow"}


def test_the_project_is_where_the_host_started_wherever_the_agent_has_gone(project, tmp_path, monkeypatch):
    (project / "unspin.toml").write_text('mode = "log"\n')
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    assert set(ScriptedClaude(tmp_path).spin(most=10)) == {"allow"}


def test_a_stopped_check_is_refused_and_going_on_regardless_ends_the_run(claude, unspin):
    for _ in range(2):
        unspin("run", "tests", "--", "false")
    actions = claude.spin(lambda: shell("unspin reset tests"))
    assert (actions[0], actions[-1]) == ("block", "halt")


def test_an_unattended_run_ends_with_the_reason_on_stderr(claude, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    assert respond("claude", payload("SessionEnd", project)) is None
    claude.spin()
    assert TEST in respond("claude", payload("SessionEnd", project)).stderr


@pytest.mark.parametrize(
    "foreign",
    [
        {
            "hook_event_name": "PreToolUse",
            "session_id": "s",
            "tool_name": "Bash",
            "tool_input": {"command": "x"},
        },
        {"sessionId": "s", "toolName": "bash", "toolArgs": '{"command": "x"}'},
        {"hook_event_name": "preToolUse", "conversation_id": "c", "cursor_version": "3", "tool_use_id": "t"},
    ],
)
def test_the_payloads_of_copilot_and_cursor_get_no_reply(foreign):
    assert [respond("claude", foreign) for _ in range(40)] == [None] * 40


def test_every_captured_payload_is_understood(shared):
    files = sorted((shared / "hosts" / "payloads" / "claude").glob("*.json"))
    replies = [respond("claude", json.loads(file.read_text())) for file in files]
    assert all(reply is None or set(reply.stdout) == {"hookSpecificOutput"} for reply in replies)
    assert store.recent_runs(1)
    assert recent_faults() == []


@pytest.mark.parametrize(
    ("tool", "content", "is_error", "expected"),
    [
        ("Bash", FAILURE, True, (1, True)),
        ("Bash", "Exit code 1 means that nothing matched", False, (None, False)),
        ("Bash", "Permission to use Bash with command rm x has been denied.", False, (None, True)),
        ("Bash", "mv in '/src/a.py' needs approval. The path is inside the project.", False, (None, True)),
        ("Bash", "Shell expansion syntax in paths requires manual approval", False, (None, True)),
        ("Bash", "Deployment 41 requires manual approval", False, (None, False)),
        ("Bash", "12: release 'v2' needs approval. Ask Kim.\n13: done", False, (None, False)),
        ("Edit", "<tool_use_error>File has not been read yet.</tool_use_error>", False, (None, True)),
        ("Agent", [{"type": "text", "text": "Exit code 2"}], False, (None, False)),
    ],
)
def test_a_result_is_an_error_by_the_flag_or_by_the_hosts_own_words(tool, content, is_error, expected):
    step = step_of(tool, {}, content, is_error=is_error)
    assert (step.exit_code, step.error) == expected


def test_screenshots_that_differ_are_different_results(claude):
    for number in range(12):
        image = [{"type": "image", "source": {"type": "base64", "data": f"AAAA{number}"}}]
        assert claude.send("PostToolBatch", tool_calls=[call("mcp__browser__look", {}, image)]) == {}
