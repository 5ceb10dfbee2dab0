"""Windows, simulated: the platform's name is changed, and a script stands in for `taskkill`."""

import os
import subprocess
import sys

import pytest

from unspin.cli.app import main
from unspin.process import child, commands, stopping

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-in for taskkill is a shell script")


@pytest.fixture(autouse=True)
def windows(project, monkeypatch):
    monkeypatch.chdir(project)
    fake = type("sys", (), {"platform": "win32"})
    for module in (child, commands, stopping):
        monkeypatch.setattr(module, "sys", fake)


def test_a_child_is_ended_with_its_tree_by_taskkill(project, monkeypatch):
    (project / "taskkill").write_text('#!/bin/sh\necho "$@" > asked; kill -9 "$4"\n')
    (project / "taskkill").chmod(0o755)
    monkeypatch.setenv("PATH", str(project), prepend=os.pathsep)
    with subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]) as process:
        stopping.ProcessTree(process.pid, lambda: process.poll() is None).stop(grace=0)
    assert (project / "asked").read_text() == f"/T /F /PID {process.pid}\n"


@pytest.mark.parametrize("words", ["dispatch plan.toml", "loop run a.loop --agent-command true"])
def test_commands_in_the_background_are_refused_before_anything_is_written(project, capsys, words):
    (project / "plan.toml").write_text('[[job]]\nname = "a"\ncommand = "echo a"')
    (project / "a.loop").write_text("loop:\n  goal: g\n  check: true")
    assert main(words.split()) == 78
    assert "on Windows, use WSL" in capsys.readouterr().err
    assert not (project / ".agentic").exists()
