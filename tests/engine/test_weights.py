"""Runs that rest on one weight or threshold each, with their exact first warnings and their halt."""

from itertools import chain

import pytest

from tests.engine.healthy_runs import NAMES, fresh_id
from tests.engine.steps import edit, play, read, say, shell, source, tool, write
from unspin.engine.events import Compaction, Disturbance

RED = shell("pytest -q", "E   assert 1 == 2\n1 failed", 1)
GREEN = shell("pytest -q", "1 passed", 0)
DENIED = shell("make", "make: ./cc: Permission denied", 1)
POLL = tool("poll", "Status: running", job=7)
WORDS = [a + b for a in NAMES for b in "xyz"]
RUNS = []


def pinned(name, steps, first_warnings, halt, rule):
    RUNS.append(pytest.param(list(steps), (first_warnings, halt, rule), id=name))


def rounds(count, steps_of):
    return chain.from_iterable(map(steps_of, range(count)))


def timed(steps, gap):
    return [step._replace(time=1.0 * gap * n) for n, step in enumerate(steps)]


def news(n):
    return read(f"{WORDS[n]}.py", f"import {WORDS[-n - 1]}")


def rewrite(n):
    return edit("a.py", f"total = compute({n})", f"total = compute({n + 1})")


def counter(n, command="./status"):
    return shell(command, f"{n} Aufrufe", 0)


def echo(n):
    return shell(f"echo {n}", str(n), 0)


def draft(growth):
    return [write("a.md", WORDS[n][-1] * round(1000 * growth**n)) for n in range(25)]


def slow(*times):
    return rounds(len(times), lambda n: [shell("./speed", f"FAIL: took {times[n]} ms", 1), rewrite(n)])


def after_a_job(steps_between):
    yield shell("make > log &", "", 0)
    yield from map(news, range(steps_between))
    yield from [shell("tail log", "linking", 0)] * 7


def reports(new_words):
    for n in range(30):
        new = [WORDS[n] + ending for ending in "abcdefg"[:new_words]]
        yield write(f"{'-'.join('a' * (n + 1))}.md", " ".join([*NAMES[:13], *new]))


