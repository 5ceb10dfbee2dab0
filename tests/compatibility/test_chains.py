"""The database's second format, with a halted chain and a run that ended stuck."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.hosts.scripted_claude import TEST, ScriptedClaude
from unspin.live import store
from unspin.live.database import database_file
from unspin.live.faults import recent_faults

WRITTEN = 1700000003


@pytest.fixture(autouse=True)
def stored_database():
    Path(database_file()).parent.mkdir(parents=True)
    with closing(sqlite3.connect(database_file())) as database:
        database.executescript(
            (Path(__file__).parent / "samples" / "state-2.sql").read_text(encoding="utf-8")
        )


def test_a_stored_run_has_its_task_ending_and_report():
    (run,) = store.runs(project="/home/user/other")
    assert (run.task, run.ending, run.last_error) == (
        "Make the tests pass.",
        "stuck",
        "AssertionError: -1 != 5",
    )
    assert (run.parsed_report().command, Path(run.transcript).name) == (TEST, "stuck.jsonl")


def test_a_stored_chain_stays_halted_until_its_probe_and_remembers_what_was_tried(monkeypatch):
    (chain,) = store.chains()
    assert (chain.outcome, chain.night) == ("idle", chain.name)
    assert (chain.sessions, chain.idle, chain.halted, chain.trial_at) == (3, 3, True, WRITTEN + 600)
    replies = []
    for seconds in (200, 400, 601):
        monkeypatch.setattr(time, "time", lambda seconds=seconds: WRITTEN + seconds)
        claude = ScriptedClaude("/home/user/project", f"after-{seconds}")
        claude.go_unattended()
        replies.append(claude.prompt("Work through TODO.md."))
    assert [reply.get("continue") for reply in replies] == [False, False, None]
    assert "nothing left to do" in replies[-1]["additionalContext"]
    assert recent_faults() == []


def test_a_stored_chain_has_a_summary_although_it_has_no_journal(unspin):
    shown = unspin("report", "e89b1841b791").stdout
    assert shown.startswith("# Idle: 3 sessions in a row did no work")
    assert "nothing left to do" in shown
