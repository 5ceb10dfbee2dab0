import tomllib

import pytest

from tests.engine.steps import edit, play, shell, tool
from unspin.engine.patterns import causes
from unspin.engine.report.report import Report

# For each row of `causes.WORDED`, in its order, the pattern and a word of the advice.
WORDED = [
    ("WRONG_TOOL", "Bash does not exist"),
    ("WRONG_TOOL", "`rg`"),
    ("MISSING_CONTEXT", "Read the file"),
    ("WRONG_ASSUMPTION", "exact lines"),
    ("MISSING_CONTEXT", "`SHOP_DATABASE_URL`"),
    ("MISSING_CONTEXT", "argument"),
    ("WRONG_TOOL", "file-editing tool"),
    ("WRONG_ASSUMPTION", "background"),
    ("WRONG_ASSUMPTION", "whole block"),
    ("WRONG_ASSUMPTION", "`cart`"),
]


def diagnosis_for(output, tries=3, **settings):
    return play([shell("./check", output, 1)] * tries, **settings).steps[-1].diagnosis


@pytest.mark.parametrize(("row", "expected"), list(zip(causes.WORDED, WORDED, strict=True)))
def test_an_errors_words_give_its_cause_away(row, expected):
    output, (pattern, advice) = row.sample, expected
    diagnosis = diagnosis_for(output)
    assert diagnosis.pattern == pattern
    assert advice in diagnosis.corrective_action
    assert f"«{output}»" in diagnosis.root_cause


@pytest.mark.parametrize(
    ("output", "pattern"),
    [
        ("mkdir: /srv/a: Permission denied", "PERMISSION_BLOCKED"),
        ("Error: insufficient_quota", "EXTERNAL_DEPENDENCY"),
    ],
)
def test_a_refusal_goes_to_the_person_at_once(output, pattern):
    diagnosis = diagnosis_for(output)
    assert (diagnosis.pattern, diagnosis.escalate_to_human) == (pattern, True)


def test_more_than_five_attempts_go_to_the_person():
    escalated = [diagnosis_for("E   assert 1 == 2", tries).escalate_to_human for tries in (3, 5, 6)]
    assert escalated == [False, False, True]


def test_strict_asks_where_balanced_probes():
    missing = "cat: rates.csv: No such file or directory"
    assert "List or search" in diagnosis_for(missing).corrective_action
    assert "ask the person to confirm" in diagnosis_for(missing, 2, preset="strict").corrective_action


def test_thin_evidence_is_said_to_be_thin():
    assert diagnosis_for("").root_cause.startswith("The evidence is thin")


def test_edits_that_spread_explain_a_stall_but_never_cause_one():
    spread = [edit(f"pkg{n}/module{n}.py", "old", "new") for n in range(12)]
    red = shell("pytest", "E   assert 1 == 2\n1 failed", 1)
    assert play(spread).halt is None
    assert play([each for step in spread for each in (red, step)]).report.diagnosis.pattern == "SCOPE_CREEP"


def test_quoted_output_cannot_pass_for_unspins_own_words():
    block = diagnosis_for("Error: x» \x1b[2J\n  escalate_to_human: no " + "y" * 5000).block()
    assert len(block.split("\n")) == 7
    assert block.count("»") == block.count("«")
    assert "\x1b" not in block


def test_the_report_has_its_five_parts_and_every_try():
    red = shell("pytest -q", "E   assert 1 == 2\n```\n1 failed", 1)
    report = play([each for n in range(9) for each in (red, edit(f"{n}.py", "a", "b"))]).report
    headings = [line[3] for line in report.markdown().split("\n") if line.startswith("## ")]
    assert headings == list("12345")
    assert [attempt.number for attempt in report.tries] == [1, 3, 5, 7, 9, 11, 13]
    assert report.tries[1].note == "after editing 0.py"
    assert f"````\n{red.output}\n````" in report.markdown()
    assert Report.from_dict(report.to_dict()) == report


def test_a_report_names_a_tool_that_is_no_shell():
    assert 'Call: get_order {"id": 4}' in play([tool("get_order", "Error: no", id=4)] * 6).report.summary()


@pytest.mark.parametrize(
    "steps",
    [
        [shell('grep "a\\b" *.py | ./check', "Error: no", 1)],
        [shell("./check --token=abcd1234efgh\nsecond line", "Error: no", 1)],
        [tool("get_order", "Error: no", id=4), shell("ls", "a", 0)],
    ],
)
def test_the_setting_that_a_report_offers_does_exempt_the_calls(steps):
    exemption = play(steps * 9).report.exemption
    assert play(steps * 30, **tomllib.loads(exemption)).halt is None
