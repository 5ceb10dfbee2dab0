import json
import shlex

import pytest

from tests.hosts.scripted_claude import ScriptedClaude
from unspin import Halted, Job, run_jobs
from unspin.reports.halts import grouped_setbacks


def halt(project, name, error):
    def fail():
        raise error

    with pytest.raises(Halted):
        run_jobs([Job(name, fail)], folder=project, backoff=0)


def test_halts_of_every_source_are_grouped_and_the_recurring_come_first(unspin, project, tmp_path):
    halt(project, "review", TimeoutError())
    halt(project, "review", TimeoutError("again"))
    halt(project, "review", ValueError("\x1b[2J[b]odd[/b]"))
    ScriptedClaude(project).spin()
    ScriptedClaude(tmp_path, "of another project").spin()
    for _ in range(2):
        unspin("strike", "lint")
    (project / "a.loop").write_text('loop "a":\n  goal: pass\n  check: false\n  after 1 tries: stop\n')
    assert unspin("loop", "run", "a.loop", "--agent-command", "echo tried").returncode == 3

    first, *rest = map(json.loads, unspin("setbacks", "--json").stdout.splitlines())

    assert [first[key] for key in ("count", "place", "cause")] == [2, "review", "timeout"]
    assert first["error"] == "TimeoutError: again"
    assert "again" in (project / first["details"]).read_text()
    assert sorted(row["source"] for row in rest) == ["dispatch", "hook", "loop", "strikes"]
    table = unspin("setbacks").stdout
    assert ("[b]odd[/b]" in table, "\x1b" in table) == (True, False)


def test_a_project_without_any_is_told_so(unspin):
    assert unspin("setbacks").stdout == "No setbacks in this project.\n"


@pytest.mark.parametrize("damage", [b'{"version": 1, "ti', b"\xff\xfe", b"[" * 100_000], ids=range(3))
def test_a_damaged_line_is_named_and_hides_no_other(project, damage):
    halt(project, "review", ValueError())
    with open(project / ".agentic/setbacks.jsonl", "ab") as log:
        log.write(damage)
    halt(project, "review", ValueError())
    (group,), (problem,) = grouped_setbacks(str(project))
    assert len(group.setbacks) == 2
    assert "setbacks.jsonl:2: damaged" in problem


def test_the_details_of_a_stopped_check_are_a_command_that_prints_its_report(unspin):
    for _ in range(2):
        unspin("strike", "unit tests")
    _, *arguments = shlex.split(json.loads(unspin("setbacks", "--json").stdout)["details"])
    assert unspin(*arguments).stdout.startswith("# Halted: two-strikes")
