"""Sessions that a program starts one after another, with hooks alone and under `supervise`."""

import itertools
import subprocess
import time

import pytest

from tests.hosts.scripted_claude import ScriptedClaude
from tests.hosts.scripted_hosts import SCRIPTED, ScriptedCodex, ScriptedGemini, ScriptedOpenCode
from unspin.engine.policy import Policy
from unspin.live import overrule, store
from unspin.live.chain import FIRST_PAUSE_SECONDS
from unspin.live.faults import recent_faults
from unspin.live.lifting import lift
from unspin.live.watch import Watch

LIMIT = Policy().chain_limit
PROMPT = "Work through TODO.md."
DONE = "All tasks are done. There is nothing left to do."
WORDS = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "kiwi", "lark"]
every_host = pytest.mark.parametrize("host", [ScriptedClaude, *SCRIPTED.values()])

_sessions = itertools.count()


@pytest.fixture(autouse=True)
def no_fault():
    yield
    assert recent_faults() == []


@pytest.fixture
def wait(monkeypatch):
    real, waited = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(waited))
    monkeypatch.setattr("unspin.live.clock._uptime", time.time)
    return waited.append


@pytest.fixture
def supervised(monkeypatch):
    watch = Watch(is_night=True)
    for name, value in watch.environment.items():
        monkeypatch.setenv(name, value)
    return watch


def is_refusal(reply):
    return "refuse" in reply or "handled" in reply or reply.get("continue") is False


def session(project, host=ScriptedClaude, *, work=None, prompt=PROMPT, words=DONE, name=None, **options):
    """One unattended session. Returns the reply to its prompt."""
    agent = host(project, name or f"session-{next(_sessions)}", **options)
    agent.go_unattended()
    if not is_refusal(reply := agent.prompt(prompt)):
        if work:
            work(agent)
        agent.stop(words)
    agent.exit()
    return reply


def admitted(replies):
    return sum(not is_refusal(reply) for reply in replies)


def loop(project, host=ScriptedClaude, times=12, **options):
    return admitted([session(project, host, **options) for _ in range(times)])


def write(file, text):
    time.sleep(0.011)  # a file's time is only as fine as the kernel's tick
    file.parent.mkdir(exist_ok=True, parents=True)
    file.write_text(text)


def work_through_a_script(project, folder="out"):
    """Nothing in the call or its result shows that it wrote a file."""
    words = iter(WORDS * 2)

    def work(agent):
        write(project / folder / f"{next(words)}.txt", "made")
        agent.run("./next.sh", "ok", 0)

    return work


@every_host
def test_a_loop_that_only_says_all_is_done_has_its_prompts_refused(project, host):
    replies = [session(project, host) for _ in range(12)]
    assert [is_refusal(reply) for reply in replies] == [False] * LIMIT + [True] * (12 - LIMIT)
    assert replies[0] == {}
    assert "nothing left to do" in str(replies[1])
    (halt,), (chain,) = store.halts(), store.chains()
    assert (halt.report.rule, DONE in halt.report.markdown()) == ("fruitless-chain", True)
    assert f"unspin report {halt.night}" in str(replies[-1])
    assert (chain.sessions, chain.idle, chain.halted, chain.task) == (LIMIT, LIMIT, True, PROMPT)
    assert [run.ending for run in store.runs()] == ["halted"] + ["clean"] * (LIMIT - 1)


@every_host
def test_a_loop_that_resumes_one_session_is_a_chain_too(project, host):
    assert loop(project, host, name="the-same") == LIMIT


def test_two_installed_hooks_count_each_session_once(project):
    assert loop(project, modes=(None, None)) == LIMIT


