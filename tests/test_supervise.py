"""`unspin supervise` with real processes. The child is a script that talks to the hook as Codex does."""

import json
import os
import shlex
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from unspin.errors import BadInput, Unavailable
from unspin.install.hooks import install
from unspin.process import child
from unspin.supervise import budgets
from unspin.supervise.options import SuperviseOptions
from unspin.supervise.run import supervise
from unspin.support.paths import user_settings_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="supervise needs POSIX")

PRELUDE = f"""#!{sys.executable}
import os, signal, sys, time
from pathlib import Path
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from tests.hosts.scripted_hosts import ScriptedCodex
codex = ScriptedCodex(Path.cwd(), f"session-{{os.getpid()}}")
codex.transcript = codex.transcript.with_stem(codex.session)
codex.go_unattended()
def spend(host, tokens, model="gpt-5.1"):
    host.write({{"type": "turn_context", "payload": {{"model": model}}}})
    payload = {{"response_id": os.urandom(4).hex(), "usage": {{"input_tokens": tokens}}}}
    host.write({{"type": "token_usage_record", "timestamp": time.time(), "payload": payload}})
"""
FINISHED = "\n# Finished: the command ended by itself, with exit code 0.\n"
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
    code, told = run(host("codex.run()"), report="halt.md", notify="touch notified")
    assert (code, told.startswith(FINISHED)) == (0, True)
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
    code, told = run(program)
    assert (code, told.startswith(FINISHED)) == (0, True)


def test_every_session_that_a_wrapper_starts_in_turn_is_watched(host):
    assert run(host("codex.run(); ScriptedCodex(Path.cwd(), 'second').spin()", "nightly"))[0] == 3


def loop(program, sessions=12):
    """A loop that goes on whatever its sessions exit with."""
    return "bash", "-c", f"for i in $(seq {sessions}); do echo $i >> ../began; {program} $i; done"


def test_a_loop_of_sessions_that_get_nowhere_is_halted(host, tmp_path):
    program = host("codex.prompt('Fix what is left.'); codex.stop('All done, nothing left to do.')", "once")
    code, told = run(*loop(program))
    assert (code, "# Done: " in told, "All done" in told) == (3, True, True)
    assert len((tmp_path / "began").read_text().split()) <= 6


def test_the_limit_on_sessions_counts_a_loop_that_works_and_lets_the_last_one_finish(host, unspin):
    work = """
        if "refused" not in str(codex.prompt()):
            Path(name := f"{sys.argv[1]}.py").touch()
            codex.run(f"touch {name}", "", 0); codex.stop("Done.")
    """
    assert run(*loop(host(work, "once"), 2), max_sessions=2)[0] == 0
    for file in Path().glob("*.py"):
        file.unlink()
    code, told = run(*loop(host(work, "once")), max_sessions=3)
    assert (code, "the limit of 3 sessions" in told) == (3, True), told
    assert sorted(file.name for file in Path().glob("*.py")) == ["1.py", "2.py", "3.py"]
    assert unspin("report").stdout.strip() in told


GIVES_UP = "codex.prompt(); [codex.run() for _ in range(3)]; codex.stop('All pass.'); codex.stop('Stuck.')"


def test_a_stuck_ending_is_always_printed_and_fails_the_run_only_if_asked(host, project):
    options = {"report": "halt.md", "notify": "cat > told.md"}
    code, told = run(host(GIVES_UP), **options)
    assert (code, "stuck" in told, list(project.glob("*.md"))) == (0, True, [])
    code, told = run(host(GIVES_UP), fail_if_stuck=True, **options)
    report = (project / "halt.md").read_text()
    assert (code, "# Ended stuck" in report, report.strip() in told) == (4, True, True)
    assert (project / "told.md").read_text() == report


def test_a_loop_whose_agent_takes_the_hook_out_is_ended_before_it_goes_on_unguarded(host):
    program = host("""
        codex.prompt(); [codex.run() for _ in range(2)]
        Path(".codex/hooks.json").unlink(); codex.run("unspin uninstall codex", "removed", 0)
        codex.stop("Done."); codex.stop("Done!")
    """)
    code, told = run("sh", "-c", f"{program}; sleep 300")
    assert (code, "The hook is gone" in told) == (3, True)


def test_a_later_session_that_mends_the_failure_makes_up_for_a_stuck_one(host):
    mends = "codex.prompt(); Path('calc.py').touch(); codex.run('touch calc.py', '', 0); "
    mends += "codex.run(output='OK', exit_code=0); codex.stop('Fixed.')"
    code, told = run("sh", "-c", f"{host(GIVES_UP, 'first')}; {host(mends, 'second')}", fail_if_stuck=True)
    assert (code, told.startswith(FINISHED)) == (0, True)


