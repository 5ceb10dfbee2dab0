import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine import healthy_runs, stuck_runs
from tests.engine.steps import edit, read, shell, source
from unspin.engine.breaker import Breaker
from unspin.engine.events import Step
from unspin.engine.policy import Policy

POLICY = Policy()
TEXT = st.text(st.characters(), max_size=40) | st.sampled_from(
    ["", "1 failed", "Permission denied", "{", "ls"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | TEXT,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["command", "path", "old", "query", "action"]) | TEXT, inner, max_size=3
        )
    ),
    max_leaves=5,
)
STEPS = st.builds(
    Step,
    st.sampled_from(["Bash", "Edit", "Read", "Task", "poll", "click"]) | TEXT,
    VALUES,
    TEXT,
    st.sampled_from([None, 0, 1, -1]),
    time=st.none() | st.floats(0, 1e9),
    batch=st.sampled_from([None, 1, 2]),
)


def verdicts(steps, between):
    breaker, given_out = Breaker(POLICY), []
    for step in steps:
        verdict = breaker.before(step.tool, step.input, time=step.time, batch=step.batch).verdict
        breaker = between(breaker)
        given_out.append(breaker.after(step).verdict if verdict.action == "allow" else verdict)
        breaker = between(breaker)
    return given_out


def reopened(breaker):
    return Breaker.from_state(POLICY, json.loads(json.dumps(breaker.to_state())))


@pytest.mark.parametrize(
    "run", [run for run, _ in stuck_runs.RUNS] + healthy_runs.RUNS, ids=lambda run: run.__name__
)
def test_a_run_that_is_stored_after_every_event_gets_the_same_verdicts(run):
    steps = [event for event in run() if isinstance(event, Step)][:30]
    assert verdicts(steps, reopened) == verdicts(steps, lambda breaker: breaker)


@settings(max_examples=60)
@given(st.lists(STEPS, min_size=1, max_size=3), st.integers(1, 7))
def test_so_does_any_run_at_all(steps, laps):
    assert verdicts(steps * laps, reopened) == verdicts(steps * laps, lambda breaker: breaker)


def test_the_state_stays_small_however_long_the_run():
    breaker, sizes = Breaker(POLICY), []
    for number in range(1500):
        breaker.after(read(f"{number}.py", source(f"file{number}")))
        breaker.after(edit(f"{number}.py", f"total_{number} = compute()", f"total_{number} = cached()"))
        breaker.after(shell("pytest", f"FAILED test_{number}", 1))
        if number % 50 == 0:
            sizes.append(len(json.dumps(breaker.to_state())))
    assert not breaker.halted
    assert max(sizes) < 130_000


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.update(version=5),
        lambda state: state.pop("history"),
        lambda state: state["history"]["records"][0].update(number="one"),
        lambda state: state["history"]["novelty"].update(lines={"young": "abc"}),
        lambda state: state["history"]["records"][0].pop("key"),
        lambda state: state["history"]["records"][0].update(finding="unheard-of"),
        lambda state: state["history"]["records"][0].update(attempt=[1, None]),
        lambda state: state["history"]["records"][0].update(entries=[["one"], [], ""]),
        lambda state: state["history"]["novelty"]["results"].update(young=[1]),
        lambda state: state["standing"].update(bypass=[[], "how", 0]),
        lambda state: state.update(chain=[]),
    ],
)
def test_damaged_or_newer_state_is_refused_when_it_is_opened(damage):
    breaker = Breaker(POLICY)
    breaker.after(shell("pytest", "1 failed", 1))
    state = json.loads(json.dumps(breaker.to_state()))
    damage(state)
    with pytest.raises(ValueError, match="saved state cannot be read"):
        Breaker.from_state(POLICY, state)
