"""The database's fourth format, with a loop whose reviewer has just answered."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.hosts.scripted_claude import ScriptedClaude
from tests.review.test_scan import write_settings
from unspin.live.database import database_file
from unspin.live.faults import recent_faults

SAMPLE = Path(__file__).parent / "samples" / "state-4.sql"
WRITTEN = 1700000008


@pytest.fixture(autouse=True)
def stored():
    Path(database_file()).parent.mkdir(parents=True)
    with closing(sqlite3.connect(database_file())) as database:
        database.executescript(SAMPLE.read_text(encoding="utf-8"))


def test_a_stored_question_is_shown_with_its_answer(unspin):
    (review,) = json.loads(unspin("report", "--json").stdout)["reviews"]
    assert (review["word"], review["cost"], "with recursion" in review["question"]) == (
        "circling",
        0.02,
        True,
    )


def test_a_stored_answer_halts_its_loop(monkeypatch):
    write_settings('review = "false"\nreview_seconds = 60\n')
    monkeypatch.setattr(time, "time", lambda: WRITTEN)
    claude = ScriptedClaude("/home/user/project", "later")
    claude.go_unattended()
    claude.prompt("Work through TODO.md.")
    assert ("It rewrites one file again and again." in claude.stop_reason, recent_faults()) == (True, [])
