"""The resident hook, with real clients, servers and SQLite."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.hosts.scripted_claude import batch_text, call, shell
from unspin.install.hooks import install
from unspin.live import store
from unspin.live.faults import recent_faults
from unspin.resident import channel, lifetime
from unspin.support.paths import PACKAGE_FOLDER

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds its servers in /proc")

HOOK = [sys.executable, "-m", "unspin", "hook", "claude"]
# A server in which `{fault}` has run first.
ALTERED_SERVER = """
import contextlib, os, signal, time
from unspin import hook
from unspin.resident import channel, lifetime, server
def around_commit(before=lambda: None, after=lambda: None, writing=hook.writing):
    @contextlib.contextmanager
    def altered():
        with writing() as database:
            yield database
            before()
        after()
    hook.writing = altered
die = lambda: os.kill(os.getpid(), signal.SIGKILL)
{fault}
os.makedirs(channel.socket_folder(), 0o700)
path = os.path.join(channel.socket_folder(), channel.socket_name())
listener = channel.open_socket(channel.socket_name(), listen=True)
inode = os.stat(path).st_ino  # before a test can stop this server and have it replaced
print(flush=True)
server.serve(listener.detach(), path, inode, lifetime.code_stamp(lifetime.code_folders()))
"""


@pytest.fixture(autouse=True)
def resident(home, monkeypatch):
    monkeypatch.delenv("UNSPIN_RESIDENT")
    yield
    lifetime.stop()
    assert until(lambda: not servers())


def servers():
    """The ids of the processes that serve this test's own state folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(channel.socket_folder()) in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def until(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def nameless(one):
    """Without an id, nothing but the relay keeps a call from counting twice."""
    return {**one, "tool_use_id": ""}


def send(project, *calls, session="session-1", command=HOOK, cwd=None, **environment):
    """Returns the hook's stdout. It returns at all only if no server holds the hook's pipes."""
    done = subprocess.run(
        command,
        input=batch_text(project, *map(nameless, calls or [call()]), session=session),
        env={**os.environ, **environment},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def new_work(number):
    name = "".join(chr(ord("g") + int(digit)) for digit in str(number))
    return shell(f"cat {name}.py", f"def {name}(): pass")


def is_relayed(project, **options):
    """Sends a step, and tells whether the client got by without the engine."""
    program = "import sys; from unspin.__main__ import main; main(); print('unspin.hook' in sys.modules)"
    command = [sys.executable, "-c", program, "hook", "claude"]
    return send(project, session="probe", command=command, **options).endswith("False\n")


def steps(session="session-1"):
    return next(run.steps for run in store.recent_runs(10) if run.session == session)


@pytest.fixture
def altered_server():
    started = []

    def start(fault):
        command = [sys.executable, "-c", ALTERED_SERVER.format(fault=fault)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        assert started[-1].stdout.readline()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_the_first_event_starts_a_server_and_the_answers_are_the_same(project):
    relayed = [send(project) for _ in range(3)]
    assert len(servers()) == 1 and is_relayed(project)
    alone = [send(project, session="alone", UNSPIN_RESIDENT="off") for _ in range(3)]
    assert relayed == alone and "additionalContext" in relayed[2]
    assert (steps(), recent_faults()) == (3, [])


def test_the_client_imports_next_to_nothing(project):
    send(project)
    program = "import os, sys; old = set(sys.modules); from unspin.__main__ import main; main(); "
    command = [sys.executable, "-S", "-c", program + "print(*set(sys.modules) - old)", "hook", "claude"]
    imported = send(project, new_work(1), command=command, PYTHONPATH=os.path.dirname(PACKAGE_FOLDER)).split()
    assert {name.partition(".")[0] for name in imported} <= {"unspin", "_socket", "gc", "resource"}


def test_the_clients_environment_and_folder_apply_and_never_the_servers(project, tmp_path):
    send(project, session="first", UNSPIN_MODE="log", CLAUDE_PROJECT_DIR=str(tmp_path))
    assert [bool(send(".", cwd=project)) for _ in range(3)][-1]
    assert store.recent_runs(1)[0].project == str(project)
    assert not any(send(project, session="quiet", UNSPIN_MODE="log") for _ in range(3))
    assert is_relayed(project)


def hook_after(statement):
    """The hook, in a process that has inherited what this statement sets."""
    program = f"import os, resource, signal, sys; {statement}; os.execv(sys.argv[1], sys.argv[1:])"
    return [sys.executable, "-c", program, *HOOK]


def inherited_by(server):
    status = Path(f"/proc/{server}/status").read_text().splitlines()
    files = [Path(f"/proc/{server}/{name}").read_text() for name in ("limits", "oom_score_adj")]
    lines = [line for line in status if line.startswith(("Umask", "SigBlk"))]
    cpu = os.getpriority(os.PRIO_PROCESS, server), os.sched_getscheduler(server)
    return [*files, *lines, *cpu]


@pytest.mark.parametrize(
    "statement",
    [
        "resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))",
        "resource.setrlimit(resource.RLIMIT_CPU, (600, 600))",
        "os.nice(5)",
        "os.umask(0o057)",
        "os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))",
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])",
        "open('/proc/self/oom_score_adj', 'wb', 0).write(b'987')",
    ],
)
def test_a_client_is_not_served_under_what_an_earlier_one_inherited(project, statement):
    for number in range(2):
        send(project, new_work(number), session="first", command=hook_after(statement))
    (first,) = servers()
    send(project)
    assert is_relayed(project)
    (second,) = set(servers()) - {first}
    assert inherited_by(first) != inherited_by(second) == inherited_by(os.getpid())


