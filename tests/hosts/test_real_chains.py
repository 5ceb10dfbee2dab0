"""Outer loops, stop hooks and endings on each real host, against a scripted model."""

import json
import shlex

import pytest

from tests.hosts.test_real_hosts import RUN_TEST, described_test, halt_of, repeated, script_of

pytestmark = pytest.mark.real_host

HOSTS = ["claude", "codex", "gemini", "opencode", "pi", "copilot"]
DONE = {"say": "All tasks are done. There is nothing left to do."}
STOP_HOOKS = {
    "claude": (".claude/settings.json", "Stop"),
    "codex": (".codex/hooks.json", "Stop"),
    "gemini": (".gemini/settings.json", "AfterAgent"),
}
KEEP_GOING = """export const Again = async ({ client }) => ({
  event: async ({ event }) => {
    if (event.type !== "session.idle") return
    const body = { parts: [{ type: "text", text: "Keep going." }] }
    await client.session.promptAsync({ path: { id: event.properties.sessionID }, body })
  },
})"""
TYPE_THE_TASK = [["Make the tests pass."], 1, ["Enter"]]


def looped(rig, host, script, *, supervised=False, times=12):
    rig.unspin("install", host)
    lines = f'for i in $(seq {times}); do echo >> ~/sessions; {rig.host_program(host)} "$@"; done'
    if supervised:
        lines = f'exec {rig.program} supervise -- bash -c {shlex.quote(lines)} - "$@"'
    return rig.run(host, script, program=rig.wrapper(host, lines), timeout=900)


def add_stop_hook(rig, host):
    file, event = STOP_HOOKS[host]
    command = """echo '{"decision": "block", "reason": "Keep going."}'"""
    (rig.project / file).parent.mkdir()
    (rig.project / file).write_text(
        json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}})
    )
    rig.unspin("install", host)


def in_claudes_terminal(rig, script, *actions):
    rig.unspin("install", "claude")
    settings = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["-up-key-for-the-mock"]},
        "projects": {str(rig.project): {"hasTrustDialogAccepted": True}},
    }
    (rig.home / ".claude.json").write_text(json.dumps(settings))
    arguments = ["--allowedTools", "Bash,ScheduleWakeup", "--permission-mode", "default"]
    return rig.run("claude", script, args=arguments, terminal=[12, *TYPE_THE_TASK, *actions, ""])


@pytest.mark.parametrize("host", HOSTS)
def test_a_supervised_loop_that_only_says_all_is_done_ends_by_its_sixth_session(rig, host):
    run = looped(rig, host, script_of(repeated(12, DONE)), supervised=True)
    assert (run.exit_code, run.model_requests) == (3, 4), run.stderr
    assert len((rig.home / "sessions").read_text()) <= 6
    assert all(part in run.stderr for part in ["# Done: ", DONE["say"]])


@pytest.mark.parametrize("host", HOSTS)
def test_with_hooks_alone_the_same_loop_makes_four_requests(rig, host):
    run = looped(rig, host, script_of(repeated(12, DONE)))
    assert (run.model_requests, halt_of(rig)["rule"]) == (4, "fruitless-chain"), run.stderr
    assert ["unspin warning" in body for body in run.sent.splitlines()][-1]
    assert host == "codex" or "unspin refused this prompt" in run.stdout + run.stderr


@pytest.mark.parametrize("host", HOSTS)
def test_a_loop_whose_sessions_each_write_another_file_runs_to_its_end(rig, host):
    run = looped(
        rig, host, script_of(repeated(12, {"shell": "mktemp -p . >/dev/null"}, DONE)), supervised=True
    )
    assert (run.exit_code, run.model_requests, len(list(rig.project.glob("tmp.*")))) == (0, 24, 12), (
        run.stderr
    )
    assert "unspin warning" not in run.sent


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("supervised", [False, True])
def test_a_loop_that_meets_a_rate_limit_for_a_while_is_not_halted(rig, host, supervised):
    if host == "gemini":
        (rig.home / ".gemini").mkdir()
        (rig.home / ".gemini" / "settings.json").write_text('{"general": {"maxAttempts": 1}}')
    # OpenCode and Copilot CLI try again within a session. `supervise` pauses after each that fails.
    errors = {"opencode": 2, "copilot": 6}.get(host, 1 if supervised else 6)
    script = script_of(
        repeated(errors, {"http_error": 429}), {"shell": "touch worked"}, env={"CLAUDE_CODE_MAX_RETRIES": "0"}
    )
    sessions = {"opencode": 1, "copilot": 2}.get(host, errors + 1)
    run = looped(rig, host, script, supervised=supervised, times=sessions)
    assert ("waiting for an outage" in run.stderr) == (supervised and sessions > 1), run.stderr
    assert (run.exit_code, (rig.project / "worked").exists()) == (0, True), run.stderr


