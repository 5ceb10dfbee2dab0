"""A secret that an earlier release stored is masked when it is shown. The stores are real ones."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.engine.secret_shapes import leaks_in
from unspin import Guard
from unspin.live.database import database_file
from unspin.support.paths import state_folder

SAMPLES = Path(__file__).parents[1] / "compatibility" / "samples"
SECRET = "the login is alice / zorblwixqa"


def plant(folder, *texts):
    for path in filter(Path.is_file, folder.rglob("*")):
        path.write_text(with_secret(path.read_text(), *texts))


def with_secret(stored, *texts):
    for text in texts:
        stored = stored.replace(text, f"{SECRET} ({text})")
    return stored


def assert_masked(unspin, *commands):
    for command in commands:
        done = unspin(*command.split())
        assert leaks_in(done.stdout + done.stderr) == [], command
        assert "alice / [masked]" in done.stdout + done.stderr, command


@pytest.mark.parametrize(("version", "run"), [(2, "loop-2"), (3, "3f9a61c2d07e"), (5, "b2991dc29ed0")])
def test_halts_runs_and_the_journal_of_an_earlier_database_are_masked(unspin, project, version, run):
    stored = (SAMPLES / f"state-{version}.sql").read_text(encoding="utf-8")
    stored = with_secret(stored, "Work through TODO.md.", "All tasks are done.", "Should the export")
    Path(database_file()).parent.mkdir(parents=True)
    with closing(sqlite3.connect(database_file())) as database:
        database.executescript(stored.replace("/home/user/project", str(project)))
    assert_masked(unspin, f"report {run}", f"report --json {run}", "status", "status --json")
    assert leaks_in(unspin("setbacks", "--json").stdout) == []


def test_an_earlier_fault_is_masked(unspin):
    Path(state_folder()).mkdir(parents=True)
    faults = {"version": 1, "faults": [[time.time(), "claude", SECRET]]}
    Path(state_folder(), "faults.json").write_text(json.dumps(faults))
    assert_masked(unspin, "status", "status --json")


def test_an_earlier_ledger_and_its_kept_outputs_are_masked(unspin, project):
    kept = shutil.copytree(SAMPLES / "checks", Path(state_folder(), "checks"))
    plant(kept, "KeyError: total", "reading rows.csv")
    (kept / "ledger.jsonl").rename(project / "strikes.jsonl")
    assert_masked(unspin, "ledger", "ledger --json", "report --check unittests:parser", "setbacks", "status")


def test_a_stored_output_is_masked_for_what_its_command_asked(unspin, project):
    strike = {"kind": "strike", "check": "mail", "note": "zorblwixqa", "command": "heroku config:get MAILER"}
    (project / "strikes.jsonl").write_text(f"{json.dumps(strike)}\n" * 2)
    for command in ("ledger", "report", "setbacks"):
        assert leaks_in(unspin(command).stdout) == []


@pytest.mark.parametrize("kept", ["report.json", "report.md"])
def test_earlier_setbacks_and_saved_reports_are_masked(unspin, project, kept):
    folder = shutil.copytree(SAMPLES / "dispatch-0.2.0" / "agentic", project / ".agentic")
    plant(folder, "No try met the goal")
    for path in folder.glob("loops/*/report.*"):
        if path.name != kept:
            path.unlink()
    assert_masked(unspin, "report", "setbacks", "setbacks --json")


def test_the_notes_of_an_earlier_dispatch_are_masked(unspin, project):
    shutil.copy(SAMPLES / "dispatch-0.2.0" / "plan.toml", project)
    state = shutil.copytree(SAMPLES / "dispatch-0.2.0" / "agentic", project / ".agentic").rglob("state.json")
    for path in state:
        path.write_text(path.read_text().replace('"note": ""', f'"note": "{SECRET}"'))
    assert_masked(unspin, "dispatch plan.toml --resume --json")


@pytest.mark.parametrize(
    ("sample", "text"),
    [("1-halted", "KeyError"), ("2-guessing", "error: no such flag"), ("2-idle", "All tasks are done.")],
)
def test_a_guard_that_an_earlier_release_saved_is_masked(sample, text):
    guard = Guard.from_json(with_secret((SAMPLES / f"guard-{sample}.json").read_text(), text))
    assert leaks_in(f"{guard.report()}\n{guard.to_json()}") == []
