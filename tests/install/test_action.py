"""The GitHub Action's step, run as a runner would run it."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.hosts.scripted_claude import call, payload
from tests.install.clone import ROOT, clone
from unspin.install.hooks import install, installations

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
# pip finds its index through the developer's own home.
PIP_CONFIG = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True)
# Stands in for Claude Code: it sends each event to the hook in the user's settings.
HOST = """
import json, os, subprocess, sys
hooks = json.load(open(os.path.expanduser("~/.claude/settings.json")))["hooks"]
for event in json.load(open(sys.argv[1])):
    command = hooks[event["hook_event_name"]][0]["hooks"][0]["command"]
    if b'"continue": false' in subprocess.check_output(command, shell=True, input=json.dumps(event).encode()):
        break
"""


@pytest.fixture
def action(project, tmp_path):
    program = tmp_path / "unspin"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m unspin "$@"\n')
    program.chmod(0o755)

    def run(root=ROOT, environment=(), **given):
        inputs = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
        given = {"python": sys.executable, "program": str(program), **given}
        given = {name.replace("_", "-"): value for name, value in given.items()}
        assert given.keys() <= inputs.keys()
        values = {f"inputs.{name}": value for name, value in (inputs | given).items()}
        values["toJSON(inputs)"] = json.dumps(inputs | given)
        (step,) = ACTION["runs"]["steps"]
        assert "${{" not in step["run"]
        variables = {name: values[text.strip("${} ")] for name, text in step["env"].items()}
        summary, output = tmp_path / "summary", tmp_path / "output"
        variables |= {"GITHUB_STEP_SUMMARY": str(summary), "GITHUB_OUTPUT": str(output)}
        variables |= {"GITHUB_ACTION_PATH": str(root), "RUNNER_TEMP": str(tmp_path), **dict(environment)}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            command, cwd=project, env=os.environ | variables, capture_output=True, text=True
        )
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        assert outputs.keys() == ACTION["outputs"].keys()
        assert outputs["exit-code"] == str(done.returncode)
        return done, summary.read_text(), outputs

    return run


@pytest.fixture
def agent(project, tmp_path):
    """Gives the command of an agent that runs a failing test so many times, and stops."""

    def script(times, session="session-1"):
        events = [payload("UserPromptSubmit", project, session, prompt="Make the tests pass.")]
        events += [payload("PostToolBatch", project, session, tool_calls=[call()]) for _ in range(times)]
        events += [
            payload("Stop", project, session, last_assistant_message="Done.", stop_hook_active=again)
            for again in (False, True)[: 1 + (times > 1)]
        ]
        (tmp_path / session).write_text(json.dumps(events))
        return shlex.join([sys.executable, "-c", HOST, str(tmp_path / session)])

    return script


def test_a_halt_fails_the_job_and_its_report_is_the_summary(action, agent, project, home):
    done, summary, outputs = action(run=agent(8))
    assert done.returncode == 3, done.stderr
    assert "AssertionError: -1 != 5" in summary and Path(outputs["report"]).read_text() in summary
    assert installations(project) == [] and not (home / ".local/state").exists()


def test_a_healthy_script_keeps_its_exit_code_and_its_text_is_never_expanded_twice(action, agent):
    done, summary, outputs = action(run=f"{agent(1)}\necho '$(echo no) \"a\"'\nexit 7")
    assert (done.returncode, done.stdout, outputs["report"]) == (7, '$(echo no) "a"\n', "")
    assert "# Finished: the command ended by itself, with exit code 7." in summary


def test_the_summary_says_when_nothing_was_protected(action):
    assert "No hook fired" in action(run="true")[1]


def test_a_budget_reaches_supervise(action, agent):
    budgets = {"max_cost": "50", "max_tokens": "1000000", "max_steps": "50", "max_minutes": "5"}
    done, summary, _ = action(
        run=f"{agent(1)}\n{agent(1, 'session-2')}\nsleep 20", max_sessions="1", **budgets
    )
    assert (done.returncode, "session" in summary) == (3, True), done.stderr


def test_a_reviewer_reaches_supervise_and_leads_the_summary(action, agent):
    unattended = {"CLAUDE_CODE_SESSION_ATTENDED": "0"}
    done, summary, _ = action(
        run=agent(1), review="echo blocked. It gave up.", fail_if_stuck="true", environment=unattended
    )
    assert (done.returncode, "# Blocked: in a model's opinion" in summary) == (4, True), done.stderr


def test_an_agent_that_stops_stuck_fails_the_job_if_asked(action, agent):
    done, summary, _ = action(run=agent(3), fail_if_stuck="True")
    assert (done.returncode, "AssertionError" in summary) == (4, True), done.stderr


@pytest.mark.parametrize(
    "wrong", [{"run": " "}, {"fail_if_stuck": "yes"}, {"host": "clod"}, {"max_cost": "x"}]
)
def test_a_wrong_input_starts_nothing(action, project, wrong):
    done, *_ = action(**{"run": "touch started", **wrong})
    assert (done.returncode, "Traceback" in done.stderr, (project / "started").exists()) == (2, False, False)


def test_a_runner_that_has_unspin_is_left_as_it_was(action, project, home):
    install(["claude", "gemini"], project, user=True, mode="warn")
    (home / ".local/share/unspin/unspin").write_text("exec true\n")
    before = {file: file.read_text() for file in home.rglob("*") if file.is_file()}
    action(run="true", host="claude, codex")
    assert {file: file.read_text() for file in home.rglob("*") if file.is_file()} == before


@pytest.mark.slow
def test_it_installs_unspin_from_its_own_folder(action, agent, tmp_path):
    options = re.findall(r"^(?:global|install)\.([\w-]+)='(.*)'$", PIP_CONFIG.stdout, re.MULTILINE)
    index = {f"PIP_{name.upper().replace('-', '_')}": value for name, value in options}
    done, summary, _ = action(clone(tmp_path / "action"), index, run=agent(8), program="")
    assert (done.returncode, "AssertionError" in summary) == (3, True), done.stderr
