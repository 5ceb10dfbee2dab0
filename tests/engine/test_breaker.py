import pytest

from tests.engine.steps import edit, play, read, say, shell, source, tool, write
from unspin.engine.breaker import Breaker
from unspin.engine.events import Compaction, Disturbance
from unspin.engine.policy import Policy

RED = shell("pytest -q", "E   assert 1 == 2\n1 failed in 0.1s", 1)
GREEN = shell("pytest -q", "1 passed in 0.1s", 0)
LADDER = ["allow", "warn", "warn", "block", "block", "halt"]


def fresh_edit(number):
    return edit("cart.py", f"total_{number} = 0", f"total_{number} = 1")


def across_edits(step, rounds):
    return [each for number in range(rounds) for each in (step, fresh_edit(number))]


def test_a_failing_call_climbs_the_ladder():
    played = play([RED] * 9)
    assert (played.actions, played.rule) == (LADDER, "repeated-failure")
    pause, diagnosis = (step.verdict for step in played.steps[1:3])
    assert pause.message.startswith("[unspin warning] Read the error")
    assert "LOOP_DIAGNOSIS" not in pause.message
    assert "LOOP_DIAGNOSIS" in diagnosis.message
    assert "no recovery" in diagnosis.message
    assert diagnosis.steps == (1, 2, 3)


def test_the_reason_counts_refusals_apart_from_failures():
    assert (
        "3 times, with nothing changed in between, and was asked for 3 more" in play([RED] * 6).report.reason
    )


def test_narration_does_not_make_another_call():
    worded = [RED._replace(input={**RED.input, "description": f"Try {number}"}) for number in range(9)]
    assert play(worded).actions == LADDER


def test_a_description_that_is_the_question_does():
    asked = [tool("search_docs", "No results.", index="a", description=f"topic {n}") for n in range(9)]
    assert set(play(asked).actions) == {"allow"}


def test_strict_halts_at_the_second_failure_whatever_its_cause():
    played = play([RED, fresh_edit(0), RED._replace(output="KeyError: 'a'")], preset="strict")
    assert (played.halt, played.rule) == (3, "two-strikes")
    assert play([RED, GREEN, RED], preset="strict").halt is None


@pytest.mark.parametrize(("mode", "actions"), [("warn", {"allow", "warn"}), ("log", {"allow"})])
def test_the_soft_modes_never_refuse(mode, actions):
    assert set(play([RED] * 40, mode=mode).actions) == actions


@pytest.mark.parametrize(
    "between",
    [
        fresh_edit(0),
        shell("touch ready", "", 0),
        shell("systemctl start db", "", 0),
        say("Fixed, try again."),
        Compaction(),
        Disturbance(),
    ],
    ids=repr,
)
def test_whatever_may_have_changed_the_result_earns_one_rerun(between):
    played = play([RED] * 3 + [between, RED, RED])
    assert played.actions[-1] == "block" or isinstance(between, type(say("")))
    assert played.actions[-2] != "block"


def test_a_long_pause_earns_one_too():
    timed = [RED._replace(time=time) for time in (0, 1, 2, 600)]
    assert play(timed).numbers("block") == []


def test_an_unrelated_read_erases_nothing():
    steps = [each for n in range(9) for each in (RED, read(f"{n}.py", source(f"file{n}")))]
    assert play(steps).numbers("block")[0] == 7


def test_a_call_that_works_at_last_is_progress_even_if_it_prints_nothing():
    missing = shell("cat ready", "cat: ready: No such file or directory", 1)
    played = play([shell("touch go", "", 0), *[missing] * 4, Disturbance(), shell("cat ready", "", 0)])
    assert (played.actions[-1], played.steps[-1].evidence.progress) == ("allow", True)


def test_the_person_lifts_a_halt_and_the_same_loop_is_then_caught_sooner():
    played = play([RED] * 6 + [say("Go on.")] + [RED] * 6)
    assert played.actions[6:] == LADDER[1:]


def test_compactions_do_not_hide_a_loop():
    assert play([RED, RED, Compaction()] * 10).halt <= 7


