import signal
import subprocess
import sys

import pytest

from tests.process.waiting import is_alive, pid_in, wait_for
from unspin.dispatch.setbacks import logged_setbacks

SHORT = "each cycle: act, observe\n"
TWO_DEFINITIONS = """
    each cycle: act, observe
    pipeline "ship":
      stage build:
        goal: g
        check: echo build >> calls
      stage test:
        goal: g
        check: echo test >> calls; false
        after 2 tries: stop
      stage deploy:
        goal: g
        check: echo deploy >> calls
    loop "docs":
      goal: g
      check: echo docs >> calls
"""


def test_a_stopped_stage_ends_its_pipeline_but_not_the_file(bench):
    result = bench.run(TWO_DEFINITIONS, agent="echo done")

    assert (result.code, bench.calls) == (3, ["build", "test", "test", "docs"])
    assert 'Stopped: stage "test" of "ship", after 2 tries' in result.out
    assert 'Not started: stage "deploy" of "ship"' in result.out


@pytest.mark.parametrize(
    ("agent", "calls", "cause"),
    [
        ("echo 'API Error: 503 Service Unavailable'; echo 'Retry-After: 0'; false", 2, "http-503"),
        ("echo 'API Error: 401 Unauthorized'; false", 1, "http-401"),
        ("echo 'no such model'; false", 1, "error"),
        ("true", 1, "empty-return"),
    ],
)
def test_a_failing_agent_halts_the_whole_file_under_the_halt_policy(bench, agent, calls, cause):
    result = bench.run(TWO_DEFINITIONS, agent=f"echo act >> calls; {agent}")

    assert (result.code, bench.calls) == (3, ["act"] * calls)
    assert [setback.cause for setback in logged_setbacks(bench.project)[0]] == [cause]


def test_a_retry_that_works_is_noted_and_costs_no_try(bench):
    agent = "test -e met && echo done || { touch met; echo 'API Error: 429'; echo 'Retry-After: 0'; false; }"

    result = bench.run(SHORT + "check: true\nafter 1 tries: stop", agent=agent)

    assert result.code == 0
    assert "worked on its one retry" in result.err


@pytest.mark.parametrize(
    ("body", "flags", "code", "words"),
    [
        ("check: touch calls\nalso: polish", ["--agent-command", "touch calls"], 2, "a.loop:4: `also`"),
        ("check: touch calls\nafter 0 tries: stop", ["--agent-command", "touch calls"], 2, "a.loop:4: "),
        ("check: touch calls", [], 2, "--agent claude|codex|gemini|opencode|pi|copilot"),
        ("check: touch calls", ["--agent", "cluade"], 2, "did you mean 'claude'"),
        ("check: touch calls", ["--agent", "codex", "--agent-command", "x"], 2, "not both"),
        ("check: touch calls", ["--agent", "codex", "--agent-timeout", "nan"], 2, "--agent-timeout"),
        ("check: touch calls", ["--agent", "codex"], 78, "`codex` is not on the PATH"),
        ("# no goal:", ["--agent", "codex"], 2, "defines no loop"),
    ],
)
def test_what_cannot_be_run_is_refused_before_any_work(bench, monkeypatch, body, flags, code, words):
    monkeypatch.setenv("PATH", str(bench.project))

    result = bench.run(body, *flags, agent=None)

    assert (result.code, result.out) == (code, "")
    assert words in result.err
    assert "Starting" not in result.err


def test_what_cannot_be_enforced_is_said_before_the_first_step(bench):
    result = bench.run(SHORT + "check: true\nallow deploys automatically, but ask me before adding packages")

    before = result.err.partition("Starting")[0]
    assert all(words in before for words in ("whole shell", '"adding packages"', "your program"))


def test_a_system_policy_that_would_void_the_rights_of_gemini_is_named(bench, monkeypatch):
    monkeypatch.setattr("unspin.hosts.gemini.launch._SYSTEM_POLICIES", ["missing", str(bench.project)])
    (bench.project / "company.toml").touch()
    bench.stand_in("gemini", "echo done")

    result = bench.run(SHORT + "check: true", "--agent", "gemini", agent=None)

    assert f"follows the policy in {bench.project} " in result.err.partition("Starting")[0]


