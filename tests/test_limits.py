"""A halt holds and a budget fails closed, with processes that talk to the hook as Codex does."""

# ruff: noqa: F811 (fixtures that are imported)

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.hosts.scripted_claude import ScriptedClaude
from tests.hosts.scripted_hosts import SCRIPTED, ScriptedCodex
from tests.live.test_chains import LIMIT, is_refusal, loop, session
from tests.test_supervise import host, installed, run, start  # noqa: F401
from tests.test_supervise_waits import until
from unspin import hook
from unspin.live.database import database_file
from unspin.supervise import unhooked

pytestmark = pytest.mark.skipif(os.name != "posix", reason="supervise needs POSIX")

every_host = pytest.mark.parametrize("kind", [ScriptedClaude, *SCRIPTED.values()])
KEEP_VARIABLES = 'Path("../variables").write_text(__import__("json").dumps(dict(os.environ)))'
WITHOUT_A_HOOK = """
    folder = Path.home() / ".codex/sessions/2027/01/01"
    folder.mkdir(parents=True, exist_ok=True)
    codex.transcript = folder / f"rollout-{codex.session}.jsonl"
    header = {"id": codex.session, "cwd": FOLDER}
    codex.write({"type": "session_meta", "timestamp": BEGAN, "payload": header})
    time.sleep(1); spend(codex, 100_000); time.sleep(1)
"""


def variables():
    return json.loads(Path("../variables").read_text())


@pytest.fixture
def after_a_halt(host, monkeypatch):
    """This process goes on as one that a halted run has left behind."""
    program = host(f"{KEEP_VARIABLES}; codex.prompt(); spend(codex, 9); time.sleep(300)")
    assert run(program, max_tokens=5, max_sessions=1, max_steps=1)[0] == 3
    for name, value in variables().items():
        monkeypatch.setenv(name, value)
    return variables()["UNSPIN_NIGHTS"]


@every_host
def test_after_a_halt_unattended_prompts_and_calls_are_refused_in_any_project(after_a_halt, tmp_path, kind):
    (other := tmp_path / "other").mkdir()
    agent = kind(other, "late")
    agent.go_unattended()
    assert is_refusal(reply := agent.prompt("Go on."))
    assert (f"unspin allow {after_a_halt}" in str(reply), agent.run("ls", "", 0)) == (True, "halt")


@every_host
def test_after_a_halt_a_person_works_in_its_terminal_without_its_limits(after_a_halt, project, kind):
    agent = kind(project, "morning")
    agent.transcript = project.parent / "chats" / "session.jsonl"
    agent.transcript.parent.mkdir()
    typed = [{"sessionId": "morning", "timestamp": "2027"}]  # as Gemini CLI's terminal logs it
    (project.parent / "logs.json").write_text(json.dumps(typed))
    assert not is_refusal(agent.prompt("What happened?"))
    assert [agent.run(f"cat {name}", name, 0) for name in ("ox", "hen", "pig")] == ["allow"] * 3


@pytest.mark.parametrize("has_database", [True, False])
def test_a_halt_holds_without_the_database_and_until_it_is_lifted(
    after_a_halt, project, unspin, has_database
):
    if not has_database:
        os.unlink(database_file())
    assert is_refusal(session(project))
    assert unspin("allow", after_a_halt).returncode == 0
    assert not any(is_refusal(session(project)) for _ in range(2))


def test_a_new_supervise_inherits_neither_the_halt_nor_the_limits(after_a_halt, host):
    program = host("""
        assert "refused" not in str(codex.prompt())
        [codex.run(f"cat {name}", name, 0) for name in ("ox", "hen", "pig")]; codex.stop("Hm.")
    """)
    assert run("sh", "-c", f"{program} && {program}")[0] == 0


def test_a_budget_whose_supervisor_is_killed_refuses_what_is_left(host, monkeypatch, project):
    with start(
        "--max-cost", "5", "--", host(f"{KEEP_VARIABLES}; print(flush=True); time.sleep(300)")
    ) as night:
        night.stdout.readline()
        night.send_signal(signal.SIGKILL)
    for name, value in variables().items():
        monkeypatch.setenv(name, value)
    assert until(lambda: "has been ended" in str(session(project)))