def test_a_parallel_batch_is_one_attempt():
    assert play([RED._replace(batch=1)] * 10).halt is None


def test_a_call_that_the_host_rejects_by_itself_is_never_said_to_be_blocked():
    played = play([edit("a.py", "x", "y", "String not found")._replace(error=True, rejected=True)] * 9)
    assert (played.numbers("block"), played.halt) == ([], 6)


def test_a_loop_is_halted_although_another_hook_rewrites_the_call():
    breaker = Breaker(Policy())
    for number in range(6):
        breaker.before("Bash", {"command": "test"}, batch=number)
        verdict = breaker.after(RED._replace(batch=number)).verdict
    assert (verdict.action, breaker.steps) == ("halt", 6)


def test_output_that_was_cut_proves_nothing_across_a_change():
    cut = RED._replace(output="FAILED a\n... [9000 characters truncated] ...\nFAILED b")
    assert play(across_edits(cut, 20)).halt is None
    assert play([cut] * 9).halt == 6


def test_old_evidence_fades():
    work = [fresh_edit(number) for number in range(300)]
    assert play([each for n in range(0, 300, 10) for each in (RED, *work[n : n + 10])]).halt is None


def rewrites(output):
    yield write("probe.py", "print(render())")
    for number in range(12):
        yield shell("python probe.py", output.format(number), 0)
        yield edit("latex.py", f"return wrap(text, {number})", f"return wrap(text, {number + 1})")


def test_rewrites_that_never_change_the_agents_own_probe_are_halted():
    played = play(rewrites("rendered as: 3 - x + y, not bracketed"))
    assert (played.halt, played.rule) == (14, "no-effect")


@pytest.mark.parametrize("output", ["all 12 samples match", "sorted 90000 rows in 1.{}s"])
def test_but_not_if_the_probe_is_content_or_is_a_benchmark(output):
    assert play(rewrites(output)).halt is None


def test_an_edit_that_is_undone_and_redone_is_no_progress():
    there, back = edit("a.py", "limit = 10", "limit = 20"), edit("a.py", "limit = 20", "limit = 10")
    assert play([there, back] * 9).rule == "edit-revert"


@pytest.mark.parametrize("preset", ["balanced", "strict"])
def test_thirty_calls_without_progress_are_the_backstop(preset):
    assert play([shell("sleep 5", "", 0)] * 50, preset=preset).halt == 30


def test_different_deletions_with_one_long_answer_are_work():
    assert play([tool("delete_block", source("block"), id=number) for number in range(40)]).halt is None


def test_a_live_wait_is_bounded_by_time_where_the_steps_carry_it():
    polls = [tool("poll", "Status: running", job=7)._replace(time=600.0 * n) for n in range(40)]
    assert play(polls).halt == 21
    assert play(polls, wait_minutes=600).halt is None


@pytest.mark.parametrize(
    "request_", ["Run the test 50 times.", "rerun it fifty times", "Run it again and again until it fails."]
)
def test_repeats_that_the_person_asked_for_are_allowed(request_):
    assert set(play([say(request_)] + [GREEN] * 50).actions) == {"allow"}


def test_the_allowance_ends():
    assert 20 < play([say("Run it 20 times.")] + [GREEN] * 50).halt <= 27


@pytest.mark.parametrize("words", ["It failed 50 times today.", "Keep going until the tests pass."])
def test_other_words_are_no_allowance(words):
    assert play([say(words)] + [RED] * 9).halt == 6


@pytest.mark.parametrize("setting", [{"ignore_commands": ["pytest*"]}, {"ignore_tools": ["bash"]}])
def test_what_the_policy_ignores_is_left_alone(setting):
    assert set(play([RED] * 50, **setting).actions) == {"allow"}


def test_limits_halt_a_healthy_run_and_say_that_no_loop_was_found():
    work = [fresh_edit(number)._replace(time=60.0 * number) for number in range(20)]
    assert (play(work, max_steps=5).halt, play(work, max_minutes=9).halt) == (5, 10)
    assert "no loop was found" in play(work, max_steps=5).report.diagnosis.root_cause
