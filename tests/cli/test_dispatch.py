"""`unspin dispatch`, with real processes that wait for files and not for time."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dispatch.plans import job
from tests.process.waiting import is_alive, pid_in, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples/dispatch/plan.toml"


def until(name):
    return f"until [ -e {name} ]; do sleep 0.05; done"


WRITER = f"echo $$ > writer.pid; echo half > whole; {until('go')}; echo rest >> whole; echo written"


class Stage:
    def __init__(self, project):
        self.project = project
        self.processes = []

    def plan(self, *parts):
        (self.project / "plan.toml").write_text("backoff = 0\n" + "\n".join(parts))

    def start(self, *flags):
        command = [sys.executable, "-m", "unspin", "dispatch", "plan.toml", *flags]
        with open(self.project / "told", "w") as told:
            process = subprocess.Popen(
                command, cwd=self.project, stdout=subprocess.DEVNULL, stderr=told, start_new_session=True
            )
        self.processes.append(process)
        return process

    def start_and_kill(self):
        dispatcher = self.start()
        writer = pid_in(self.project / "writer.pid")
        os.killpg(dispatcher.pid, signal.SIGKILL)
        dispatcher.wait()
        return writer

    def read(self, name):
        return (self.project / name).read_text()

    def hear(self, words):
        wait_for(lambda: words in self.read("told"))

    def go(self):
        (self.project / "go").touch()

    @property
    def started(self):
        return sorted(self.read("started").split())

    @property
    def folder(self):
        return max(self.project.glob(".agentic/convenes/*/"))

    @property
    def states(self):
        jobs = json.loads((self.folder / "state.json").read_text())["jobs"]
        return {name: record["state"] for name, record in jobs.items()}


@pytest.fixture
def stage(project):
    stage = Stage(project)
    yield stage
    stage.go()
    for process in stage.processes:
        process.kill()
        process.wait()


def test_a_failure_lets_a_writer_finish_starts_nothing_more_and_a_resume_runs_the_rest(stage, unspin):
    broken = f"{until('whole')}; [ -e mended ] || {{ echo 'disk [b]on[/b] fire' >&2; exit 1; }}; echo ok"
    stage.plan("parallel = 2", job("writer", WRITER), job("broken", broken), job("later", "echo ok"))
    dispatcher = stage.start("--notify", "cat > notified")
    stage.hear("Waiting for writer")
    assert wait_for(
        lambda: stage.states == {"writer": "in-flight", "broken": "failed", "later": "never-started"}
    )
    stage.go()
    assert dispatcher.wait(60) == 3
    assert stage.read("whole") == "half\nrest\n"
    assert stage.started == ["broken", "writer"]
    assert (stage.folder / "deliveries/writer").read_text() == "written\n"
    for told in (stage.read("told"), stage.read("notified"), (stage.folder / "report.md").read_text()):
        assert "disk [b]on[/b] fire" in told
        assert "Never started: later" in told
        assert f"unspin dispatch plan.toml --resume {stage.folder.name}" in told

    (stage.project / "mended").touch()
    resumed = unspin("dispatch", "plan.toml", "--resume", stage.folder.name)
    assert (resumed.returncode, "changed" in resumed.stderr) == (0, False)
    assert stage.started == ["broken", "broken", "later", "writer"]


def test_after_kill_9_a_resume_waits_for_the_job_that_still_runs(stage, unspin):
    stage.plan(job("first", "echo ok"), job("writer", WRITER), job("later", "cat", needs=["writer"]))
    stage.start_and_kill()
    assert stage.states == {"first": "done", "writer": "in-flight", "later": "never-started"}
    afresh = unspin("dispatch", "plan.toml")
    assert (afresh.returncode, "still run: writer" in afresh.stderr) == (2, True)
    resumed = stage.start("--resume")
    stage.hear("still runs")
    second = unspin("dispatch", "plan.toml", "--resume")
    assert (second.returncode, "another process" in second.stderr) == (2, True)
    stage.go()
    assert resumed.wait(60) == 0
    assert stage.started == ["first", "later", "writer"]
    assert json.loads((stage.folder / "deliveries/later").read_text()) == {"writer": "written\n"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "exit_code", "started"),
    [("true", 0, ["later", "writer"]), ("exit 1", 3, ["writer"])],
)
def test_after_kill_9_a_job_that_has_ended_since_is_collected(stage, ending, exit_code, started):
    stage.plan(job("writer", f"{WRITER}; {ending}"), job("later", "echo ok"))
    writer = stage.start_and_kill()
    stage.go()
    wait_for(lambda: not is_alive(writer))
    assert (stage.start("--resume").wait(60), stage.started) == (exit_code, started)


@pytest.mark.slow
def test_after_kill_9_a_job_that_was_killed_too_runs_again(stage):
    stage.plan(job("writer", WRITER))
    os.killpg(stage.start_and_kill(), signal.SIGKILL)
    stage.go()
    assert (stage.start("--resume").wait(60), stage.started) == (0, ["writer", "writer"])


@pytest.mark.slow
def test_a_job_is_not_doubled_even_if_its_keeper_was_killed_too(stage):
    stage.plan(job("writer", f"echo $PPID > keeper.pid; {WRITER}"))
    stage.start_and_kill()
    os.kill(pid_in(stage.project / "keeper.pid"), signal.SIGKILL)
    resumed = stage.start("--resume")
    stage.hear("still runs")
    assert stage.started == ["writer"]
    stage.go()
    assert resumed.wait(60) == 0


@pytest.mark.slow
def test_kill_9_during_the_retry_earns_no_third_attempt(stage):
    stage.plan(job("writer", f"if [ -e tried ]; then {WRITER}; fi; touch tried; echo 'HTTP 503'; exit 1"))
    stage.start_and_kill()
    stage.go()
    assert (stage.start("--resume").wait(60), stage.started) == (3, ["writer", "writer"])


@pytest.mark.slow
def test_a_timeout_holds_without_the_dispatcher(stage):
    stage.plan(job("writer", WRITER, timeout=2))
    writer = stage.start_and_kill()
    assert wait_for(lambda: not is_alive(writer))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_first_ctrl_c_halts_and_lets_the_writer_finish(stage, number):
    stage.plan(job("writer", WRITER), job("later", "echo ok"))
    dispatcher = stage.start()
    pid_in(stage.project / "writer.pid")
    os.killpg(dispatcher.pid, number)
    stage.hear("Waiting for writer")
    stage.go()
    assert dispatcher.wait(60) == 3
    assert stage.read("whole") == "half\nrest\n"
    assert stage.states == {"writer": "done", "later": "never-started"}


@pytest.mark.slow
def test_the_second_ctrl_c_ends_the_work_in_flight(stage):
    stage.plan(job("writer", WRITER))
    dispatcher = stage.start()
    writer = pid_in(stage.project / "writer.pid")
    dispatcher.send_signal(signal.SIGINT)
    stage.hear("Ctrl-C again")
    with pytest.raises(subprocess.TimeoutExpired):
        dispatcher.wait(0.4)
    dispatcher.send_signal(signal.SIGINT)
    assert dispatcher.wait(60) == 3
    assert not is_alive(writer)


def test_a_resume_says_how_the_plan_has_changed(stage, unspin):
    stage.plan(job("kept", "echo one"), job("broken", "exit 1"), job("old", "echo ok"))
    assert unspin("dispatch", "plan.toml").returncode == 3
    stage.plan(job("kept", "echo two"), job("broken", "echo ok"), job("fresh", "echo ok"))
    resumed = unspin("dispatch", "plan.toml", "--resume")
    assert resumed.returncode == 0
    for words in (
        "plan has changed",
        "'kept' differs, but is not run again",
        "'fresh' is new",
        "'old' is gone",
    ):
        assert words in resumed.stderr
    assert stage.started == ["broken", "broken", "fresh", "kept"]


def test_a_wrong_plan_is_refused_before_anything_runs(stage, unspin):
    stage.plan(job("a", "echo ok"), job("b", "echo ok", needs=["b"]))
    refused = unspin("dispatch", "plan.toml")
    assert (refused.returncode, refused.stderr) == (2, "unspin: plan.toml:9: a cycle: b needs b\n")
    assert sorted(path.name for path in stage.project.iterdir()) == [".git", "plan.toml"]


def test_a_deadlock_is_escalated_and_not_halted(stage, unspin):
    votes = [job(name, f"""echo '{{"vote": "{name}"}}'""") for name in ("yes", "no")]
    stage.plan(*votes, '[council]\nmembers = ["yes", "no"]')
    result = unspin("dispatch", "plan.toml", "--notify", "cat > notified; exit 5")
    assert result.returncode == 4
    assert "deadlocked" in stage.read("notified")
    assert "notify command exited 5" in result.stderr
    assert not (stage.project / ".agentic/setbacks.jsonl").exists()


def test_secrets_stay_in_the_private_deliveries_and_nowhere_else(stage, unspin):
    secrets = ["sk-" + "a1B2" * 10, "t0ken" * 6, "hunter" + "2pass", "MIIE" + "vQ1b" * 15]
    key = "PRIVATE " + "KEY-----"
    text = "{} Bearer {} https://me:{}@example.test\n-----BEGIN {key}\n{}\n-----END {key}".format(
        *secrets, key=key
    )
    stage.plan(
        job("fine", f"echo '{text}'"),
        job("unable", f"echo '{json.dumps({'status': 'could-not', 'why': text.splitlines()[0]})}'"),
        job("broken", f"echo '{text}\nHTTP 503 {secrets[0]}' >&2; exit 1"),
        '[incident_log]\nfile = "incidents.md"\ntemplate = "{job}: {error} {output} {reason}"',
    )
    result = unspin("dispatch", "plan.toml", "--notify", "cat > notified", "--json")
    files = [path for path in stage.project.rglob("*") if path.is_file() and path.name != "plan.toml"]
    shown = result.stdout + result.stderr
    shown += "".join(path.read_text() for path in files if path.parent.name != "deliveries")
    assert [secret for secret in secrets if secret in shown] == []
    assert stage.read("incidents.md").startswith("broken: [masked]")
    delivery = stage.folder / "deliveries/fine"
    assert (delivery.read_text(), delivery.stat().st_mode & 0o077) == (text + "\n", 0)


def test_state_that_cannot_be_written_is_refused_before_anything_runs(stage, unspin):
    stage.plan(job("a", "echo ok"))
    (stage.project / ".agentic").touch()
    assert unspin("dispatch", "plan.toml").returncode == 78
    assert not (stage.project / "started").exists()


def test_the_example_runs_with_no_key(unspin):
    result = unspin("dispatch", EXAMPLE)
    assert result.returncode == 0
    assert "The council decided: approve" in result.stdout