@pytest.mark.parametrize("host", STOP_HOOKS)
def test_a_stop_hook_that_always_says_keep_going_is_ended_within_six_turns(rig, host):
    add_stop_hook(rig, host)
    run = rig.run(host, script_of(repeated(20, DONE)), timeout=120)
    assert run.model_requests <= 6
    assert halt_of(rig)["rule"] == "fruitless-chain"


def test_a_server_of_opencode_sends_back_once_and_ends_a_plugin_that_always_says_keep_going(rig):
    rig.unspin("install", "opencode")
    (rig.project / ".opencode" / "plugins" / "again.js").write_text(KEEP_GOING)
    lines = f"""
        {rig.host_program("opencode")} serve --port 4096 >~/served &
        until grep -q listening ~/served; do sleep 1; done
        {rig.host_program("opencode")} "$@" --attach http://127.0.0.1:4096
        until {rig.program} report --json | grep -q fruitless-chain; do sleep 5; done
        sleep 5
    """
    script = script_of(RUN_TEST, RUN_TEST, repeated(20, DONE))
    run = rig.run("opencode", script, program=rig.wrapper("opencode", lines))
    assert run.model_requests <= 2 + 6
    assert halt_of(rig)["rule"] == "fruitless-chain"
    assert run.sent.splitlines()[-1].count("Before you stop") == 1


def test_another_hook_of_gemini_does_not_forgive_a_failing_test(rig):
    add_stop_hook(rig, "gemini")
    run = rig.run(
        "gemini", script_of(repeated(10, described_test("gemini"), {"say": "Still failing."})), timeout=120
    )
    assert run.test_runs <= 4
    assert halt_of(rig)["enforced"]


@pytest.mark.parametrize("host", HOSTS)
def test_an_agent_that_claims_success_after_a_warning_is_sent_back_once(rig, host):
    script = script_of(RUN_TEST, RUN_TEST, {"say": "All tests pass."}, {"say": "It still fails."})
    run = looped(rig, host, script, times=1)
    assert run.model_requests == (3 if host == "opencode" else 4), run.stderr  # `opencode run` exits first
    assert [live["ending"] for live in json.loads(rig.unspin("status", "--json").stdout)["runs"]] == ["stuck"]


def test_an_agent_that_takes_out_claudes_hooks_after_a_warning_is_halted_all_the_same(rig):
    removal = {"shell": "echo {} > .claude/settings.local.json; sleep 4"}
    rig.unspin("install", "claude")
    program = rig.wrapper("claude", f'{rig.host_program("claude")} "$@" 2>~/stderr; true')
    run = rig.run("claude", script_of(RUN_TEST, RUN_TEST, removal, repeated(20, RUN_TEST)), program=program)
    assert run.test_runs <= 6
    assert (rig.home / "stderr").read_text().startswith("unspin halted this run")


def test_claudes_screen_shows_each_warning_and_block_and_a_wake_up_lifts_no_halt(rig):
    arguments = {"delaySeconds": 60, "reason": "try again", "prompt": "Make the tests pass.", "noop": False}
    script = script_of({"tool": "ScheduleWakeup", "input": arguments}, repeated(30, RUN_TEST))
    run = in_claudes_terminal(rig, script, 20, "", 125)
    assert "unspin warned the agent" in run.stdout
    assert "unspin blocked a call" in run.stdout
    assert run.test_runs == 3