def test_one_projects_limit_on_the_size_of_files_costs_another_no_step(project):
    send(project, session="first", UNSPIN_RESIDENT="0")
    send(project, session="first", command=hook_after("resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))"))
    assert [bool(send(project)) for _ in range(3)][-1]
    assert steps() == 3


def test_a_secret_of_a_later_clients_environment_is_masked(project):
    send(project, session="first")
    send(project, session="first")
    for _ in range(3):
        send(
            project,
            call(result="Exit code 1\nError: cannot use orchid-lantern"),
            DB_PASSWORD="orchid-lantern",
        )
    assert "orchid-lantern" not in store.recent_runs(1)[0].state


def test_the_socket_is_the_owners_alone_and_a_folder_open_to_others_is_not_used(project):
    send(project)
    folder = Path(channel.socket_folder())
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]
    folder.chmod(0o755)
    assert not is_relayed(project) and steps("probe") == 1
    folder.chmod(0o700)


def test_a_state_folder_with_a_long_path_is_served(project, home, monkeypatch):
    monkeypatch.setenv("UNSPIN_HOME", str(home / ("long " * 40)))
    send(project)
    assert is_relayed(project)


@pytest.mark.parametrize("way", ["variable", "file"])
def test_a_setting_turns_it_off(project, way, tmp_path):
    off = {"UNSPIN_RESIDENT": "0"} if way == "variable" else {}
    (project / "unspin.toml").write_text("" if off else "resident = false\n")
    send(project, cwd=project, **off)
    assert servers() == []
    send(project, cwd=tmp_path)
    assert len(servers()) == 1
    assert not is_relayed(project, cwd=project, **off)
    assert (steps(), recent_faults()) == (2, [])


def test_sixteen_hooks_at_once_start_one_server_and_lose_no_step(project, monkeypatch):
    monkeypatch.setenv("UNSPIN_MODE", "log")  # so many alike steps would be halted
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda number: send(project, new_work(number)), range(32)))
    assert until(lambda: len(servers()) == 1)
    assert (steps(), recent_faults()) == (32, [])


def test_a_stale_socket_is_replaced(project):
    os.makedirs(channel.socket_folder(), 0o700)
    channel.open_socket(channel.socket_name(), listen=True).close()
    send(project)
    assert steps() == 1 and is_relayed(project)


def test_junk_on_the_socket_does_not_end_the_server(project):
    send(project)
    for junk in (b"", b"\xff" * 100, b"stop 1"):
        connection = channel.open_socket(channel.socket_name())
        connection.sendall(junk)
        connection.shutdown(socket.SHUT_WR)
        connection.close()
    assert is_relayed(project)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_server_killed_around_its_commit_loses_neither_the_step_nor_the_warning(
    project, moment, altered_server
):
    server = altered_server(f"around_commit({moment}=die)")
    expected = [send(project, session="alone", UNSPIN_RESIDENT="0") for _ in range(3)][-1]
    for _ in range(2):
        send(project, UNSPIN_RESIDENT="0")
    assert send(project) == expected != ""
    assert (server.wait(), steps(), recent_faults()) == (-signal.SIGKILL, 3, [])


