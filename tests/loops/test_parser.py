import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.errors import BadInput
from unspin.loops.lint import lint
from unspin.loops.outline import outline_json, outline_text
from unspin.loops.parser import load_loop_file, parse_loop_file

HEAD = 'loop "x":\n  goal: g\n'
UPSTREAM_LINTS = {"no-check", "no-guard", "no-bar", "no-eval", "no-test", "vibe-unattended"}


def parsed(text):
    return outline_json(parse_loop_file(text, "a.loop"))


def check(kind, text, times=1):
    return [{"kind": kind, "text": text, "times": times}]


@pytest.fixture(scope="module")
def samples(shared):
    expected = json.loads((shared / "loop" / "expected.json").read_text())
    return {str(shared / "loop" / "samples" / name): wanted for name, wanted in expected.items()}


def test_every_sample_is_read_and_linted_as_upstream_does(samples):
    assert len(samples) == 101
    for path, wanted in samples.items():
        file = load_loop_file(path)
        lints = [finding.code for finding in lint(file) if finding.code in UPSTREAM_LINTS]
        assert {**outline_json(file), "lints": lints} == {**wanted, "file": path}


def test_run_refuses_the_samples_beyond_the_core_by_name_and_no_others(samples, bench):
    assert sum(bool(wanted["beyond_core"]) for wanted in samples.values()) == 41
    for path, wanted in samples.items():
        # The bad timeout is the next thing refused, so no sample's commands run.
        result = bench.command("run", path, "--check-timeout", "0")
        named = {line.split("`")[1] for line in result.err.splitlines() if line.startswith(f"{path}:")}
        assert (result.code, sorted(named)) == (2, wanted["beyond_core"])
        assert ("--check-timeout" in result.err) == (not named)


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("goal: fix issue #12", "goal", "fix issue"),
        ('GOAL:   Keep "A # b" # not this', "goal", 'Keep "A # b"'),
        ('done when "a # b" succeeds 3 time', "done_when", check("passes", "a # b", 3)),
        ('Done When "a"   Finds Nothing 0 times', "done_when", check("finds_nothing", "a")),
        ('verify: the test "a b" passes 2 times', "done_when", check("test", "a b", 2)),
        ('check: a human confirms "it reads well"', "done_when", check("human", "it reads well")),
        ('check: "make" passes', "done_when", check("passes", "make")),
        ('check: grep -q "a" b', "done_when", check("passes", 'grep -q "a" b')),
        ("files: a, b and c, and the last failure", "look_at", ["a", "b and c"]),
        ("look in: a and the last failure", "last_failure", False),
        ("allow Edits and pushing, or deployments automatically", "allow", ["edit", "push", "deploy"]),
        ("allow edits automatically, but ask me before deletes. Or else", "ask_before", ["delete"]),
        ("ask me before forks OR orders", "ask_before", ["forks or orders"]),
        ('done\xa0when "a\xa0b"\xa0passes', "done_when", check("passes", "a\xa0b")),
        ("allow whatever", "allow", []),
        ("then each cycle: observe, act then Observe", "cycle", ["observe", "act", "observe"]),
        ("when it gets stuck: ask the human", "rules", [{"on": "blocked", "do": ["ask_human"]}]),
        ("when it breaks: replan then act again", "rules", [{"on": "fail", "do": ["plan", "act"]}]),
        ('after 3 tries: stop and warn "red, then green"', "warn", "red, then green"),
        ("a human approves before going live", "gate", "going live"),
    ],
)
def test_a_statement_means_what_the_language_says(line, key, value):
    assert parsed(f"{HEAD}\t{line}")["loops"][0][key] == value


def test_a_default_cycle_holds_only_for_later_definitions():
    file = parsed(f"{HEAD}each cycle: observe\nloop unquoted:\n goal: g\npipeline p\n stage s:\n  goal: g")

    assert [(loop["name"], loop["pipeline"], len(loop["cycle"])) for loop in file["loops"]] == [
        ("x", None, 3),
        (None, None, 1),
        ("s", "p", 1),
    ]


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    text = HEAD + '\n  done when "tést" passes\n'
    (tmp_path / "a.loop").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))

    assert outline_json(load_loop_file(str(tmp_path / "a.loop")))["loops"] == parsed(text)["loops"]


def test_a_file_in_utf_16_is_refused_with_the_way_to_save_it(tmp_path):
    (tmp_path / "a.loop").write_bytes(HEAD.encode("utf-16"))

    with pytest.raises(BadInput, match=r"a\.loop:1: this is not UTF-8 text; save the file as UTF-8"):
        load_loop_file(str(tmp_path / "a.loop"))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD + "  done when 'a' passes", 3, "double quotes"),
        (HEAD + '  done when "a" passes.', 3, "nothing after"),
        (HEAD + '  done when " " passes', 3, "empty"),
        (HEAD + '  done  when "a" passes', 3, 'did you mean `done when "COMMAND" passes`'),
        (HEAD + "  check: the test passes", 3, "not a check"),
        (HEAD + "  after 1 try: stop", 3, "did you mean `after N tries"),
        (HEAD + "  after " + "9" * 5000 + " tries: stop", 3, "limit of 1,000,000"),
        (HEAD + "  after 3 tries: stop and warn", 3, 'stop and warn "MESSAGE"'),
        (HEAD + "  when it fials: stop", 3, "did you mean 'it fails'"),
        (HEAD + "  when it fails: reflct", 3, "did you mean 'reflect'"),
        (HEAD + "  when it fails:", 3, "an action must follow"),
        (HEAD + "  each cycle: plan, observ", 3, "did you mean 'observe'"),
        (HEAD + "  git:\n    after 3 tries: stop", 4, "`git` block"),
        (HEAD + "after 3 tries: stop", 3, "must be indented"),
        (HEAD + "  goal: " + "a" * 10_000, 3, "limit of 10,000"),
        (HEAD + "  done when TOKEN=abcd1234 make", 3, "'TOKEN=[masked]' is not a check"),
        (HEAD + "  check: a\0b", 3, "NUL"),
        ('\nloop "x":\n  check: a', 2, "no goal"),
        ('  loop "x":', 1, "indented"),
        ("pipeline p:\n  stage s\n    goal: g", 2, 'only `stage "NAME":`'),
        ("pipeline p:", 1, "empty"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_an_error_names_its_line_and_cause(text, line, words):
    with pytest.raises(BadInput, match=f"^a.loop:{line}: ") as error:
        parsed(text)

    assert words in str(error.value)


PIECES = [
    *["\n", "\n  ", "\n    ", " ", '"', "#", ":", ",", "3", " then ", '"a"', "\x1b", "\ud800", "é"],
    *["loop", "pipeline p", "stage s:", "goal: g", "done when ", " passes", " 2 times", "check:", "allow "],
    *["when it fails:", "after 3 tries:", "stop", " and warn ", "git:", "the skill ", " approves", "flow "],
]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_text_is_either_shown_and_linted_or_refused_with_its_place(pieces):
    text = HEAD + "  " + "".join(pieces)
    try:
        file = parse_loop_file(text, "a.loop")
    except BadInput as error:
        lines = [int(str(error).split(":")[1])]
    else:
        assert outline_text(file).startswith('loop "x"')
        lines = [finding.line for finding in lint(file)]
    assert all(1 <= line <= text.count("\n") + 1 for line in lines)


def test_show_prints_the_ceiling_and_what_run_would_refuse(bench):
    bench.write("check: make\nalso: polish")

    shown = bench.command("show", "a.loop").out

    assert "25 tries (the hard cap)" in shown
    assert "line 4: also" in shown
