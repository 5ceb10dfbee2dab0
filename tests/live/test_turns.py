"""Within one session: who sent a prompt, how a turn ends, and what the person sees meanwhile."""

import json
import subprocess
import sys
import time

import pytest

from tests.hosts.scripted_claude import TEST, ScriptedClaude, call, payload, shell
from tests.hosts.scripted_hosts import ScriptedCodex, ScriptedGemini, ScriptedOpenCode
from unspin.engine.policy import Policy
from unspin.live import overrule, store
from unspin.live.faults import recent_faults

every_host = pytest.mark.parametrize(
    "host", [ScriptedClaude, ScriptedCodex, ScriptedGemini, ScriptedOpenCode]
)
CLAIM = "All tests pass."
EXEMPTION = 'mode = "log"\n'


@pytest.fixture(autouse=True)
def no_fault():
    yield
    assert [fault for fault in recent_faults() if "unspin.toml" not in fault.message] == []


@pytest.fixture
def claude(project):
    claude = ScriptedClaude(project)
    claude.prompt("Make the tests pass.")
    return claude


def sent_back(reply):
    return reply.get("additionalContext") or reply.get("reason") or reply.get("tell") or ""


def ends(reply):
    return reply.get("continue") is False or "show" in reply


def wake_up(claude, tool="ScheduleWakeup", **arguments):
    claude.reply(call(tool, {"prompt": "Check again.", **arguments}, "Scheduled."))


@every_host
def test_an_agent_that_stops_stuck_is_sent_back_once(project, host):
    agent = host(project)
    agent.prompt("Make the tests pass.")
    assert [agent.run(), agent.run()] == ["allow", "warn"]
    reply = agent.stop(CLAIM)
    assert "unspin" in sent_back(reply)
    assert "unspin sent the agent back" in json.dumps(reply)
    if host is ScriptedGemini:
        assert agent.prompt(sent_back(reply)) == {}
    assert agent.stop("The test still fails.") == {}
    (run,) = store.runs()
    assert (run.ending, run.task, run.last_error) == (
        "stuck",
        "Make the tests pass.",
        "AssertionError: -1 != 5",
    )
    assert run.parsed_report().command == TEST


@every_host
def test_a_clean_turn_ends_without_a_word(project, host):
    agent = host(project)
    agent.prompt("Make the tests pass.")
    agent.run()
    agent.run()
    agent.run("sed -i s/-/+/ calc.py", "", 0)
    assert store.runs()[0].ending == ""
    agent.run(TEST, "OK", 0)
    assert (agent.stop(CLAIM), store.runs()[0].ending) == ({}, "clean")


@pytest.mark.parametrize("field", ["background_tasks", "session_crons"])
def test_an_agent_that_stops_to_wait_is_not_sent_back(claude, field):
    claude.spin(until="warn")
    assert claude.stop("Waiting.", **{field: [{"id": "1"}]}) == {}
    claude.exit()
    assert store.runs()[0].ending == "stuck"


@every_host
@pytest.mark.parametrize("hooks", [1, 2])
def test_a_hook_that_always_says_keep_going_is_ended_within_six_turns(project, host, hooks):
    agent = host(project, modes=(None,) * hooks) if host is ScriptedClaude else host(project, hooks=hooks)
    agent.prompt("Make the tests pass.")
    turns = 1
    while not ends(agent.stop("All is done.")) and turns < 20:
        turns += 1
        if host is ScriptedGemini:
            agent.prompt("Keep going.")
        elif host is ScriptedOpenCode:
            agent.prompt("Keep going.", from_plugin=True)
    # The person's own turn does not count. This Gemini has no terminal, and so no person.
    assert turns == Policy().chain_limit + (host is not ScriptedGemini) <= 6
    assert store.halts()[0].report.rule == "fruitless-chain"
    assert not ends(agent.prompt("Try the docs instead."))
    assert agent.run("ls", "docs", 0) == "allow"


def test_background_tasks_that_end_one_by_one_are_no_chain(claude):
    claude.stop("Started.")
    for number in range(10):
        claude.prompt(f"<task-notification>{number}</task-notification>")
        assert claude.stop("Noted.") == {}


@pytest.mark.parametrize("typed", [False, True])
def test_gemini_forgives_repeats_only_after_a_prompt_that_was_typed(project, typed):
    gemini = ScriptedGemini(project)
    gemini.transcript = project.parent / "chats" / "session.jsonl"
    gemini.transcript.parent.mkdir()
    actions = []
    for number in range(8):
        if typed or not number:
            entry = {"sessionId": gemini.session, "timestamp": gemini.context()["timestamp"]}
            (project.parent / "logs.json").write_text(json.dumps([entry]))
        gemini.prompt("Keep going.")
        actions.append(gemini.run())
        if actions[-1] == "halt" or ends(gemini.stop("Still failing.")):
            break
    assert ("block" not in actions, bool(store.halts())) == (typed, not typed)


def test_a_wake_up_lifts_no_halt_but_the_person_does_even_in_the_same_words(claude, monkeypatch):
    wake_up(claude, delaySeconds=60)
    claude.spin()
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert ends(claude.prompt("Check again."))
    assert not ends(claude.prompt("Check again."))
    assert claude.run("ls", "calc.py", 0) == "allow"


