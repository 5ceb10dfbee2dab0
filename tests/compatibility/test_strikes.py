"""What programs read from named checks, and a ledger and a kept output that must always open."""

import json
import shutil
from pathlib import Path

import pytest

from unspin import assess
from unspin.strikes.enforcement import refusal

SAMPLES = Path(__file__).parent / "samples" / "checks"


@pytest.fixture(autouse=True)
def ledger_file(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("UNSPIN_HOME", str(tmp_path / "state"))
    shutil.copytree(SAMPLES, tmp_path / "state" / "checks", ignore=shutil.ignore_patterns("*.jsonl"))
    return shutil.copyfile(SAMPLES / "ledger.jsonl", project / "strikes.jsonl")


def test_the_stored_ledger_gives_the_same_counts_under_the_same_keys(unspin):
    done = unspin("ledger", "--json")
    rows = [json.loads(text) for text in done.stdout.splitlines()]

    assert done.returncode == 3
    assert list(rows[0]) == ["check", "failures", "stopped", "kind", "at", "note"]
    assert [tuple(row.values())[:4] for row in rows] == [
        ("docs", 0, False, "reset"),
        ("types", 0, False, "pass"),
        ("lint", 1, False, "strike"),
        ("Unit tests: parser", 2, True, "strike"),
        ("web", 2, True, "strike"),
    ]


@pytest.mark.parametrize("command", ["sh check.sh", "cd web && sh lint.sh --password hunter22"])
def test_the_commands_of_its_stopped_checks_are_still_known(project, command):
    assert "is stopped" in refusal(command, str(project))


def test_its_report_still_has_the_kept_output(unspin):
    report = json.loads(unspin("report", "--check", "unit tests: parser", "--json").stdout)

    assert (report["rule"], report["command"]) == ("two-strikes", "sh check.sh")
    assert [attempt["output"] for attempt in report["tries"]] == [
        "KeyError: total",
        "reading rows.csv\nKeyError: total",
    ]


def test_a_new_entry_has_the_keys_that_other_readers_know(unspin, ledger_file):
    assert unspin("run", "new", "--", "sh", "-c", "exit 5").returncode == 1
    entry = json.loads(ledger_file.read_text().splitlines()[-1])

    assert list(entry)[:4] == ["kind", "check", "note", "at"]
    assert list(entry)[4:] == ["command", "command_id", "exit_code", "output_id", "v"]
    assert (entry["kind"], entry["exit_code"], entry["v"], entry["at"][-6:]) == ("strike", 5, 2, "+00:00")


def test_a_case_of_the_self_test_has_the_same_keys_as_ever(unspin):
    first = unspin("self-test", "--json").stdout.splitlines()[0]

    assert list(json.loads(first)) == ["case", "passed", "fault"]


def test_a_decision_has_the_same_keys_as_ever():
    decision = assess([])

    assert list(decision) == ["status", "reason", "next_action", "counts"]
    assert list(decision["counts"]) == ["window", "comparable", "without_progress"]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_stop_outlasts_better_masking(unspin, project, ledger_file, release):
    """0.1.0 did not mask this password, and so made the command's id with it."""
    shutil.copyfile(SAMPLES.parent / f"ledger-with-password-{release}.jsonl", ledger_file)

    assert "is stopped" in refusal("env SECRET_KEY_BASE=hunter22 false", str(project))
    assert unspin("run", "renamed", "--", "env", "SECRET_KEY_BASE=hunter22", "false").returncode == 3
    assert "hunter22" not in unspin("report", "--check", "deploy").stdout


def test_a_ledger_of_version_2_stops_its_command_and_reports_by_safe_names(unspin, project, ledger_file):
    shutil.copyfile(SAMPLES.parent / "ledger-2.jsonl", ledger_file)

    assert "is stopped" in refusal("sh check.sh zorblat", str(project))
    assert refusal("sh check.sh other", str(project)) is None
    assert "test_total" in unspin("report", "--check", "unit tests").stdout
