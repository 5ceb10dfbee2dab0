"""Holding, resuming and answering under `supervise`, with processes that talk to the hook as Codex does."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.test_supervise import host, installed, run, set_notify, start  # noqa: F401
from unspin.hosts.table import HOSTS
from unspin.install.hooks import install
from unspin.process.family import is_alive, program_of, tree_of
from unspin.supervise import host_errors, silence, waiting
from unspin.supervise.resuming import resumed

pytestmark = pytest.mark.skipif(os.name != "posix", reason="supervise needs POSIX")

LIMIT, LONG_LIMIT = (f"You've hit your usage limit. Try again in {wait}." for wait in ("1s", "2 hours"))
OUTAGE, BAD_KEY, QUESTION = "unexpected status 503", "Incorrect API key provided", "Is it CSV or Parquet?"
SESSION = """
    log = Path("../sessions")
    reply = str(codex.prompt("Work through the list."))
    if "refused this prompt" in reply:
        sys.exit()
    number = len(log.read_text().splitlines()) if log.exists() else 0
    with log.open("a") as file:
        print(__import__("json").dumps([time.time(), sys.argv[1:], reply]), file=file)
    for deed in PLAN[min(number, len(PLAN) - 1)].split(" + "):
        if deed == "work":
            Path(f"part{number}.py").write_text(str(number)); spend(codex, 1000)
            codex.run(f"./make {number}", "", 0)
        elif deed == "hang":
            print(flush=True); time.sleep(300)
        elif deed == "crash":
            print("thread 'main' panicked at lib.rs:7", file=sys.stderr, flush=True); os.kill(os.getpid(), 9)
        elif deed.endswith("?"):
            codex.stop(deed); codex.exit(); sys.exit()
        else:
            codex.give_up(deed); sys.exit(1)
    codex.stop("Made a part."); codex.exit()