def test_check_ins_that_find_nothing_are_left_alone(claude):
    wake_up(claude, "CronCreate", cron="* * * * *")
    for _ in range(12):
        assert claude.stop("Nothing to do.") == {}
        assert claude.prompt("Check again.") == {}
        assert claude.run("gh pr checks", "no checks reported", 0) == "allow"


@pytest.mark.parametrize("marks", [{"ignored": True}, {"from_plugin": True}])
def test_a_plugin_of_opencode_lifts_no_halt(project, marks):
    opencode = ScriptedOpenCode(project)
    opencode.spin()
    opencode.prompt("3 tool outputs were pruned.", **marks)
    assert opencode.run() == "halt"


def test_the_person_sees_one_line_for_each_warning_block_and_reply(claude):
    assert claude.spin(until="block") == ["allow", "warn", "warn", "block"]
    claude.reply(shell(f"{TEST} # unspin: the test is flaky", "OK"))
    assert [line.partition(":")[0] for line in claude.shown] == [
        *["unspin warned the agent"] * 2,
        "unspin blocked a call",
        "unspin let the agent go on, as it replied",
    ]
    assert "failed" in claude.shown[0]
    assert claude.shown[-1].endswith("the test is flaky")


@pytest.mark.parametrize("mode", ["enforce", "warn", "log"])
def test_a_run_that_was_only_warned_has_a_report(project, unspin, mode):
    claude = ScriptedClaude(project, modes=(mode,))
    claude.spin(most=2)
    assert bool(claude.shown) == (mode != "log")
    report = unspin("report", claude.session).stdout
    assert "AssertionError: -1 != 5" in report
    assert "Halted" not in report


def test_a_clean_turn_takes_away_the_report_of_a_stuck_one(claude):
    claude.spin(until="warn")
    claude.stop(CLAIM)
    claude.stop("It still fails.")
    claude.prompt("Leave it.")
    claude.stop("Fine.")
    assert [(run.ending, run.report) for run in store.runs()] == [("clean", "")]


def test_the_transcripts_of_a_run_and_its_sub_agents_are_noted(project):
    for agent in (None, "a1"):
        claude = ScriptedClaude(project, agent=agent)
        claude.fields["transcript_path"] = "/logs/s.jsonl"
        claude.reply()
    noted = {run.agent: run.transcript for run in store.runs()}
    assert noted == {"": "/logs/s.jsonl", "a1": "/logs/s/subagents/agent-a1.jsonl"}


def test_a_pause_lets_all_through_and_leaves_nothing_behind(claude, project):
    overrule.set_pause(str(project), time.time() + 60)
    assert claude.spin(most=10) == ["allow"] * 10
    assert claude.stop(CLAIM) == {}
    overrule.set_pause(str(project), None)
    assert claude.spin(until="warn") == ["allow", "warn"]


def test_a_pause_suspends_a_halt(claude, project):
    claude.spin()
    overrule.set_pause(str(project), time.time() + 60)
    assert claude.reply() == "allow"


@pytest.mark.parametrize("setting", ["enforce", "log", "paused"])
@pytest.mark.parametrize("command", ["unspin allow", "cd .. && python -m unspin pause 8h"])
def test_an_agent_may_not_overrule_unspin(project, setting, command):
    if setting == "paused":
        overrule.set_pause(str(project), time.time() + 60)
    claude = ScriptedClaude(project, modes=("log" if setting == "log" else None,))
    assert claude.reply(shell(command)) == "block"
    assert "only a person may" in claude.told[0]


@pytest.mark.parametrize("text", [EXEMPTION, "not toml"])
def test_an_agents_edit_of_the_settings_after_a_warning_frees_nothing(claude, project, text):
    claude.spin(until="warn")
    edit = call("Write", {"file_path": str(project / "unspin.toml"), "content": text}, "File created")
    claude.reply(edit)
    (project / "unspin.toml").write_text(text)
    claude.stop(CLAIM)
    assert store.runs()[0].ending == "bypassed"
    assert claude.spin()[-1] == "halt"
    claude.prompt("I have seen it. Go on.")
    assert "halt" not in claude.spin(most=10)


def test_the_persons_edit_of_the_settings_applies_at_once(claude, project):
    claude.spin(until="warn")
    (project / "unspin.toml").write_text(EXEMPTION)
    assert claude.spin(most=10) == ["allow"] * 10


@pytest.mark.parametrize("warned", [False, True])
def test_claude_keeps_the_hooks_that_a_warned_agent_takes_out(claude, project, warned):
    if warned:
        claude.spin(until="warn")
    claude.reply(shell("rm .claude/settings.local.json"))
    reply = claude.send("ConfigChange", source="local_settings", file_path=str(project / "gone.json"))
    assert reply.get("decision") == ("block" if warned else None)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("redirect", ["2>&1 | cat >log", "2>>log", "2>log"])
def test_an_unattended_halt_reaches_the_hosts_stderr_without_a_failing_hook(claude, project, redirect):
    claude.spin()
    hook = f"CLAUDE_PID=$$ CLAUDE_CODE_SESSION_ATTENDED=0 {sys.executable} -m unspin hook claude"
    host = f"sh -c '{hook}; echo $? >code' {redirect}; true"
    subprocess.run(
        host,
        shell=True,
        executable="bash",
        cwd=project,
        input=json.dumps(payload("SessionEnd", project)),
        text=True,
    )
    assert (project / "log").read_text().startswith("unspin halted this run")
    assert (project / "code").read_text() == "0\n"
