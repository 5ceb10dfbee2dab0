"""`unspin supervise` with real processes. The child is a script that talks to the hook as Codex does."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from unspin.errors import BadInput, Unavailable
from unspin.install.hooks import install
from unspin.process import child
from unspin.supervise import SuperviseOptions, supervise
from unspin.support.paths import user_settings_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="supervise needs POSIX")

PRELUDE = f"""#!{sys.executable}
import signal, sys, time
from pathlib import Path
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from tests.hosts.scripted_hosts import ScriptedCodex
codex = ScriptedCodex(Path.cwd())
"""
STUCK = "codex.spin(); time.sleep(300)"


@pytest.fixture(autouse=True)
def installed(project, monkeypatch):
    install(["codex"], project)
    monkeypatch.chdir(project)


@pytest.fixture
def host(tmp_path):
    def write(code, name="codex"):
        (tmp_path / name).write_text(PRELUDE + textwrap.dedent(code))
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    return write


def run(*command, **options):
    told = []
    return supervise(command, SuperviseOptions(**options), told.append), "\n".join(told)


def start(*arguments, **options):
    command = [sys.executable, "-m", "unspin", "supervise", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def set_notify(command):
    file = Path(user_settings_file())
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"notify = '{command}'")


def test_input_output_arguments_and_exit_code_pass_through(unspin):
    script = 'cat; printf "%s|" "$@"; echo complaint >&2; exit 7'
    done = unspin("supervise", "--", "sh", "-c", script, "sh", "--report", "$HOME *", "--", stdin="in\udcff ")
    assert (done.returncode, done.stdout) == (7, "in\udcff --report|$HOME *|--|")
    assert done.stderr.startswith("complaint\nunspin: no hook fired")
    assert "--dangerously-bypass-hook-trust" in done.stderr


def test_a_healthy_run_is_left_alone(host, project):
    assert run(host("codex.run()"), report_file="halt.md", notify="touch notified") == (0, "")
    assert not (project / "halt.md").exists()
    assert not (project / "notified").exists()


def test_a_halt_interrupts_the_child_and_is_reported_everywhere_once(unspin, host, project, home):
    set_notify("cat >> notified.md")
    program = host("signal.signal(signal.SIGINT, lambda *_: sys.exit(print('saved')))\n" + STUCK)
    done = unspin("supervise", "--report", "out/halt.md", "--notify", "cat >> flag.md", "--", program)
    report = (project / "out/halt.md").read_text()
    assert (done.returncode, done.stdout) == (3, "saved\n")
    assert "## 5. " in report
    assert report in done.stderr
    assert (project / "flag.md").read_text() == (home / "notified.md").read_text() == report


def test_a_halt_shows_though_the_child_exits_0_and_the_notify_command_fails(host):
    code, told = run(host("codex.spin()"), notify="echo no route; exit 6")
    assert code == 3
    assert "the notify command exited 6: no route" in told


def test_a_halt_shows_though_nobody_reads_stderr(host, project):
    with start("--report", "halt.md", "--", host(STUCK), stderr=subprocess.PIPE) as process:
        process.stderr.close()
    assert (process.returncode, (project / "halt.md").exists()) == (3, True)


def test_a_child_that_will_not_end_is_killed_with_its_children_and_nothing_else(host, monkeypatch):
    monkeypatch.setattr(child, "GRACE_SECONDS", 0.2)
    program = host("codex.spin()")
    os.mkfifo("held")
    reader = os.open("held", os.O_RDONLY | os.O_NONBLOCK)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander, open(reader) as held:
        assert run("sh", "-c", f"trap '' INT TERM; exec 3>held; sleep 300 & {program}; wait")[0] == 3
        os.set_blocking(reader, True)
        assert (held.read(), bystander.poll()) == ("", None)


def test_the_halt_of_a_sub_agent_or_of_an_agent_in_the_background_ends_nothing(host):
    program = host("""
        codex.run("codex exec 'Fix it.' &", "", 0)
        assert ScriptedCodex(Path.cwd(), "in the background").spin()[-1] == "halt"
        codex.agent = "helper"
        assert codex.spin()[-1] == "halt"
    """)
    assert run(program) == (0, "")


def test_every_session_that_a_wrapper_starts_in_turn_is_watched(host):
    assert run(host("codex.run(); ScriptedCodex(Path.cwd(), 'second').spin()", "nightly"))[0] == 3


def test_the_limit_on_steps_halts_a_run_that_is_not_stuck(host):
    code, told = run(host("for name in 'ox', 'hen', 'pig': codex.run(f'cat {name}', name, 0)"), max_steps=2)
    assert (code, "limit of 2 steps" in told) == (3, True)


def test_the_limit_on_time_ends_a_host_that_hangs_and_shows_no_secret():
    secret = "sk-" + "proj-" + "e5F6" * 9
    code, told = run("env", f"KEY={secret}", "sleep", "300", max_minutes=0.002)
    assert (code, "limit of 0.002 minutes" in told, secret in told) == (3, True, False)


def test_a_mode_that_cannot_halt_is_pointed_out(host, project):
    install(["codex"], project, mode="warn")
    assert run(host("codex.run()")) == (0, "unspin: the mode is warn, so the hook will not halt this run")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_reaches_the_child_whose_fate_is_the_exit_code(number):
    def default_handlers():  # a test run in the background ignores some
        signal.signal(number, signal.SIG_DFL)

    waiting = "import signal as s; s.signal(s.SIGINT, s.SIG_DFL); print(flush=True); s.pause()"
    with start("--", sys.executable, "-c", waiting, preexec_fn=default_handlers) as process:
        process.stdout.readline()
        process.send_signal(number)
    assert process.returncode == 128 + number


def test_the_child_does_not_outlive_a_supervisor_that_is_killed():
    script = "trap 'echo ended; exit' TERM; trap echo USR1; echo; while :; do sleep 0.1; done"
    with start("--", "sh", "-c", script) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGUSR1)  # passed on only once the supervisor is set up
        process.stdout.readline()
        process.kill()
        assert process.stdout.read() == "ended\n"


@pytest.mark.parametrize(
    ("program", "options", "error", "words"),
    [
        ("gemini", {}, BadInput, "run `unspin install gemini` first"),
        ("no-such-program", {}, Unavailable, "no-such-program: cannot be started"),
        ("touch", {"max_steps": 0}, BadInput, "--max-steps"),
        ("touch", {"max_minutes": float("nan")}, BadInput, "--max-minutes"),
        ("touch", {"report_file": "."}, BadInput, "not a file's name"),
        ("touch", {"report_file": ".codex/hooks.json/halt.md"}, Unavailable, "cannot be written"),
    ],
)
def test_what_is_wrong_is_said_before_anything_starts(project, program, options, error, words):
    with pytest.raises(error, match=words):
        run(program, "started", **options)
    assert not (project / "started").exists()


def test_a_hook_whose_program_is_gone_starts_nothing(home):
    (home / ".local/share/unspin/unspin").unlink()
    with pytest.raises(Unavailable, match="run `unspin install codex`"):
        run("true")
