"""A reviewer beside the hook: under `supervise`, and from the person's settings with hooks alone."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

from tests.hosts.scripted_claude import ScriptedClaude, call
from tests.live.test_chains import LIMIT, is_refusal, session, wait, work_through_a_script  # noqa: F401
from tests.review.reviewers import ScriptedReviewer
from tests.review.test_scan import write_settings
from unspin.install.hooks import install
from unspin.live import overrule, store
from unspin.live.database import reading
from unspin.live.faults import recent_faults

pytestmark = pytest.mark.skipif(os.name != "posix", reason="a reviewer needs POSIX")


def questions_out():
    with reading() as database:
        return database.execute("SELECT count(*) FROM reviews WHERE answered IS NULL").fetchone()[0]


def await_answers():
    deadline = time.monotonic() + 60
    while questions_out():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def reviewer(tmp_path):
    """Sets one. It answers only while the file `gate` exists."""

    def of(*answers, more=""):
        scripted = ScriptedReviewer(tmp_path, *answers)
        scripted.gate = tmp_path / "gate"
        scripted.gate.touch()
        command = f"until [ -e {scripted.gate} ]; do sleep 0.02; done; {scripted.command}"
        write_settings(f"review = {json.dumps(command)}\n{more}")
        return scripted

    yield of
    (tmp_path / "gate").touch()


def patient_loop(project, times, **options):
    """Each answer is in before the next session. Returns how many ran."""
    ran = 0
    for _ in range(times):
        ran += not is_refusal(session(project, **options))
        await_answers()
    return ran


def test_with_hooks_alone_a_busy_loop_is_halted_at_its_next_prompt(project, reviewer, unspin):
    scripted = reviewer("progress", "circling. It <b>only</b> renames ![x](http://example.com/x).")
    assert patient_loop(project, 9, work=work_through_a_script(project), words="Made one.") == 6
    shown = unspin("report").stdout
    assert shown.startswith("# Circling: in a model's opinion, the agent is busy and gets nowhere: «`It only")
    assert "- Reviewer: 2 questions, about $0.0" in shown
    assert all(
        f"```\n{question}```" in unspin("report", "--reviews").stdout for question in scripted.questions
    )
    report = json.loads(unspin("report", "--json").stdout)
    assert [record["review"][:8] for record in report["journal"]] == ["", "", "progress", "", "", "circling"]


def test_no_hook_waits_and_a_late_answer_halts_only_when_the_session_has_ended(project, reviewer):
    scripted, work = reviewer("blocked"), work_through_a_script(project)
    scripted.gate.unlink()
    assert not any(is_refusal(session(project, work=work)) for _ in range(7))

    def answered_meanwhile(agent):
        scripted.gate.touch()
        await_answers()
        work(agent)
        assert agent.stop_reason is None

    session(project, work=answered_meanwhile)
    assert ([halt.report.outcome for halt in store.halts()], len(scripted.questions)) == (["blocked"], 1)


def test_the_question_is_put_afresh_if_the_work_has_gone_on_before_the_answer_is_heeded(project, reviewer):
    scripted, work = reviewer("blocked", "progress"), work_through_a_script(project)
    scripted.gate.unlink()
    for each in (work, None, None):
        session(project, work=each)
    session(project, work=lambda agent: (scripted.gate.touch(), await_answers(), work(agent)))
    await_answers()
    assert (patient_loop(project, 2, work=work), store.halts(), len(scripted.questions)) == (2, [], 2)


def test_a_step_rules_halt_does_not_shut_later_check_ins_out(project, reviewer, wait):  # noqa: F811
    reviewer("waiting")
    for number in range(10):
        assert patient_loop(project, 1, work=ScriptedClaude.spin if number == 4 else None) == 1
        wait(920)
    assert len(store.halts()) == 1


@pytest.mark.parametrize(("answer", "later"), [("done", 0), ("waiting", 3)])
def test_the_reviewer_judges_the_trial_session_after_its_own_halt(project, reviewer, wait, answer, later):  # noqa: F811
    reviewer("done", answer)
    assert patient_loop(project, 5) == 3
    wait(620)
    assert (patient_loop(project, 1), patient_loop(project, 3)) == (1, later)


def test_in_the_mode_warn_the_next_session_and_the_person_are_told(project, reviewer):
    reviewer("circling It renames.", more="mode = 'warn'")
    work = work_through_a_script(project)
    assert patient_loop(project, 3, work=work) == 3
    reply = session(project, work=work)
    assert ("It renames." in reply["additionalContext"], "It renames." in reply["systemMessage"]) == (
        True,
        True,
    )


def test_the_session_rule_waits_only_so_long_for_a_reviewer_that_hangs(project, reviewer):
    reviewer("waiting").gate.unlink()
    assert sum(not is_refusal(session(project)) for _ in range(12)) == 2 * LIMIT


def test_idle_sessions_that_are_excused_go_on_and_hear_nothing(project, reviewer):
    reviewer("waiting")
    assert (patient_loop(project, 10), session(project)) == (10, {})


def test_a_failure_leaves_it_to_the_rules_and_shows_in_the_summary_and_the_status(project, reviewer, unspin):
    reviewer("Out of credit")
    assert patient_loop(project, 9) == LIMIT
    assert "It failed on 2" in unspin("report").stdout
    assert "the reviewer failed, so the rules decided" in unspin("status").stdout


def test_a_question_whose_process_was_lost_counts_as_a_failure(project, reviewer, wait):  # noqa: F811
    reviewer("waiting", more="review_seconds = 20").gate.unlink()
    for _ in range(LIMIT):
        session(project)
    wait(51)
    assert is_refusal(session(project))


def test_a_loop_that_sleeps_between_sessions_is_reviewed(project, reviewer, wait):  # noqa: F811
    reviewer("done")
    refusals = []
    for _ in range(4):
        refusals.append(is_refusal(session(project)))
        await_answers()
        wait(620)
    assert refusals == [False, False, False, True]


def test_turns_that_a_stop_hook_continues_are_reviewed_and_a_persons_are_not(project, reviewer):
    scripted, claude, work = reviewer("circling"), ScriptedClaude(project), work_through_a_script(project)
    for _ in range(6):
        claude.prompt()
        work(claude)
        claude.stop("Made one.")
    assert (questions_out(), scripted.questions) == (0, [])
    for number in range(3):
        claude.reply(call("Write", {"file_path": f"{number}.py", "content": "a" * number}, "Written."))
        claude.stop(f"Made {number}.")
        await_answers()
    assert "In a model's opinion" in claude.stop_reason


def test_in_a_long_session_the_agent_is_told_and_then_halted(project, reviewer):
    reviewer("circling You read one file for ever.")
    claude, actions = ScriptedClaude(project), []
    claude.go_unattended()
    claude.prompt()
    while "halt" not in actions and len(actions) < 60:
        text = "\n".join(
            f"{chr(97 + len(actions) % 26) * (1 + len(actions) // 26)}_{row}_x" for row in "abcdefgh"
        )
        actions.append(claude.reply(call("Read", {"file_path": "a.py", "offset": len(actions) * 8}, text)))
        await_answers()
    assert [(n, action) for n, action in enumerate(actions, 1) if action != "allow"] == [
        (26, "warn"),
        (37, "halt"),
    ]
    assert "You read one file for ever." in claude.told[0]


def test_a_pause_asks_nothing(project, reviewer):
    scripted = reviewer("done")
    overrule.set_pause(store.project_key(str(project)), time.time() + 3600)
    assert (patient_loop(project, 7), scripted.questions) == (7, [])


def test_after_a_pause_the_reviewer_still_knows_the_task(project, reviewer):
    scripted, claude = reviewer("progress"), ScriptedClaude(project)
    claude.prompt("Watch the deploy.")
    for number, until in enumerate([time.time() + 3600, None, None]):
        overrule.set_pause(store.project_key(str(project)), until)
        claude.stop(f"Looked {number} times.")
    await_answers()
    assert "Watch the deploy." in scripted.questions[0]


def test_allow_lifts_the_halt_and_lets_that_answer_pass(project, reviewer, unspin):
    reviewer("circling")
    work = work_through_a_script(project)
    assert patient_loop(project, 5, work=work) == 3
    assert "The loop's next session will run." in unspin("allow").stdout
    assert patient_loop(project, 7, work=work) == 7


@pytest.mark.parametrize("line", ["review = 'touch ran'", "review_seconds = 5"])
def test_a_project_may_not_name_a_reviewer(project, unspin, line):
    (project / "unspin.toml").write_text(f"\n{line}\n")
    assert (patient_loop(project, 4), (project / "ran").exists()) == (4, False)
    assert "unspin.toml:2: review" in unspin("status").stdout


def test_status_names_a_reviewer_that_cannot_start(unspin):
    write_settings("review = 'no-such-llm'")
    assert "Problem: the reviewer 'no-such-llm' cannot start" in unspin("status").stdout


LOOP = f"""
import sys
from pathlib import Path
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.review.test_live import await_answers, session, work_through_a_script
work = work_through_a_script(Path.cwd())
for _ in range(int(sys.argv[1])):
    session(Path.cwd(), work=work, words="Made one.")
    if sys.argv[2] == "patient":
        await_answers()
