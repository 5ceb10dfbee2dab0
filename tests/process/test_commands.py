import os
import signal
import subprocess
import sys

import pytest

from tests.process.waiting import is_alive, pid_in, wait_for
from unspin.process.commands import run_command
from unspin.process.keeper import MAX_OUTPUT_BYTES


def test_input_output_environment_and_exit_code_pass_through(project):
    line = 'cat; echo "$GIVEN" >&2; echo again > /dev/stderr; pwd -P; exit 7'
    finished = run_command(line, cwd=project, timeout=None, stdin="in\udcff\n", env={"GIVEN": "yes"})
    assert finished[:4] == ("exited", 7, f"in\udcff\n{project.resolve()}\n", "yes\nagain\n")


def test_a_list_is_not_read_by_a_shell(project):
    assert run_command(["echo", "$HOME; *"], cwd=project, timeout=60).stdout == "$HOME; *\n"


def test_a_missing_program_is_named(project):
    finished = run_command(["no-such-program"], cwd=project, timeout=60)
    assert finished.ending == "unstarted"
    assert "no-such-program: cannot be started" in finished.stderr


def test_a_command_past_its_timeout_is_first_asked_to_end(project):
    finished = run_command("trap 'echo tidied; exit 0' TERM; sleep 600 & wait", cwd=project, timeout=1)
    assert (finished.ending, finished.ok, finished.stdout) == ("timed-out", False, "tidied\n")


def test_a_command_that_will_not_end_is_killed_with_its_children(project):
    line = "trap '' TERM; sleep 600 & echo $! > child; wait"
    finished = run_command(line, cwd=project, timeout=1, grace=0.1)
    assert (finished.ending, finished.exit_code) == ("timed-out", -signal.SIGKILL)
    assert not is_alive(pid_in(project / "child"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can follow a child into a new session")
def test_no_child_outlives_a_normal_exit_even_in_a_new_session(project):
    line = "sleep 600 & echo $! > near; setsid sh -c 'sleep 600 & echo $! > far'; echo done"
    assert run_command(line, cwd=project, timeout=60)[:3] == ("exited", 0, "done\n")
    assert not is_alive(pid_in(project / "near"))
    assert not is_alive(pid_in(project / "far"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_command_ends_with_its_caller(project, number):
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from unspin.process.commands import run_command;"
        "run_command('echo $$ > pid; exec sleep 600', cwd='.', timeout=None)"
    )
    environment = {**os.environ, "TMPDIR": str(project)}
    caller = subprocess.Popen(
        [sys.executable, "-c", program], cwd=project, env=environment, stderr=subprocess.DEVNULL
    )
    pid = pid_in(project / "pid")
    caller.send_signal(number)
    caller.wait(60)
    wait_for(lambda: not is_alive(pid))


def test_of_a_flood_of_output_the_start_and_the_end_are_kept(project):
    line = f"echo first; head -c {MAX_OUTPUT_BYTES + 500_000} /dev/zero; echo last"
    finished = run_command(line, cwd=project, timeout=120)
    assert finished.cut
    assert (finished.stdout[:6], finished.stdout[-5:]) == ("first\n", "last\n")
    assert len(finished.stdout) < MAX_OUTPUT_BYTES + 100_000