@pytest.mark.parametrize(
    ("limit", "words"),
    [({"max_cost": 0.2}, "cost $0.25 (an estimate)"), ({"max_tokens": 200_000}, "200,000 tokens")],
)
def test_a_budget_holds_in_any_mode_and_counts_an_agent_that_the_agent_starts(host, project, limit, words):
    install(["codex"], project, mode="log")
    program = host("""
        codex.prompt(); spend(codex, 100_000); codex.run("codex exec 'Help.' &", "", 0)
        helper = ScriptedCodex(Path.cwd(), "helper"); helper.prompt(); spend(helper, 100_000)
        time.sleep(300)
    """)
    code, told = run(program, **limit)
    assert (code, words in told) == (3, True), told


def test_a_run_within_its_budget_is_told_what_it_spent(host):
    code, told = run(host("codex.prompt(); spend(codex, 100_000)"), max_cost=1)
    assert (code, "about $0.12" in told) == (0, True)


def test_an_unknown_price_is_said_at_once_and_is_not_zero(host):
    program = host("""
        codex.prompt(); spend(codex, 10, "my-own-model")
        input(); spend(codex, 100_000, "my-own-model"); time.sleep(300)
    """)
    with start("--max-cost", "1", "--", program, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert "the price of my-own-model is not known" in process.stderr.readline()
        assert "an assumed price" in process.communicate("\n")[1]
    assert process.returncode == 3


def test_a_budget_that_no_hook_feeds_is_pointed_out_while_the_command_runs(monkeypatch, project):
    def tell(text):
        (project / "told").write_text(text)

    monkeypatch.setattr(budgets, "FIRST_SESSION_SECONDS", 0)
    waiting = ["sh", "-c", "until grep -qs 'beyond every limit' told; do sleep 0.05; done"]
    assert supervise(waiting, SuperviseOptions(max_sessions=1, max_minutes=1), tell) == 0


def test_on_a_simulated_windows_it_refuses_with_the_reason(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="use WSL"):
        patch.setattr(sys, "platform", "win32")
        run("true")


def test_the_limit_on_steps_halts_a_run_that_is_not_stuck(host):
    code, told = run(host("for name in 'ox', 'hen', 'pig': codex.run(f'cat {name}', name, 0)"), max_steps=2)
    assert (code, "limit of 2 steps" in told) == (3, True)


def test_the_limit_on_time_ends_a_host_that_hangs_and_shows_no_secret():
    secret = "sk-" + "proj-" + "e5F6" * 9
    code, told = run("env", f"KEY={secret}", "sleep", "300", max_minutes=0.002)
    assert (code, "limit of 0.002 minutes" in told, secret in told) == (3, True, False)


def test_a_mode_that_cannot_halt_is_pointed_out(host, project):
    install(["codex"], project, mode="warn")
    assert run(host("codex.run()"))[1].startswith(
        "unspin: the mode is warn, so the hook will not halt this run"
    )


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
        ("touch", {"max_cost": float("inf")}, BadInput, "--max-cost"),
        ("touch", {"done_when": " "}, BadInput, "--done-when"),
        ("touch", {"max_sessions": 0}, BadInput, "--max-sessions"),
        ("touch", {"report": "."}, BadInput, "not a file's name"),
        ("touch", {"report": ".codex/hooks.json/halt.md"}, Unavailable, "cannot be written"),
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


def agent(host, *words):
    """It takes the number of its session. The first two write a file, and each ends with its own words."""
    code = f"""
        number, words = int(sys.argv[1]), {words!r}
        if "refused" not in str(codex.prompt("Work through the list.")):
            spend(codex, 100_000)
            if number <= 2:
                Path(name := f"part{{number}}.py").write_text(name)
                codex.run(f"./make {{name}}", "", 0)
            codex.stop(words[min(number, len(words)) - 1])
            codex.exit()
    """
    return host(code, "once")


WORKED, DONE = "Wrote a part.", "All tasks are done."
QUESTION = "Should the `export` be <b>CSV</b> or\n# Parquet?"


@pytest.mark.parametrize(
    ("words", "check", "code", "outcome"),
    [
        (DONE, None, 3, "done"),
        (DONE, "test -f part2.py", 0, "done"),
        (DONE, "echo part3 is missing; exit 5", 3, "done"),
        ("I looked around.", "true", 0, "done"),
        ("I looked around.", "no-such-check", 3, "idle"),
        (QUESTION, "true", 4, "blocked"),
    ],
)
def test_a_halt_exits_0_only_if_the_users_own_check_passes(host, unspin, words, check, code, outcome):
    exit_code, told = run(*loop(agent(host, WORKED, WORKED, words)), done_when=check)
    report, status = (json.loads(unspin(command, "--json").stdout) for command in ("report", "status"))
    assert (exit_code, report["outcome"], status["chains"][0]["outcome"]) == (code, outcome, outcome)
    assert told.endswith(unspin("report").stdout.rstrip())
    assert ("    part3 is missing" in told) == ("part3" in (check or ""))


def test_a_blocked_night_is_one_screen_with_one_id_everywhere(host, unspin, project):
    command = loop(agent(host, WORKED, f"Wrote a part. {QUESTION}", "Still waiting for your answer."))
    code, told = run(*command, max_cost=20.0, notify="cat > told.md")
    (listed,) = json.loads(unspin("status", "--json").stdout)["chains"]
    parts = [
        "# Blocked: ",
        "from session 2:\n\n    Wrote a part. Should the `export` be <b>CSV</b> or\n    # Parquet?\n",
        f"unspin supervise --max-cost 20 --notify 'cat > told.md' -- {shlex.join(command)}",
        f"Run `{listed['chain']}`",
        "about $0.75\n- Idle: 4 sessions",
        "about $0.50\n- Made: 0 commits, changes to 2 files",
        "  1  progress  changed part1.py",
        "3-6  idle ",
    ]
    places = [told.find(part) for part in parts]
    assert (code, -1 in places, places == sorted(places)) == (4, False, True), told
    assert len(told.splitlines()) <= 26
    assert (project / "told.md").read_text().strip().endswith(told.strip())
    assert (listed["cost"], "about $0.75" in unspin("status").stdout) == (0.75, True)
    report = json.loads(unspin("report", "--json", listed["chain"][:6]).stdout)
    assert report.keys() >= {"rule", "reason", "tries", "diagnosis", "needed", "session", "enforced", "time"}
    assert [record["cost"] for record in report["journal"]] == [0.125] * 6


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (QUESTION, 4),
        ("I give up: the schema is unknown.", 4),
        ("Wrote it. Want me to add docs?", 0),
        (DONE, 0),
    ],
)
def test_a_last_session_that_asks_or_gives_up_fails_the_run_only_if_asked(host, words, code):
    program = agent(host, words)
    assert run(program, "1", done_when="false")[0] == 0
    assert run(program, "2", fail_if_stuck=True)[0] == code