def test_a_daemon_that_the_run_leaves_is_named_and_left_alone(host):
    daemon = "setsid sh -c 'sleep 300 >/dev/null 2>&1 & echo $! > ../daemon'"
    code, told = run("sh", "-c", f"{daemon}; {host('codex.spin(); time.sleep(300)')}")
    left = psutil.Process(int(Path("../daemon").read_text()))
    left.kill()
    assert (code, f"left running: sleep (process {left.pid})" in told) == (3, True)


@pytest.mark.parametrize(
    ("folder", "began", "words", "code"),
    [
        ("os.getcwd()", "time.time()", "", 3),
        ("os.getcwd()", "1", "", 0),
        ("os.getcwd()", "1", "resume --last", 3),
        ("'/elsewhere'", "time.time()", "--add-dir /elsewhere", 0),
        ("'/elsewhere'", "time.time()", "-C /elsewhere", 3),
    ],
)
def test_a_session_without_a_hook_counts_if_it_is_the_commands_own(host, folder, began, words, code):
    program = host(f"\n    FOLDER, BEGAN = {folder}, {began}{WITHOUT_A_HOOK}")
    assert run("sh", "-c", f"{program} exec {words}; {program} exec {words}", max_tokens=150_000)[0] == code


def test_a_persons_session_in_the_same_folder_does_not_count(host, project):
    prompted = "\n    FOLDER, BEGAN = os.getcwd(), time.time(); codex.prompt()"
    beside = host(f"{prompted}{WITHOUT_A_HOOK}    codex.stop('Hm.')", "other")
    waiting = host("Path('../up').touch(); input()")
    with start("--max-tokens", "5", "--", waiting, "exec", stdin=subprocess.PIPE) as night:
        until(Path("../up").exists)
        subprocess.run([beside], check=True)
        night.communicate("\n")
    assert night.returncode == 0


@pytest.mark.parametrize(
    ("deeds", "words"),
    [
        ("codex.transcript = None; codex.run()", "transcript is gone or out of reach"),
        ("codex.prompt(); codex.run('ls', '', 0); codex.stop('Hm.')", "no token counts"),
        ("[codex.run(f'cat {n}', '', 0) for n in range(30)]; time.sleep(300)", "no token counts"),
        (
            "codex.prompt(); spend(codex, 1); time.sleep(1); codex.transcript.unlink()\n"
            "codex.write = lambda record: None\n"
            "for n in range(300): codex.run(f'cat {n}', 'x' * n, 0); time.sleep(1)",
            "transcript is gone or out of reach",
        ),
    ],
)
def test_replies_that_cannot_be_counted_end_a_run_that_has_a_budget(host, monkeypatch, deeds, words):
    monkeypatch.setenv("UNSPIN_MODE", "log")
    code, told = run(host(deeds), max_cost=5)
    assert (code, words in told, "--max-sessions" in told) == (3, True, True), told


ONLINE = """
    import socket
    server = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(server.getsockname())
    time.sleep(2)
"""


@pytest.mark.parametrize(
    ("deeds", "before", "code"),
    [(ONLINE, "", 3), ("time.sleep(2)", "", 0), (ONLINE, "UNSPIN_IS_REVIEWER=1", 0)],
    ids=["online", "waiting for input", "a reviewer"],
)
def test_a_host_that_is_online_with_no_hook_or_transcript_ends_the_run(
    host, monkeypatch, deeds, before, code
):
    monkeypatch.setattr(unhooked, "SECONDS_TO_SHOW", 0.5)
    assert run("sh", "-c", f"{before} {host(deeds)} exec", max_cost=5)[0] == code