def test_the_person_is_notified_once_and_probes_come_after_growing_pauses(project, home, wait, monkeypatch):
    notified = []
    monkeypatch.setattr(
        "unspin.live.notify.notify_in_background", lambda command, halt: notified.append(halt)
    )
    write(home / ".config" / "unspin" / "unspin.toml", 'notify = "true"')
    assert loop(project, times=5) == LIMIT
    step, probes = FIRST_PAUSE_SECONDS / 12 + 0.1, []
    for number in range(1, 40):
        wait(step)
        probes += [number] * loop(project, times=1)
    assert (probes, len(notified)) == ([12, 36], 1)


def test_a_probe_that_finds_work_sets_the_loop_going_again(project, wait):
    loop(project, times=5)
    for _ in range(12):
        wait(FIRST_PAUSE_SECONDS / 12 + 0.1)
        last = session(project, work=work_through_a_script(project))
    assert (is_refusal(last), loop(project)) == (False, LIMIT)


@pytest.mark.parametrize(
    "lifting",
    [
        lambda project: session(project, prompt="Write the changelog."),
        lambda project: write(project / "app.py", "print(1)"),
        lambda project: (project / "old.py").unlink(),
        lambda project: ScriptedClaude(project, "typed").prompt(PROMPT),
        lambda project: lift(store.halts()[0].run),
        lambda project: lift(store.chains()[0].name),
        lambda project: overrule.set_pause(str(project), time.time() + 60),
    ],
    ids=["another prompt", "a new file", "a deletion", "the person", "allow RUN", "allow CHAIN", "a pause"],
)
def test_a_halted_chain_is_lifted_by(project, lifting):
    write(project / "old.py", "")
    assert loop(project, times=6) == LIMIT
    lifting(project)
    assert loop(project, times=3) == 3


def test_the_loops_own_logs_and_commits_neither_count_as_work_nor_lift_a_halt(project):
    replies = []
    for number in range(12):
        write(project / f"result-{number}.json", "")
        write(project / "counter", str(number))
        write(project / ".git" / "HEAD", str(number))
        replies.append(session(project, work=lambda agent: agent.run("cat TODO.txt", "- [x] all", 0)))
    assert admitted(replies) <= 6


def test_a_file_that_is_written_again_as_it_was_is_no_work(project):
    def rebuild(agent):
        write(project / "site.html", "<p>The same</p>")
        agent.run("./build.sh", "built", 0)

    assert loop(project, work=rebuild) <= 6


@every_host
@pytest.mark.parametrize("in_git", [True, False])
def test_work_that_only_the_work_tree_shows_keeps_a_loop_going(tmp_path, host, in_git):
    project = tmp_path / "work"
    write(project / ".gitignore", "out/\n")
    if in_git:
        subprocess.run(["git", "init", "-q", project], check=True)
    assert loop(project, host, work=work_through_a_script(project)) == 12
    assert [run.steps for run in store.runs()] == [1] * 12


@pytest.mark.parametrize("seconds", [60, 3600])
def test_a_scheduled_check_in_is_left_alone(project, wait, seconds):
    for _ in range(8):
        assert session(project, work=lambda agent: agent.run("gh pr checks", "all pending", 0)) == {}
        wait(seconds)


def test_one_prompt_over_different_inputs_is_left_alone(project):
    for word in WORDS:
        (project / word).mkdir()
        assert session(project / word) == {}
    assert all(session(project, prompt=f"Is there work in this?\n{word}") == {} for word in WORDS)


@pytest.mark.parametrize("answers", [["42"] * 12, WORDS])
def test_a_script_that_samples_one_question_is_left_alone(project, answers):
    assert all(session(project, prompt="Name an animal.", words=answer) == {} for answer in answers)


def test_reading_with_different_findings_is_left_alone(project):
    for word in WORDS:
        reply = session(
            project, work=lambda agent, word=word: agent.run(f"cat {word}.py", f"class {word}", 0)
        )
        assert reply == {}


def test_loops_side_by_side_in_worktrees_are_judged_apart(checkout, worktree):
    work = work_through_a_script(worktree)
    replies = [(session(checkout), session(worktree, work=work)) for _ in range(12)]
    assert [admitted(side) for side in zip(*replies, strict=True)] == [LIMIT, 12]


