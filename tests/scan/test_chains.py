import json

import pytest

from tests.transcripts import writers
from tests.transcripts.writers import FAILURE, PROJECT, START, claude_result, claude_session, lines

DONE = "All tasks are complete. There is nothing left to do."
LOOK = [("git status --short", "clean", 0)]
WORDS = ("ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "koi", "lark")


@pytest.fixture
def history(home):
    """Saves 12 sessions of `claude -p`. `session(n)` gives what differs from a loop whose work is done."""

    def history(session=lambda n: {}):
        folder = home / ".claude/projects/-shop"
        folder.mkdir(parents=True, exist_ok=True)
        for n in range(12):
            name = f"{(n + 3) * 5 % 12:x}-session-{n}"  # Files are not in the order of their sessions.
            usual = {"story": LOOK, "words": DONE, "start": START + 30 * n, "cost": 0.5}
            (folder / f"{name}.jsonl").write_text(claude_session(name, **usual | session(n)))
        return folder

    return history


def test_a_loop_in_the_history_is_found_and_its_waste_is_in_dollars(scan, history):
    history()
    (chain,) = scan("--json").runs.values()
    after = 12 - chain["halt_session"]
    assert 3 <= chain["halt_session"] <= 5
    assert (chain["run"], chain["rule"], chain["ending"]) == ("3-session-0", "fruitless-chain", "halted")
    assert [member["run"].rpartition("-")[2] for member in chain["chain"]] == [*map(str, range(12))]
    assert (chain["sessions"], chain["cost"], chain["cost_after_halt"]) == (12, 6, after / 2)
    assert chain["after_halt"]["seconds"] == after * 15
    summary = scan().out
    assert f"After the halt came {after} sessions" in summary
    assert f"which cost ${after / 2:.2f}." in summary
    assert "estimate" not in summary


def test_report_takes_the_id_that_the_scan_shows(scan, history, unspin):
    history()
    assert scan().out.endswith("unspin report 3-session-0\n")
    report = unspin("report", "3-session-0").stdout
    assert report.startswith("# Done: unspin would have halted it")
    assert DONE in report


@pytest.mark.parametrize(
    "session",
    [
        pytest.param(lambda n: {"start": START + 3600 * n}, id="a scheduled check-in"),
        pytest.param(lambda n: {"start": START + 120 * n}, id="cron, every other minute"),
        pytest.param(lambda n: {"prompt": f"Review {WORDS[n]}.py"}, id="other prompts"),
        pytest.param(lambda n: {"cwd": f"{PROJECT}-{n}"}, id="worktrees"),
        pytest.param(lambda n: {"start": START + n}, id="side by side"),
        pytest.param(lambda n: {"entrypoint": "cli"}, id="a person at the terminal"),
        pytest.param(lambda n: {"story": [("cat inbox.txt", f"about the {WORDS[n]}", 0)]}, id="other inputs"),
        pytest.param(lambda n: {"story": [(f"echo x > {WORDS[n]}.py", "", 0)]}, id="work through the shell"),
        pytest.param(lambda n: {"story": [], "prompt": "What is 6 times 7?", "words": "42"}, id="samples"),
    ],
)
def test_sessions_that_are_no_wasteful_loop_stay_runs_of_their_own(scan, history, session):
    history(session)
    runs = scan("--json").runs.values()
    assert [(run["halt_session"], run["chain"]) for run in runs] == [(None, None)] * 12
    assert [run["file"] for run in runs] == sorted(run["file"] for run in runs)


def test_the_sessions_of_a_healthy_loop_carry_its_outcome_and_report_sums_it_up(scan, history, unspin):
    history(lambda n: {"story": [(f"echo x > {WORDS[n]}.py", "", 0)]})
    runs = scan("--json").runs.values()
    assert {(run["loop"], run["outcome"]) for run in runs} == {("3-session-0", "finished")}
    assert sorted(record["number"] for run in runs for record in run["journal"]) == [*range(1, 13)]
    assert "12 sessions" in unspin("report", "3-session-0").stdout


@pytest.mark.parametrize(
    "session",
    [
        pytest.param(lambda n: {"prompt": f"Iteration {n} of 12: do the next task."}, id="a number"),
        pytest.param(
            lambda n: {
                "prompt": "Do the next task. " + " ".join(f"The {word} is fed." for word in WORDS[:n]),
                "story": [(f"echo 'The {WORDS[n]} is fed.' >> NOTES.md", "", 0)],
            },
            id="the notes in the prompt",
        ),
        pytest.param(
            lambda n: (
                {"prompt": "Commit all.", "story": [("git commit -am Notes", "[main 1a2b3c4] Notes", 0)]}
                if n % 2
                else {}
            ),
            id="a second session that commits",
        ),
    ],
)
def test_the_history_is_grouped_as_hooks_would_group_it(scan, history, session):
    history(session)
    assert [run["outcome"] for run in scan("--json").runs.values() if run["chain"]] == ["done"]


def test_work_that_a_sub_agent_does_is_its_sessions(scan, history):
    folder = history()
    for n, session in enumerate(sorted(folder.iterdir())):
        marks = {"sessionId": session.stem, "isSidechain": True, "agentId": "a"}
        (folder / session.stem / "subagents").mkdir(parents=True)
        work = writers.claude_code([(f"echo x > {WORDS[n]}.py", "", 0)], **marks)
        (folder / session.stem / "subagents/agent-a.jsonl").write_text(work)
    assert "No run would have been halted, of 24 runs" in scan().out


def test_a_session_that_is_halted_alone_stands_apart_and_hides_no_loop_after_it(scan, history):
    history(lambda n: {"story": [FAILURE] * 8, "start": START - 70} if n == 0 else {})
    assert sorted((run["sessions"], run["rule"]) for run in scan("--json").runs.values()) == [
        (1, "repeated-failure"),
        (11, "fruitless-chain"),
    ]


def test_useful_work_after_the_halt_is_not_passed_off_as_waste(scan, history):
    history(lambda n: {"story": [("echo x > cart.py", "", 0)]} if n == 10 else {})
    assert "Not all was waste: after the halt, 1 turn changed more than notes." in scan().out


def test_an_estimate_is_said_to_be_one_and_an_unknown_price_is_not_zero(scan, history):
    history(lambda n: {"cost": None})
    assert "which cost an estimated $0.0" in scan().out
    history(lambda n: {"cost": None, "model": "home-grown"})
    summary, (chain,) = scan().out, scan("--json").runs.values()
    assert "No price is known for the model home-grown" in summary
    assert "$" not in summary
    assert (chain["cost"], chain["cost_after_halt"]) == (None, None)


def test_a_halt_within_a_turn_gets_its_share_of_the_turns_cost(scan, project):
    (project / "log").write_text(writers.claude_stream([FAILURE] * 12) + claude_result("Stuck.", cost=1.2))
    (run,) = scan("--json", "log").runs.values()
    assert run["cost_after_halt"] == pytest.approx((12 - run["halt"]) / 10)
    assert (run["cost"], run["cost_is_estimate"]) == (1.2, True)


@pytest.fixture
def results(project):
    """What a loop left behind, whose work was done in its second session."""
    (project / "out").mkdir()
    for n in range(1, 13):
        work = (
            {"words": f"Added the {WORDS[n]}.", "turns": 30, "duration_ms": 600_000}
            if n < 3
            else {"words": DONE}
        )
        (project / "out" / f"{n}.json").write_text(claude_result(name=f"s{n}", **work))
    return project / "out"


def test_printed_results_are_runs_and_with_chain_one_loop(scan, results):
    alone = scan("out").out
    assert "No run would have been halted, of 12 runs" in alone
    assert "add --chain" in alone
    for given in (["out"], ["out/*.json"], [f"out/{n}.json" for n in range(1, 13)]):
        done = scan("--json", "--chain", "--fail-on-halt", *given)
        (chain,) = done.runs.values()
        assert [member["run"] for member in chain["chain"]] == [f"s{n}" for n in range(1, 13)]
        assert 5 <= chain["halt_session"] <= 7
        assert (done.code, done.err) == (3, "")
    assert DONE in scan("--chain", "out").out


def test_files_that_a_shell_sorted_by_letter_are_pointed_out(scan, results):
    assert "12.json was given before" in scan("--chain", *sorted(results.iterdir())).err


def test_a_session_saved_as_result_stream_and_cut_stream_counts_once(scan, results):
    stream = writers.claude_stream(LOOK).replace("stream-1", "s5") + (results / "5.json").read_text()
    (results / "5_stream.json").write_text(stream)
    (results / "5_stream_cut.json").write_text(stream.rpartition('{"type": "result"')[0])
    (chain,) = scan("--json", "--chain", "out").runs.values()
    assert (chain["sessions"], chain["steps"], chain["cost"]) == (12, 1, 3)


@pytest.mark.parametrize("name", ["s{}", "resumed"])
def test_sessions_appended_to_one_file_or_piped_in_are_a_chain_too(unspin, name):
    log = "".join(claude_result(DONE, name.format(n)) for n in range(8))
    chain = json.loads(unspin("scan", "--json", "--chain", "-", stdin=log).stdout)
    assert (chain["sessions"], chain["cost"], chain["rule"]) == (8, 2, "fruitless-chain")


@pytest.mark.parametrize(("text", "is_halted"), [(DONE, True), ("API Error: 529 Overloaded", False)])
def test_in_a_chain_plain_text_is_a_sessions_last_words(scan, project, text, is_halted):
    for n in range(9):
        (project / f"{n}.log").write_text(f"{text}\r\n", encoding="utf-8-sig")
    assert scan("--chain", "--fail-on-halt", "*.log").code == 3 * is_halted
    assert "Read as plain text, with last words but no calls: 9 files." in scan("--chain", "*.log").out
    assert scan("0.log").code == 2


def test_a_stop_hook_that_keeps_an_idle_agent_going_is_a_chain_within_one_session(scan, project):
    nudge = {"type": "user", "isMeta": True, "message": {"content": "Stop hook feedback:\nKeep going."}}
    reply = {"type": "assistant", "message": {"content": DONE}}
    more = lines({**record, "sessionId": "s"} for record in [nudge, reply] * 8)
    (project / "log").write_text(claude_session("s", LOOK, DONE, START) + more)
    run = scan("--json", "log").runs["s"]
    assert (run["rule"], run["halt_session"], run["sessions"]) == ("fruitless-chain", 1, 1)


def test_chain_without_files_says_what_to_do(scan):
    done = scan("--chain")
    assert (done.code, "finds chains by itself" in done.err) == (2, True)