def test_a_host_that_starts_itself_again_is_one_session(host, monkeypatch):
    monkeypatch.setattr(unhooked, "SECONDS_TO_SHOW", 0.5)
    program = host(f"""
    if "again" not in sys.argv:
        codex.prompt(); spend(codex, 10)
        sys.exit(os.spawnv(os.P_WAIT, sys.argv[0], [*sys.argv, "again"])){ONLINE}""")
    code, told = run(program, "exec", max_cost=5, max_sessions=1)
    assert code == 0, told


def test_short_sessions_that_are_online_and_leave_no_trace_end_the_run_at_the_second(host):
    code, told = run(
        "sh", "-c", f"for i in 1 2 3 4; do {host(ONLINE)} exec && echo >> ../ran; done", max_cost=5
    )
    assert (code, "neither a hook" in told, len(Path("../ran").read_text())) == (3, True, 2)


def test_the_steps_of_a_session_before_it_was_resumed_are_no_sign_of_spending(host, project):
    earlier = ScriptedCodex(project, "resumed")
    earlier.prompt()
    earlier.run("ls", "", 0)
    assert run(host("codex.session = 'resumed'; codex.prompt(); codex.stop('Hm.')"), max_cost=5)[0] == 0


def test_a_loop_that_is_sent_to_the_background_at_once_is_followed_until_only_a_shell_is_left(host):
    program = host("codex.prompt(); spend(codex, 100_000); codex.stop('Hm.'); codex.exit()")
    os.mkfifo("../keys")
    with open(os.open("../keys", os.O_RDWR)):
        line = f"setsid sh -c 'sleep 1; {program} exec; {program} exec; exec sh < ../keys' &"
        code, told = run("sh", "-c", line, max_minutes=1)
    assert (code, "2 sessions" in told, "still supervised" in told) == (0, True, True), told


def test_the_summary_and_the_json_give_one_figure(host, unspin):
    program = host("""
        signal.signal(signal.SIGINT, lambda *_: sys.exit(spend(codex, 400_000)))
        codex.prompt(); spend(codex, 200_000); time.sleep(300)
    """)
    told = run(program, max_cost=0.2)[1]
    cost = f"${json.loads(unspin('report', '--json').stdout)['cost']:.2f}"
    assert (cost, set(re.findall(r"(?:run cost|about) (\S+)", told))) == ("$0.75", {"$0.75"})


def prompt_in(project, name):
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "Go on."}
    return json.dumps({**event, "session_id": name, "cwd": str(project)}).encode()


def test_only_repeated_refusals_are_slowed_and_by_less_than_a_hooks_time(project, monkeypatch):
    slept = []
    monkeypatch.setattr(hook.time, "sleep", slept.append)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    assert loop(project, prompt="Go on.", times=LIMIT) == LIMIT
    assert ("refused" in hook.handle(["claude"], prompt_in(project, "next"))[0], slept) == (True, [])
    payload = prompt_in(project, "later")
    assert hook.handle(["claude"], payload, before_commit=print) is None  # A server leaves it to its client.
    assert ("refused" in hook.handle(["claude"], payload)[0], 0 < sum(slept) <= 5) == (True, True)


def test_a_call_of_a_run_that_has_ended_is_refused_slowly_so_that_its_host_cannot_spin(
    after_a_halt, project, monkeypatch
):
    slept = []
    monkeypatch.setattr(hook.time, "sleep", slept.append)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {}, "tool_use_id": "1"}
    payload = json.dumps({**call, "session_id": "late", "cwd": str(project)}).encode()
    assert ("has been ended" in hook.handle(["claude"], payload)[0], 0 < sum(slept) <= 5) == (True, True)


@pytest.mark.parametrize(("files", "is_served"), [(3, True), (3000, False)])
def test_the_shared_server_leaves_a_large_work_tree_to_that_projects_hook(
    project, monkeypatch, files, is_served
):
    for number in range(files):
        (project / f"{'long-name-' * 12}{number}").touch()
    session(project, prompt="Go on.")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    assert (hook.handle(["claude"], prompt_in(project, "next"), before_commit=print) is not None) == is_served