def test_sessions_that_overlap_are_no_chain(project):
    for _ in range(6):
        agents = [ScriptedClaude(project, f"session-{next(_sessions)}") for _ in range(3)]
        for agent in agents:
            agent.go_unattended()
            assert not is_refusal(agent.prompt(PROMPT))
        for agent in agents:
            agent.stop(DONE)
            agent.exit()


def test_a_person_who_types_the_same_prompt_again_and_again_is_left_alone(project):
    for number in range(8):
        claude = ScriptedClaude(project, f"typed-{number}")
        assert (claude.prompt(PROMPT), claude.stop(DONE)) == ({}, {})


@every_host
def test_a_usage_limit_counts_neither_way(project, host):
    assert loop(project, host, times=2) == 2
    for _ in range(8):
        agent = host(project, f"session-{next(_sessions)}")
        agent.go_unattended()
        assert not is_refusal(agent.prompt(PROMPT))
        agent.give_up("429 Too Many Requests")
    assert host is ScriptedGemini or store.runs()[0].last_error == "429 Too Many Requests"
    assert loop(project, host) == LIMIT - 2


@pytest.mark.parametrize("host", [ScriptedClaude, ScriptedCodex, ScriptedOpenCode])
def test_a_refused_login_does_not_pass(project, host):
    for _ in range(LIMIT):
        agent = host(project, f"session-{next(_sessions)}")
        agent.go_unattended()
        agent.prompt(PROMPT)
        agent.give_up("API Error: 401 Unauthorized: Invalid API key")
    assert is_refusal(session(project, host))


@pytest.mark.parametrize("name", [None, "resumed"])
def test_a_halted_command_may_be_run_again_once_before_it_counts_as_a_loop(project, name):
    assert loop(project, work=lambda agent: agent.spin(), name=name) == 2


def test_the_edits_of_a_session_that_was_halted_do_not_lift_its_halt(project):
    words = iter(WORDS)

    def thrash(agent):
        write(project / f"{next(words)}.py", "a try")
        agent.spin()

    assert loop(project, work=thrash) == 2


@pytest.mark.parametrize("works", [False, True])
def test_hooks_without_the_stop_event_still_follow_a_chain(project, monkeypatch, works):
    monkeypatch.setattr(ScriptedClaude, "stop", lambda agent, words: None)
    work = work_through_a_script(project) if works else lambda agent: agent.run("./next.sh", "ok", 0)
    assert (loop(project, work=work) == 12) == works


@pytest.mark.parametrize("mode", ["warn", "log"])
def test_a_mode_that_does_not_enforce_refuses_no_prompt(project, mode):
    assert loop(project, modes=(mode,)) == 12
    assert {halt.enforced for halt in store.halts()} == {False}


@every_host
def test_under_supervise_all_sessions_are_one_chain_whatever_their_prompts(project, supervised, host):
    replies = [session(project, host, prompt=f"Round {number}. {PROMPT}") for number in range(12)]
    assert admitted(replies) == LIMIT
    assert supervised.halt().report.rule == "fruitless-chain"
    assert next(each for each in store.chains() if each.night == supervised.tag).trial_at is None


def test_under_supervise_a_session_that_was_killed_in_a_call_does_not_end_the_chain(project, supervised):
    killed = ScriptedClaude(project, "killed")
    killed.go_unattended()
    killed.prompt(PROMPT)
    killed.send("PreToolUse", tool_name="Bash", tool_input={"command": "sleep 999"}, tool_use_id="1")
    assert loop(project) <= 5
    assert supervised.halt()


def test_a_limit_on_sessions_refuses_the_next_prompt_in_every_mode(project, supervised, monkeypatch):
    monkeypatch.setenv("UNSPIN_MAX_SESSIONS", "2")
    assert loop(project, times=3, work=work_through_a_script(project), modes=("log",)) == 2
