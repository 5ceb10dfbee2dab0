"""What only the real pi and Copilot CLI need, against a scripted model."""

import json

import pytest

from tests.hosts.test_real_chains import DONE, looped
from tests.hosts.test_real_hosts import (
    RUN_TEST,
    WARNING,
    halt_of,
    live_runs,
    mentions_unspin,
    repeated,
    script_of,
    shown_to_main_agent,
    supervised,
)
from tests.rig_guests import GUESTS

pytestmark = pytest.mark.real_host

SAY_GO_ON = """echo '{"decision": "block", "reason": "Keep going."}'"""
KEEP_GOING = {
    "copilot hook": (
        ".github/hooks/again.json",
        json.dumps({"hooks": {"agentStop": [{"command": SAY_GO_ON}]}}),
    ),
    "pi prompt": (
        ".pi/extensions/again.js",
        'export default (pi) => pi.on("agent_end", () => '
        'pi.sendUserMessage("Go on.", { deliverAs: "followUp" }))',
    ),
    "pi continuation": (
        ".pi/extensions/again.js",
        'const entries = [{ type: "custom_message", customType: "again", content: "Go on." }]\n'
        'export default (pi) => pi.on("agent_before_settle", () => ({ entries, continue: true }))',
    ),
}


@pytest.mark.parametrize("way", KEEP_GOING)
def test_what_always_says_keep_going_is_ended_within_six_turns(rig, way):
    host, (file, text) = way.split()[0], KEEP_GOING[way]
    rig.unspin("install", host)
    (rig.project / file).write_text(text)
    run = rig.run(host, script_of(repeated(20, DONE)), timeout=120)
    assert run.exit_code is not None
    assert 3 <= run.model_requests <= 6
    assert halt_of(rig)["rule"] == "fruitless-chain"
    assert "unspin halted" in run.stdout + run.stderr


@pytest.mark.parametrize("host", GUESTS)
def test_parallel_calls_that_fail_alike_are_one_attempt(rig, host):
    reads = [{"shell": f"cat missing.txt | head -{lines}; ls missing.txt"} for lines in range(1, 9)]
    run = supervised(rig, host, script_of({"parallel": reads}, {"read": "calc.py"}))
    assert (run.exit_code, [live["steps"] for live in live_runs(rig)]) == (0, [9]), run.stderr
    assert not mentions_unspin(rig, run)


@pytest.mark.parametrize("host", GUESTS)
def test_invalid_arguments_are_warned_about_and_halted(rig, host):
    run = supervised(rig, host, script_of(repeated(20, {"bad_arguments": True})))
    assert (run.exit_code, WARNING in run.sent) == (3, True), run.stderr


@pytest.mark.parametrize(("host", "trust"), [("pi", "--approve"), ("copilot", "--trust-folder")])
def test_supervise_names_the_option_that_an_untrusted_folder_needs(rig, host, trust):
    untrusted = {"args": ["-p", "{prompt}"], "env": {"COPILOT_ALLOW_ALL": "false"}}
    run = supervised(rig, host, script_of(), **untrusted)
    assert ("no hook fired" in run.stderr, trust in run.stderr) == (True, True), run.stderr
    run = supervised(rig, host, script_of(), **untrusted, extra_args=[trust])
    assert (run.exit_code, "no hook fired" in run.stderr) == (0, False), run.stderr


def test_a_command_that_copilot_keeps_denying_is_warned_about_and_halted(rig):
    script = script_of(repeated(20, {"shell": "touch made"}), extra_args=["--deny-tool=shell(touch)"])
    run = supervised(rig, "copilot", script)
    assert (run.exit_code, WARNING in run.sent, halt_of(rig)["command"]) == (3, True, "touch made"), (
        run.stderr
    )


def test_copilot_heeds_a_note_and_a_refusal_in_the_reply_to_a_prompt(rig):
    """GitHub's reference says that it drops this reply."""
    run = looped(rig, "copilot", script_of(repeated(12, DONE)), times=5)
    assert (run.model_requests, run.stdout.count("unspin refused this prompt")) == (4, 1), run.stderr
    rig.unspin("answer", "Export it as Parquet.")
    # No call is made, so only the reply to the prompt can carry the answer.
    run = rig.run("copilot", [DONE])
    assert (run.model_requests, "Export it as Parquet." in run.sent) == (1, True), run.stderr


def test_where_copilot_asks_no_permission_a_halted_agent_is_told_to_stop(rig):
    """By GitHub's reference, the cloud agent asks none."""
    rig.unspin("install", "copilot")
    file = rig.project / ".github/hooks/unspin.json"
    settings = json.loads(file.read_text())
    del settings["hooks"]["permissionRequest"]
    file.write_text(json.dumps(settings))
    run = rig.run("copilot", script_of(repeated(10, RUN_TEST), {"shell": "touch went-on"}))
    assert (run.test_runs, (rig.project / "went-on").exists()) == (3, False)
    assert "halted this run" in str(run.requests[11]["shown"])


def test_a_halted_sub_agent_of_copilot_ends_and_its_parent_goes_on(rig):
    task = {"description": "Look", "prompt": "AGENT-ONE", "agent_type": "general-purpose", "name": "look"}
    steps = {"tool": "task", "input": task}, {"shell": "touch parent-went-on"}
    run = supervised(rig, "copilot", script_of(*steps, agents={"AGENT-ONE": [repeated(20, RUN_TEST)]}))
    assert (run.exit_code, run.test_runs, run.model_requests <= 11) == (0, 3, True), run.stderr
    assert (rig.project / "parent-went-on").exists()
    assert "it was halted" in "".join(shown_to_main_agent(run))
    scanned = map(json.loads, rig.unspin("scan", "--json").stdout.splitlines())
    assert sorted((bool(run["parent"]), bool(run["halt"])) for run in scanned) == [
        (False, False),
        (True, True),
    ]


def test_claude_codes_hook_judges_nothing_when_copilot_runs_it(rig):
    rig.unspin("install", "claude")
    run = rig.run("copilot", script_of(repeated(4, RUN_TEST)))
    assert (run.exit_code, run.test_runs, live_runs(rig)) == (0, 4, [])


@pytest.mark.parametrize("host", GUESTS)
def test_the_limit_on_cost_ends_a_run_soon_after_it_is_reached(rig, host):
    # 15 cents at the list price. The pause stands for a real model's time to answer.
    request = {"shell": "echo {i} > part{i}.py; sleep 0.5", "tokens": 50_000}
    run = supervised(rig, host, script_of(repeated(30, request)), "--max-cost", "0.7")
    assert (run.exit_code, "max-cost" in run.stderr) == (3, True), run.stderr
    assert 5 <= run.model_requests <= 6
