import json
import os
import re
import subprocess
import sys

import pytest
from typer.main import get_command

from tests.hosts.scripted_claude import ScriptedClaude, shell
from unspin.cli.app import build_app, main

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
