import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unspin import Job, run_jobs
from unspin.dispatch.state import DispatchStore
from unspin.errors import Unavailable

JOBS = [Job("only", lambda: "done")]


@pytest.fixture
def state_file(project):
    return run_jobs(JOBS, folder=project).folder / "state.json"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 1', '"version": 2', "from a newer unspin"),
        ('"halts"', "", "is damaged"),
        ('"tries": 1', '"tries": "1"', "is damaged"),
        ('"work": ""', '"work": "../.."', "is damaged"),
    ],
)
def test_state_that_cannot_be_understood_is_refused_and_left_as_it_is(project, state_file, old, new, words):
    state_file.write_text(changed := state_file.read_text().replace(old, new))
    with pytest.raises(Unavailable, match=words):
        run_jobs(JOBS, folder=project, resume=True)
    assert state_file.read_text() == changed
    assert run_jobs(JOBS, folder=project).outcome == "done"


def test_a_resume_drops_raw_output_that_a_killed_dispatcher_had_already_collected(project, state_file):
    left = state_file.parent / "work/0123"
    left.mkdir(parents=True)
    run_jobs(JOBS, folder=project, resume=True)
    assert not left.exists()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data(), st.sampled_from([None, 1, 1.5, True, "", "x", [], [1], {}, {"a": {}}]))
def test_state_with_any_value_is_read_or_refused(project, state_file, data, value):
    whole = state_file.read_text()
    state = json.loads(whole)
    table = data.draw(st.sampled_from([state, state["jobs"], state["jobs"]["only"]]))
    table[data.draw(st.sampled_from(sorted(table)))] = value
    state_file.write_text(json.dumps(state))
    try:
        with DispatchStore(project).reopen(state_file.parent.name) as dispatch:
            assert all(isinstance(record.tries, int) for record in dispatch.saved.jobs.values())
    except Unavailable as refusal:
        assert str(refusal).startswith(str(state_file))
    finally:
        state_file.write_text(whole)
