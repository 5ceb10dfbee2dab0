import json

import pytest

from tests.hosts.scripted_hosts import TEST, ScriptedGemini
from unspin.hosts.gemini.steps import step_of
from unspin.live import store


@pytest.fixture
def gemini(project):
    return ScriptedGemini(project)


def start_sub_agents(gemini, *tasks):
    gemini.write({"id": "delegating", "type": "gemini"})
    gemini.in_sub_agent = True
    for task in tasks:
        gemini.call("invoke_agent", {"prompt": task})


def end_run_as_the_hosts_guard_does(gemini):
    call = f"run_shell_command with arguments {json.dumps({'command': TEST})}"
    text = f"System: Potential loop detected. Details: Repeated tool call: {call}. Step back."
    gemini.write({"id": "notice", "type": "user", "content": [{"text": text}]})
    return gemini.send("SessionEnd")


def test_a_warning_on_an_error_replaces_the_result_and_keeps_its_text(gemini):
    gemini.spin(gemini.miss_edit, most=2)
    (reply,) = gemini.replies
    assert reply["reason"].startswith(
        "Could not find an exact match for 'old_string' in 'calc.py'.\n\n[unspin"
    )


def test_parallel_calls_are_paired_with_their_results_and_are_one_attempt(gemini):
    gemini.write({"id": "one reply", "type": "gemini"})
    calls = [{"tool_name": "read_file", "tool_input": {"file_path": name}} for name in "aaaaaaab"]
    for call in calls:
        gemini.send("BeforeTool", **call)
    for call in reversed(calls):
        gemini.send("AfterTool", **call, tool_response={"error": {"message": "File not found."}})
    assert (gemini.replies, store.recent_runs(1)[0].steps) == ([], 8)


def test_a_call_that_a_policy_denies_is_counted_from_the_transcript(gemini):
    def denied():
        action = gemini.call("run_shell_command", {"command": "git push"})
        result = [{"functionResponse": {"response": {"error": "Tool execution denied by policy."}}}]
        call = {"name": "run_shell_command", "args": {"command": "git push"}, "result": result}
        gemini.write({**gemini.message, "toolCalls": [call]})
        return action

    assert gemini.spin(denied, most=7)[-1] == "halt"


def test_a_halted_sub_agent_may_only_report_and_its_parent_goes_on(gemini):
    start_sub_agents(gemini, "Test.")
    assert gemini.spin(most=7)[3:] == ["block"] * 4
    assert "Only complete_task is still allowed" in gemini.replies[-1]["reason"]
    assert gemini.call("complete_task", {"result": "It fails."}, {"llmContent": "Done."}) == "allow"
    ended = {"tool_name": "invoke_agent", "tool_input": {"prompt": "Test."}, "tool_response": {}}
    assert "it was halted" in gemini.send("AfterTool", **ended)["hookSpecificOutput"]["additionalContext"]
    gemini.in_sub_agent = False
    assert gemini.run() == "allow"


def test_the_calls_of_several_sub_agents_at_once_are_not_judged(gemini):
    start_sub_agents(gemini, "Test the parser.", "Test the printer.")
    assert set(gemini.spin(most=10)) == {"allow"}


@pytest.mark.parametrize("prompt", ["System: Potential loop detected.", "Please continue."])
def test_the_hosts_own_prompts_lift_no_halt(gemini, prompt):
    gemini.spin()
    gemini.prompt(prompt)
    assert gemini.run() == "halt"


def test_a_stuck_run_that_the_hosts_own_guard_ends_is_recorded_as_halted(gemini):
    gemini.spin(most=4)
    assert "unspin halted" in end_run_as_the_hosts_guard_does(gemini)["systemMessage"]


def test_a_run_that_the_hosts_guard_ends_while_it_still_learns_is_not(gemini):
    for failures in (9, 7, 4, 2):
        gemini.run(TEST, f"FAILED (failures={failures})")
    assert (end_run_as_the_hosts_guard_does(gemini), store.halts()) == ({}, [])


@pytest.mark.parametrize(
    ("text", "exit_code", "error"),
    [
        ("Output: no\nExit Code: 3\nProcess Group PGID: 42", 3, False),
        ("Output: the child said\nExit Code: 3\nand ended\nProcess Group PGID: 42", 0, False),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 42", None, True),
        ("Command moved to background (PID: 42).", None, False),
    ],
)
def test_the_exit_code_is_read_from_the_hosts_closing_lines_only(text, exit_code, error):
    step = step_of("run_shell_command", {}, f"<untrusted_context>\n{text}\n</untrusted_context>")
    assert (step.exit_code, step.error) == (exit_code, error)
