"""What `allow` records covers one finding, for good, and holds none of a tool's text."""

import itertools
import random
import string
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine import stuck_runs
from tests.engine.steps import edit, play, read, shell, source, tool
from unspin import Guard

WORDS = st.text(string.ascii_lowercase + "_é", min_size=1, max_size=8).map("q{}".format)


def pytest_run(*names, reason="assert 1 == 2"):
    lines = [f"FAILED tests/test_shop.py::{name} - {reason}" for name in names]
    return shell("pytest -q", "\n".join([*lines, f"{len(names)} failed in 0.2s"]), 1)


def failing(output, command="./deploy"):
    return shell(command, output, 1)


def allowed(steps):
    return play(steps).report.finding.splitlines()


def halts(step, expected):
    return play([step] * 9, expected=expected).halt is not None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (pytest_run("test_add"), pytest_run("test_add_user")),
        (pytest_run("test_add[a]"), pytest_run("test_add[b]")),
        (pytest_run("test_add"), pytest_run("test_add", "shop.total")),
        (failing("FAIL: test_add"), failing("FAIL: test_add_user")),
        (failing("--- FAIL: TestAdd (0.01s)"), failing("--- FAIL: TestAdd/empty (0.01s)")),
        (failing("not ok 1 - adds"), failing("not ok 1 - adds tax")),
        (failing("FAIL a.test.js\n● cart \u203a adds"), failing("FAIL a.test.js\n● cart \u203a removes")),
        (failing(f"Error: ghp_{'a1B2' * 9} was rejected"), failing("Error: the disk is full")),
        (failing("TypeError:\nno such unit"), failing("TypeError:\ntoo many values")),
        (failing("2 is too few\nAssertionError"), failing("the cart is empty\nAssertionError")),
        (failing("no tax\nmake: *** [all] Error 1"), failing("no total\nmake: *** [all] Error 1")),
        (failing(""), failing("", "./build")),
        (read("a.py", source("a")), read("b.py", source("b"))),
        (tool("get_order", "pending review", id=4), tool("get_order", "shipped", id=5)),
    ],
)
def test_allowing_one_finding_leaves_its_neighbour_to_halt(one, other):
    expected = allowed([one] * 9)
    assert set(play([one] * 45, expected=expected).actions) == {"allow"}
    assert halts(other, expected)