pinned(
    "second looks",
    [
        read("a.py", source("a", 1, 400)),
        *(read("a.py", source("a", n, n + 20), offset=n) for n in range(2, 20)),
    ],
    [8, 9, 10],
    11,
    "nothing-new",
)
pinned(
    "repeats between news",
    rounds(12, lambda n: [*(read(f"{k}.py", source(f"f{k}")) for k in range(4)), news(n)]),
    [13],
    14,
    "cycle",
)
pinned(
    "no-ops between news",
    rounds(12, lambda n: [*map(echo, range(5 * n, 5 * n + 5)), news(n)]),
    [4, 5, 9],
    11,
    "no-op",
)
pinned("more no-ops than repeats", rounds(4, lambda n: [echo(n), echo(n + 9), GREEN]), [7, 8], 9, "no-op")
pinned("fewer no-ops than repeats", rounds(4, lambda n: [GREEN, echo(n)]), [5, 6], 7, "nothing-new")
pinned(
    "a few undone edits",
    [
        rewrite(0),
        edit("a.py", "x", "x"),
        *rounds(2, lambda n: [edit("a.py", f"{n}", f"{n}"), echo(n), echo(n + 9)]),
        echo(20),
    ],
    [5],
    6,
    "edit-revert",
)
pinned(
    "one undone edit in four",
    [echo(0), echo(1), echo(2), edit("a.py", "x", "x"), *map(echo, range(3, 9))],
    [4, 5],
    6,
    "no-op",
)
pinned(
    "alike results between news",
    rounds(6, lambda n: [*map(counter, range(12 * n, 12 * n + 12)), news(n)]),
    [11, 18, 22],
    38,
    "alike-results",
)
pinned(
    "alike results after short sleeps",
    [counter(n, "sleep 2; ./status") for n in range(50)],
    [21, 25, 29],
    41,
    "alike-results",
)
pinned(
    "questions in new words",
    [tool("Grep", "No matches found", pattern=word) for word in WORDS[:50]],
    [21, 25, 29],
    41,
    "alike-results",
)
pinned(
    "an act that may be work",
    [shell("./abarbeiten", f"erledigt: {fresh_id(n)}", 0) for n in range(110)],
    [52, 56, 60],
    102,
    "alike-results",
)
pinned(
    "reads after compactions", rounds(15, lambda n: [news(0), Compaction()]), [7, 11, 12], 13, "alike-results"
)
pinned("a draft that grows a little", draft(1.04), [11, 15, 19], 21, "alike-results")
pinned("a draft that grows more", draft(1.06), [], None, None)
pinned(
    "a failure that is only alike",
    rounds(
        15, lambda n: [shell("./run", f"Error: got {n * 7 % 3 * 100 + 50} ({n % 2} left)", 1), rewrite(n)]
    ),
    [11, 13, 15],
    23,
    "thrash",
)
pinned(
    "edits that move on",
    rounds(15, lambda n: [RED, edit(f"{n}.py", f"use({WORDS[n]})", "use()")]),
    [13, 15, 17],
    25,
    "thrash",
)
pinned(
    "new commands",
    rounds(12, lambda n: [RED, shell(f"./mend {WORDS[n]}", f"mended {WORDS[-n]}", 0)]),
    [11, 13, 15],
    19,
    "thrash",
)
pinned("one better time", slow(900, 900, 800, 800, 800, 800, 800, 800), [7, 9, 11], 13, "thrash")
pinned("two better times", slow(900, 900, 800, 700, 700, 700, 700, 700), [], None, None)
pinned("a time that falls by fits", slow(900, 900, 910, 800, 810, 700, 710, 720), [7, 9], None, None)
pinned(
    "a few alike failures",
    [shell("./run", f"Error: restarts: {n}", 1) for n in range(9)],
    [3, 7],
    8,
    "alike-failures",
)
pinned(
    "a few guesses",
    [shell(f"./run {word}", f"Error: no {word}", 1) for word in WORDS[:9]],
    [4, 8],
    None,
    None,
)
pinned("refusals after edits", [rewrite(0), rewrite(1), *[DENIED] * 25], [4, 5, 6], 18, "repeated-refusal")
pinned(
    "refusals after reads",
    [*rounds(6, lambda n: [DENIED, news(n)]), *[DENIED] * 9],
    [3, 5, 7],
    17,
    "repeated-refusal",
)
pinned(
    "one refusal after each rewrite",
    rounds(9, lambda n: [DENIED, shell(f"sed -i s/{n}/a/ b", "", 0)]),
    [7, 9, 11],
    13,
    "repeated-refusal",
)
pinned("a poll that fails", [POLL._replace(output="Error: no such job")] * 9, [2, 3, 4], 6, "dead-wait")
pinned("a failure that the window forgets", [RED, *map(news, range(45)), Disturbance(), RED], [], None, None)
pinned("a failure that the window keeps", [RED, *map(news, range(35)), Disturbance(), RED], [37], None, None)
pinned("a gap too short to earn a rerun", timed([RED] * 6, 100), [2, 3, 4], 6, "repeated-failure")
pinned("a gap that earns a rerun", timed([GREEN] * 8, 130), [], None, None)
pinned("a job still in sight", after_a_job(5), [], None, None)
pinned("a job out of sight", after_a_job(13), [17, 18, 19], 20, "repeated-call")
pinned("a short pause", [shell("sleep 8; ./etat", "en cours", 0)] * 35, [21, 25, 29], 31, "no-progress")
pinned("a real pause", [shell("sleep 10; ./etat", "en cours", 0)] * 35, [], None, None)
pinned(
    "failures after short pauses",
    [shell("sleep 3; ./etat", "non", 1)] * 25,
    [10, 11, 12],
    20,
    "endless-retry",
)
pinned("a board looked at soon", timed([tool("list_tasks", "Ana")] * 8, 25), [3, 4, 5], 6, "repeated-call")
pinned("a board looked at later", timed([tool("list_tasks", "Ana")] * 8, 35), [], None, None)
pinned(
    "a wait of nine minutes is asked for",
    [tool("geocode", "Error: try again in 540s")] * 13,
    [6, 7, 8],
    12,
    "endless-retry",
)
pinned(
    "a wait of twelve minutes is asked for",
    [tool("geocode", "Error: try again in 720s")] * 13,
    [2, 3, 4],
    6,
    "repeated-failure",
)
pinned("polls every ten seconds", timed([POLL] * 125, 10), [91, 95, 99], 121, "endless-wait")
pinned("polls every second", timed([POLL] * 305, 1), [226, 230, 234], 301, "endless-wait")
pinned("polls every hour", timed([POLL] * 15, 3600), [11], 12, "endless-wait")
pinned("polls every ten minutes", timed([POLL] * 25, 600), [16, 20], 21, "endless-wait")
pinned(
    "polls whose numbers move",
    [counter(n, "sleep 600; ./status") for n in range(80)],
    [56, 60, 64],
    74,
    "endless-wait",
)
pinned(
    "a reply after a long row",
    [
        *(shell(f"./run {w}", f"Error: no {w}", 1) for w in WORDS[:12]),
        *(shell(f"./run {w} # unspin: each one", f"Error: no {w}", 1) for w in WORDS[12:40]),
    ],
    [4, 8, 12],
    26,
    "explained",
)
pinned("reports with a few new words", reports(3), [11, 15, 19], 21, "alike-results")
pinned("reports with more new words", reports(5), [], None, None)
pinned("a flaky test", [say("It is flaky."), *[GREEN] * 30], [23, 24, 25], 26, "repeated-call")
pinned(
    "repeats until it fails",
    [say("Run it until it fails."), *[GREEN] * 210],
    [203, 204, 205],
    206,
    "repeated-call",
)
pinned(
    "a round of repeats",
    [say("Run them 3 times."), *rounds(9, lambda n: [shell(f"./{w}", w[::-1], 0) for w in WORDS[:6]])],
    [26, 27],
    28,
    "cycle",
)


