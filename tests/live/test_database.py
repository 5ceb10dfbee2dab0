"""Faults of the stored state. In each the agent carries on, and `status` says what is wrong."""

import json
import os
import random
import resource
import shutil
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.hosts.scripted_claude import ScriptedClaude, batch_text, shell
from tests.rig import AS_USER, hand_over, open_folder, shared_environment
from unspin.install.status import read_status
from unspin.live import store
from unspin.live.database import SCHEMA_VERSION, database_file
from unspin.live.faults import recent_faults

HOOK = [sys.executable, "-m", "unspin", "hook", "claude"]
DAY = 86400


def fresh_step(number):
    word = "".join(chr(ord("g") + int(digit)) for digit in str(number))
    return shell(f"cat {word}.txt", f"the notes on {word}")


def start_hook():
    return subprocess.Popen(HOOK, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)


def hand_in(process, text):
    process.stdin.write(text)
    process.stdin.close()


def steps_stored():
    return sum(run.steps for run in store.recent_runs(1000))


def assert_carries_on(done):
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def sql(statement):
    with closing(sqlite3.connect(database_file(), isolation_level=None)) as database:
        return database.execute(statement).fetchall()


@pytest.fixture
def shift_clock(monkeypatch):
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


def test_the_database_is_in_wal_mode_and_for_its_owner_alone(project):
    ScriptedClaude(project).reply()
    assert sql("PRAGMA journal_mode") == [("wal",)]
    assert stat.S_IMODE(os.stat(database_file()).st_mode) == 0o600
    assert stat.S_IMODE(os.stat(os.path.dirname(database_file())).st_mode) == 0o700


@pytest.mark.parametrize("begun_on_a_disk", [False, True])
def test_on_a_network_home_the_database_is_not_in_wal_mode(project, home, monkeypatch, begun_on_a_disk):
    claude = ScriptedClaude(project)
    mounts = project / "mounts"
    monkeypatch.setattr("unspin.live.database._MOUNTS", str(mounts))
    mounts.write_text(f"/dev/sda / ext4 rw 0 0\nserver:/x {str(home)[:-1]} nfs4 rw 0 0\n")
    if begun_on_a_disk:
        claude.reply()
        assert sql("PRAGMA journal_mode") == [("wal",)]
    mounts.write_text(f"/dev/sda / ext4 rw 0 0\nserver:/homes {home.parent} nfs4 rw 0 0\n")
    assert claude.spin()[-1] == "halt"
    assert (sql("PRAGMA journal_mode"), steps_stored()) == ([("delete",)], 6)


def test_sixteen_first_hooks_at_once_lose_no_step(project):
    processes = [start_hook() for _ in range(16)]
    for number, process in enumerate(processes):
        hand_in(process, batch_text(project, fresh_step(number)))
    assert [process.wait() for process in processes] == [0] * 16
    assert (steps_stored(), recent_faults()) == (16, [])


def test_a_locked_database_lets_the_call_proceed(unspin, project):
    ScriptedClaude(project).reply()
    with closing(sqlite3.connect(database_file())) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert_carries_on(unspin("hook", "claude", stdin=batch_text(project)))
    assert "locked" in recent_faults()[0].message


@pytest.mark.parametrize("kept", [0, 4096], ids=["from its first byte", "after its first page"])
def test_a_corrupt_database_is_set_aside_and_the_watch_goes_on(project, kept):
    claude = ScriptedClaude(project)
    claude.reply()
    file = Path(database_file())
    damaged = file.read_bytes()[:kept].ljust(file.stat().st_size, b"\x07")
    file.write_bytes(damaged)
    assert "damaged" in read_status(project).problems[0]
    assert claude.spin()[-1] == "halt"
    (aside,) = file.parent.glob("state.db.damaged-*")
    assert aside.read_bytes() == damaged
    assert aside.name in read_status(project).faults[0].message


@pytest.mark.parametrize(("old", "new"), [(b'"breaker"', b'"bre\xffker"'), (b"TABLE runs", b"TAB\xffE runs")])
def test_damage_that_sqlite_has_no_code_for_is_damage_too(project, old, new):
    claude = ScriptedClaude(project)
    claude.reply()
    file = Path(database_file())
    file.write_bytes(file.read_bytes().replace(old, new))
    if b"TABLE" in old:  # `status` leaves the bulky states to the hook.
        assert "damaged" in read_status(project).problems[0]
    assert claude.spin()[-1] == "halt"


def test_a_damaged_report_does_not_hide_the_others(project):
    for session in ("first", "second"):
        ScriptedClaude(project, session).spin()
    sql("UPDATE halts SET report = '{' WHERE session = 'first'")
    assert [halt.session for halt in store.halts()] == ["second"]