"""


@pytest.fixture
def agent(host):  # noqa: F811
    """Its sessions do these things in turn, and the last again and again."""
    return lambda *plan, name="codex": host(f"\n    PLAN = {plan!r}{SESSION}", name)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(host_errors, "FIRST_PAUSE_SECONDS", 0.5)
    monkeypatch.delenv("CI", raising=False)


def loop(body, rounds=12):
    return "bash", "-c", f"for i in $(seq {rounds}); do {body}; done; true"


def sessions():
    rows = map(json.loads, Path("../sessions").read_text().splitlines())
    return [SimpleNamespace(time=when, words=words, told=told) for when, words, told in rows]


def parts():
    return len(list(Path().glob("part*.py")))


def until(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.mark.parametrize("name", ["codex", "some-sdk"])
def test_a_limit_holds_the_loop_and_costs_neither_a_round_nor_a_session_of_the_budget(agent, name):
    code, told = run(*loop(agent("work", LIMIT, "work", name=name), 4), max_sessions=3, max_tokens=10**6)
    _, died, first, second = sessions()
    assert (code, parts(), first.time - died.time > 3) == (0, 3, True), told
    assert ("part0.py" in first.told, "usage limit" in first.told, second.told) == (True, True, "{}")


def test_a_session_that_worked_before_its_limit_is_waited_for_too(agent, unspin):
    assert "waiting for a usage limit" in run(*loop(agent(f"work + {LIMIT}", "work"), 2))[1]
    first = json.loads(unspin("report", "--json").stdout)["journal"][0]
    assert (first["result"], first["host_error"]) == ("progress", "limit")


@pytest.mark.parametrize(
    ("options", "in_ci"), [({"max_wait": "1h"}, ""), ({}, "true"), ({"max_wait": "0"}, "")]
)
def test_a_reset_beyond_the_longest_wait_ends_the_night_at_once_and_is_named(
    agent, monkeypatch, options, in_ci
):
    monkeypatch.setenv("CI", in_ci)
    code, told = run(*loop(agent(LONG_LIMIT)), **options)
    assert (code, len(sessions()), LONG_LIMIT in told) == (3, 1, True)
    assert re.search(r"# Host-error: the host's limit resets at \d{4}-", told)


def test_a_wait_ends_when_the_machine_wakes_after_the_reset(agent, monkeypatch):
    slept = []
    monkeypatch.setattr(waiting, "time", SimpleNamespace(time=lambda: time.time() + sum(slept)))
    monkeypatch.setattr(waiting.ending, "save", lambda night: slept.append(8 * 3600 * bool(night.waits_for)))
    assert (run(*loop(agent(LONG_LIMIT, "work"), 2))[0], parts()) == (0, 1)


def test_an_outage_is_tried_at_growing_pauses_told_once_and_given_up_in_the_end(agent):
    code, told = run(*loop(agent(OUTAGE)), max_wait="6s", notify="echo $UNSPIN_OUTCOME >> ../told")
    gaps = [later.time - earlier.time for earlier, later in zip(sessions(), sessions()[1:], strict=False)]
    assert (code, "still down after a wait of 6 seconds" in told) == (3, True), told
    assert (len(gaps), gaps[1] > 2) == (3, True)
    assert Path("../told").read_text().split() == ["waiting", "host-error"]


def test_under_strict_an_outage_has_one_retry(agent, monkeypatch):
    monkeypatch.setenv("UNSPIN_PRESET", "strict")
    code, told = run(*loop(agent(OUTAGE, "work", OUTAGE)))
    assert (code, len(sessions()), OUTAGE in told) == (3, 4, True)


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        (BAD_KEY, BAD_KEY),
        ("400 no such model: opsu", "400 no such model: opsu"),
        ("crash", "panicked at lib.rs:7"),
    ],
)
def test_an_error_that_will_not_pass_halts_at_the_second_in_a_row(agent, unspin, deed, words):
    code, told = run(*loop(agent(deed, "work", deed)))
    assert (code, len(sessions()), words in told) == (3, 4, True), told
    assert json.loads(unspin("report", "--json").stdout)["outcome"] == "host-error"


@pytest.mark.parametrize(
    "deed", ["work + crash", "work + Codex ran out of room in the model's context window."]
)
def test_productive_sessions_are_healthy_however_they_end(agent, deed):
    assert (run(*loop(agent(deed), 4))[0], parts()) == (0, 4)


def test_sessions_side_by_side_are_no_crashes(host):  # noqa: F811
    program = host("""
        codex.prompt(); Path(f"../began-{sys.argv[1]}").touch()
        while len(list(Path("..").glob("began-*"))) < 4: time.sleep(0.05)
        codex.stop("Looked."); codex.exit()
    """)
    assert run("bash", "-c", f"for i in 1 2 3 4; do {program} $i & done; wait")[0] == 0


def test_what_a_runner_prints_after_a_time_out_decides_no_wait(agent):
    body = (
        f"{agent('work + crash', 'crash', 'work')}; echo 'ERROR: 429 daily quota exceeded, retry in 9 hours'"
    )
    code, told = run(*loop(body, 3))
    assert (code, parts(), "waiting" in told) == (0, 2, False), told


def test_a_host_that_keeps_no_transcript_is_taken_at_its_printed_word(host):  # noqa: F811
    program = host(f"codex.transcript = None; codex.prompt(); print('ERROR:', {LONG_LIMIT!r}); codex.exit()")
    assert "limit resets at" in run(*loop(f"{program} exec"), max_wait="1h")[1]


def test_a_hosts_other_commands_are_no_sessions(host):  # noqa: F811
    program = host(f"""
        if sys.argv[1] == "mcp": sys.exit("Error: it exists already")
        codex.prompt(); codex.give_up({LONG_LIMIT!r})
    """)
    assert (
        run("sh", "-c", f"{program} mcp; {program} mcp; {program} exec; {program} mcp; true", max_wait="0")[0]
        == 0
    )


@pytest.mark.parametrize("error", [LONG_LIMIT, BAD_KEY])
def test_a_lane_that_fails_does_not_end_a_healthy_one_beside_it(host, error):  # noqa: F811
    program = host(f"""
        codex.prompt()
        if "big" in sys.argv: codex.give_up({error!r}); sys.exit()
        Path("../began").touch()
        while not Path("../failed").exists(): time.sleep(0.05)
        Path("part1.py").touch(); codex.run("touch part1.py", "", 0); codex.stop("Made."); codex.exit()
    """)
    lane = f"until [ -e ../began ]; do sleep 0.1; done; for i in 1 2 3; do {program} -m big; done"
    run("bash", "-c", f"{program} -m small & {lane}; touch ../failed; wait", max_wait="1h")
    assert parts() == 1


def test_an_idle_step_on_another_model_is_no_fall_back(agent):
    program = agent("work", "Anything to review?", LONG_LIMIT, "Anything to review?")
    assert "limit resets at" in run(*loop(f"{program}; {program} -m mini"), max_wait="1h")[1]


def test_a_runner_that_exits_at_a_limit_is_told_how_to_be_held(agent):
    code, told = run("sh", "-ec", f"{agent(LIMIT)}; true", max_wait="1h")
    assert (code, "|| true" in told) == (3, True)


def test_a_runner_that_is_deaf_to_signals_starts_no_session_while_it_is_ended(agent, monkeypatch):
    monkeypatch.setattr("unspin.process.child.GRACE_SECONDS", 2)
    code, _ = run("bash", "-c", f"trap : INT TERM; while :; do {agent(BAD_KEY)}; done")
    assert (code, len(sessions())) == (3, 2)


def test_a_reader_that_leaves_ends_the_command_as_it_would_without_supervise():
    with start("--", "yes") as process:
        process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 128 + signal.SIGPIPE


def test_an_answer_before_the_halt_is_told(host, agent, unspin):  # noqa: F811
    slow = host(f"codex.prompt(); print(flush=True); input(); codex.stop({QUESTION!r}); codex.exit()", "slow")
    program = agent("work", *[QUESTION] * 3, "work")
    with start("--", "sh", "-c", f"{program}; " * 4 + f"{slow}; {program}", stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        unspin("answer", "Parquet, please.")
        process.communicate("\n")
    assert (process.returncode, "Parquet, please." in sessions()[-1].told) == (0, True)


def test_the_mode_warn_neither_holds_nor_halts(agent, project):
    install(["codex"], project, mode="warn")
    assert (run(*loop(agent(LONG_LIMIT, BAD_KEY), 4))[0], len(sessions())) == (0, 4)


def test_a_runners_own_wait_is_left_alone(agent):
    code, told = run(*loop(f"{agent(LIMIT, 'work')} || sleep 4", 2), max_wait="0")
    assert (code, parts(), "waiting" in told) == (0, 1, False)


@pytest.mark.parametrize("error", [LONG_LIMIT, BAD_KEY])
@pytest.mark.parametrize("other", ["{agent} --model small", "CODEX_HOME=/second {agent}", "{gemini} -p Go"])
def test_a_fall_back_is_left_alone(agent, host, error, other):  # noqa: F811
    program = agent(*[error, "work"] * 3) if "agent" in other else agent(error)
    unwatched = host("Path(f'part{os.getpid()}.py').touch(); time.sleep(0.5)", "gemini")
    code, told = run(*loop(f"{program} || {other.format(agent=program, gemini=unwatched)}", 3), max_wait="0")
    assert (code, parts()) == (0, 3), told


def test_when_the_fall_back_is_limited_too_the_first_reset_ends_the_wait(agent):
    program = agent(LONG_LIMIT, LIMIT, LONG_LIMIT, "work")
    code, told = run(*loop(f"{program} || {program} -m small", 2), max_wait="1m")
    assert (code, parts(), told.count("waiting")) == (0, 1, 1), told


def test_a_single_command_is_resumed_only_if_a_wait_is_given(agent):
    program = agent(LIMIT, LIMIT, "work")
    code, told = run(program, "exec", "--json", "Go.")
    assert (code, "With `--max-wait`" in told) == (1, True)
    assert (run(program, "exec", "--json", "Go.", max_wait="1m")[0], parts()) == (0, 1)
    assert sessions()[-1].words[:-1] == ["exec", "--json", "Go.", "resume"]


@pytest.mark.parametrize(
    ("command", "again"),
    [
        ("claude -p Go --allowedTools Bash", "claude -p Go --allowedTools Bash --resume ID"),
        ("claude -c -p Go", "claude --resume ID -p Go"),
        ("claude --session-id OLD -p -- Go", "claude --resume ID -p -- Go"),
        ("claude -p Go --resume=OLD --fork-session", "claude -p Go --resume ID"),
        ("codex -c a=1 exec resume --last Go", "codex -c a=1 exec resume ID Go"),
        ("codex exec --json resume OLD Go", "codex exec --json resume ID Go"),
        ("gemini --resume -p Go", "gemini --resume ID -p Go"),
        ("opencode run -s OLD Go on", "opencode run --session ID Go on"),
    ],
)
def test_a_resumed_command_keeps_its_flags_and_names_one_session(command, again):
    assert resumed(HOSTS[command.split()[0]], command.split(), "ID") == again.split()


def test_a_silence_is_told_once_and_ends_nothing(host, monkeypatch):  # noqa: F811
    monkeypatch.setattr(silence, "NOTICE_SECONDS", 1.5)
    program = host("""
        codex.prompt()
        while not Path("../told").exists(): time.sleep(0.05)
        time.sleep(4); codex.stop("Built it.")
    """)
    assert run(program, notify="head -1 >> ../told")[0] == 0
    assert re.fullmatch(r"# Silent: no sign of life for .*\n", Path("../told").read_text())


def test_a_silent_session_is_ended_though_its_runner_spins_and_a_second_in_a_row_halts(agent):
    program = agent("hang", "work", "hang")
    body = f"{program} > ../log 2>&1 & while kill -0 $! 2>/dev/null; do printf .; sleep 0.1; done"
    code, told = run(*loop(body), max_silence="3s")
    assert (code, "# Silent: 2 sessions in a row" in told, len(sessions())) == (3, True, 4), told
    assert "no sign of life" in sessions()[1].told


def test_a_session_that_prints_and_a_runner_that_sleeps_are_not_silent(host):  # noqa: F811
    program = host(
        "codex.prompt(); [(print(flush=True), time.sleep(0.2)) for _ in range(20)]; codex.stop('Ok.')"
    )
    assert run("sh", "-c", f"{program} 2>&1 | cat; sleep 4", max_silence="3s")[0] == 0


def test_a_single_command_that_is_silent_ends_the_night(agent):
    code, told = run(agent("hang"), max_silence="3s")
    assert (code, "# Silent: the session" in told) == (3, True), told


def test_at_the_time_limit_an_edit_under_way_may_finish(host):  # noqa: F811
    program = host("""
        codex.prompt(); codex.run("sed -i s/a/b/ part1.py", None)
        time.sleep(5); Path("part1.py").touch(); codex.stop("Edited."); time.sleep(300)
    """)
    assert (run(program, max_minutes=0.06)[0], parts()) == (3, 1)


def night_of(unspin):
    return next(iter(json.loads(unspin("status", "--json").stdout)["chains"]), {})


def test_a_blocked_loop_is_held_for_its_answer_which_is_told_until_the_work_has_moved_on(agent, unspin):
    set_notify("{ echo $UNSPIN_OUTCOME $UNSPIN_PROJECT $UNSPIN_ID; cat; } >> told")
    program = agent("work", *[QUESTION] * 5, "work")
    with start("--wait-for-answer", "1h", "--max-sessions", "8", "--", *loop(program, 8)) as process:
        name = until(lambda: (night := night_of(unspin)).get("waiting") and night["chain"])
        assert "asking" in unspin("status").stdout
        assert unspin("answer", "--run", name, stdin="\ufeffParquet.\r\nIt's </b>$big.\r\n").returncode == 0
    assert (process.returncode, parts()) == (0, 3)
    assert [r"Parquet.\nIt" in each.told for each in sessions()] == [False] * 5 + [True] * 2 + [False]
    assert ("halted the work" in sessions()[5].told, "halted the work" in sessions()[6].told) == (True, False)
    lines = [line.strip() for line in (Path.home() / "told").read_text().splitlines() if line]
    assert lines[:3] == [
        f"blocked {Path.cwd()} {name}",
        QUESTION,
        f'unspin answer --run {name} "YOUR ANSWER"',
    ]


def test_an_answer_whose_hook_came_late_is_told_with_the_first_result_and_only_then(host, agent, unspin):  # noqa: F811
    late = """
    codex.prompt("Work through the list.")
    call = dict(tool_name="Bash", tool_input={"command": "./make"}, tool_response="")
    replies = [codex.send("PostToolUse", **call, tool_use_id=each) for each in "ab"]
    Path("../told").write_text(str(["Parquet." in str(each) for each in replies]))
    """
    # Under a name that is new, a host is seen only when its hook knocks.
    line = f"for i in 1 2 3 4 5; do {agent('work', QUESTION)}; done; {host(late, 'some-sdk')}"
    with start(
        "--wait-for-answer", "1m", "--notify", "sleep 1; touch ../asked", "--", "bash", "-c", line
    ) as process:
        until(Path("../asked").exists)
        top = psutil.Process(process.pid)
        late_host = until(lambda: [each for each in tree_of(top) if program_of(each) == "some-sdk"])[0]
        until(lambda: late_host.status() == psutil.STATUS_STOPPED)
        unspin("answer", "Parquet.")
    assert Path("../told").read_text() == "[True, False]"


def test_an_answer_the_next_morning_reaches_the_next_night(agent, unspin):
    command = loop(agent("work", *[QUESTION] * 4, "work"), 6)
    code, told = run(*command, wait_for_answer="1s", notify="echo >> ../told")
    assert (code, len(sessions()), Path("../told").read_text()) == (4, 5, "\n"), told
    assert "To go on: cd " in unspin("answer", "Parquet.").stdout
    assert run(*command)[0] == 0
    assert all(words in sessions()[5].told for words in ("Parquet.", QUESTION, "part0.py", "halted the work"))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("state", ["running", "limit", "answer", "resuming"])
def test_whatever_ends_supervise_no_record_is_lost_and_no_process_is_left(agent, unspin, state, number):
    if state == "running" and number != signal.SIGKILL:
        body = "{}"  # `timeout` leaves the group that a terminal's Ctrl-C reaches.
    else:
        body = "timeout 600 {}" if shutil.which("timeout") else "{}"
    plan = {"running": ["work", "hang"], "answer": ["work", QUESTION]}.get(state, [f"work + {LONG_LIMIT}"])
    command = [agent(*plan)] if state == "resuming" else loop(body.format(agent(*plan)))
    with start(
        *("--max-wait", "3h", "--wait-for-answer", "3h", "--", *command),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a run in the background ignores it
    ) as process:
        own = psutil.Process(process.pid)
        if state == "running":
            process.stdout.readline()
        else:
            until(lambda: night_of(unspin).get("waiting"))
        if state in ("limit", "answer"):
            until(lambda: sum(each.status() == "stopped" for each in own.children(recursive=True)) > 1)
        family, before = own.children(recursive=True), len(sessions())
        process.send_signal(number)
    until(lambda: not any(map(is_alive, family)))
    report = json.loads(unspin("report", "--json").stdout)
    assert (report["journal"][0]["files"], report["waiting"], len(sessions())) == (["part0.py"], None, before)
    assert len(report["journal"]) >= before - (state == "running")
    assert process.returncode == (
        -number if number == signal.SIGKILL else 4 if state == "answer" else 128 + number
    )


def test_a_terminal_stays_a_terminal_and_the_order_of_lines_stays():
    ours, theirs = pty.openpty()
    script = "test -t 1 && test -t 2 && echo one && echo two >&2 && echo three"
    subprocess.run(
        [sys.executable, "-m", "unspin", "supervise", "--", "sh", "-c", script], stdout=theirs, stderr=theirs
    )
    shown = os.read(ours, 4096)
    for end in (ours, theirs):
        os.close(end)
    assert shown.startswith(b"one\r\ntwo\r\nthree\r\nunspin: no hook fired")


@pytest.mark.parametrize("option", ["--max-wait", "--max-silence", "--wait-for-answer"])
@pytest.mark.parametrize("value", ["20", "soon", "-1h", "99d"])
def test_a_wrong_duration_starts_nothing(unspin, option, value):
    done = unspin("supervise", f"{option}={value}", "--", "touch", "started")
    assert (done.returncode, f"{option}: '{value}' is " in done.stderr, Path("started").exists()) == (
        2,
        True,
        False,
    )


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_recipe_for_a_phone_sends_the_question(agent, project):
    received = []

    class StandIn(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(
                (self.headers["Title"], self.rfile.read(int(self.headers["Content-Length"])).decode())
            )
            self.send_response(200)
            self.end_headers()

    docs = (Path(__file__).parents[1] / "docs/reference/unattended.md").read_text()
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        recipe = re.search(r"(?m)^notify = '(.*)https://ntfy\.sh(/.*)'$", docs)
        set_notify(
            f"no_proxy=127.0.0.1; export no_proxy; {recipe[1]}http://127.0.0.1:{server.server_port}{recipe[2]}"
        )
        assert run(*loop(agent("work", QUESTION)))[0] == 4
        server.shutdown()
    ((title, body),) = received
    assert (title, body.split("\n")[0].strip()) == (f"unspin: blocked in {project.name}", QUESTION)
