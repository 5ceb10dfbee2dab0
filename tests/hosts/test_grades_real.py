"""Graded evidence and the agent's reply, on the real Claude Code with a scripted model."""

import json

import pytest

from tests.hosts.test_claude_real import DONE, RUN_TEST, TEST, repeated, was_halted

pytestmark = pytest.mark.real_host

REPLY = {"shell": f"{TEST}  # unspin: counting how often it fails"}


@pytest.fixture
def claude(rig):
    rig.unspin("install", "claude")
    return rig


def refusals(outcome):
    return sum("[unspin refused" in json.dumps(request["shown"]) for request in outcome.requests)


def test_twelve_edits_beside_a_known_red_test_run_to_their_end(claude):
    names = [f"is_{colour}_{part}" for colour in ("red", "blue", "grey") for part in "abcd"]
    helpers = claude.project / "helpers.py"
    helpers.write_text("".join(f"{name} = True if {n} > 3 else False\n" for n, name in enumerate(names)))
    steps = [{"read": "helpers.py"}, RUN_TEST]
    for n, name in enumerate(names):
        old, new = f"{name} = True if {n} > 3 else False", f"{name} = {n} > {len(name)} - {n}"
        steps += [{"edit": "helpers.py", "old": old, "new": new}, RUN_TEST]
    outcome = claude.run(
        "claude", [*steps, DONE], prompt="Tidy helpers.py, and run the tests after each step."
    )
    assert (was_halted(outcome), outcome.test_runs) == (False, 13)
    assert "True if" not in helpers.read_text()
    assert "[unspin" not in outcome.sent


def test_a_queue_of_25_ids_runs_to_its_end(claude):
    (claude.project / "one.py").write_text(
        "import uuid\nprint('processed', uuid.uuid4())\nprint(file=open('handled', 'a'))\n"
    )
    outcome = claude.run("claude", [repeated(25, {"shell": "python3 one.py"}), DONE])
    assert not was_halted(outcome)
    assert (claude.project / "handled").read_text() == "\n" * 25
    assert "[unspin" not in outcome.sent


def test_the_reply_that_the_last_warning_offers_is_honoured(claude):
    outcome = claude.run("claude", [repeated(5, RUN_TEST), REPLY, repeated(4, RUN_TEST), DONE])
    assert "# unspin: REASON" in json.dumps(outcome.requests[5]["shown"])
    assert (was_halted(outcome), refusals(outcome), outcome.test_runs) == (False, 2, 8)


def test_a_stuck_agent_that_replies_on_every_call_still_ends_by_step_30(claude):
    outcome = claude.run("claude", [repeated(60, REPLY), DONE])
    assert was_halted(outcome)
    assert 6 < outcome.test_runs <= 30
