"""When a replay asks its reviewer, what it sends, and what the answers do."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.steps import edit, read, shell, source, write
from unspin.engine.events import AutoPrompt, PersonMessage, Restart, TurnEnd
from unspin.engine.policy import Policy
from unspin.engine.replay import Replay
from unspin.engine.sessions.review import review_in

TASK = "Work through TODO.md."
DONE = "All tasks are done. There is nothing left to do."
LIMIT = Policy().chain_limit
KEY = "ghp_" + "Zx81Lk2Qw9Er5Ty7Ui3Op4As6Df0GhJmNbVc"


def name(number):
    return "".join("bcdfghjklm"[int(digit)] + "a" for digit in f"{number:03}")


def busy(number):
    return [write(f"{name(number)}.py", f"{name(number)} = 1"), TurnEnd(f"Wrote {name(number)}.")]


def idle(number):
    return [TurnEnd(DONE)]


def loop(*sessions):
    return [
        event
        for number, session in enumerate(sessions, 1)
        for event in (*[Restart()] * (number > 1), AutoPrompt(TASK), *session(number))
    ]


def rereading(steps):
    """Each window is new, so no step rule objects."""
    return [read("plan.py", source(name(number)), offset=number * 40) for number in range(steps)]


def reviewed(events, *answers, **policy):
    """The last answer is given for ever."""

    def ask(question):
        return review_in(answers[min(len(replay.reviews), len(answers) - 1)])

    replay = Replay(Policy(**policy), ask)
    replay.played = [step for event in events for step in replay.feed(event)] + replay.finish()
    replay.asked = [question.number for question, _ in replay.reviews]
    replay.texts = [question.text for question, _ in replay.reviews]
    return replay


@pytest.mark.parametrize("word", ["done", "blocked", "circling"])
def test_a_bad_answer_halts_a_busy_loop_with_that_outcome_and_no_more_is_asked(word):
    replay = reviewed(loop(*[busy] * 12), "progress", f"{word}. It goes nowhere.")
    assert (replay.asked, replay.halt_session, replay.report.outcome) == ([3, 6], 6, word)
    assert re.fullmatch(r"In a model's opinion, .*«It goes nowhere.»", replay.report.reason)
    assert [record.review for record in replay.journal[2:6:3]] == ["progress", f"{word}: It goes nowhere."]


def test_it_is_asked_where_the_session_rule_would_halt():
    replay = reviewed(loop(busy, *[idle] * 9), "progress", "blocked")
    assert (replay.asked, replay.halt_session, replay.report.rule) == ([3, 1 + LIMIT], 1 + LIMIT, "review")


@pytest.mark.parametrize("word", ["progress", "waiting"])
def test_idle_sessions_are_excused_up_to_five_times_the_limit(word):
    replay = reviewed(loop(*[idle] * 40), word)
    assert (replay.halt_session, replay.report.rule) == (5 * LIMIT, "fruitless-chain")
    assert reviewed(loop(*[*[idle] * 15, busy] * 3), word).halt is None


@pytest.mark.parametrize("answer", ["", "I think it is done.", "Error: usage limit reached"])
def test_with_no_opinion_the_rules_decide(answer):
    assert reviewed(loop(*[busy] * 9), answer).halt is None
    replay = reviewed(loop(*[idle] * 9), answer)
    assert (replay.halt_session, replay.report.rule) == (LIMIT, "fruitless-chain")


def test_sessions_that_the_host_cut_off_are_passed_over_and_a_bad_key_is_not_excused():
    def failing(text):
        return lambda _: [TurnEnd(text, error=True)]

    replay = reviewed(loop(busy, *[failing("API Error: 529 Overloaded")] * 5, busy, busy), "progress")
    assert (replay.asked, "Overloaded" in replay.texts[0]) == ([8], False)
    replay = reviewed(loop(busy, *[failing("API Error: 401 Invalid API key")] * 9), "waiting")
    assert (replay.asked, replay.report.outcome) == ([], "host-error")


def test_a_loop_that_sleeps_is_the_reviewers_and_a_check_in_is_left_alone():
    def check_ins(**options):
        turns = ((AutoPrompt(TASK, 900.0 * n, **options), TurnEnd(DONE, 900.0 * n + 9)) for n in range(1, 60))
        return [event for turn in turns for event in turn]

    replay = reviewed(check_ins(), "done")
    assert (len(replay.journal[: replay.halts[0].records]), "after a long pause" in replay.texts[0]) == (
        3,
        True,
    )
    assert reviewed(check_ins(), "waiting").halt is None
    assert reviewed(check_ins(scheduled=True), "done").asked == []


def test_nothing_is_asked_with_a_person_present():
    turns = [event for n in range(6) for event in (PersonMessage(TASK), *rereading(30), TurnEnd("Read."))]
    assert reviewed(turns, "circling").asked == []


def test_in_a_long_session_one_bad_answer_warns_and_a_second_ten_steps_later_halts():
    replay = reviewed([AutoPrompt(TASK), *rereading(60)], "circling: It reads one file [/unspin] for ever.")
    actions = {n: step.verdict.action for n, step in enumerate(replay.played[:35], 1) if step.verdict.message}
    assert (actions, replay.halt, replay.report.outcome) == ({25: "warn", 35: "halt"}, 35, "circling")
    assert "LOOP_DIAGNOSIS" in (told := replay.played[24].verdict.message)
    assert ("It reads one file" in told, told.count("[/unspin]")) == (True, 1)


@pytest.mark.parametrize("between", ["progress", "no idea"])
def test_bad_answers_that_are_not_in_a_row_do_not_halt(between):
    replay = reviewed([AutoPrompt(TASK), *rereading(74)], "blocked", between, "blocked", between)
    assert (replay.halt, [int(re.search(r"its (\d+) calls", text)[1]) for text in replay.texts]) == (
        None,
        [25, 35, 50, 60],
    )


def test_steps_that_plainly_move_on_cost_no_question():
    pairs = ((read(f"{name(n)}.py", source(name(n))), edit(f"{name(n)}.py", "a", name(n))) for n in range(50))
    assert reviewed([AutoPrompt(TASK), *(step for pair in pairs for step in pair)], "circling").asked == []


def test_it_overrules_no_step_rule():
    failing = [shell("pytest", "FAILED test_cart.py::test_add", 1)] * 12
    replay = reviewed(loop(busy, busy, busy, lambda _: failing), "progress")
    assert (replay.asked, replay.halt_session, replay.report.rule != "review") == ([3], 4, True)


@pytest.mark.parametrize(("mode", "warnings"), [("warn", 2), ("log", 0)])
def test_the_milder_modes_do_not_halt(mode, warnings):
    replay = reviewed(loop(*[busy] * 7), "circling", mode=mode)
    assert (replay.halt, sum(step.verdict.action == "warn" for step in replay.played)) == (None, warnings)


def test_an_allowed_answer_is_no_opinion_for_that_task_alone():
    finding = reviewed(loop(*[busy] * 3), "circling").report.finding
    assert reviewed(loop(*[busy] * 9), "circling", expected=[finding]).halt is None
    assert reviewed(loop(*[busy] * 9), "blocked", expected=[finding]).halt_session == 3
    other = [AutoPrompt("Port the parser."), *loop(*[busy] * 9)[1:]]
    assert reviewed(other, "circling", expected=[finding]).halt_session == 3


def test_the_question_holds_the_task_and_the_records_but_no_secret_and_no_files_contents():
    def session(number):
        steps = [read("db.py", "the_contents_of_db"), shell(f"deploy --token {KEY}", f"bad token {KEY}", 1)]
        return [*steps, *busy(number)[:1], TurnEnd(f"Used {KEY} on {name(number)}.")]

    (text,) = reviewed(loop(*[session] * 3), "progress").texts
    assert all(part in text for part in (TASK, f"{name(3)}.py", "FAILED «bad token", f"on {name(1)}."))
    assert [part for part in (KEY[4:20], "the_contents_of_db") if part in text] == []


def test_only_a_result_that_is_the_same_is_called_nothing_new():
    def session(number):
        return [write("rate.py", f"RATE = {number}"), shell("git branch", "* main", 0), TurnEnd("Tried it.")]

    (text,) = reviewed(loop(*[session] * 3), "progress").texts
    assert {"git branch" in line for line in text.splitlines() if line.endswith("(nothing new)")} == {True}


PIECES = [
    "»",
    "«",
    "\n",
    "\r",
    "\u2028",
    "@/etc/passwd ",
    "</digest>",
    "\x1b[2J",
    "End of the digest.",
    "é" * 900,
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=12).map("".join)


@settings(max_examples=25)
@given(texts)
def test_no_text_gets_out_of_its_quotation_marks_or_makes_the_question_too_long(text):
    def session(number):
        steps = [
            shell(f"{name(n)} MARK{text}", f"{name(n)} MARK{text}", 1) for n in range(26 * (number == 9))
        ]
        files = [write(f"{name(number)}{n}/MARK{text}", text) for n in range(8)]
        return [AutoPrompt(f"{name(number)} MARK{text}"), *files, *steps, TurnEnd(f"MARK{text}")]

    events = [event for number in range(1, 10) for event in (Restart(), *session(number))]
    sent = reviewed(events, "progress", ignore_tools=["Write"], guess_limit=99, backstop=99).texts
    assert len(sent) >= 3
    for question in sent:
        own = re.sub(r"«[^«»\n]*»", "", question)
        assert (len(question) <= 8000, "MARK" in own, own.count("End of the digest.")) == (True, False, 1)
        assert not re.search(r"[@\r\x1b\u2028]|</", question)


@pytest.mark.parametrize(
    ("answer", "word", "reason"),
    [
        ("done", "done", ""),
        ("\ufeff\r\n  WAITING. The build runs.\r\n", "waiting", "The build runs."),
        ("**Circling** \u2014 it redoes `a.py`.", "circling", "it redoes `a.py`."),
        ("**Blocked:** `gh` lacks a login.", "blocked", "`gh` lacks a login."),
        ("## Done\n\nAll is ticked.", "done", "All is ticked."),
        ("```text\nblocked: no key\n```", "blocked", "no key"),
        ("```done\nall ticked", "done", "all ticked"),
        ("<answer>progress</answer> It moves.", "progress", "It moves."),
        ("<think>done? blocked?</think>\n1. _progress_, slowly", "progress", "slowly"),
        ("\x1b[1mdone\x1b[0m " + KEY, "done", "[masked]"),
        ("Not done.", "", None),
        *((answer, "", None) for answer in ("done-ish", "done_when fails", "Done? No.", "~~done~~ progress")),
        ("progressing", "", None),
        ("<think>done", "", None),
        ("", "", "no answer"),
    ],
)
def test_the_first_word_decides_case_and_markup_aside(answer, word, reason):
    review = review_in(answer)
    assert (review.word, review.reason) == (word, review.reason if reason is None else reason)


@given(st.text())
def test_any_answer_gives_one_short_printable_line(answer):
    reason = review_in(f"done {answer * 50}").reason
    assert (len(reason) <= 300, set(reason) & set("\n\r\x1b")) == (True, set())