@pytest.mark.parametrize("count", [12, 40, 150])
def test_every_failing_test_is_recorded_and_a_new_one_among_them_still_counts(count):
    names = [f"test_{'long_' * 15}{number}" for number in range(count)]
    run = pytest_run(*names, reason="AssertionError: " + "so wrong " * 25)
    expected = allowed([run] * 9)
    assert len(expected) == (count if count <= 40 else 1)
    assert not halts(pytest_run(*reversed(names)), expected)
    assert halts(pytest_run(*names[: count // 2], "test_new", *names[count // 2 :]), expected)


def test_a_halt_that_was_stored_at_every_step_has_the_same_finding():
    step, guard = pytest_run(*(f"test_{'long_' * 30}{number}" for number in range(12))), Guard()
    while not guard.report():
        if guard.before(step.tool, step.input).action == "allow":
            guard.after(step.tool, step.input, step.output, exit_code=1)
        guard = Guard.from_json(guard.to_json())
    assert guard.report().finding.splitlines() == allowed([step] * 9)
    assert len(guard.report().finding.splitlines()) == 12


@pytest.mark.parametrize("run", [run for run, _ in stuck_runs.RUNS], ids=lambda run: run.__name__)
def test_the_finding_of_any_stuck_run_lifts_its_halt_for_good(run):
    events = list(run())
    assert play(events, expected=allowed(events)).halt is None


def test_a_failure_that_differs_each_time_is_allowed_as_a_kind_and_other_kinds_still_halt():
    flags = ["".join(letters) for letters in itertools.permutations("wxyzq")][:60]
    tries = [failing(f"export.py: error: unknown flag --{flag}", f"./export.py --{flag}") for flag in flags]
    expected = allowed(tries)
    assert (len(expected), play(tries, expected=expected).halt) == (1, None)
    assert halts(failing("export.py: error: no such table", "./export.py"), expected)


def test_allowing_edits_that_go_back_and_forth_leaves_those_of_another_file_to_halt():
    def swings(path):
        return [edit(path, "round(total)", "floor(total)"), edit(path, "floor(total)", "round(total)")] * 20

    expected = allowed(swings("a.py"))
    assert play(swings("a.py"), expected=expected).halt is None
    assert play(swings("b.py"), expected=expected).halt


@given(WORDS, WORDS)
def test_a_written_entry_matches_whole_words_unless_it_holds_a_star(word, more):
    longer = failing(f"Error: cannot load {word}{more} today")
    assert not halts(failing(f"Error: cannot  load ({word}) today"), [word])
    assert halts(longer, [f"load {word}"])
    assert halts(longer, [f"{more[1:]} today"])
    assert not halts(longer, [f"load {word}*"])


@pytest.mark.parametrize(
    ("entry", "output"),
    [
        ("test_late_fee", "FAILED tests/test_a.py::test_late_fee[3] - no"),
        ("FAILED tests/test_a.py::test_fee - assert 1 == 2", "FAILED tests/test_a.py::test_fee - asse..."),
        ("src/cart.test.js", "FAIL src/cart.test.js\n● cart \u203a adds\nTests: 1 failed"),
        ("KeyError", "KeyError: 'total'"),
        ("404", "Error: status 404"),
        ("line 3: frob: command not found", "bash: line 9: frob: command not found"),
    ],
)
def test_entries_that_a_person_wrote_still_work(entry, output):
    assert not halts(failing(output), [entry])


@pytest.mark.parametrize(
    "entry", ["Error: ", "Error*", "*", "", "KeyError: ", "exit code 1", "$ *", "$ TOKEN=*", "a #v9:0a1b2c3d"]
)
def test_an_entry_that_names_no_failure_exempts_nothing(entry):
    assert halts(failing("KeyError: Error: exit code 1"), [entry])
    assert halts(shell("TOKEN=a ./roll", "six", 0), [entry])


def placed(secret):
    yield failing(f"Invalid API key provided: {secret}")
    yield failing(f"Error: {secret} was rejected")
    yield failing(f"bash: {secret}: command not found", secret)
    yield failing("Error: no", f"./login alice {secret}")
    yield shell(f"./login alice {secret}", "still here", 0)
    yield tool("login", "still here", who=secret)
    yield pytest_run(f"test_login[{secret}]")
    yield failing(f"FAIL: test_login_0_{secret} (tests.Login)")
    yield failing(f"FAIL: test_login (tests.Login) (word={secret})")
    yield failing(f"--- FAIL: TestLogin/{secret} (0.01s)")
    yield failing(f"not ok 1 - logs in with {secret}")


@settings(max_examples=10)
@given(st.text(string.ascii_lowercase, min_size=6, max_size=12).map("zq{}".format))
def test_a_secret_that_looks_like_any_word_is_in_nothing_that_a_report_offers_for_the_settings(secret):
    for step in placed(secret):
        report = play([step] * 9, ignore_commands=[f"ssh {secret}"]).report
        assert secret[:4] not in report.finding + report.exemption
        assert not halts(step, report.finding.splitlines())
        assert play([step] * 9, **tomllib.loads(report.exemption)).halt is None


def test_a_fingerprint_cannot_confirm_a_guess_at_a_password_since_others_fit_too():
    def finding(password):
        return allowed([failing(f"Error: {password} was rejected")] * 6)[0]

    chance = random.Random(1)
    guesses = {"".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(250)}
    assert len(set(map(finding, guesses))) < len(guesses)


@given(st.text(), st.text(max_size=30))
def test_any_output_can_be_allowed_beside_any_entry(output, entry):
    assert not halts(failing(output), [entry, *allowed([failing(output)] * 40)])
