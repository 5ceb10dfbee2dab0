import json
import re

import pytest

from tests.hosts.scripted_claude import FAILURE, TEST, ScriptedClaude
from unspin.errors import BadInput
from unspin.halts import halt_of_run, latest_halt


def test_it_prints_the_five_parts_of_the_latest_halt(unspin, project):
    ScriptedClaude(project).spin()
    shown = unspin("report").stdout
    assert re.findall(r"^## (\d)", shown, re.MULTILINE) == list("12345")
    assert TEST in shown
    assert "AssertionError: -1 != 5" in shown


def test_with_no_halt_it_says_so(unspin):
    done = unspin("report", "--json")
    assert (done.returncode, done.stdout) == (0, "")
    assert "No run has been halted" in done.stderr


def test_this_projects_halt_comes_before_a_later_one_elsewhere(project, tmp_path):
    ScriptedClaude(project, "here").spin()
    ScriptedClaude(tmp_path, "there").spin()
    assert latest_halt(project).session == "here"
    assert latest_halt(tmp_path / "third").session == "there"


def test_a_run_is_found_by_the_start_of_its_name_or_of_the_hosts_session_id(project):
    for session in ("run-one", "run-two"):
        ScriptedClaude(project, session).spin()
    halt = halt_of_run("run-o")
    assert halt.session == "run-one"
    assert halt_of_run(halt.run[:6]) == halt
    with pytest.raises(BadInput, match="several runs"):
        halt_of_run("run-")
    with pytest.raises(BadInput, match="unspin status"):
        halt_of_run("other")


def test_it_reports_on_a_transcript(unspin, project):
    step = {"run": "r1", "tool": "Bash", "input": {"command": TEST}, "output": FAILURE, "exit_code": 1}
    (project / "log.jsonl").write_text(f"{json.dumps(step)}\n" * 12)
    report = json.loads(unspin("report", "log.jsonl", "--json").stdout)
    assert (report["run"], report["command"]) == ("r1", TEST)


def test_it_reports_on_a_stopped_check(unspin):
    for _ in range(2):
        unspin("run", "tests", "--", "false")
    assert json.loads(unspin("report", "--check", "tests", "--json").stdout)["check"] == "tests"
