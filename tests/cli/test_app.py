import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from typer.main import get_command

from tests.hosts.scripted_claude import ScriptedClaude, shell
from unspin.cli.app import COMMANDS, build_app, main
from unspin.hosts.table import HOSTS

UNSPIN = [sys.executable, "-m", "unspin"]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and folders")


def test_json_that_nobody_reads_keeps_the_exit_code(unspin, project):
    for _ in range(2):
        unspin("strike", "lint")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        done = subprocess.run(
            [*UNSPIN, "ledger", "--json"], cwd=project, stdout=closed, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (3, b"")


@pytest.mark.parametrize("line", ["status", "report", "scan x", "install claude", "supervise -- true"])
def test_a_working_folder_that_is_gone_is_named(tmp_path, line):
    (gone := tmp_path / "gone").mkdir()
    command = ["sh", "-c", 'rmdir "$0" && exec "$@"', gone, *UNSPIN, *line.split()]
    done = subprocess.run(command, cwd=gone, capture_output=True, text=True)
    assert done.returncode == 78
    assert done.stderr.startswith("unspin: the working folder no longer exists")


def help_pages(command, words=()):
    yield words
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from help_pages(subcommand, (*words, name))


def test_no_help_page_shows_a_python_type(capsys):
    for words in help_pages(get_command(build_app())):
        with pytest.raises(SystemExit):
            main([*words, "-h"])
        page = capsys.readouterr().out
        assert "Usage: " in page
        assert not re.search(r"<(bool|str|int|float|list|path)", page), page


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_every_command_survives_a_stdout_that_is_not_utf_8(unspin, project, encoding):
    (folder := project / "项目 ✓" / ".git").mkdir(parents=True)
    step = {"run": "运行", "tool": "Bash", "input": {"command": "make ✓"}, "output": "错误 ✗", "exit_code": 1}
    (folder.parent / "log.jsonl").write_text(f"{json.dumps(step)}\n" * 12)
    ScriptedClaude(folder.parent).spin(lambda: shell("make ✓", "Exit code 1\n错误 ✗"))
    lines = "--help, install claude, status, report, scan log.jsonl, strike 检查, ledger, setbacks"
    for line in lines.split(", "):
        done = unspin(*line.split(), cwd=folder.parent, env={"PYTHONIOENCODING": encoding})
        assert (done.returncode in (0, 1), "Traceback" in done.stderr) == (True, False), done.stderr
        assert done.stdout


def test_the_help_leads_with_the_night_and_says_when_to_want_the_rest(unspin):
    page = unspin("--help", env={"COLUMNS": "80"}).stdout
    names = re.findall(r"^│ ([a-z][a-z-]*) ", page, re.MULTILINE)
    assert names[:5] == ["supervise", "report", "answer", "status", "scan"]
    assert names[5:12] == ["demo", "install", "uninstall", "allow", "pause", "hook", "run"]
    assert names[-3:] == ["dispatch", "setbacks", "loop"]
    assert all(title in page for title in COMMANDS)
    assert not re.search(r"^│ {5}", page, re.MULTILINE), "each command takes one line"


@pytest.fixture
def agents(project):
    """An environment in which every host is a script that only leaves a file."""
    (folder := project / "bin").mkdir()
    for host in HOSTS.values():
        (folder / host.program).write_text("#!/bin/sh\ntouch started\n")
        (folder / host.program).chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.defpath}"}


@pytest.mark.parametrize(
    "line",
    [
        *(f"-- {host.program} -p 'fix it'" for host in HOSTS.values()),
        "-- claude",
        "claude -p 'fix it'",
        "--max-cost 20 -- bin/claude -p x",
        "--ledger other.jsonl -- timeout 60 env A=1 codex exec x",
        "my night -- claude -p x",
        "-- sh -c 'while true; do cat PROMPT.md | claude -p; break; done'",
    ],
)
def test_run_without_a_name_starts_no_agent_and_points_to_supervise(unspin, project, agents, line):
    done = unspin("run", *shlex.split(line), env=agents)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(r"unspin: nothing was started.*: unspin supervise -- COMMAND\n", done.stderr)
    assert not (project / "started").exists()


@pytest.mark.parametrize(
    "line",
    [
        "review -- claude -p x",
        "--ledger=other.jsonl review -- claude -p x",
        "review --ledger other.jsonl -- sh -c 'while true; do gemini -p x; break; done'",
    ],
)
def test_a_named_check_may_start_an_agent_and_is_told_of_supervise(unspin, project, agents, line):
    done = unspin("run", *shlex.split(line), env=agents)
    assert (done.returncode, (project / "started").exists()) == (0, True)
    assert "unspin supervise -- COMMAND" in done.stderr.splitlines()[0]


@pytest.mark.parametrize("line", ["claude -- true", "greeting -- echo claude", "x -- sh -c 'echo pi'"])
def test_a_check_that_only_names_a_host_gets_no_advice(unspin, line):
    done = unspin("run", *shlex.split(line))
    assert (done.returncode, "supervise" in done.stderr) == (0, False)


def test_run_of_a_script_without_a_name_offers_both_commands(unspin):
    done = unspin("run", "--", "./night-loop.sh")
    assert done.returncode == 2
    assert 'unspin run "CHECK" -- COMMAND' in done.stderr
    assert "unspin supervise -- COMMAND" in done.stderr


@pytest.mark.parametrize("line", ["resume", "resume 3f2a", "resume --help"])
def test_resume_points_to_the_commands_that_go_on(unspin, line):
    done = unspin(*line.split())
    assert done.returncode == 2
    assert re.findall(r"  unspin (\w+)", done.stderr) == ["report", "answer", "allow", "dispatch"]