@pytest.mark.parametrize("state", ["{", "[]", '{"breaker": {}}'])
def test_a_run_whose_state_is_unreadable_begins_anew(project, state):
    claude = ScriptedClaude(project)
    claude.reply()
    sql(f"UPDATE runs SET state = '{state}'")
    assert claude.spin()[-1] == "halt"
    assert "began anew" in recent_faults()[0].message


def test_a_newer_database_is_left_untouched(unspin, project):
    ScriptedClaude(project).reply()
    sql(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    before = Path(database_file()).read_bytes()
    assert_carries_on(unspin("hook", "claude", stdin=batch_text(project)))
    assert "newer unspin" in read_status(project).problems[0]
    assert unspin("report").returncode == 78
    assert Path(database_file()).read_bytes() == before


def test_a_disk_without_room_loses_nothing_that_was_stored(project):
    def without_room(command, stdin=""):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

        return subprocess.run(command, input=stdin, capture_output=True, text=True, preexec_fn=limit)

    ScriptedClaude(project).reply()
    assert_carries_on(without_room(HOOK, batch_text(project)))
    assert "cannot be written" in without_room([sys.executable, "-m", "unspin", "status"]).stdout
    assert steps_stored() == 1


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["read-only home", "no home"])
def test_without_a_home_to_write_in_the_agent_carries_on(fault):
    if fault == "no home" and not AS_USER:
        pytest.skip("only root can become a user who has no home")
    folder = open_folder()
    hand_over(folder)
    folder.chmod(0o555)
    user = (
        {"env": {"HOME": str(folder)}, **AS_USER} if fault == "read-only home" else {"env": {}, "user": 54321}
    )

    def run(*arguments, stdin=""):
        command = [shared_environment() / "bin" / "unspin", *arguments]
        return subprocess.run(command, input=stdin, cwd=folder, capture_output=True, text=True, **user)

    try:
        assert_carries_on(run("hook", "claude", stdin=batch_text(folder)))
        (problem,) = json.loads(run("status", "--json").stdout)["problems"]
        assert ("Permission denied" if fault == "read-only home" else "no home folder") in problem
    finally:
        shutil.rmtree(folder)


def test_a_clock_that_is_set_back_changes_no_verdict(project, shift_clock):
    expected = ScriptedClaude(project, "steady").spin()
    claude = ScriptedClaude(project)
    first = claude.reply()
    shift_clock(-400 * DAY)
    assert [first, *claude.spin()] == expected
    assert "clock" in recent_faults()[0].message
    assert "clock" in read_status(project).problems[0]


def test_a_clock_that_leaps_back_and_forth_does_not_use_up_a_time_limit(project, shift_clock):
    (project / "unspin.toml").write_text("max_minutes = 30\n")
    claude = ScriptedClaude(project)
    for number, seconds in enumerate([0, -DAY, 0, -DAY, 0]):
        shift_clock(seconds)
        assert claude.reply(fresh_step(number)) == "allow"


def test_a_clock_that_jumps_ahead_during_a_call_is_shown(project, shift_clock):
    claude = ScriptedClaude(project)
    claude.send("PreToolUse", **fresh_step(1))
    shift_clock(DAY)
    claude.reply()
    assert "the clock jumped ahead" in read_status(project).faults[0].message


def test_runs_and_halts_expire_after_thirty_days(project, shift_clock):
    ScriptedClaude(project, "old").spin()
    shift_clock(29 * DAY)
    ScriptedClaude(project, "middle").reply()
    assert len(store.halts()) == 1
    shift_clock(31 * DAY)
    ScriptedClaude(project, "new").reply()
    assert [run.session for run in store.recent_runs(10)] == ["new", "middle"]
    assert store.halts() == []


@pytest.mark.slow
def test_500_kills_at_random_moments_lose_no_finished_step(project):
    chance = random.Random(1)
    stored = killed = 0
    pause = 0.05
    for number in range(5000):
        process = start_hook()
        hand_in(process, batch_text(project, fresh_step(number)))
        time.sleep(pause * chance.uniform(0.7, 1.1))
        process.kill()
        finished = process.wait() == 0
        gained = steps_stored() - stored
        assert gained == 1 if finished else gained in (0, 1)
        stored, killed = stored + gained, killed + (not finished)
        # The pause homes in on the moment of the commit, however fast the machine is.
        pause *= 0.95 if gained else 1.03
        if killed == 500:
            break
    assert killed == 500
    assert stored > 50
    assert sql("PRAGMA integrity_check") == [("ok",)]
    assert recent_faults() == []
