"""The record of a session, and the outcome that a loop's records give."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.steps import read, say, shell, source, tool, write
from tests.engine.test_chains import DONE, GREEN, NO_KEY, PLAN, TOPICS, commit, loop, played
from unspin.engine.events import AutoPrompt, TreeChange, TurnEnd
from unspin.engine.sessions.grouping import Job
from unspin.engine.sessions.last_words import claim_in
from unspin.engine.sessions.outcomes import first_to_ask
from unspin.engine.sessions.record import SessionRecord

RED = shell("pytest -q", "FAILED test_a.py::test_sum - assert 4 == 5\n1 failed", 1)
REFUSED = write("a.py", "pass")._replace(
    output="Claude requested permissions to write to a.py, but you haven't granted it yet.", error=True
)
QUESTION = "Should the export use CSV or Parquet?"


def test_a_record_tells_what_the_session_did():
    steps = [write("src/cart.py", "pass"), write("NOTES.md", "cart"), commit(0), RED]
    (record,) = played(
        [AutoPrompt("Go.", 100.0), *steps, TurnEnd("The cart is in.", 160.0, 0.5, 900)]
    ).journal
    assert record[:9] == (1, "progress", "changed src/cart.py", False, 100.0, 60.0, 0.5, 900, 4)
    assert (record.files, len(record.commits), record.last_words) == (("src/cart.py",), 1, "The cart is in.")
    assert record.last_calls[-1] == record.failure
    assert record.failure.startswith("Bash: pytest -q => failed: FAILED test_a.py::test_sum")


def test_a_record_holds_no_secret_and_both_ends_of_long_words():
    secret = "sk-" + "proj-" + "e5F6" * 9
    words = f"First I set {secret}. {'Then more. ' * 500} Please provide another key than {secret}."
    steps = [shell(f"curl -H 'Authorization: Bearer {secret}' x", f"bad key {secret}", 1), TurnEnd(words)]
    (record,) = played(steps).journal
    assert secret not in json.dumps(record)
    assert (record.last_words[:11], record.question[:14]) == ("First I set", "Please provide")
    assert "Please provide" in record.last_words


@given(st.text(min_size=1, max_size=8), st.integers(1, 400), st.integers(0, 30))
def test_a_record_takes_at_most_4_kb_and_reads_back_the_same(piece, times, count):
    text = piece * times
    names = tuple(f"{number}{text}" for number in range(count))
    steps = [shell(name, text, 1, batch=1) for name in names]
    end = TurnEnd(f"I am blocked. {text}", tree=TreeChange(names, commits=names), denied=names)
    record = played([*steps, end], mode="log").journal[-1]
    stored = json.dumps(record.to_dict())
    assert len(stored) <= 4096
    assert SessionRecord.from_dict(json.loads(stored)) == record
    assert len(record.files) + record.more_files == count


def test_a_session_that_a_step_rule_halts_has_a_record_that_says_so():
    replay = played([say("Sync it."), *[NO_KEY] * 8, TurnEnd("I was halted.")])
    (record,) = replay.journal
    assert (record.result, record.why, record.calls) == ("halted", replay.report.reason, 8)
    assert replay.report.outcome == "circling"


@pytest.mark.parametrize(
    ("session", "outcome"),
    [
        ([TurnEnd(DONE)], "done"),
        (
            [PLAN, GREEN, GREEN, TurnEnd("All tasks are complete. Would you like me to tag a release?")],
            "done",
        ),
        ([TurnEnd("Nothing is blocked, and no work remains.")], "done"),
        ([TurnEnd("All stories are done. Admin routes now require approval from a manager.")], "done"),
        ([TurnEnd("All tasks are complete.\nBlocked tasks: none")], "done"),
        ([TurnEnd(QUESTION)], "blocked"),
        ([TurnEnd("All tasks are done. Which database should I use for the next?")], "blocked"),
        ([TurnEnd("I have not changed anything because I need your decision.")], "blocked"),
        ([TurnEnd("<promise>BLOCKED</promise>")], "blocked"),
        ([TurnEnd("Task 3 is already done; tasks 4 to 9 are still open.")], "idle"),
        ([TurnEnd("All tasks are done but the deployment, which needs your approval.")], "blocked"),
        ([NO_KEY, NO_KEY, TurnEnd("I need the CRM_API_KEY.")], "blocked"),
        ([NO_KEY, TurnEnd("Hm.")], "blocked"),
        ([REFUSED, REFUSED, TurnEnd(DONE)], "blocked"),
        ([TurnEnd("Tried.", unlisted=True, seconds=5, calls=1, denied=("Bash: npm test",))], "blocked"),
        ([TurnEnd("All done. The change is waiting for your review.")], "idle"),
        ([TurnEnd("Once all tasks are done I will say so.")], "idle"),
        ([TurnEnd("STRIPE_KEY is not set.")], "blocked"),
        ([RED, TurnEnd(DONE)], "idle"),
        ([PLAN, TurnEnd("I looked at the plan.")], "idle"),
        ([PLAN, TurnEnd("Not all tasks are done.")], "idle"),
        ([GREEN, TurnEnd("Changed it.", tree=TreeChange(unchanged=("a.py",), went_back=True))], "circling"),
        ([TurnEnd("Credit balance is too low", error=True)], "host-error"),
    ],
)
def test_the_outcome_rests_on_refusals_standing_failures_and_last_words(session, outcome):
    events = loop(lambda n: session if n > 1 else [write(f"{TOPICS[n]}.py", "pass"), TurnEnd("Wrote it.")])
    report = played(events).report
    assert (report.rule, report.outcome) == ("fruitless-chain", outcome)


def test_finished_work_under_a_stop_hook_is_no_failure():
    turn = [AutoPrompt("Keep going."), shell("git status", "clean", 0), GREEN, PLAN, TurnEnd(DONE)]
    report = played([say("Do it."), write("a.py", "pass"), GREEN, TurnEnd(DONE), *turn * 9]).report
    text = report.markdown() + report.summary()
    assert report.outcome == "done"
    assert [word for word in ("failing", "WRONG_ASSUMPTION", "ignore_", "Likely cause") if word in text] == []


def test_no_report_suggests_exempting_an_edit_tool():
    report = played([write("a.py", "pass"), GREEN] * 12).report
    assert "Write" not in report.exemption
    other = played([write("b.py", "pass"), GREEN] * 12, expected=report.finding.splitlines())
    assert other.halt
    assert "failing output" not in report.markdown()


@pytest.mark.parametrize("later", ["Still waiting for your answer.", f"As I asked: {QUESTION}"])
def test_the_question_is_that_of_the_session_that_first_asked_it(later):
    def session(n):
        words = ["Wrote it. Shall I go on?", f"Wrote the reader. {QUESTION}", later][min(n, 2)]
        return [write(f"{TOPICS[n]}.py", "pass")] * (n < 2) + [TurnEnd(words)]

    replay = played(loop(session))
    asker = first_to_ask(replay.journal)
    assert (replay.report.outcome, asker.number, asker.question) == (
        "blocked",
        2,
        f"Wrote the reader. {QUESTION}",
    )


@pytest.mark.parametrize(
    "words",
    [
        "Added the parser. Would you like me to add tests too?",
        "Fixed the query `WHERE id = ?` and the docs.",
        "Requests from other origins are now blocked by CORS, and guests cannot proceed to checkout.",
        "The app requires your API key. Please set DATABASE_URL before you deploy.",
        "No blockers. I do not need your help with the rest.",
        "Why did it fail? The cache was stale. " + "I mended it, and checked each caller. " * 20,
    ],
)
def test_an_agent_that_has_worked_does_not_ask_by_saying(words):
    assert claim_in(words, has_worked=True).question == ""


@pytest.mark.parametrize(
    ("prompt", "is_same"),
    [
        ("Iteration 8 of 50 (a81f3c2). Work through TODO.md, one task at a time.", True),
        ("Iteration 8 of 50. Work through TODO.md, one task at a time. The parser lacks a key.", True),
        ("Iteration 8 of 50. Work through TODO.md, one task at a time. Use Parquet.", False),
        ("Iteration 8 of 50. Work through DOCS.md, one task at a time.", False),
        ("Iteration 8 of 50. Work through TODO.md.", False),
        ("", False),
        ("סכם את הפרק הבא", False),
    ],
)
def test_a_prompt_is_the_same_job_but_for_numbers_and_the_agents_own_notes(prompt, is_same):
    job = Job()
    job.hear("Iteration 7 of 50 (9c0ffee). Work through TODO.md, one task at a time.")
    job.note("echo 'The parser lacks a key. Use CSV or Parquet?' >> NOTES.md")
    assert job.is_same(prompt) is is_same


def test_a_list_of_the_agents_own_tasks_is_no_work():
    def session(n):
        return [read("a.py", source("a")), tool("update_plan", "Plan updated", step=TOPICS[n]), TurnEnd(DONE)]

    assert played(loop(session)).report.outcome == "done"
