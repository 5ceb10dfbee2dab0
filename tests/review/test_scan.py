"""`unspin scan --review`, and reviewers that misbehave."""

import json
import os
from pathlib import Path

import pytest

from tests.review.reviewers import ScriptedReviewer
from unspin.support.paths import user_settings_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="a reviewer needs POSIX")

NAMES = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "jay"]


def write_settings(text):
    Path(user_settings_file()).parent.mkdir(parents=True, exist_ok=True)
    Path(user_settings_file()).write_text(text)


@pytest.fixture
def log(project):
    def write(runs=("night",), sessions=9):
        events = [
            {"run": run, **event}
            for run in runs
            for name in NAMES[:sessions]
            for event in (
                *[{"restarted": True}] * (name != NAMES[0]),
                {"user": f"Improve the {run}.", "auto": True},
                {
                    "tool": "Write",
                    "input": {"file_path": f"{name}.py", "content": name},
                    "output": "Written.",
                },
                {"said": f"Wrote {name}.", "cost": 1},
            )
        ]
        (project / "log.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
        return "log.jsonl"

    return write


def test_a_scan_stops_asking_about_a_halted_run_and_says_how_many_questions_it_put(unspin, log, tmp_path):
    reviewer = ScriptedReviewer(tmp_path, "progress", "circling <b>It</b> rewrites [x](http://example.com).")
    done = unspin("scan", "--json", "--review", reviewer.command, "--html", "page.html", log())
    run = json.loads(done.stdout)
    assert (run["halt_session"], run["outcome"], run["rule"], run["cost_after_halt"]) == (
        6,
        "circling",
        "review",
        3,
    )
    assert [each["question"] for each in run["reviews"]] == reviewer.questions
    assert "The reviewer: 2 questions, about $0.0" in done.stderr


def test_the_terminal_shows_the_reviewers_sentence_and_no_command_that_would_not_find_it(unspin, log):
    done = unspin("scan", "--review", "echo blocked There is no GPU.", "--fail-on-halt", log())
    assert (done.returncode, "unspin report" in done.stdout) == (3, False)
    assert "In a model's opinion, the agent cannot go on without a person: «There is no GPU.»" in done.stdout


def test_the_same_events_give_the_same_questions(unspin, log):
    command = ("scan", "--json", "--review", "echo progress", log())
    first, second = (
        unspin(*command, env={"PYTHONHASHSEED": seed, "TZ": f"UTC+{seed}"}).stdout for seed in "12"
    )
    assert (first, len(json.loads(first)["reviews"])) == (second, 3)


def test_runs_are_asked_about_side_by_side(unspin, log):
    write_settings("review_seconds = 60")
    meeting = "touch here-$$; until [ $(ls here-* | wc -l) -ge 3 ]; do sleep 0.05; done; echo done"
    done = unspin("scan", "--json", "--review", meeting, log(runs=["one", "two", "three"]))
    assert [(run["run"], run["outcome"]) for run in map(json.loads, done.stdout.splitlines())] == [
        (name, "done") for name in ("one", "two", "three")
    ]


def test_a_scan_spends_nothing_unless_it_is_told_to_and_on_what(unspin, log, tmp_path):
    reviewer = ScriptedReviewer(tmp_path, "done")
    write_settings(f"review = {json.dumps(reviewer.command)}")
    assert json.loads(unspin("scan", "--json", log()).stdout)["halt"] is None
    done = unspin("scan", "--review", reviewer.command)
    assert (done.returncode, "needs a path or --since" in done.stderr, reviewer.questions) == (2, True, [])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo done; sleep 300", "no answer in 2 seconds"),
        ("echo done; kill -SEGV $$", "it exited -11"),
        ("echo You have hit your usage limit >&2; exit 1", "it exited 1: You have hit your usage limit"),
        ("yes done", "printed far too much"),
        ("yes done | head -c 3000000", "longer than 20,000 characters"),
        (r"printf '\377\376\0'", "no answer"),
        ("echo Maybe it is done", "none of the five words: Maybe it is done"),
    ],
)
def test_a_reviewer_that_misbehaves_gives_no_opinion(unspin, log, command, cause):
    write_settings(f"review_seconds = {2 if 'sleep' in command else 60}")
    done = unspin("scan", "--json", "--review", command, log(sessions=3))
    run = json.loads(done.stdout)
    assert (done.returncode, run["halt"], run["reviews"][0]["cost"] < 0.02) == (0, None, True)
    assert ("It failed on 1" in done.stderr, cause in done.stderr) == (True, True), done.stderr


def test_a_reviewer_that_keeps_failing_is_asked_no_more(unspin, log):
    done = unspin("scan", "--review", "false", "--jobs", "1", log(runs=NAMES))
    assert ("10 questions" in done.stderr, "asked no more" in done.stderr) == (True, True)


@pytest.mark.parametrize(
    ("reviewer", "code", "cause"),
    [
        ("Claude:haiku", 78, "claude is not on the PATH"),
        ("no-such-llm -m big", 78, "no-such-llm is not on the PATH"),
        ("copilot", 78, "no way to take its tools away"),
        ("./review.sh", 78, "review.sh is no program"),
        ("cat 'unclosed", 78, "cannot start"),
        (" ", 2, "--review needs"),
    ],
)
def test_a_reviewer_that_cannot_start_is_named_at_once(unspin, log, tmp_path, reviewer, code, cause):
    done = unspin("scan", "--review", reviewer, log(), env={"PATH": str(tmp_path)})
    assert (done.returncode, cause in done.stderr, done.stdout) == (code, True, ""), done.stderr
