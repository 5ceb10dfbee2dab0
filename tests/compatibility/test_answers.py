"""Version 5 of the state database, which holds the owner's answers."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from tests.live.test_chains import session
from unspin.live import store
from unspin.live.database import database_file
from unspin.live.faults import recent_faults

SAMPLE = Path(__file__).parent / "samples" / "state-5.sql"
WRITTEN = 1700000100


def test_a_stored_answer_is_told_with_the_note_on_its_halt(project, monkeypatch):
    Path(database_file()).parent.mkdir(parents=True)
    script = SAMPLE.read_text(encoding="utf-8").replace("/home/user/project", store.project_key(str(project)))
    with closing(sqlite3.connect(database_file())) as database:
        database.executescript(script)
    monkeypatch.setattr(time, "time", lambda: WRITTEN)
    told = str(session(project))
    assert [
        words for words in ("CSV or Parquet?", "Parquet, please.", "halted the work") if words not in told
    ] == []
    assert recent_faults() == []
