"""A database and hooks as the first release left them, and what programs read from `status` and `report`."""

import json
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.hosts.scripted_claude import TEST, ScriptedClaude, batch_text, call, shell
from unspin.install.hooks import install, installations, uninstall
from unspin.live import store
from unspin.live.database import database_file
from unspin.live.faults import note_fault, recent_faults

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def stored_database():
    Path(database_file()).parent.mkdir(parents=True)
    with closing(sqlite3.connect(database_file())) as database:
        database.executescript((SAMPLES / "state-1.sql").read_text(encoding="utf-8"))


@pytest.fixture
def stored_hooks(project):
    file = project / ".claude" / "settings.local.json"
    file.parent.mkdir()
    file.write_text((SAMPLES / "claude-settings.json").read_text())
    return file


def test_a_stored_halt_is_reported_with_the_same_keys(unspin, stored_database):
    report = json.loads(unspin("report", "halted", "--json").stdout)
    assert report.keys() >= {
        *("run", "host", "session", "agent", "project", "time", "enforced"),
        *("rule", "reason", "check", "command", "output", "tries", "diagnosis"),
        *("needed", "way_on", "exemption"),
    }
    assert report["tries"][0].keys() >= {"number", "tool", "call", "output", "outcome", "gist", "note"}
    assert report["diagnosis"].keys() >= {
        *("pattern", "attempts", "last_action", "root_cause", "corrective_action", "escalate_to_human"),
        *("confidence", "proof"),
    }
    assert (report["command"], report["enforced"], len(report["tries"])) == (TEST, True, 6)


def test_status_has_the_same_keys(unspin, stored_database, stored_hooks):
    note_fault("claude", "a fault")
    status = json.loads(unspin("status", "--json").stdout)
    assert status.keys() >= {"project", "hooks", "policy", "policy_sources", "problems", "faults", "runs"}
    assert status["hooks"][0].keys() >= {"host", "level", "file", "mode", "problem", "last_fired"}
    assert status["faults"][0].keys() >= {"time", "host", "message"}
    assert status["runs"][0].keys() >= {
        *("run", "host", "session", "agent", "project", "updated"),
        *("steps", "warnings", "blocks", "verdict"),
    }
    assert {run["session"]: run["verdict"] for run in status["runs"]} == {"halted": "halt", "warned": "warn"}


def test_a_stored_halt_stands_until_the_person_speaks(project, stored_database):
    claude = ScriptedClaude(project, "halted")
    assert claude.reply(shell("ls", "calc.py")) == "halt"
    claude.prompt("fixed, try again")
    assert claude.reply(call(result="OK")) == "allow"
    assert recent_faults() == []


def test_the_first_format_is_read_as_it_is_and_migrated_by_the_first_hook(project, stored_database):
    before = Path(database_file()).read_bytes()
    assert {run.session: run.ending for run in store.runs()} == {"halted": "halted", "warned": ""}
    assert Path(database_file()).read_bytes() == before
    ScriptedClaude(project, "warned").reply()
    with closing(sqlite3.connect(database_file())) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (5,)
    assert store.runs()[0].started == 1700000000.0


def test_a_stored_run_goes_on_where_it_was(project, stored_database):
    claude = ScriptedClaude(project, "warned")
    assert claude.reply() == "warn"
    assert "attempts: 3" in claude.told[0]
    assert recent_faults() == []


def test_the_stored_command_still_reaches_the_hook(project, stored_hooks):
    command = json.loads(stored_hooks.read_text())["hooks"]["PostToolBatch"][0]["hooks"][0]["command"]
    command = command.replace("/home/user/venv/bin/python", shlex.quote(sys.executable))
    subprocess.run(command, shell=True, input=batch_text(project), text=True, check=True)
    assert (store.recent_runs(1)[0].steps, recent_faults()) == (1, [])


@pytest.mark.parametrize("upgraded", [False, True])
def test_stored_hooks_are_found_replaced_and_removed(project, stored_hooks, upgraded):
    assert [found.mode for found in installations(project)] == ["warn"]
    if upgraded:
        install(["claude"], project)
        assert "/home/user/venv" not in stored_hooks.read_text()
    uninstall(["claude"], project)
    assert stored_hooks.read_text() == '{\n  "model": "opus"\n}\n'
