"""The real SDK and the Claude Code that it bundles, in the rig."""

import json
import shutil
from pathlib import Path

import pytest

from tests.rig import ROOT, make_environment, open_folder
from unspin.engine.observe.own_text import REFUSAL, WARNING

pytestmark = pytest.mark.real_host

TEST = {"shell": "python3 -B -m unittest -q"}
PROGRAM = Path(__file__).with_name("claude_program.py")


@pytest.fixture(scope="module")
def python(shared):
    folder = open_folder()
    yield make_environment(folder / "environment", "claude-agent-sdk") / "bin" / "python"
    shutil.rmtree(folder)


@pytest.fixture
def run(rig, python):
    def run(script, *arguments, program=PROGRAM):
        copy = shutil.copy(program, rig.folder)
        outcome = rig.run("claude", script, program=python, args=[copy, *arguments], timeout=900)
        assert outcome.exit_code == 0, outcome.stderr
        return outcome

    return run


def test_a_stuck_agent_is_warned_then_refused_then_halted(run, rig):
    outcome = run("repeat-failure", "queries", "Make the tests pass.")

    seen = json.loads(outcome.stdout)
    assert outcome.test_runs <= 3
    assert outcome.model_requests <= 7
    assert seen["ends"][0]["report"]["command"] == TEST["shell"]
    assert seen["ends"][0]["session"]
    assert list(dict.fromkeys(seen["verdicts"])) == ["warn", "block", "halt"]
    assert WARNING in outcome.sent
    assert REFUSAL in outcome.sent
    assert seen["own_hook"] == outcome.model_requests
    assert (seen["left"], "Traceback" in outcome.stderr) == (0, False)
    assert list(rig.home.rglob("*unspin*")) == []


def test_a_healthy_run_of_200_calls_is_untouched(run):
    notes = {
        "repeat": 100,
        "steps": [{"write": "note_{i}.txt", "text": "Note {i}"}, {"shell": "cat note_{i}.txt"}],
    }

    outcome = run([notes, {"say": "done"}], "queries", "Take notes.")

    assert json.loads(outcome.stdout) == {"ends": ["done"], "verdicts": [], "own_hook": 200, "left": 0}
    assert "unspin" not in outcome.sent


def test_twenty_runs_at_once_do_not_mix(run):
    """Each healthy run makes the failing call once: were state shared, the later ones would be refused."""
    scripts = {f"STUCK-{name}": [{"repeat": 40, "steps": [TEST]}] for name in "ABCDEFGHIJ"}
    scripts |= {f"HEALTHY-{name}": [TEST, {"read": "calc.py"}, {"say": "done"}] for name in "ABCDEFGHIJ"}

    outcome = run({"agents": scripts}, "queries", *scripts)

    ends = json.loads(outcome.stdout)["ends"]
    assert [end["report"]["command"] for end in ends[:10]] == [TEST["shell"]] * 10
    assert ends[10:] == ["done"] * 10
    assert outcome.test_runs == 10 * 3 + 10
    assert "unspin" not in str([request for request in outcome.requests if "HEALTHY" in request["thread"]])


def test_a_client_works_again_after_the_persons_next_message(run):
    script = [{"repeat": 6, "steps": [TEST]}, TEST, {"say": "done"}]

    outcome = run(script, "conversation", "Make the tests pass.", "Fixed, try again.")

    halted, finished = json.loads(outcome.stdout)["ends"]
    assert (halted["report"]["command"], finished, outcome.test_runs) == (TEST["shell"], "done", 4)
    assert "unspin report" not in outcome.sent


def test_a_stuck_sub_agent_ends_alone_and_its_parent_is_told(run, rig):
    script = rig.script("claude-subagent") | {"agents": {"AGENT-ONE": [{"repeat": 40, "steps": [TEST]}]}}

    outcome = run(script, "queries", "Make the tests pass.")

    assert json.loads(outcome.stdout)["ends"] == ["Done."]
    assert outcome.test_runs <= 3
    assert WARNING in str(outcome.requests[-1]["shown"])


def test_it_approves_no_call(run, rig):
    run([{"shell": "touch approved"}, {"say": "done"}], "without_permission", "Go.")
    assert not (rig.project / "approved").exists()


def test_the_example_prints_the_report(run):
    outcome = run([], program=ROOT / "examples" / "python" / "with_claude_agent_sdk.py")
    assert "# Halted" in outcome.stdout
    assert "order-1042.txt: No such file" in outcome.stdout
