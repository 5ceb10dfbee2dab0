"""What 0.2.0 added to the stored state of dispatches and loops, and to what they print."""

import json
import shutil
from pathlib import Path

import pytest

from unspin.dispatch.setbacks import logged_setbacks

SAMPLE = Path(__file__).parent / "samples" / "dispatch-0.2.0"


@pytest.fixture(autouse=True)
def stored(project):
    shutil.copytree(SAMPLE, project, dirs_exist_ok=True)
    (project / "agentic").rename(project / ".agentic")


def test_a_stored_ruling_still_holds_at_a_resume(unspin, project):
    (project / "ready").touch()
    resumed = unspin("dispatch", "plan.toml", "--resume", "--json")

    result = json.loads(resumed.stdout)
    assert (resumed.returncode, "changed" in resumed.stderr) == (0, False)
    assert [job["state"] for job in result["jobs"]] == ["done", "done", "done", "skipped"]
    assert list(result["council"]) == ["decision", "votes", "ruling"]


def test_the_reports_beside_the_log_are_read_whole(project):
    (dispatch, loop), problems = logged_setbacks(project)

    assert (problems, dispatch.report.check, loop.report.project) == ([], "Job 'ship'", "/home/user/project")
    assert "nothing writes the flag" in loop.report.reason


def test_a_loops_ending_has_the_same_keys_as_ever(unspin):
    keys = " ".join(json.loads(unspin("loop", "run", "a.loop", "--json").stdout))

    assert keys == "name pipeline outcome tries message warning report report_file"
