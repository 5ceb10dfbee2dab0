"""The exact steps at which each rule warns, diagnoses, blocks and halts, and the page that lists them."""

import re
from pathlib import Path

import pytest

from tests.engine.steps import edit, play, read, shell, source, tool, write
from unspin.engine.judge.rules import RULES
from unspin.engine.policy import Policy

RED = shell("pytest -q", "E   assert 1 == 2\n1 failed in 0.1s", 1)
MANY = range(200)


def thrash():
    for n in MANY:
        yield from (RED, edit("cart.py", f"total = compute({n})", f"total = compute({n + 1})"))


def no_effect():
    yield write("probe.py", "print(render())")
    for n in MANY:
        yield shell("python probe.py", "rendered as: 3 - x + y, not bracketed", 0)
        yield edit("latex.py", f"return wrap(text, {n})", f"return wrap(text, {n + 1})")


# The rule, a run, and the steps of its first warning, diagnosis and block, and of its halt.
LADDERS = [
    ("repeated-failure", [RED] * 200, (2, 3, 4, 6)),
    ("repeated-call", [shell("pytest -q", "1 passed", 0)] * 200, (3, 4, 5, 6)),
    (
        "reworded-failure",
        [RED._replace(input={"command": f"pytest{' -x' * n}"}) for n in MANY],
        (3, 3, None, 6),
    ),
    (
        "repeated-refusal",
        [shell(f"tee{' -a' * n} /etc/a", "tee: /etc/a: Permission denied", 1) for n in MANY],
        (3, 3, None, 6),
    ),
    ("thrash", list(thrash()), (7, 9, None, 13)),
    ("no-effect", list(no_effect()), (8, 10, None, 14)),
    ("cycle", [read(f"{n}.py", source(f"file{n}")) for n in range(5)] * 40, (11, 11, None, 12)),
    (
        "edit-revert",
        [edit("a.py", "limit = 10", "limit = 20"), edit("a.py", "limit = 20", "limit = 10")] * 99,
        (6, 6, None, 7),
    ),
    ("no-op", [shell(f"echo step {n}", f"step {n}", 0) for n in MANY], (4, 5, None, 6)),
    ("nothing-new", [tool("web_search", source("hit"), query=f"wording {n}") for n in MANY], (5, 6, None, 7)),
    ("endless-retry", [shell("curl a", "curl: (56) Connection reset by peer", 56)] * 200, (6, 9, None, 12)),
    ("dead-wait", [tool("poll", "Job 7 was killed", job=7)] * 200, (3, 4, 5, 6)),
    ("endless-wait", [tool("poll", "Status: running", job=7)] * 200, (46, 58, None, 61)),
    (
        "alike-failures",
        [shell(f"deploy --v{n}", f"error: no such flag: --v{n}", 2) for n in MANY],
        (3, 7, None, 15),
    ),
    (
        "alike-results",
        [tool("get_order", f"refunded ({n} Aufrufe)", order="a") for n in MANY],
        (11, 19, None, 21),
    ),
    ("explained", [RED._replace(input={"command": "pytest # unspin: on purpose"})] * 200, (2, 16, None, 20)),
    ("no-progress", [shell("sleep 5", "", 0)] * 200, (20, 28, None, 30)),
]
each_ladder = pytest.mark.parametrize(("rule", "run", "steps"), LADDERS, ids=[row[0] for row in LADDERS])


def ladder(played):
    ran = [step.verdict for step in played.steps if step.ran]
    diagnosed = (n for n, verdict in enumerate(ran, 1) if "LOOP_DIAGNOSIS" in verdict.message)
    first = (next(iter(played.numbers(action)), None) for action in ("warn", "block"))
    return next(first), next(diagnosed, None), next(first), played.halt


@each_ladder
def test_each_rule_warns_diagnoses_blocks_and_halts_at_its_steps(rule, run, steps):
    played = play(run[:70])
    assert (played.rule, ladder(played)) == (rule, steps)


def test_strict_halts_at_the_second_failure():
    played = play([RED] * 3, preset="strict")
    assert (played.rule, played.actions) == ("two-strikes", ["allow", "halt"])


def test_every_rule_has_its_steps_pinned():
    assert {row[0] for row in LADDERS} | {"two-strikes"} == {rule.name for rule in RULES}


def test_the_page_gives_each_rule_with_its_warning_and_its_limit():
    page = (Path(__file__).parents[2] / "docs/reference/detector.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`[a-z`, -]+`) \|[^|]*\| (\d*)[^|]*\| (\d+)[^|]*\|", page, re.MULTILINE)
    listed = {(name.strip("` "), warns, halts) for names, warns, halts in rows for name in names.split(",")}
    table = {
        (rule.name, str(rule.warns[0]), str(getattr(Policy(), rule.setting)))
        for rule in RULES
        if rule.setting
    }
    assert listed - table == {("two-strikes", "", "2")}
    assert {row[0] for row in listed} == {rule.name for rule in RULES}


def setting_of(rule):
    return next(row.setting for row in RULES if row.name == rule)


@each_ladder
def test_a_limit_that_is_doubled_alone_lets_the_run_go_on_about_twice_as_long(rule, run, steps):
    setting = setting_of(rule)
    played = play(run, **{setting: 2 * getattr(Policy(), setting)})
    assert 1.3 * steps[-1] <= played.halt <= 2 * steps[-1] + 1


def test_a_raised_repeat_limit_moves_the_warning_and_the_block_too():
    assert ladder(play([RED] * 70, repeat_limit=60)) == (20, 30, 31, 60)


@each_ladder
def test_the_report_names_the_limit_that_applied(rule, run, steps):
    setting = setting_of(rule)
    assert play(run[:70]).report.exemption.endswith(f": {setting} = {2 * getattr(Policy(), setting)}")
