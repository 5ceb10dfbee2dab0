"""What ends a loop before its guard does, and what the person finds afterwards."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dispatch.plans import listen
from tests.loops.conftest import AGENT
from tests.process.waiting import default_signals, is_alive, pid_in, wait_for
from unspin.dispatch.setbacks import logged_setbacks

GUARD = 'after 5 tries: stop and warn "nothing writes the flag"'
BLOCKED = f"{AGENT} > /dev/null; echo 'I could not do this: the key is missing.'"


@pytest.fixture(autouse=True)
def unspin_on_path(monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


@pytest.mark.parametrize("tail", ["", " | grep pass"])
def test_the_second_strike_of_a_check_ends_the_loop_and_the_next_run_calls_no_agent(bench, home, tail):
    notified = listen(home)
    text = f'done when "unspin run flag -- test -e flag{tail}" passes\n{GUARD}'
    for _ in range(2):
        result = bench.run(text)
        assert (result.code, bench.calls) == (3, ["plan", "act"] * 2)
        assert "# Halted: two-strikes" in result.out
        assert "- 2: `test -e flag`: failure" in result.out
        assert 'unspin reset "flag" --note' in result.out
    assert notified.read_text().count("# Halted") == 2


@pytest.mark.parametrize(("command", "tries"), [("no-such-runner test", 1), ("./not-written-yet.sh", 2)])
def test_a_check_that_cannot_be_started_does_not_use_every_try(bench, command, tries):
    result = bench.run(f"check: {command}\n{GUARD}")
    assert (result.code, bench.calls.count("act")) == (3, tries)
    assert "The check cannot be started" in result.out


def test_a_check_that_the_agent_is_to_write_gets_its_chance(bench):
    agent = "cat > /dev/null; [ -e once ] && echo true > t.sh && chmod +x t.sh; touch once; echo ok"
    assert bench.run(f"check: ./t.sh\neach cycle: act, observe\n{GUARD}", agent=agent).code == 0


def test_an_agent_that_could_not_is_blocked_and_its_words_reach_the_person(bench, home):
    notified = listen(home)
    result = bench.run(
        f"check: false\nwhen blocked: ask a human\nwhen it fails: reflect\n{GUARD}", agent=BLOCKED
    )
    assert (result.code, bench.calls) == (4, ["plan", "act"])
    assert '"I could not do this:"' in bench.prompts("act")[0]
    (kept,) = bench.project.glob(".agentic/loops/*/report.md")
    assert all("the key is missing" in text for text in (result.out, notified.read_text(), kept.read_text()))


def test_checks_that_pass_outrank_an_agent_that_could_not(bench):
    assert bench.run(f"check: true\nwhen blocked: stop\n{GUARD}", agent=BLOCKED).code == 0


def test_a_stop_is_kept_with_its_message_and_printed_as_json(bench, unspin):
    stages = [("a", "true"), ("b", "false"), ("c", "true")]
    body = f"    goal: g\n    each cycle: observe\n    {GUARD.replace('5', '2')}\n"
    bench.write('pipeline "p":\n' + "".join(f'  stage "{n}":\n    check: {c}\n{body}' for n, c in stages))

    done = unspin("loop", "run", "a.loop", "--json")

    loops = list(map(json.loads, done.stdout.splitlines()))
    assert [(loop["name"], loop["outcome"], loop["tries"]) for loop in loops] == [
        ("a", "done", 1),
        ("b", "stopped", 2),
        ("c", "not-started", 0),
    ]
    assert (done.returncode, loops[1]["warning"]) == (3, "nothing writes the flag")
    assert "nothing writes the flag" in Path(loops[1]["report_file"]).read_text()
    ((setback,), _) = logged_setbacks(bench.project)
    assert bench.project / setback.details == Path(loops[1]["report_file"])
    assert "nothing writes the flag" in setback.report.reason
    assert setback.report.resume.endswith("unspin loop run a.loop --json")


def test_run_warns_of_a_missing_guard_and_of_a_goal_cut_short(bench):
    result = bench.run("loop:\n  goal: fix issue #42\n  check: true")
    assert result.code == 0
    assert "a.loop:1: a failing check is tried up to 25 times" in result.err
    assert "a.loop:2: `#` starts a comment, which cuts off `#42`" in result.err


def test_run_refuses_a_command_cut_short(bench):
    result = bench.run("check: echo app.test/#/health && false")
    assert (result.code, bench.calls) == (2, [])
    assert "a.loop:3: `#` starts a comment, which cuts off `#/health && false`" in result.err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_no_output_behind(bench, tmp_path, number):
    (temp := tmp_path / "temp").mkdir()
    bench.write(f"check: true\n{GUARD}")
    agent = "echo private; echo $$ > pid; exec sleep 600"
    command = [sys.executable, "-m", "unspin", "loop", "run", "a.loop", "--agent-command", agent]
    with subprocess.Popen(
        command, env={**os.environ, "TMPDIR": str(temp)}, preexec_fn=default_signals
    ) as run:
        pid = pid_in(bench.project / "pid")
        run.send_signal(number)
    wait_for(lambda: not is_alive(pid) and not list(temp.glob("*/std*")))
    assert number == signal.SIGKILL or (run.returncode, list(temp.iterdir())) == (128 + number, [])