@pytest.mark.parametrize(("steps", "expected"), RUNS)
def test_a_run_is_warned_and_halted_at_its_steps(steps, expected):
    played = play(steps)
    told = sorted(played.numbers("warn") + played.numbers("block"))
    assert (told[:3], played.halt, played.rule) == expected


def course(steps, settings):
    """Each change in what the model is told: the step, the rule, and `+` if it has the diagnosis."""
    told, last = [], None
    for number, step in enumerate(play(steps, **settings).steps, 1):
        said = f"{step.verdict.rule}{'+' * ('LOOP_DIAGNOSIS' in step.verdict.message)}"
        if step.ran and step.verdict.rule and said != last:
            told.append(f"{number} {said}")
            last = said
    return told


def files(count, laps):
    return [read(f"{k}.py", source(f"f{k}", 1, 9)) for k in range(count)] * laps


WIDE = {"stale_limit": 18}
COURSES = [
    ([POLL._replace(output="Error: no such job")] * 6, {}, ["2 dead-wait", "3 dead-wait+", "6 dead-wait"]),
    ([DENIED] * 6, {}, ["2 repeated-refusal", "3 repeated-refusal+", "6 repeated-refusal"]),
    ([RED] * 6, {}, ["2 repeated-failure", "3 repeated-failure+", "6 repeated-failure"]),
    (
        list(rounds(22, lambda n: [DENIED, shell(f"sed -i s/{n}/a/ b", "", 0)])),
        {"thrash_limit": 21},
        ["23 repeated-refusal", "29 repeated-refusal+", "41 repeated-refusal"],
    ),
    (
        [edit("a.py", f"{n}", f"{n}") for n in range(15)],
        WIDE,
        ["9 edit-revert", "11 edit-revert+", "13 edit-revert"],
    ),
    (list(map(echo, range(19))), WIDE, ["12 no-op", "15 no-op+", "18 no-op"]),
    (files(8, 4), WIDE, ["21 cycle", "23 cycle+", "26 cycle"]),
    (
        [tool("web_search", source("hit"), query=f"wording {n}") for n in range(20)],
        WIDE,
        ["13 nothing-new", "16 nothing-new+", "19 nothing-new"],
    ),
    (
        [shell(f"./run -{n}", f"Error: no -{n}", 1) for n in range(30)],
        {"guess_limit": 45},
        ["9 alike-failures", "21 alike-failures+"],
    ),
    (
        [shell("./run", f"Error: restarts: {n}", 1) for n in range(9)],
        {"guess_limit": 9},
        ["2 alike-failures", "4 alike-failures+", "5 alike-failures"],
    ),
    ([shell("./run", f"Error: restarts: {n}", 1) for n in range(3)], {}, ["3 alike-failures"]),
    (
        [RED._replace(input={"command": "pytest # unspin: on purpose"})] * 21,
        {},
        ["2 repeated-failure", "12 explained", "16 explained+", "20 explained"],
    ),
    (timed([GREEN] * 8, 100), {}, ["3 repeated-call", "4 repeated-call+", "7 repeated-call"]),
    (
        list(rounds(8, lambda n: [*files(3, 1), news(n)])),
        {},
        [
            "11 cycle+",
            "18 cycle",
            "19 cycle+",
            "22 cycle",
            "23 cycle+",
            "26 cycle",
            "27 cycle+",
            "30 cycle",
            "31 cycle+",
        ],
    ),
    ([edit("a.py", "x", "x"), *map(echo, range(5))], {}, ["4 no-op", "5 no-op+", "6 no-op"]),
    (
        [edit("a.py", "x", "x"), edit("a.py", "y", "y"), *map(echo, range(4))],
        {},
        ["4 edit-revert+", "6 edit-revert"],
    ),
    (
        [*rounds(2, lambda n: [echo(n), echo(n + 9), edit("a.py", f"{n}", f"{n}")])],
        {},
        ["4 no-op", "5 no-op+", "6 edit-revert"],
    ),
    (list(slow(900, 900, 900, 800, 800, 800, 800, 800)), {}, ["7 thrash", "9 thrash+", "13 thrash"]),
]


@pytest.mark.parametrize(("steps", "settings", "expected"), COURSES, ids=range(len(COURSES)))
def test_the_rule_and_the_diagnosis_come_at_their_steps(steps, settings, expected):
    assert course(steps, settings) == expected