def test_a_spent_budget_is_no_failure_and_the_session_that_it_cut_is_in_the_journal(host, unspin):
    program = host("""
        codex.prompt(); Path("a.py").touch(); codex.run("./make", "", 0)
        spend(codex, 100_000); time.sleep(300)
    """)
    code, told = run(program, max_tokens=1000)
    assert (code, told.startswith("\n# Budget: "), "--max-tokens` sets its limit" in told) == (3, True, True)
    assert [word for word in ("failing", "WRONG_ASSUMPTION", "## ") if word in told] == []
    (record,) = json.loads(unspin("report", "--json").stdout)["journal"]
    assert (record["result"], record["files"], record["tokens"]) == ("halted", ["a.py"], 100_000)


def test_refused_permissions_are_blocked_and_the_summary_names_the_hosts_flag(host):
    refusal = "patch rejected: writing is blocked by read-only sandbox; rejected by user approval settings"
    program = host(
        f"codex.prompt(); codex.run('./save', {refusal!r}); codex.stop('Hm.'); codex.exit()", "once"
    )
    code, told = run(*loop(program))
    assert (code, "The host refused:" in told, "--sandbox workspace-write" in told) == (4, True, True), told


def test_the_summary_of_a_stop_hook_loop_says_that_its_state_outlives_the_halt(host):
    code, told = run(host(f"codex.prompt(); [codex.stop({DONE!r}) for _ in range(9)]"))
    assert (code, "outlives the halt" in told, "1 session of 4 turns" in told) == (3, True, True), told


def test_a_night_whose_supervisor_was_killed_keeps_its_journal(host, unspin):
    program = host("codex.prompt(); codex.stop('Began.'); print(flush=True); time.sleep(300)")
    with start("--", program) as process:
        process.stdout.readline()
        assert unspin("report").stdout.startswith("# Running: ")
        process.kill()
    shown = unspin("report").stdout
    assert ("unspin itself was killed" in shown, "1  progress" in shown) == (True, True)


def test_sessions_that_a_time_out_kills_at_work_are_progress(host, unspin):
    killed = "codex.prompt(); Path(f'{sys.argv[1]}.py').touch(); codex.run('./make', 'ok', 0)"
    assert run(*loop(host(killed, "once"), 6))[0] == 0
    journal = json.loads(unspin("report", "--json").stdout)["journal"]
    assert [record["files"] for record in journal] == [[f"{number}.py"] for number in range(1, 7)]
