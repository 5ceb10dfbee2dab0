import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin import assess
from unspin.errors import BadInput
from unspin.strikes.attempt_log import parse_attempts, read_attempts

LINE = (
    '{"goal": "PRIVATE", "context": "v1", "approach": "refresh", "hypothesis": "expired",'
    ' "outcome": "failure", "failure": "401", "progress": false}\n'
)


def test_a_stall_is_a_decision_and_exits_0(unspin):
    done = unspin("check", "-", stdin=LINE * 3)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == {
        "status": "stalled",
        "reason": "repeated-failure",
        "next_action": "change-hypothesis",
        "counts": {"window": 3, "comparable": 3, "without_progress": 3},
    }


def test_invalid_input_exits_2_with_the_line_and_the_cause(unspin, project):
    (project / "attempts.jsonl").write_text(LINE + "\n" + LINE.replace('"goal"', '"gaol"') + LINE * 40)
    done = unspin("check", "attempts.jsonl")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "unspin: attempts.jsonl:3: unknown field; did you mean 'goal'?\n"


def test_more_than_a_mebibyte_on_stdin_is_refused(unspin):
    done = unspin("check", "-", stdin="\n" * ((1 << 20) + 1))
    assert done.returncode == 2
    assert "limit of 1,024 KiB" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LINE.replace('"context"', '"goal": "PRIVATE", "context"'), "duplicate key"),
        (LINE.replace('"context"', '"PRIVATE"'), "unknown field"),
        (LINE.replace('"outcome": "failure"', '"outcome": "PRIVATE"'), "unknown outcome"),
        (LINE[:30], "not valid JSON"),
        ('["PRIVATE"]', "must be an object"),
        pytest.param("[" * 16_000, "(nested too deeply|not valid JSON)", id="deep"),
        pytest.param("1" * 16_000, "too long", id="number"),
        pytest.param(" " * 16_384 + LINE, "16 KiB", id="long"),
    ],
)
def test_an_error_never_echoes_the_input(text, cause):
    with pytest.raises(BadInput, match=f"log:2: .*{cause}") as error:
        parse_attempts(LINE + text, "log")
    assert "private" not in str(error.value).lower()


def test_a_log_as_windows_saves_it_reads_like_a_clean_one(tmp_path):
    (path := tmp_path / "log").write_bytes(
        f"{LINE}\n{LINE}".strip().replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert read_attempts(str(path)) == [json.loads(LINE)] * 2


def test_a_log_right_at_both_limits_is_read(tmp_path):
    full_line = LINE.strip().ljust(16 << 10) + "\n"
    (path := tmp_path / "log").write_bytes((full_line * 63).ljust(1 << 20, "\n").encode())
    assert len(read_attempts(str(path))) == 63


@given(st.integers(0, len(LINE)), st.integers(0, 20), st.text(max_size=8))
def test_a_mangled_log_is_refused_or_can_be_assessed(start, length, junk):
    try:
        attempts = parse_attempts(LINE[:start] + junk + LINE[start + length :], "log")
    except BadInput as error:
        assert "PRIVATE" not in str(error)
    else:
        assert assess(attempts)["counts"]["window"] == len(attempts)
