import re
import tomllib

import pytest

from tests.engine.steps import edit, play, shell, tool
from unspin.engine.patterns import causes
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report

# For each row of `causes.WORDED`, in its order, the pattern and a word of the advice.
WORDED = [
    ("WRONG_TOOL", "Bash does not exist"),
    ("WRONG_TOOL", "`rg`"),
    ("MISSING_CONTEXT", "Read the file"),
    ("WRONG_ASSUMPTION", "exact lines"),
    ("MISSING_CONTEXT", "`SHOP_DATABASE_URL`"),
    ("WRONG_ASSUMPTION", "help"),
    ("WRONG_TOOL", "smaller"),
    ("WRONG_ASSUMPTION", "search or a link"),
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
    spread = [edit(f"pkg{n}/module{n}.py", "old", "new") for n in range(14)]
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
    report = play([each for n in range(9) for each in (red, edit("0.py", f"a{n}", f"a{n + 1}"))]).report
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


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("Error: no such file: notes.txt", "`notes.txt`"),
        ("Error: ENOENT: no such file or directory, open '/srv/a'", "`/srv/a`"),
        ("cat: check: No such file or directory", "`check`"),
        ("sh: 1: webpack: not found", "`webpack`"),
        ("ReferenceError: total is not defined", "`total`"),
        ("Error: table 'orders' was not found", "`orders`"),
        ("Error: the record was not found", ""),
        ("Error: not found", ""),
        ("File does not exist.", ""),
        ("AssertionError: expected call not found.", ""),
    ],
)
def test_a_thing_is_named_only_if_it_is_plainly_a_name_or_stands_in_the_call(output, name):
    said = diagnosis_for(output).root_cause.partition("(output")[0]
    assert "".join(re.findall("`.*`", said)) == name


@pytest.mark.parametrize(
    ("output", "quoted"),
    [
        ("error[E0502]: cannot borrow\nerror[E0308]: mismatch\nerror: could not compile `a`", "error[E0502]"),
        (
            "npm error code ENOVERSIONS\nnpm error No versions\nnpm error A complete log of this run",
            "npm error No",
        ),
        ("[lint] a.go:3:1: a is unused (unused)\n1 issues:\n[lint] ERROR task failed", "[lint] a.go:3:1"),
        ("--- FAIL: TestA\n    a_test.go:9: got 1, want 2\nFAIL\nFAIL\tshop\t0.1s\nFAIL", "a_test.go:9"),
        ("ERROR: retrying\nTraceback (most recent call last):\n  x\nKeyError: 'a'", "KeyError"),
    ],
)
def test_the_first_real_error_is_quoted(output, quoted):
    assert f"«{quoted}" in diagnosis_for(output).root_cause


def test_the_call_that_failed_is_quoted_though_another_came_after_it():
    failure = failed_attempt("make check", "Error: no luck")
    later = failure._replace(call="ls", outcome="success", fingerprint="", gist="")
    assert "«make check»" in diagnose([failure, failure, later]).last_action


def test_nobody_is_told_to_stop_editing_who_edited_nothing():
    tries = [failed_attempt("make check", "Error: no luck")] * 3
    assert "edit" not in diagnose(tries, rule="thrash").corrective_action
    assert "Stop editing" in diagnose(tries, rule="thrash", edited=["a.py"]).corrective_action


def test_variants_of_a_call_are_not_said_to_be_repeats():
    tries = [failed_attempt(f"./check -{flag}", "Error: no luck") for flag in "abc"]
    assert "variant" in diagnose(tries).root_cause


def test_a_locked_signer_and_a_lost_server_are_for_a_person_to_mend():
    signer = diagnosis_for(
        "error: 1Password: failed to fill whole buffer\n\nfatal: failed to write commit object"
    )
    server = play([tool("mcp__tracker__list", "Not connected")._replace(error=True)] * 3).steps[-1].diagnosis
    assert signer.pattern == server.pattern == "EXTERNAL_DEPENDENCY"
    assert "«error: 1Password: failed to fill" in signer.root_cause
    assert "reconnect" in server.needed
