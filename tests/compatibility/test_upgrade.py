"""The first release is really installed and used, and then upgraded in place. This needs a package index."""

import json
import os
import subprocess
import sys
import tomllib

import pytest

from tests.hosts.scripted_claude import call, payload
from tests.install.clone import ROOT, clone
from unspin.resident import channel, lifetime

pytestmark = pytest.mark.slow

FIRST_RELEASE = "61f2984"
# pip finds its index through the developer's own home and environment.
PIPS_ENVIRONMENT = dict(os.environ)
PLAN = """
[[job]]
name = "build"
command = "echo x >> builds; echo built"

[[job]]
name = "publish"
command = "cat token"
needs = ["build"]
"""


class User:
    """A person with unspin in an environment of its own, and a project."""

    def __init__(self, environment, project):
        self.environment, self.project = environment, project
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)

    def pip_install(self, source):
        pip = [sys.executable, "-m", "pip", "--python", self.environment / "bin" / "python"]
        subprocess.run([*pip, "install", "-q", source], env=PIPS_ENVIRONMENT, check=True)

    def unspin(self, *arguments, exits=0):
        command = [self.environment / "bin" / "unspin", *arguments]
        done = subprocess.run(command, cwd=self.project, capture_output=True, text=True)
        assert done.returncode == exits, done.stdout + done.stderr
        return done.stdout

    def fire(self, file, event, session, **fields):
        command = json.loads((self.project / file).read_text())["hooks"][event][0]["hooks"][0]["command"]
        message = json.dumps(payload(event, self.project, session, **fields))
        return subprocess.check_output(command, shell=True, input=message, cwd=self.project, text=True)

    def fail_test(self, session):
        return self.fire(".claude/settings.local.json", "PostToolBatch", session, tool_calls=[call()])


@pytest.fixture
def first_release(tmp_path):
    archive = tmp_path / "first.tar.gz"
    command = ["git", "archive", "--prefix=unspin/", "-o", archive, FIRST_RELEASE]
    if subprocess.run(command, cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"needs commit {FIRST_RELEASE}, which only a full clone has")
    return archive


@pytest.fixture
def user(tmp_path, project, monkeypatch):
    monkeypatch.delenv("UNSPIN_RESIDENT")
    with lifetime.ending_own_servers():
        yield User(tmp_path / "environment", project)


def test_hooks_halts_ledgers_and_dispatches_work_after_the_upgrade(first_release, user, project, tmp_path):
    user.pip_install(first_release)
    assert user.unspin("--version") == "unspin 0.1.0\n"
    user.unspin("install", "claude", "codex")
    assert '"continue": false' in [user.fail_test("halted") for _ in range(6)][-1]
    for _ in range(2):
        user.fail_test("warned")
    for exit_code in (1, 3):
        user.unspin("run", "lint", "--", "sh", "-c", "echo broken; exit 1", exits=exit_code)
    (project / "plan.toml").write_text(PLAN)
    user.unspin("dispatch", "plan.toml", exits=3)

    user.pip_install(clone(tmp_path / "clone"))
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert user.unspin("--version") == f"unspin {version}\n" != "unspin 0.1.0\n"

    assert "AssertionError: -1 != 5" in user.unspin("report", "halted")
    assert '"continue": false' in user.fail_test("halted")
    assert "unspin warning" in user.fail_test("warned")
    assert os.listdir(channel.socket_folder()), "the old entries should reach the resident hook"
    user.fire(".codex/hooks.json", "UserPromptSubmit", "codex", prompt="Go.")
    status = json.loads(user.unspin("status", "--json"))
    assert (status["problems"], status["faults"]) == ([], [])
    assert {run["session"]: run["steps"] for run in status["runs"]}["warned"] == 3
    assert [bool(hook["last_fired"]) and "Stop" in hook["missing_events"] for hook in status["hooks"]] == [
        True
    ] * 2

    assert json.loads(user.unspin("ledger", "--json", exits=3))["stopped"]
    user.unspin("run", "renamed", "--", "sh", "-c", "echo broken; exit 1", exits=3)
    assert "broken" in user.unspin("report", "--check", "lint")

    (project / "token").write_text("published\n")
    user.unspin("dispatch", "plan.toml", "--resume")
    assert (project / "builds").read_text() == "x\n"

    user.unspin("install", "claude", "codex")
    assert [hook["missing_events"] for hook in json.loads(user.unspin("status", "--json"))["hooks"]] == [
        [],
        [],
    ]
    assert '"continue": false' in user.fail_test("halted")
    user.unspin("uninstall")
    assert not (project / ".claude").exists() and not (project / ".codex").exists()
