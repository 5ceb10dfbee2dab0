"""The three grades, the messages, the agent's reply and expected findings."""

import pytest

from tests.engine import healthy_runs, stuck_runs
from tests.engine.steps import edit, play, say, shell
from unspin.engine.breaker import Breaker
from unspin.engine.policy import Policy

FAILURE = "FAILED test_cart.py::test_total - assert 1 == 2"
RED = shell("pytest -q", f"E   assert 1 == 2\n{FAILURE}\n1 failed, 9 passed in 0.1s", 1)
REPLY = RED._replace(input={"command": "pytest -q  # unspin: measuring how often it fails"})
OFFER = "`# unspin: REASON`"


def rewrites(step, rounds=12):
    for n in range(rounds):
        yield from (step, edit("cart.py", f"total = compute({n})", f"total = compute({n + 1})"))


def judged(steps, **settings):
    """What `before` said of each step."""
    breaker, said = Breaker(Policy(**settings)), []
    for step in steps:
        said.append(breaker.before(step.tool, step.input))
        if said[-1].verdict.action == "allow":
            breaker.after(step)
    return said


def test_a_step_has_a_grade_and_names_the_step_that_it_is_like():
    looks = [shell("./status", text, 0) for text in ("3 Gäste", "3 Gäste", "4 Gäste", "geschlossen")]
    graded = [(step.evidence.grade, step.evidence.repeats) for step in play(looks).steps]
    assert graded == [("new", None), ("same", 1), ("alike", 2), ("new", None)]


def test_a_result_that_is_only_alike_is_never_blocked():
    played = play(stuck_runs.a_status_is_read_while_only_its_footer_counts())
    assert (played.rule, played.numbers("block")) == ("alike-results", [])


@pytest.mark.parametrize("run", [run for run, _ in stuck_runs.RUNS], ids=lambda run: run.__name__)
def test_a_halt_is_announced_first_and_its_step_is_no_progress(run):
    played = play(run())
    assert any("will be halted" in step.verdict.message for step in played.steps[: played.halt - 1])
    assert not played.steps[played.halt - 1].evidence.progress


def test_one_answer_of_a_list_may_be_checked_again():
    steps = list(healthy_runs.listed_names_are_looked_up_and_none_is_there())
    assert set(play([*steps, steps[9]]).actions) == {"allow"}


def test_a_limit_that_is_reached_at_once_still_warns_first():
    assert play([RED] * 4, repeat_limit=1).actions == ["allow", "warn", "halt"]


def test_a_message_does_not_quote_the_call_and_guards_a_red_check():
    said = [step.verdict.message for step in play([RED] * 5).steps[1:]]
    assert not any("pytest -q" in message for message in said)
    assert all("Do not skip, delete or loosen the check." in message for message in said)
    assert "loosen" not in play([shell("cat a", "cat: a: No such file", 1)] * 2).steps[1].verdict.message


def test_only_the_last_message_before_a_halt_offers_the_reply():
    assert [OFFER in step.verdict.message for step in play([RED] * 6).steps] == [False] * 4 + [True, False]


def test_a_reply_is_honoured_once_and_moves_the_finding_to_the_slow_ladder():
    steps = [RED] * 5 + [REPLY] * 30
    assert [each.reply for each in judged(steps) if each.reply] == ["measuring how often it fails"]
    played = play(steps)
    assert (played.numbers("block"), played.halt, played.rule) == ([4, 5], 20, "explained")


def test_a_reply_covers_no_other_failure():
    other = [REPLY._replace(output="KeyError: 'a'")] * 9
    assert play([RED] * 5 + [REPLY] + other).halt == 12


@pytest.mark.parametrize(
    ("step", "settings"),
    [
        (REPLY._replace(output="bash: ./run: Permission denied"), {}),
        (REPLY._replace(output="ok", exit_code=0), {"preset": "strict"}),
        (REPLY, {"max_steps": 6}),
    ],
    ids=["gate", "strict", "budget"],
)
def test_a_reply_lifts_no_gate_preset_or_budget(step, settings):
    played = play([step] * 30, **settings)
    assert played.halt == 6
    assert not any(OFFER in each.verdict.message for each in played.steps)


def test_a_reply_that_nobody_asked_for_or_inside_a_text_is_none():
    text = RED._replace(input={"command": "cat > a.md <<E\n# unspin: a heading\nE\npytest"})
    assert not any(each.reply for each in judged([REPLY, RED, text]))


def test_a_reply_is_shown_without_its_secrets():
    secret = "ghp_" + "a1B2" * 9
    reply = judged([RED, RED, RED._replace(input={"command": f"pytest -q # unspin: use {secret}"})])[-1].reply
    assert reply.startswith("use ")
    assert secret not in reply


def test_an_expected_failure_is_left_alone_however_the_command_is_spelt():
    expected = play(rewrites(RED)).report.finding.splitlines()
    assert [entry.split()[0] for entry in expected] == ["test_total"]
    tailed = shell("python -m pytest | tail -2", f"{FAILURE[:-5]}...\n1 failed, 12 passed in 3.0s", 0)
    for step in (RED, tailed):
        assert set(play(rewrites(step), expected=expected).actions) == {"allow"}


def test_any_other_failure_beside_an_expected_one_still_counts():
    both = RED._replace(output=f"{FAILURE}\nFAILED test_cart.py::test_tax - KeyError\n2 failed")
    assert play(rewrites(both), expected=["test_total"]).rule == "thrash"


def test_an_expected_failure_that_is_only_rerun_is_never_halted():
    assert set(play([RED] * 50, expected=["test_total"]).actions) == {"allow"}


def test_a_call_that_is_expected_to_repeat_still_counts_when_it_fails():
    die = shell("./roll", "six", 0)
    for expected in (["$ ./roll"], play([die] * 9).report.finding.splitlines()):
        assert play([die] * 50, expected=expected).halt is None
        assert play([die._replace(output="KeyError: 'a'", exit_code=1)] * 9, expected=expected).halt == 6


@pytest.mark.parametrize(
    ("words", "halt"), [("test_font fails: why?", 25), ("test_font is a known failure.", None)]
)
def test_the_person_says_whether_a_failure_is_the_task(words, halt):
    _, *steps = healthy_runs.a_refactoring_goes_on_beside_a_red_test_that_was_there_before()
    assert play([say(words), *steps]).halt == halt
