import pytest

from tests.hosts.scripted_hosts import TEST, ScriptedCodex
from unspin.live import store


@pytest.fixture
def codex(project):
    return ScriptedCodex(project)


def test_a_halted_run_is_ordered_to_stop_and_report(codex):
    codex.spin()
    codex.run("ls", "calc.py", 0)
    assert "Make no more tool calls" in codex.replies[-1]["hookSpecificOutput"]["permissionDecisionReason"]


def test_the_report_of_a_patch_has_codexs_words_from_the_transcript(codex):
    codex.spin(codex.miss_edit)
    assert "Failed to find expected lines in calc.py" in store.halts()[0].report.output


@pytest.mark.parametrize("act", ["run", "miss_edit"])
def test_a_run_without_a_transcript_is_still_halted(codex, act):
    codex.transcript = None
    assert codex.spin(getattr(codex, act), most=8)[-1] == "halt"


def test_a_command_that_is_still_running_has_not_failed(codex):
    assert set(codex.spin(lambda: codex.run("npm run dev", output=None), most=10)) == {"allow"}


@pytest.mark.parametrize("command", ["rm -rf build", "rm -rf" + " build" * 2000], ids=["short", "long"])
def test_a_command_that_codex_would_not_run_is_counted(codex, command):
    refusal = "exec_command failed: rejected by policy"
    script = "await tools.exec_command({cmd});"
    assert codex.spin(lambda: codex.call(script, "Bash", command, rejection=refusal))[-1] == "halt"


def test_one_command_in_several_folders_is_no_repeat(codex):
    names = iter(["ox", "hen", "pig", "yak", "eel", "cod", "ram", "bee"])
    actions = codex.spin(lambda: codex.run("touch done", "", 0, options=f", workdir: '{next(names)}'"), 8)
    assert set(actions) == {"allow"}


def test_naming_the_sessions_own_folder_hides_no_repeat(codex):
    actions = [codex.run(options=options) for options in ["", f', workdir: "{codex.folder}"'] * 3]
    assert actions[3:] == ["block", "block", "halt"]


def test_a_command_whose_folder_is_computed_is_never_blocked_but_can_be_halted(codex):
    actions = codex.spin(lambda: codex.run(options=", workdir: folders[i]"))
    assert (actions[-1], "block" in actions) == ("halt", False)


def test_a_blocked_command_may_be_tried_outside_the_sandbox(codex):
    assert codex.spin(most=4)[-1] == "block"
    assert codex.run(TEST, "OK", 0, options=', sandbox_permissions: "require_escalated"') == "allow"


def test_a_halted_sub_agent_ends_alone_and_its_parent_is_told(codex, project):
    helper = ScriptedCodex(project)
    helper.agent = "agent-1"
    assert helper.spin()[-1] == "halt"
    assert [codex.run(), codex.run("ls", "calc.py", 0)] == ["warn", "allow"]
    assert "it was halted" in codex.said


def test_a_secret_in_the_arguments_of_an_mcp_call_is_not_stored(codex):
    secret = "sk-" + "proj-" + "g7H8" * 9
    codex.call("await tools.mcp__db__connect(key);", "mcp__db__connect", f'key="{secret}"')
    assert "mcp__db__connect" in (state := store.recent_runs(1)[0].state)
    assert secret not in state


def test_a_sub_agents_patch_earns_its_parent_a_rerun(codex, project):
    helper = ScriptedCodex(project)
    helper.agent = "agent-1"
    codex.spin(most=3)
    helper.call("await tools.apply_patch(patch);", "apply_patch", "*** Begin Patch", "Exit code: 0\n")
    assert codex.run(TEST, "OK", 0) == "allow"


@pytest.mark.parametrize(("status", "last"), [("failed", "halt"), ("in_progress", "allow")])
def test_an_mcp_call_that_fires_no_second_hook_is_judged_by_the_transcript(codex, status, last):
    def look_up():
        action = codex.call("await tools.mcp__db__lookup(query);", "mcp__db__lookup", "users")
        result = {"content": [{"type": "text", "text": "no such table"}]}
        item = {"id": codex.payloads[-1]["tool_use_id"], "status": status, "result": result}
        codex.write({"payload": {"type": "item_completed", "item": item}})
        return action

    assert codex.spin(look_up, most=7)[-1] == last
