"""The database's third format, with a blocked night and a loop under way; and guards in an idle loop."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.hosts.scripted_claude import ScriptedClaude
from unspin import Guard
from unspin.live.database import database_file
from unspin.live.faults import recent_faults

SAMPLES = Path(__file__).parent / "samples"
WRITTEN = 1700000016


@pytest.fixture
def stored():
    Path(database_file()).parent.mkdir(parents=True)
    with closing(sqlite3.connect(database_file())) as database:
        database.executescript((SAMPLES / "state-3.sql").read_text(encoding="utf-8"))


def test_a_stored_night_has_its_summary_and_its_journal(stored, unspin):
    report = json.loads(unspin("report", "--json", "3f9a61c2d07e").stdout)
    assert (report["outcome"], report["cost"], report["rule"]) == ("blocked", 1.25, "fruitless-chain")
    assert [record["result"] for record in report["journal"]] == ["progress", *["idle"] * 4]
    assert report["journal"][0]["files"] == ["cart.py"]
    shown = unspin("report", "3f9a61c2d07e").stdout
    assert all(part in shown for part in ("CSV or Parquet?", "--max-cost 20 -- ./night.sh"))


def test_a_stored_loop_goes_on_with_its_count(stored, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: WRITTEN)
    replies = []
    for number in range(2):
        claude = ScriptedClaude("/home/user/project", f"later-{number}")
        claude.go_unattended()
        claude.prompt("Work through TODO.md.")
        replies.append(claude.stop("All tasks are done."))
    assert ([reply.get("continue") for reply in replies], recent_faults()) == ([None, False], [])


@pytest.mark.parametrize("sample", ["guard-2-idle.json", "guard-3-idle.json"])
def test_a_guard_that_was_saved_in_its_third_idle_session_goes_on_counting(sample):
    guard = Guard.from_json((SAMPLES / sample).read_bytes())
    assert guard.agent_message("All tasks are done.").action == "warn"
    assert "All tasks are done." in guard.user_message("Do the next task.", restarted=True).message
    assert (guard.agent_message("All tasks are done.").action, guard.report().outcome) == ("halt", "done")
