"""Each exit code, through the real command."""

import json
import re
import shlex

import pytest

from tests.dispatch.plans import listen
from tests.strikes.samples import FAILS, PASSES, entries, line, python

PARTS = ("## 1. ", "## 2. ", "## 3. ", "## 4. ", "## 5. ")


def test_the_second_strike_stops_a_check_until_a_person_resets_it(unspin, ledger_file):
    first = unspin("strike", "Unit tests: parser", "--note", "KeyError on empty input")
    assert (first.returncode, first.stderr) == (0, "")
    assert first.stdout.startswith("strike 1 of 2 recorded")

    second = unspin("strike", "unit tests:parser", "--note", "quite another cause")
    assert second.returncode == 3
    assert second.stdout.startswith("STOP AND REPORT")
    assert second.stdout.splitlines()[-1].startswith("STOP AND REPORT")
    assert all(text in second.stdout for text in (*PARTS, "KeyError on empty input", "quite another cause"))

    listing = unspin("ledger")
    assert listing.returncode == 3
    assert listing.stdout.splitlines()[1].split()[:5] == ["Unit", "tests:", "parser", "2", "STOPPED"]

    assert unspin("reset", "UNIT TESTS: PARSER", "--note", "added the fixture").returncode == 0
    listing = unspin("ledger", "--json")
    assert (listing.returncode, json.loads(listing.stdout)["failures"]) == (0, 0)
    assert [entry["kind"] for entry in entries(ledger_file)] == ["strike", "strike", "reset"]


def test_run_fails_then_stops_then_refuses(unspin, project, ledger_file):
    first, second, third = (unspin("run", "tests", "--", *FAILS) for _ in range(3))
    assert [done.returncode for done in (first, second, third)] == [1, 3, 3]
    assert "KeyError: 'empty input'" in first.stderr
    assert "strike 1 of 2 recorded" in first.stdout
    assert all(part in second.stdout for part in PARTS)
    assert "nothing was run" in third.stdout
    assert (project / "runs").read_text() == ".."
    assert len(entries(ledger_file)) == 2

    again = unspin("report", "--check", "TESTS")
    assert again.returncode == 0
    assert again.stdout.strip() in second.stdout


def test_a_passing_run_keeps_its_streams_to_itself_and_ends_the_count(unspin, ledger_file):
    ledger_file.write_text(line("strike"))
    code = "import sys; sys.stdout.write(input() + sys.argv[1]); sys.stderr.write('aside\\n')"
    done = unspin("run", "a", "--", *python(code), "--ledger", stdin="typed")
    assert (done.returncode, done.stdout) == (0, "typed--ledger")
    assert done.stderr == 'aside\npass recorded for "a"\n'
    assert entries(ledger_file)[-1]["kind"] == "pass"


def test_a_subfolder_has_the_same_ledger_and_the_option_names_another(unspin, project, ledger_file):
    deep = project / "src" / "deep"
    deep.mkdir(parents=True)
    assert unspin("pass", "a", cwd=deep).returncode == 0
    assert unspin("strike", "b", "--ledger", "logs/other.jsonl", cwd=deep).returncode == 0
    assert [entry["check"] for entry in entries(ledger_file)] == ["a"]
    assert [entry["check"] for entry in entries(deep / "logs" / "other.jsonl")] == ["b"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("strike", " \t"),
        ("run", "", "--", *PASSES),
        ("run", "--", "make", "test"),
        ("run", "unit", "tests", "--", *PASSES),
        ("reset", "a", "--note", " "),
    ],
)
def test_bad_use_exits_2_and_records_nothing(unspin, ledger_file, arguments):
    done = unspin(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr
    assert not ledger_file.exists()


def test_a_command_that_cannot_start_exits_78_and_records_nothing(unspin, ledger_file):
    done = unspin("run", "a", "--", "no-such-program --quiet")
    assert done.returncode == 78
    assert "cannot start" in done.stderr
    assert "sh -c" in done.stderr
    assert not ledger_file.exists()


@pytest.mark.parametrize("arguments", [("ledger",), ("strike", "a"), ("run", "a", "--", *FAILS)])
def test_a_damaged_ledger_exits_78_with_the_line(unspin, project, ledger_file, arguments):
    ledger_file.write_text(text := line("strike") + "<<<<<<< HEAD\n" + line("pass"))
    done = unspin(*arguments)
    assert (done.returncode, done.stdout) == (78, "")
    assert "strikes.jsonl:2:" in done.stderr
    assert "merge=union" in done.stderr
    assert ledger_file.read_text() == text
    assert not (project / "runs").exists()


def test_a_ledger_that_cannot_be_written_exits_78_before_the_command_runs(unspin, project):
    (project / "strikes.jsonl.lock").mkdir()
    done = unspin("run", "a", "--", *FAILS)
    assert done.returncode == 78
    assert "cannot be written" in done.stderr
    assert not (project / "runs").exists()


def test_listing_a_project_without_a_ledger_writes_nothing(unspin, project):
    done = unspin("ledger")
    assert done.returncode == 0
    assert done.stdout.startswith("No checks in")
    assert [path.name for path in project.iterdir()] == [".git"]


def test_notify_hears_of_a_stop_once(unspin, home):
    notified = listen(home)
    unspin("strike", "api")
    assert not notified.exists()
    codes = [unspin(*words).returncode for words in (["strike", "api"], ["run", "api", "--", "true"])]
    assert (codes, notified.read_text().count("# Halted: two-strikes")) == ([3, 3], 1)


def test_the_report_command_that_a_stop_prints_works_with_another_ledger(unspin):
    for _ in range(3):
        printed = unspin("run", "api", "--ledger", "my checks.jsonl", "--", "false").stdout
    command = shlex.split(re.search("`unspin (report [^`]*)`", printed)[1])
    assert "# Halted: two-strikes" in unspin(*command).stdout
