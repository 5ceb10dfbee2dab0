"""Every test runs under a scratch home, so that none can read or change the developer's own settings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.rig"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent
_HOST_VARIABLES = ("UNSPIN_", "XDG_", "CLAUDE", "CODEX_", "GEMINI_", "OPENCODE_", "PI_", "COPILOT_")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(_HOST_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("UNSPIN_RESIDENT", "0")  # a test that wants a server ends it too
    yield folder
    # A hook that was given only HOME has started one all the same. Without its socket, it exits.
    shutil.rmtree(folder / ".local/state/unspin/servers", ignore_errors=True)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)
    return folder


@pytest.fixture
def checkout(project):
    """`project` as a real repository with one commit."""
    for line in ("init -q", "-c user.name=A -c user.email=a@example.com commit -q --allow-empty -m Start"):
        subprocess.run(["git", *line.split()], cwd=project, check=True)
    return project


@pytest.fixture
def worktree(checkout):
    subprocess.run(["git", "worktree", "add", "-q", "../worktree"], cwd=checkout, check=True)
    return checkout.parent / "worktree"


@pytest.fixture
def unspin(project):
    """Runs the real command, by default in `project`."""

    def run(*arguments, stdin="", cwd=project, env=None, timeout=120):
        return subprocess.run(
            [sys.executable, "-m", "unspin", *map(str, arguments)],
            input=stdin,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
        )

    return run


@pytest.fixture(scope="session")
def shared():
    """The folder of real runs and host samples, which is not part of the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "score.py").exists():
        pytest.skip("needs the evaluation data in ../shared")
    return folder