"""


@pytest.fixture
def supervise(project, unspin):
    install(["claude"], project)

    def run(*options, sessions=9, manner="patient"):
        return unspin("supervise", *options, "--", sys.executable, "-c", LOOP, sessions, manner)

    return run


@pytest.mark.parametrize(("word", "code"), [("done", 3), ("blocked", 4), ("circling", 3)])
def test_supervise_ends_with_the_reviewers_outcome(supervise, word, code):
    done = supervise("--review", f"echo {word} So it seems.")
    assert (done.returncode, f"\n# {word.capitalize()}: in a model's opinion" in done.stderr) == (code, True)
    assert f"--review 'echo {word} So it seems.'" in done.stderr


def test_the_word_done_exits_0_only_with_the_persons_check(supervise):
    assert supervise("--review", "echo done", "--done-when", "true").returncode == 0


def test_a_healthy_night_has_the_latest_opinion_in_its_summary(supervise, reviewer):
    scripted = reviewer("progress. It began.", "progress. It goes on.")
    done = supervise(sessions=6)
    assert (done.returncode, len(scripted.questions)) == (0, 2)
    assert "A model's opinion, at session 6:\n\n    progress: It goes on." in done.stderr


@pytest.mark.parametrize("budget", [["--max-cost", "0.015"], ["--max-tokens", "1000"]])
def test_reviews_count_towards_the_budget(supervise, budget):
    done = supervise("--review", "echo progress", *budget)
    assert (done.returncode, "# Budget: " in done.stderr) == (3, True), done.stderr


def test_a_reviewer_that_hangs_is_ended_with_the_night(supervise, project):
    done = supervise("--review", "echo $$ > ../pid; exec sleep 300", manner="hasty")
    assert (done.returncode, "failed to answer 1" in done.stderr) == (0, True), done.stderr
    assert recent_faults() == []
    with pytest.raises(ProcessLookupError):
        os.kill(int((project.parent / "pid").read_text()), 0)


def test_nothing_is_started_if_the_reviewer_cannot(supervise):
    done = supervise("--review", "no-such-llm")
    assert (done.returncode, store.runs()) == (78, [])
    assert "nothing was started, because the reviewer 'no-such-llm' cannot start" in done.stderr


@pytest.mark.parametrize(("word", "code"), [("blocked", 4), ("circling", 3), ("done", 0), ("what?", 0)])
def test_fail_if_stuck_asks_about_the_last_session(supervise, tmp_path, word, code):
    scripted = ScriptedReviewer(tmp_path, word)
    done = supervise("--review", scripted.command, "--fail-if-stuck", sessions=1)
    assert (done.returncode, "The run has ended" in scripted.questions[0]) == (code, True), done.stderr


def test_a_reviewer_that_starts_an_agent_does_not_join_the_loop(supervise, tmp_path):
    (tmp_path / "agent.py").write_text(LOOP)
    agent = f"cd {tmp_path} && {sys.executable} agent.py 1 hasty; echo progress"
    assert (supervise("--review", agent, sessions=4).returncode, len(store.runs())) == (0, 4)
