"""What programs read from a dispatch, and a killed dispatch that every later version must resume."""

import inspect
import json
import shutil
from pathlib import Path

import pytest

from unspin import Job, JobResults, retry_once, run_jobs

SAMPLE = Path(__file__).parent / "samples" / "dispatch"


@pytest.fixture
def stored(project):
    shutil.copy(SAMPLE / "plan.toml", project)
    shutil.copytree(SAMPLE / "agentic", project / ".agentic")


def test_the_stored_dispatch_resumes_and_gives_the_same_keys_as_ever(stored, unspin, project):
    # Its plan does not say on which decision a job runs. With that said, the stored state is taken as it is.
    refused = unspin("dispatch", "plan.toml", "--resume")
    assert (refused.returncode, "plan.toml:21: job 'write' needs" in refused.stderr) == (2, True)
    plan = project / "plan.toml"
    plan.write_text(plan.read_text().replace('name = "write"', 'name = "write"\non_decision = "any"'))
    resumed = unspin("dispatch", "plan.toml", "--resume", "--json")

    assert (resumed.returncode, "changed" in resumed.stderr) == (0, False)
    assert not (project / "started").exists()
    account = json.loads(resumed.stdout)
    assert list(account) == ["id", "outcome", "folder", "jobs", "council", "report"]
    assert account["council"] == {"decision": "yes", "votes": {"review": "yes"}}
    last = account["jobs"][-1]
    assert list(last) == ["name", "state", "tries", "note", "cause", "error", "delivery"]
    assert json.loads(Path(last["delivery"]).read_text()) == {"build": "built\n", "review": {"vote": "yes"}}


def test_the_stored_setback_is_listed_with_the_same_keys_as_ever(stored, unspin):
    listed = json.loads(unspin("setbacks", "--json").stdout)

    assert list(listed) == ["count", "source", "place", "cause", "first", "last", "error", "details"]
    assert list(listed.values())[:4] == [1, "dispatch", "review", "http-503"]


@pytest.mark.parametrize(
    ("public", "names"),
    [
        (retry_once, "function backoff max_wait on_note"),
        (run_jobs, "jobs parallel council resume folder backoff max_wait"),
        (Job, "name command timeout needs expect verify"),
        (JobResults, "id folder outcome states deliveries notes votes decision"),
    ],
)
def test_the_python_form_has_the_same_names_as_ever(public, names):
    assert list(inspect.signature(public).parameters)[: len(names.split())] == names.split()
