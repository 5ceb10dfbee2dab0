import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.steps import edit, read, shell, tool
from unspin.engine.observe.noise import without, without_noise
from unspin.engine.observe.observation import observe
from unspin.engine.observe.shapes import shape_of
from unspin.engine.patterns import noise

KINDS = [
    *noise.TIMES,
    *noise.ALWAYS,
    noise.PREFIXED_ID,
    *noise.IN_FAILURES,
    noise.HEX_ID,
    noise.NAMED_MEASURE,
]


def of_failure(output):
    return observe(shell("./check", output, 1)).fingerprint


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_each_kind_of_noise_is_taken_out_of_its_sample(kind):
    text = f"\n{kind.sample}".encode()
    assert without_noise(text, failed=True) == without((kind,), text) != text


@pytest.mark.parametrize(
    "pair",
    [
        ("\x1b[31mFAILED\x1b[0m a", "FAILED a"),
        ("FAILED a\r\nFAILED b\r\n", "FAILED b\nFAILED a"),
        ("job 0b1f6c2e-91aa-4c3d-8e21-7d5f0c9a1b33 died", "job 77c0de11-02bf-4a6e-b1d4-e93a5c7f8801 died"),
        ("container 4f9c21ab77e0 died", "container d03be6615a9f died"),
        ("   Compiling a v1\nerror: no", "error: no"),
        ("Randomized with seed 4211\n1 failure", "Randomized with seed 97\n1 failure"),
        ("Time: 00:00.012, Memory: 6.00 MB\nFailures: 1", "Time: 00:00.140, Memory: 8.00 MB\nFailures: 1"),
        ("BUILD FAILED in 1m 3s", "BUILD FAILED in 48s"),
        (
            "goroutine 7 [running]:\nmain.f()\n\ta.go:3 +0x1d",
            "goroutine 34 [running]:\nmain.f()\n\ta.go:5 +0x2b",
        ),
        ("at Cart@1b6d3586 (Cart.java:12)", "at Cart@4554617c (Cart.java:15)"),
        ("1 runs, 412.5 runs/s, 1 failures", "1 runs, 977.1 runs/s, 1 failures"),
        ('<testsuite failures="1" time="0.012">', '<testsuite failures="1" time="0.340">'),
        ("exit in #PID<0.212.0>", "exit in #PID<0.97.0>"),
        ("(node:4121) Warning: no", "(node:977) Warning: no"),
    ],
)
def test_one_failure_has_one_fingerprint(pair):
    assert of_failure(pair[0]) == of_failure(pair[1])


@pytest.mark.parametrize(
    "pair",
    [
        ("E   assert 3 == 4", "E   assert 2 == 4"),
        ("E   assert '10:00:01' == '10:00:00'", "E   assert '10:00:02' == '10:00:00'"),
        ("Expected: 250ms", "Expected: 300ms"),
        ("a_test.go:3: got 2s, want 1s", "a_test.go:3: got 3s, want 1s"),
        ("expected: <1s> but was: <2s>", "expected: <1s> but was: <3s>"),
        ("cart.py:3: error: no", "till.py:3: error: no"),
        ("FAILED a\nFAILED b\n2 failed", "FAILED a\n1 failed"),
        ("3 failed, 9 passed", "2 failed, 10 passed"),
        ("HTTP 404", "HTTP 410"),
        ("nothing listens on :8080", "nothing listens on :8081"),
        ("No module named 'yaml'", "No module named 'toml'"),
    ],
)
def test_another_failure_has_another_fingerprint(pair):
    assert of_failure(pair[0]) != of_failure(pair[1])


@pytest.mark.parametrize("measure", noise.MEASURES)
def test_the_value_of_a_named_measure_is_noise(measure):
    name = measure.replace("?", "").replace(".", "_").title()
    assert of_failure(f"no; {name}: 88") == of_failure(f"no; {name}: 1204")


def test_what_a_file_holds_is_never_noise():
    assert (
        observe(read("a.ini", "wait = 10s")).fingerprint != observe(read("a.ini", "wait = 20s")).fingerprint
    )


def test_an_answer_that_is_only_an_id_is_about_that_id():
    ids = ("0b1f6c2e-91aa-4c3d-8e21-7d5f0c9a1b33", "77c0de11-02bf-4a6e-b1d4-e93a5c7f8801")
    assert len({observe(tool("create_session", each)).fingerprint for each in ids}) == 2


def test_failed_edits_are_alike_whatever_they_guessed_but_not_whatever_went_wrong():
    def failed(reason):
        return observe(edit("a.py", "x", "y", f"ERROR:\n{reason}")).fingerprint

    assert failed("No match for `x = 1`") == failed("No match for `x=1`") != failed("The file is too large")


def test_a_change_in_the_middle_of_a_huge_output_is_seen():
    assert of_failure(f"{'a' * 99_000}1{'a' * 99_000}") != of_failure(f"{'a' * 99_000}2{'a' * 99_000}")


@given(
    st.lists(st.from_regex(r"[g-z]{3,12} [g-z]{3,12}", fullmatch=True), min_size=1, max_size=8), st.randoms()
)
def test_order_and_indentation_play_no_part(lines, random):
    shuffled = [" " * random.randrange(4) + line for line in random.sample(lines, len(lines))]
    assert of_failure("\n".join(lines)) == of_failure("\n".join(shuffled))


@pytest.mark.parametrize("as_set", [False, True])
@pytest.mark.parametrize(("lines", "is_alike"), [(10, True), (1000, False)])
def test_results_that_differ_in_a_number_have_one_shape_unless_they_are_long(as_set, lines, is_alike):
    one, other = (shape_of(b"no rows\n" * lines + number, b"", as_set=as_set) for number in (b"1", b"2"))
    assert (one.words == other.words, one.answer == other.answer) == (is_alike, False)
