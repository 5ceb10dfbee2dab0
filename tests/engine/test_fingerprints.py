import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.steps import edit, read, shell, tool
from unspin.engine.observe import noise
from unspin.engine.observe.observation import observe

# For each kind of noise, two texts that differ only by it.
NOISE_SAMPLES = {
    "timestamp": ("2026-03-01T10:00:01.5Z no route", "2026-03-02T11:15:09.7Z no route"),
    "epoch": ("at 1772359201: no route", "at 1772359377: no route"),
    "duration": ("gave up (1m3.2s)", "gave up (412 ms)"),
    "address": ("<Cart at 0x7f3a91c0>", "<Cart at 0x55d1e2a8>"),
    "object-id": ("<Mock id='140211'>", "<Mock id='139987'>"),
    "temp-path": ("in /tmp/pytest-of-ci/pytest-3/a0", "in /tmp/pytest-of-ci/pytest-41/a0"),
    "agent-budget": ("no route; 12 steps left", "no route; 11 steps left"),
    "url-token": ("GET /a?s=Zk39aQ0pLmXw82hTnRu4 no", "GET /a?s=Bq71xYv5KdWe06sJcMi9 no"),
    "list-number": ("1. alpha\n2. beta", "1. beta\n2. alpha"),
    "ephemeral-port": ("from 127.0.0.1 port 49152", "from 127.0.0.1 port 51877"),
    "agent-step": ("no route. Current step: 3", "no route. Current step: 4"),
    "prefixed-id": ("see req_4fQx81LmzR0a", "see req_Tz7c30PwkE5n"),
    "date": ("Date: Mon, 02 Mar 2026 GMT", "Date: Tue, 03 Mar 2026 GMT"),
    "code-frame": ("no\n  11 | a()\n> 12 | b()", "no\n  14 | c()\n> 15 | b()"),
    "numbered-source": ("no\n3 let a = b\n          ~", "no\n7 let  a = b\n           ~"),
    "position": ("cart.rs:12:5: no", "cart.rs:19:9: no"),
    "bracketed-position": ("a.cs(3,4): no", "a.cs(8,1): no"),
    "leading-position": ("a.js\n  3:7  no-undef", "a.js\n  9:1  no-undef"),
    "line-number": ('File "a.py", line 3', 'File "a.py", line 31'),
    "process-id": ("==4121== bad read", "==977312== bad read"),
    "worker-id": ("worker 4121 died", "worker 980 died"),
    "code-offset": ("main.f +0x1d", "main.f +0x2b"),
    "rate": ("no, at 3.1 MB/s", "no, at 12.0 MB/s"),
    "time-field": ('{"time": 0.31}', '{"time": 0.47}'),
    "progress": ("[gw0] [ 40%] test_a", "[gw3] [100%] test_a"),
    "result-marks": ("test_a.py ..F.", "test_a.py F..."),
    "transfer-meter": ("no\n  0  12  0 --:--:-- 340", "no\n100  12  0 --:--:-- 977"),
    "ruler": ("===== no =====", "======= no ======"),
    "set-order": ("missing {'a', 'b'}", "missing {'b', 'a'}"),
}
KINDS = {kind.name: kind for kind in noise.ALWAYS + noise.IN_SHORT_RESULTS + noise.IN_FAILURES}


def of_failure(output):
    return observe(shell("./check", output, 1)).fingerprint


def test_every_kind_of_noise_has_a_sample():
    assert set(NOISE_SAMPLES) == set(KINDS)


@pytest.mark.parametrize(("name", "pair"), NOISE_SAMPLES.items())
def test_each_kind_of_noise_is_seen_through(name, pair):
    text = f"\n{pair[0]}".encode()
    assert noise.without((KINDS[name],), text) != text
    assert of_failure(pair[0]) == of_failure(pair[1])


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