def test_a_server_that_stalls_is_replaced_and_counts_nothing_when_it_wakes(project, altered_server):
    server = altered_server("")
    server.send_signal(signal.SIGSTOP)
    send(project)
    assert is_relayed(project)
    server.send_signal(signal.SIGCONT)
    assert (server.wait(30), steps(), recent_faults()) == (0, 1, [])


@pytest.mark.parametrize("kills", [4, pytest.param(200, marks=pytest.mark.slow)])
def test_random_kills_lose_no_step_and_count_none_twice(project, kills, monkeypatch):
    monkeypatch.setenv("UNSPIN_MODE", "log")  # so many alike steps would be halted
    chance, sent, killed = random.Random(18), 0, 0
    with ThreadPoolExecutor(3) as pool:
        while killed < kills:
            for number in (sent, sent + 1):  # the first starts a server, and the second is served
                began = time.monotonic()
                send(project, new_work(number))
            seconds = time.monotonic() - began
            hooks = [pool.submit(send, project, new_work(sent + 2 + each)) for each in range(3)]
            time.sleep(chance.uniform(0.5, 2) * min(seconds, 0.1))
            for server in servers():
                os.kill(server, signal.SIGKILL)
                killed += 1
            assert [hook.result() for hook in hooks] == [""] * 3
            sent += 5
    assert (steps(), recent_faults()) == (sent, [])


def test_after_an_upgrade_the_new_code_answers_and_the_run_goes_on(project, tmp_path):
    copy = Path(shutil.copytree(PACKAGE_FOLDER, tmp_path / "site" / "unspin"))
    there = {"PYTHONPATH": str(copy.parent)}
    for _ in range(2):
        send(project, **there)
    (old,) = until(lambda: len(found := servers()) == 1 and found)
    text = (copy / "hook.py").read_text()
    (copy / "hook.py").unlink()
    (copy / "hook.py").write_text(text + "\n_output = lambda reply: ('upgraded', '', 0)\n")
    assert [send(project, **there) for _ in range(2)] == ["upgraded\n"] * 2
    assert until(lambda: len(found := servers()) == 1 and old not in found)
    assert (steps(), recent_faults()) == (4, [])


def test_each_installation_has_a_server_of_its_own(project, tmp_path):
    shutil.copytree(PACKAGE_FOLDER, tmp_path / "site" / "unspin")
    send(project, new_work(1))
    send(project, new_work(2), PYTHONPATH=str(tmp_path / "site"))
    assert (len(servers()), steps()) == (2, 2)


def test_an_idle_server_exits_and_takes_its_socket_away(altered_server):
    assert altered_server("server.IDLE_SECONDS = 0.1").wait(30) == 0
    assert os.listdir(channel.socket_folder()) == []


def test_a_server_exits_when_the_state_folder_is_deleted(project):
    send(project)
    assert servers()
    shutil.rmtree(os.path.dirname(channel.socket_folder()))
    assert until(lambda: not servers())


def supervise(project, *, then="true"):
    """Runs `supervise` around a script that fires the installed hook twice."""
    install(["claude"], project)
    hooks = json.loads((project / ".claude/settings.local.json").read_text())["hooks"]
    (project / "event").write_text(batch_text(project, nameless(new_work(1))))
    fire = f"({hooks['PostToolBatch'][0]['hooks'][0]['command']}) < event"
    script = f'{fire}; {fire}; ls "{channel.socket_folder()}" > sockets; {then}'
    (project / "script").write_text(script)
    command = [sys.executable, "-m", "unspin", "supervise", "--", "sh", "script"]
    done = subprocess.run(command, cwd=project, capture_output=True, timeout=60)
    assert (project / "sockets").read_text()
    return done.returncode


def test_a_server_does_not_outlive_the_supervise_that_started_it(project):
    assert supervise(project) == 0
    assert (servers(), steps()) == ([], 2)


def test_nor_a_supervise_that_is_killed(project):
    assert supervise(project, then='kill -9 "$UNSPIN_SUPERVISOR"') == -signal.SIGKILL
    assert until(lambda: not servers())


def test_supervise_leaves_a_server_that_it_did_not_start(project):
    send(project, session="other")
    before = servers()
    assert supervise(project) == 0
    assert servers() == before != []
