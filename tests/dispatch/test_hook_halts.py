"""A dispatch notices that a hook has halted a job's agent, whatever the agent prints or exits with."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from unspin import Halted, Job, run_jobs

SPINNER = [sys.executable, "-m", "tests.dispatch.spinning_agent"]
PRINT_PLAN = """import json, sys; print('[[job]]\\nname = "fix"\\ncommand =', json.dumps(sys.argv[1:]))"""


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


def test_the_halt_has_the_hooks_report_and_is_told_and_listed_once(home, unspin):
    (home / ".config/unspin").mkdir(parents=True)
    (home / ".config/unspin/unspin.toml").write_text('notify = "cat >> notified"')
    with pytest.raises(Halted) as halt:
        run_jobs([Job("fix", SPINNER), Job("later", lambda: "done")])
    assert halt.value.results.states == {"fix": "failed", "later": "never-started"}
    assert "Job 'fix' was halted by unspin" in halt.value.report.reason
    assert "-1 != 5" in halt.value.report.output
    assert (home / "notified").read_text().count("# Halted") == 1
    (listed,) = map(json.loads, unspin("setbacks", "--json").stdout.splitlines())
    assert (listed["source"], listed["place"], listed["count"]) == ("dispatch", "fix", 1)


@pytest.mark.slow
def test_a_halted_agent_that_stays_is_ended_and_its_neighbour_is_collected():
    neighbour = "until grep -qs failed .agentic/convenes/*/state.json; do sleep 0.1; done; echo fine"
    with pytest.raises(Halted) as halt:
        run_jobs([Job("fix", [*SPINNER, "--stay"]), Job("other", neighbour)], parallel=2)
    assert halt.value.results.states == {"fix": "failed", "other": "done"}


def test_the_halt_of_a_sub_agent_is_not_the_jobs():
    assert run_jobs([Job("fix", [*SPINNER, "--sub-agent"])]).deliveries == {"fix": "All done.\n"}


def dispatch_in_rig(rig, host, script):
    """The rig starts a launcher in the host's place, whose one job is the host with the rig's arguments."""
    rig.unspin("install", host)
    lines = (
        f'{shlex.join(["python3", "-c", PRINT_PLAN, str(rig.host_program(host))])} "$@" > ~/plan.toml\n'
        f'exec "{rig.program}" dispatch ~/plan.toml --json'
    )
    return rig.run(host, script, program=rig.wrapper(host, lines))


@pytest.mark.real_host
@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode"])
def test_a_real_host_that_its_hook_halts_halts_the_dispatch(rig, host):
    outcome = dispatch_in_rig(rig, host, "repeat-failure")
    assert outcome.exit_code == 3, outcome.stderr
    assert "Job 'fix' was halted by unspin" in outcome.stderr
    assert outcome.test_runs <= 3


@pytest.mark.real_host
def test_a_healthy_run_of_claude_code_delivers(rig):
    outcome = dispatch_in_rig(rig, "claude", "healthy-fix")
    assert (outcome.exit_code, json.loads(outcome.stdout)["outcome"]) == (0, "done"), outcome.stderr
