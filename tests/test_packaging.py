"""unspin as people install it: outside the checkout, in a path with spaces. These need a package index."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.docs import PAGES, blocks_of, name_of
from tests.install.clone import clone

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parent.parent
# The installers find their index through the developer's own home and environment.
INSTALLERS_ENVIRONMENT = dict(os.environ)
QUESTION = "Should the export be CSV or Parquet?"
# Stands in for one session of Claude Code, through the installed hooks. The first works, and the rest ask.
SESSION = f"""
import json, os, pathlib, subprocess, uuid
os.environ["CLAUDE_CODE_SESSION_ATTENDED"] = "0"  # as under `claude -p`
hooks = json.loads(pathlib.Path(".claude/settings.local.json").read_text())["hooks"]
session = dict(session_id=str(uuid.uuid4()), cwd=os.getcwd())

def send(event, **fields):
    message = json.dumps(dict(session, hook_event_name=event, **fields)).encode()
    return subprocess.check_output(hooks[event][0]["hooks"][0]["command"], shell=True, input=message)

if b'"decision"' not in send("UserPromptSubmit", prompt="Write the export."):
    if os.path.exists("export.py"):
        send("Stop", last_assistant_message={QUESTION!r})
    else:
        pathlib.Path("export.py").write_text("pass")
        call = dict(tool_name="Write", tool_input=dict(file_path="export.py"), tool_use_id="1")
        send("PostToolBatch", tool_calls=[dict(call, tool_response="Written.")])
        send("Stop", last_assistant_message="I have written the export.")
send("SessionEnd")
"""


def run(*command, exits=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A repository that holds the working tree, and a wheel that is built from it."""
    folder = tmp_path_factory.mktemp("sources")
    repository = folder / "repository"
    for name in ("src", "skills"):
        shutil.copytree(ROOT / name, repository / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, repository)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments, cwd=repository)
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "-w",
        folder,
        repository,
        env=INSTALLERS_ENVIRONMENT,
    )
    return {"wheel": next(folder.glob("*.whl")), "git": f"git+{repository.as_uri()}"}


def installing_into(folder):
    """An environment in which pipx and uv put their tools there."""
    places = {"PIPX_HOME": folder, "UV_TOOL_DIR": folder / "tools", "PIPX_MAN_DIR": folder / "man"}
    places |= dict.fromkeys(("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR"), folder / "bin")
    return INSTALLERS_ENVIRONMENT | {name: str(place) for name, place in places.items()}


def install(installer, source, folder):
    """Installs or reinstalls, and returns the command."""
    if installer == "pip":
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        arguments = ["--python", folder / "bin" / "python", "install", "--force-reinstall"]
    elif installer == "pipx":
        arguments = ["install", "--force"]
    else:
        arguments = ["tool", "install", "--reinstall", "--python", sys.executable]
    run(sys.executable, "-m", installer, *arguments, source, env=installing_into(folder))
    return folder / "bin" / "unspin"


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pip", "pipx", "uv"])
def test_an_installed_unspin_works_and_its_hooks_outlive_an_upgrade(
    installer, source, sources, tmp_path, project
):
    folder = tmp_path / "my tools"
    program = install(installer, sources[source], folder)

    assert "HALT" in run(program, "demo", cwd=project)
    run(program, "scan", ROOT / "examples" / "runs", "--html", "page.html", cwd=project)
    assert "<script" in (project / "page.html").read_text(encoding="utf-8")
    run(program, "install", "claude", "opencode", cwd=project)
    run(program, "install", "claude", "--skill", "two-strikes", cwd=project)
    assert list(project.glob(".opencode/plugins/*.js"))
    assert list(project.glob(".claude/skills/two-strikes/SKILL.md"))

    install(installer, sources[source], folder)
    hooks = json.loads((project / ".claude" / "settings.local.json").read_text())["hooks"]
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project), "prompt": "Go."}
    run(
        "sh",
        "-c",
        hooks["UserPromptSubmit"][0]["hooks"][0]["command"],
        input=json.dumps(payload),
        cwd=project,
    )
    status = json.loads(run(program, "status", "--json", cwd=project))
    assert [hook["host"] for hook in status["hooks"] if hook["last_fired"]] == ["claude"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_package_in_a_clean_environment_runs_a_night(source, sources, tmp_path, project):
    program = install("pip", sources[source], tmp_path / "my tools")
    run(program, "install", "claude", cwd=project)

    loop = 'for i in $(seq 30); do "$0" -c "$1"; done'
    run(
        program,
        "supervise",
        "--",
        "sh",
        "-c",
        loop,
        program.with_name("python"),
        SESSION,
        cwd=project,
        exits=4,
    )

    summary = run(program, "report", "--html", "night.html", cwd=project)
    assert summary.startswith("# Blocked: ") and QUESTION in summary
    assert QUESTION in (project / "night.html").read_text(encoding="utf-8")
    journal = json.loads(run(program, "report", "--json", cwd=project))["journal"]
    assert [record["result"] for record in journal] == ["progress", *["idle"] * 4]


@pytest.mark.parametrize(
    "block",
    [
        pytest.param(block, id=name_of(page))
        for page in PAGES
        for block in blocks_of(page)
        if block.is_in_clone
    ],
)
def test_the_docs_commands_in_a_clone_install_this_release(block, tmp_path):
    folder = clone(tmp_path / "clone")
    for name in ("Makefile", "requirements-dev.txt"):
        shutil.copy(ROOT / name, folder)
    environment = installing_into(tmp_path / "tools")
    environment["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), environment["PATH"]])
    for name in ("MAKEFLAGS", "VENV"):  # The make that runs these tests may name the developer's own.
        environment.pop(name, None)
    # `make test` would run the tests inside themselves, so CI's own call stands for it.
    assert "make test" in (ROOT / ".ci/run").read_text().splitlines()
    script = "\n".join(line for line in block.script.splitlines() if line != "make test")

    run("bash", "-c", script, cwd=folder, env=environment)

    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert run(tmp_path / "tools/bin/unspin", "--version") == f"unspin {release}\n"
