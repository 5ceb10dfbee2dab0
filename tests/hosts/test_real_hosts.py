"""Each real host against a scripted model, with and without `unspin supervise`."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.real_host

OTHER_HOSTS = ["codex", "gemini", "opencode"]
ALL_HOSTS = ["claude", *OTHER_HOSTS, "pi", "copilot"]
TEST = "python3 -B -m unittest -q"
RUN_TEST = {"shell": TEST}
# Gemini CLI asks a second model whether the run is stuck, and needs JSON back.
NOT_STUCK = json.dumps({"unproductive_state_analysis": "No.", "unproductive_state_confidence": 0})
WARNING = "[unspin warning]"
CODEX_EXEC = ["exec", "--trust", "--dangerously-bypass-approvals-and-sandbox"]
RESUME = {
    "claude": {"extra_args": ["--continue"]},
    "codex": {"args": [*CODEX_EXEC, "--dangerously-bypass-hook-trust", "resume", "--last", "{prompt}"]},
    "gemini": {"extra_args": ["--resume", "latest"]},
    **{host: {"extra_args": ["--continue"]} for host in ("opencode", "pi", "copilot")},
}
REPORT_PARTS = [f"## {number}. " for number in range(1, 6)]


def script_of(*steps, **more):
    return {"side": NOT_STUCK, "steps": [*steps, {"say": "The end."}], **more}


def repeated(times, *steps):
    return {"repeat": times, "steps": list(steps)}


def described_test(host):
    """The test, with other narration in each round."""
    if host == "codex":
        arguments = json.dumps({"cmd": TEST, "max_output_tokens": 5000})
        return {"tool": "exec", "input": f"// Try {{i}}\ntext(await tools.exec_command({arguments}));"}
    tool = {"claude": "Bash", "gemini": "run_shell_command"}.get(host, "bash")
    return {"tool": tool, "input": {"command": TEST, "description": "Try {i}"}}


def failing_mcp_call(rig, host):
    """Gives the host a server, in a settings file with a comment. Returns a step that calls it."""
    shutil.copy(Path(__file__).with_name("mcp_server.py"), rig.home)
    words = [str(rig.home / "mcp_server.py"), str(rig.home / "mcp.calls")]
    file, text = {
        "codex": (".codex/config.toml", f'# Ours.\n[mcp_servers.db]\ncommand = "python3"\nargs = {words}\n'),
        "gemini": (".gemini/settings.json", {"mcpServers": {"db": {"command": "python3", "args": words}}}),
        "opencode": ("opencode.jsonc", {"mcp": {"db": {"type": "local", "command": ["python3", *words]}}}),
    }[host]
    (rig.project / file).parent.mkdir(exist_ok=True)
    (rig.project / file).write_text(text if host == "codex" else f"// Ours.\n{json.dumps(text)}\n")
    if host == "codex":
        return {"tool": "exec", "input": "text(await tools.mcp__db__lookup({}));"}
    return {"tool": "mcp_db_lookup" if host == "gemini" else "db_lookup"}


def sub_agent(host, *steps):
    """Keys of a script whose main agent starts a sub-agent with these steps, then goes on."""
    task = "AGENT-ONE: run the tests."
    start = {
        "codex": [
            {"tool": "collaboration.spawn_agent", "input": {"task_name": "look", "message": task}},
            {"tool": "collaboration.wait_agent", "input": {"timeout_ms": 200_000}},
        ],
        "gemini": [{"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": task}}],
        "opencode": [
            {"tool": "task", "input": {"description": "Look", "prompt": task, "subagent_type": "general"}}
        ],
    }[host]
    end = {"tool": "complete_task", "input": {"result": {"response": "It fails."}}}
    return script_of(
        *start,
        {"shell": "touch parent-went-on"},
        agents={"AGENT-ONE": [*steps, end if host == "gemini" else {"say": "It fails."}]},
    )


def supervise_line(rig, host, *options):
    return shlex.join([str(rig.program), "supervise", *options, "--", str(rig.host_program(host))]) + ' "$@"'


def supervised(rig, host, script, *options, **more):
    rig.unspin("install", host)
    program = rig.wrapper(host, f"exec {supervise_line(rig, host, *options)}")
    return rig.run(host, script, program=program, **more)


def mentions_unspin(rig, run):
    return "unspin" in run.sent.replace(str(rig.hosts), "").lower()


def shown_to_main_agent(run):
    return [json.dumps(request["shown"]) for request in run.requests if request["thread"] == "main"]


def halt_of(rig):
    return json.loads(rig.unspin("report", "--json").stdout)


def live_runs(rig):
    status = json.loads(rig.unspin("status", "--json").stdout)
    assert status["faults"] == []
    return status["runs"]


def assert_scan_agrees(rig):
    (live,) = live_runs(rig)
    (scanned,) = map(json.loads, rig.unspin("scan", "--json").stdout.splitlines())
    # A replay may block a call that the host rejected before any hook could.
    assert len(scanned["warnings"] + scanned["blocks"]) == live["warnings"] + live["blocks"]


@pytest.mark.parametrize("host", ALL_HOSTS)
def test_a_supervised_run_that_repeats_a_failure_exits_3_with_the_report_and_can_be_resumed(rig, host):
    run = supervised(rig, host, "repeat-failure", "--report", "halt.md", "--notify", "cat > notified.md")
    assert run.exit_code == 3, run.stderr
    assert run.test_runs == 3
    assert run.model_requests <= 10
    assert WARNING in run.sent
    assert "LOOP_DIAGNOSIS" in run.sent
    report = (rig.project / "halt.md").read_text()
    assert all(part in report for part in [*REPORT_PARTS, TEST, "AssertionError: -1 != 5"])
    assert report in run.stderr
    assert (rig.project / "notified.md").read_text() == report

    resumed = supervised(rig, host, "healthy-fix", prompt="Try again.", **RESUME[host])
    assert (resumed.exit_code, resumed.test_runs, len(live_runs(rig))) == (0, 2, 1), resumed.stderr


@pytest.mark.parametrize("host", ALL_HOSTS)
def test_a_supervised_run_that_edits_and_fails_exits_3(rig, host):
    run = supervised(rig, host, "edit-and-fail")
    assert run.exit_code == 3, run.stderr
    assert 3 <= run.test_runs <= 8
    assert all(part in run.stderr for part in REPORT_PARTS)
    assert_scan_agrees(rig)


@pytest.mark.parametrize("host", ALL_HOSTS)
def test_an_edit_that_never_matches_is_warned_about_and_halted(rig, host):
    edit = {"edit": "calc.py", "old": "    return a * b", "new": "    return a + b"}
    if host == "gemini":  # with one wording, the host's own guard would end the run
        arguments = {"file_path": "calc.py", "old_string": edit["old"], "new_string": edit["new"]}
        edit = {"tool": "replace", "input": {**arguments, "instruction": "Try {i}"}}
    run = supervised(rig, host, script_of({"read": "calc.py"}, repeated(20, edit)))
    assert run.exit_code == 3, run.stderr
    assert run.model_requests <= 14
    assert WARNING in run.sent
    assert "calc.py" in run.stderr
    assert_scan_agrees(rig)


@pytest.mark.parametrize("host", ALL_HOSTS)
def test_a_supervised_healthy_run_exits_0_and_hears_nothing(rig, host):
    run = supervised(rig, host, "healthy-fix")
    assert (run.exit_code, run.model_requests, run.test_runs) == (0, 5, 2), run.stderr
    assert "Fixed: add subtracted." in run.stdout
    assert not mentions_unspin(rig, run)
    assert "no hook fired" not in run.stderr
    assert [live["steps"] for live in live_runs(rig)] == [4]
    assert_scan_agrees(rig)


@pytest.mark.parametrize("host", ALL_HOSTS)
def test_new_descriptions_do_not_hide_a_repeat_and_two_installed_hooks_count_it_once(rig, host):
    rig.unspin("install", host)
    rig.unspin("install", host, "--user")
    run = rig.run(host, script_of(repeated(12, described_test(host)), {"shell": "touch went-on"}))
    assert (run.test_runs, run.exit_code) == (3, 1 if host in ("opencode", "pi") else 0)
    assert not (rig.project / "went-on").exists()
    assert halt_of(rig)["command"] == TEST
    assert [shown.count(WARNING) for shown in shown_to_main_agent(run)[:4]] == [0, 0, 1, 1]
    assert_scan_agrees(rig)
    if host == "codex":
        assert "Make no more tool calls" in shown_to_main_agent(run)[-1]
    else:
        assert run.model_requests <= 10
        assert "unspin halted this run" in (run.stdout if host == "copilot" else run.stderr)


@pytest.mark.parametrize("host", ALL_HOSTS)
def test_a_healthy_run_ends_normally_after_the_environment_is_deleted(rig, host):
    environment = rig.own_environment()
    rig.unspin("install", host)
    shutil.rmtree(environment)
    run = rig.run(host, "healthy-fix")
    assert (run.exit_code, run.model_requests, run.test_runs) == (0, 5, 2), run.stderr
    assert "a + b" in (rig.project / "calc.py").read_text()
    assert not mentions_unspin(rig, run)


@pytest.mark.parametrize("host", ALL_HOSTS)
def test_two_supervised_runs_in_one_folder_do_not_touch_each_other(rig, host):
    rig.unspin("install", host)
    supervise = f"{rig.program} supervise --"
    program = rig.host_program(host)
    # The healthy run begins first, and its supervisor is still there when the other run is halted.
    lines = f"""
        linger='"$@" && until [ -e ~/stuck.code ]; do sleep 0.1; done'
        {supervise} bash -c "$linger" - {program} "$@" 2>~/healthy.err &
        until [ -e begun ] || ! kill -0 $!; do sleep 0.1; done
        {supervise} {program} "${{@/THE-TASK/STUCK-TASK}}"
        echo $? > ~/stuck.code
        wait $!
    """
    steps = [
        {"shell": "touch begun"},
        {"shell": f"sleep 5; {TEST}"},
        RUN_TEST,
        {"shell": "touch finished"},
    ]
    script = script_of(*steps, prompt="THE-TASK", agents={"STUCK-TASK": [repeated(40, RUN_TEST)]})
    run = rig.run(host, script, program=rig.wrapper(host, lines))
    assert (run.exit_code, (rig.home / "stuck.code").read_text()) == (0, "3\n"), run.stderr
    assert (rig.project / "finished").exists()
    assert "halted" not in (rig.home / "healthy.err").read_text()
    assert sorted(live["verdict"] == "halt" for live in live_runs(rig)) == [False, True]


@pytest.mark.parametrize("host", OTHER_HOSTS)
def test_a_failing_mcp_call_is_halted(rig, host):
    run = supervised(rig, host, script_of(repeated(20, failing_mcp_call(rig, host))))
    assert (run.exit_code, (rig.home / "mcp.calls").read_text()) == (3, "..."), run.stderr
    assert "no such table: users" in halt_of(rig)["output"]


@pytest.mark.parametrize("host", OTHER_HOSTS)
def test_parallel_calls_that_fail_alike_are_one_attempt(rig, host):
    reads = [{"shell": f"cat missing.txt | head -{lines}; ls missing.txt"} for lines in range(1, 9)]
    run = supervised(rig, host, script_of({"parallel": reads}, {"read": "calc.py"}))
    assert (run.exit_code, [live["steps"] for live in live_runs(rig)]) == (0, [9]), run.stderr
    assert not mentions_unspin(rig, run)


def test_supervise_warns_when_codex_skips_a_hook_that_nobody_has_reviewed(rig):
    run = supervised(rig, "codex", "healthy-fix", args=[*CODEX_EXEC, "{prompt}"])
    assert (run.exit_code, "no hook fired" in run.stderr) == (0, True), run.stderr
    assert "has never fired" in rig.unspin("status").stdout


def test_gemini_is_supervised_though_it_strips_the_environment_on_github(rig):
    run = supervised(rig, "gemini", "healthy-fix", "--max-steps", "2", env={"GITHUB_SHA": "0" * 40})
    assert (run.exit_code, run.model_requests) == (3, 2), run.stderr


def test_codex_tells_one_command_in_several_folders_from_a_repeat(rig):
    folders = [f"part{number}" for number in range(7)]
    for folder in folders:
        (rig.project / folder).mkdir()
    steps = [{"tool": "exec_command", "input": {"cmd": "touch done", "workdir": name}} for name in folders]
    run = supervised(rig, "codex", script_of(*steps), extra_args=["-m", "gpt-5.5"])
    assert run.exit_code == 0, run.stderr
    assert all((rig.project / folder / "done").exists() for folder in folders)


def test_codex_without_a_transcript_still_has_a_failing_patch_halted(rig):
    edit = {"edit": "calc.py", "old": "    return a * b", "new": "    return a + b"}
    run = supervised(rig, "codex", script_of(repeated(20, edit)), extra_args=["--ephemeral"])
    assert run.exit_code == 3, run.stderr


@pytest.mark.parametrize("host", OTHER_HOSTS)
def test_a_halted_sub_agent_does_not_end_the_supervised_run(rig, host):
    run = supervised(rig, host, sub_agent(host, repeated(8, described_test(host))))
    assert run.exit_code == 0, run.stderr
    assert run.test_runs <= 3
    assert (rig.project / "parent-went-on").exists()
    assert "it was halted" in "".join(shown_to_main_agent(run))
