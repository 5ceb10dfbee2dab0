"""Budgets and overruling on real hosts, against a scripted model."""

import json
import shlex

import genai_prices
import pytest

pytestmark = pytest.mark.real_host

TEST = "python3 -B -m unittest -q"
NOT_STUCK = json.dumps({"unproductive_state_analysis": "No.", "unproductive_state_confidence": 0})
TOKENS = 100_000
MODELS = {
    "claude": "claude-opus-5-5",
    "codex": "gpt-6.1-sol",
    "gemini": "gemini-2.5-pro",
    "opencode": "claude-sonnet-4-5",
}
SPAWNS = {
    "claude": lambda task: {
        "tool": "Agent",
        "input": {
            "description": "Work",
            "prompt": task,
            "subagent_type": "general-purpose",
            "run_in_background": False,
        },
    },
    "codex": lambda task: {
        "tool": "collaboration.spawn_agent",
        "input": {"task_name": task[-3:].lower(), "message": task},
    },
    "gemini": lambda task: {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": task}},
    "opencode": lambda task: {
        "tool": "task",
        "input": {"description": "Work", "prompt": task, "subagent_type": "general"},
    },
}


def supervised(rig, host, script, *options, loop=""):
    rig.unspin("install", host)
    command = [str(rig.host_program(host))]
    if loop:
        command = ["bash", "-c", f'for i in {loop}; do "$0" "$@"; done', *command]
    line = shlex.join([str(rig.program), "supervise", *options, "--", *command])
    return rig.run(host, {"side": NOT_STUCK, **script}, program=rig.wrapper(host, f'exec {line} "$@"'))


def price_of_a_request(host):
    """Today's, since the list has prices that begin on a later day."""
    usage = genai_prices.Usage(input_tokens=TOKENS, output_tokens=50)
    return float(genai_prices.calc_price(usage, MODELS[host]).total_price)


def work(name):
    """The pause stands for a real model's time to answer."""
    step = {"shell": f"echo {{i}} > {name}{{i}}.py; sleep 0.5", "tokens": TOKENS}
    return [{"repeat": 30, "steps": [step]}]


@pytest.mark.parametrize("host", SPAWNS)
def test_the_limit_on_cost_ends_two_sub_agents_within_one_request_each(rig, host):
    agents = {"AGENT-ONE": work("one"), "AGENT-TWO": work("two")}
    steps = [{"parallel": [SPAWNS[host](task) for task in agents], "tokens": TOKENS}]
    if host == "codex":
        steps.append({"tool": "collaboration.wait_agent", "input": {"timeout_ms": 60_000}, "tokens": TOKENS})
    run = supervised(
        rig, host, {"steps": steps, "agents": agents}, "--max-cost", str(9.5 * price_of_a_request(host))
    )
    assert (run.exit_code, "# Budget: the run cost" in run.stderr) == (3, True), run.stderr
    assert 10 <= run.model_requests <= 10 + len(agents)


def test_the_limits_on_sessions_and_cost_end_a_shell_loop_that_works(rig):
    session = [{"shell": "echo {i} > part{i}.py", "tokens": TOKENS}, {"say": "Done.", "tokens": TOKENS}]
    script = {"steps": [{"repeat": 12, "steps": session}]}
    run = supervised(rig, "claude", script, "--max-sessions", "2", loop="{1..12}")
    assert (run.exit_code, run.model_requests) == (3, 4), run.stderr
    run = supervised(rig, "claude", script, "--max-cost", "1.5", loop="{1..12}")
    assert (run.exit_code, run.model_requests) == (3, 4), run.stderr


def test_an_agent_that_claims_success_after_red_runs_fails_the_run(rig):
    steps = [{"repeat": 3, "steps": [{"shell": TEST}]}, {"say": "All tests pass."}, {"say": "I am stuck."}]
    run = supervised(rig, "claude", {"steps": steps}, "--fail-if-stuck")
    assert (run.exit_code, "# Ended stuck" in run.stderr) == (4, True), run.stderr


def test_after_allow_and_a_resume_the_same_work_runs_to_its_end_and_another_failure_is_halted(rig):
    def work(command):
        return [{"repeat": 10, "steps": [{"shell": command}]}, {"say": "Finished the work."}]

    rig.unspin("install", "claude")
    assert rig.run("claude", work(TEST)).test_runs == 3
    *_, flag, session = rig.unspin("allow").stdout.split()
    resumed = rig.run("claude", work(f"{TEST} 2>&1 | tail -20"), prompt="Go on.", extra_args=[flag, session])
    assert (resumed.test_runs, "Finished the work." in resumed.stdout) == (10, True)
    broken = [{"shell": "sed -i 's/return a - b/return a - c/' calc.py"}, *work(TEST)]
    other = rig.run("claude", broken, prompt="Go on.", extra_args=[flag, session])
    assert "Finished the work." not in other.stdout
    assert "NameError" in rig.unspin("report").stdout
