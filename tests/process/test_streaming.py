import os
import signal
import subprocess
import sys

import pytest

from tests.process.waiting import default_signals, is_alive, wait_for
from tests.strikes.samples import entries, line, python
from unspin.process.streaming import run_streaming
from unspin.strikes.checks import run_check

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
SLEEPS = python("import os, time; print(os.getpid(), flush=True); time.sleep(600)")


@pytest.fixture
def start(project):
    def start_run(command, stderr=subprocess.DEVNULL):
        return subprocess.Popen(
            [sys.executable, "-m", "unspin", "run", "a", "--", *command],
            cwd=project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
            preexec_fn=default_signals if os.name == "posix" else None,
        )

    return start_run


def test_output_arrives_while_the_command_still_runs(start):
    with start(python("print('ready', flush=True); print(input())")) as process:
        assert process.stdout.readline().strip() == b"ready"
        assert process.communicate(b"go on\n")[0].strip() == b"go on"
    assert process.returncode == 0


@posix_only
def test_ctrl_c_is_no_strike(start, ledger_file):
    with start(SLEEPS) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
    assert process.returncode == 130
    assert not ledger_file.exists()


@posix_only
def test_the_command_does_not_outlive_an_unspin_that_is_terminated(start, ledger_file):
    with start(SLEEPS) as process:
        child = int(process.stdout.readline())
        process.terminate()
    wait_for(lambda: not is_alive(child))
    assert process.returncode == 143
    assert not ledger_file.exists()


def test_a_reader_that_leaves_changes_neither_the_result_nor_the_exit_code(start, ledger_file):
    with start(python("print('line\\n' * 100_000); raise SystemExit(5)")) as process:
        process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 1
    assert entries(ledger_file)[0]["exit_code"] == 5


def test_a_stop_exits_3_though_nobody_reads_its_report(start, ledger_file):
    ledger_file.write_text(line("strike"))
    with start(python("print('ready', flush=True); input()")) as process:
        process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 3


@posix_only
def test_streams_that_go_to_one_place_keep_their_order(start):
    code = "import os\nfor n in range(200): os.write(1 + n % 2, b'%d ' % n)"
    with start(python(code), stderr=subprocess.STDOUT) as process:
        assert process.stdout.read().split()[:200] == [b"%d" % number for number in range(200)]


def test_bytes_pass_unchanged_and_both_ends_of_a_flood_are_kept(capfdbinary):
    flood = b"first\xff\r\n" + b"x" * 3_000_000 + b"last"
    code = "import sys; sys.stdout.buffer.write(b'first\\xff\\r\\n' + b'x' * 3_000_000 + b'last')"
    output = run_streaming(python(code)).output
    assert capfdbinary.readouterr().out == flood
    assert output.startswith("first\ufffd")
    assert output.endswith("last")
    assert len(output) < 300_000


@posix_only
def test_a_server_left_behind_does_not_hold_the_run():
    finished = run_streaming(["sh", "-c", "sleep 600 & echo $!"])
    server = int(finished.output)
    assert is_alive(server)
    os.kill(server, signal.SIGTERM)


@posix_only
def test_a_crash_is_a_strike(ledger, ledger_file):
    assert run_check(ledger, "a", python("import os; os.kill(os.getpid(), 9)")).exit_code == 1
    assert entries(ledger_file)[0]["exit_code"] == -9


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can follow a child that has lost its parent")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_nothing_that_the_command_started_outlives_a_signal_to_unspin(start, name):
    with start(["sh", "-c", "(setsid sleep 600 & echo $!); sleep 600 & echo $!; wait"]) as process:
        grandchildren = [int(process.stdout.readline()) for _ in range(2)]
        process.send_signal(getattr(signal, name))
    assert process.returncode == 128 + getattr(signal, name)
    assert not any(map(is_alive, grandchildren))