@pytest.mark.parametrize("is_home", [False, True])
def test_an_agent_in_a_subfolder_gets_the_project_unless_that_is_the_home(bench, monkeypatch, is_home):
    if is_home:
        monkeypatch.setenv("HOME", str(bench.project))
    bench.stand_in("claude", 'echo "$@" | tee words')
    bench.write(SHORT + "check: true")
    (bench.project / "part").mkdir()
    (bench.project / "a.loop").rename("part/a.loop")

    assert bench.command("run", "part/a.loop", "--agent", "claude").code == 0
    assert (str(bench.project) in (bench.project / "part" / "words").read_text()) == (not is_home)


def test_the_notify_setting_gets_the_report(bench, home):
    settings = home / ".config" / "unspin" / "unspin.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(f"notify = 'cat > {home}/told'")

    bench.run(SHORT + 'check: false\nafter 1 tries: stop and warn "likely the sniffer"')

    assert all(words in (home / "told").read_text() for words in ("likely the sniffer", "## 5."))


def test_a_log_that_cannot_be_written_does_not_hide_the_report(bench):
    (bench.project / ".agentic").touch()

    result = bench.run(SHORT + "check: false\nafter 1 tries: stop")

    assert (result.code, "## 5." in result.out, "not logged" in result.err) == (3, True, True)


def test_no_secret_is_shown_logged_or_handed_to_the_agent(bench):
    secrets = ["sk-" + "ant-" + "a1B2" * 8, "tok3n" * 6, "hunter" + "2hunter2", "MIIE" + "vQ1b" * 12]
    (bench.project / "leak").write_text(
        f"-----BEGIN PRIVATE {'KEY'}-----\n{secrets[3]}\n-----END PRIVATE KEY-----\n"
        f"Authorization: Bearer {secrets[1]}\nError: {secrets[0]} at https://me:{secrets[2]}@db/x\n"
    )
    body = f"check: KEY={secrets[0]} cat leak; false\nwhen it fails: reflect\nafter 2 tries: reflect, stop"

    result = bench.run(body, agent="cat >> prompts; cat leak")

    files = [bench.project / "prompts", bench.project / ".agentic" / "setbacks.jsonl"]
    seen = [
        result.out,
        result.err,
        bench.command("show", "a.loop").out,
        *(path.read_text() for path in files),
    ]
    assert all("[masked]" in text for text in seen[:-1])  # The log holds no text that would need it.
    assert not [secret for secret in secrets if secret in "".join(seen)]


def test_output_that_is_not_text_is_shown_harmlessly(bench):
    result = bench.run(SHORT + r"check: printf '\377\033[2J\000bad'; false" + "\nafter 2 tries: stop")

    assert (result.code, "bad" in result.out, "\x1b" in result.out + result.err) == (3, True, False)


@pytest.mark.parametrize(("step", "presses"), [("act", 1), ("act", 2), ("observe", 1)])
def test_the_first_ctrl_c_lets_the_step_finish_and_the_second_ends_it(bench, step, presses):
    agent = "echo $$ > pid; until test -e go; do sleep 0.05; done; touch whole; echo done"
    bench.write(f"each cycle: {step}\ncheck: {agent}\ncheck: touch checked")
    progress = bench.project / "progress"
    with progress.open("w") as stderr:
        run = subprocess.Popen(
            [sys.executable, "-m", "unspin", "loop", "run", "a.loop", "--agent-command", agent],
            stderr=stderr,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    pid = pid_in(bench.project / "pid")

    run.send_signal(signal.SIGINT)
    wait_for(lambda: "Ctrl-C again" in progress.read_text())
    run.send_signal(signal.SIGINT) if presses == 2 else (bench.project / "go").touch()

    assert run.wait(60) == (3 if presses == 1 else 130)
    assert (bench.project / "whole").exists() == (presses == 1)
    assert not (bench.project / "checked").exists()
    assert not is_alive(pid)
