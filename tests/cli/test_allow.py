"""`unspin allow` and `unspin pause`, against the real hook."""

import json
import re
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import unspin as package
from tests.hosts.scripted_claude import FAILURE, TEST, ScriptedClaude, idle_session, shell
from unspin.errors import BadInput
from unspin.plain_cli.commands import pause

OTHER_FAILURE = "Exit code 1\nERROR: test_save\nKeyError: 'name'\n\nFAILED (errors=1)"


def test_allow_lifts_the_halt_and_lets_that_failure_pass_however_it_is_spelt_but_no_other(unspin, project):
    (project / "unspin.toml").write_text("# Ours.\nwindow = 50  # wide\n")
    claude = ScriptedClaude(project)
    claude.spin()
    done = unspin("allow")
    assert done.returncode == 0, done.stderr
    assert "claude --resume session-1" in done.stdout
    text = (project / "unspin.toml").read_text()
    assert text.startswith("# Ours.\nwindow = 50  # wide\n")
    assert all(entry in done.stdout for entry in tomllib.loads(text)["expected"])
    assert {claude.reply(shell(command, FAILURE)) for command in [TEST, f"{TEST} | tail"] * 4} == {"allow"}
    assert claude.spin(lambda: shell(TEST, OTHER_FAILURE), most=12)[-1] == "halt"


def test_allowing_twice_or_as_a_dry_run_records_nothing_more(unspin, project):
    claude = ScriptedClaude(project)
    claude.spin()
    assert "Would record" in unspin("allow", "--dry-run").stdout
    assert ((project / "unspin.toml").exists(), claude.reply()) == (False, "halt")
    unspin("allow")
    text = (project / "unspin.toml").read_text()
    assert "expected already" in unspin("allow", "session-1").stdout
    assert (project / "unspin.toml").read_text() == text


def test_allow_lifts_a_halted_chain(unspin, project):
    assert [idle_session(project, number) for number in range(6)][-1] == "refused"
    assert "chain_limit" in unspin("allow").stdout
    assert idle_session(project, 7) == "ran"


def test_allow_takes_a_transcript(unspin, project):
    step = {"tool": "Bash", "input": {"command": TEST}, "output": OTHER_FAILURE, "exit_code": 1}
    (project / "log.jsonl").write_text(f"{json.dumps(step)}\n" * 8)
    assert unspin("scan", "log.jsonl", "--fail-on-halt").returncode == 3
    assert unspin("allow", "log.jsonl").returncode == 0
    assert unspin("scan", "log.jsonl", "--fail-on-halt").returncode == 0


def test_allow_leaves_another_projects_halt_alone_and_sends_a_stopped_check_to_reset(unspin, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    ScriptedClaude(elsewhere).spin()
    assert "no run has been halted in this project" in unspin("allow").stderr
    for _ in range(2):
        unspin("run", "tests", "--", "false")
    done = unspin("allow")
    assert (done.returncode, "unspin reset" in done.stderr) == (2, True)


def test_allow_changes_nothing_while_the_settings_are_broken(unspin, project):
    ScriptedClaude(project).spin()
    (project / "unspin.toml").write_text("\nwindw = 3\n")
    done = unspin("allow")
    assert (done.returncode, "unspin.toml:2" in done.stderr) == (2, True)
    assert (project / "unspin.toml").read_text() == "\nwindw = 3\n"


def test_a_pause_switches_this_project_off_until_it_is_ended(unspin, project, tmp_path):
    assert "for 60 minutes" in unspin("pause").stdout
    assert "PAUSED" in unspin("status").stdout
    claude = ScriptedClaude(project)
    assert set(claude.spin(most=10)) == {"allow"}
    assert ScriptedClaude(tmp_path, "elsewhere").spin()[-1] == "halt"
    assert "on again" in unspin("pause", "--end").stdout
    assert json.loads(unspin("status", "--json").stdout)["paused_until"] is None
    assert claude.spin() == ["allow", "warn", "warn", "block", "block", "halt"]


@pytest.mark.parametrize(
    ("span", "said"), [("90s", "90 seconds"), ("1H30m", "90 minutes"), ("2 days", "2 days")]
)
def test_a_duration_is_read_as_people_write_it(project, monkeypatch, capsys, span, said):
    monkeypatch.chdir(project)
    pause(span)
    assert f"for {said}," in capsys.readouterr().out


@pytest.mark.parametrize("span", ["30", "0m", "-1h", "soon", "1 month", "31d", "9" * 400 + "h"])
def test_a_duration_that_is_unclear_or_too_long_is_refused(span):
    with pytest.raises(BadInput, match=r"not a duration|at most 30 days"):
        pause(span)


@pytest.mark.parametrize("verb", ["allow", "pause"])
def test_an_agent_may_not_overrule_unspin_directly_or_through_a_script(unspin, project, verb):
    claude = ScriptedClaude(project)
    assert claude.reply(shell(f"unspin {verb}")) == "block"
    assert "only a person may" in claude.told[-1]
    unspin("install", "claude")
    done = unspin("supervise", "--", sys.executable, "-m", "unspin", verb)
    assert (done.returncode, "only a person may" in done.stderr) == (2, True)


def test_all_three_commands_need_only_the_standard_library(project, monkeypatch):
    def run(*arguments):
        source = str(Path(package.__file__).parents[1])
        code = f"import sys; sys.path.insert(0, {source!r}); from unspin.plain_cli.commands import main; "
        command = [sys.executable, "-I", "-S", "-c", code + "sys.exit(main(sys.argv[1:]))", *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, text=True)

    ScriptedClaude(project).spin()
    monkeypatch.setenv("UNSPIN_COMMAND_PREFIX", "/unspin:")
    assert "`/unspin:allow session-1`" in run("report").stdout
    assert "The halt is lifted" in run("allow").stdout
    assert "paused" in run("pause", "5m").stdout
    assert run("report", "unknown").returncode == 2


def test_a_pause_takes_a_duration_of_several_words(unspin):
    assert "for 20 minutes" in unspin("pause", "20", "min").stdout


def log_of(folder, name, output):
    step = {"tool": "Bash", "input": {"command": TEST}, "output": output, "exit_code": 1}
    (log := folder / f"{name}.jsonl").write_text(f"{json.dumps(step)}\n" * 8)
    return log


def test_several_allows_at_once_lose_no_entry(project):
    (project / "unspin.toml").write_text("# Long to read.\n" * 20_000)
    names = [f"test_{letter}" for letter in "abcd"]
    logs = [log_of(project, name, f"FAIL: {name}") for name in names]
    commands = [[sys.executable, "-m", "unspin", "allow", log] for log in logs]
    running = [subprocess.Popen(command, cwd=project) for command in commands]
    assert [each.wait() for each in running] == [0] * 4
    entries = tomllib.loads((project / "unspin.toml").read_text())["expected"]
    assert sorted(entry.split()[0] for entry in entries) == names


def test_allow_in_the_home_folder_makes_no_project_of_it(unspin, home):
    claude = ScriptedClaude(home)
    claude.spin()
    assert str(home / ".config/unspin/unspin.toml") in unspin("allow", cwd=home).stdout
    assert not (home / "unspin.toml").exists()
    assert set(claude.spin()) == {"allow"}


def test_an_entry_says_what_it_is_for_and_its_name_may_be_changed(unspin, project):
    claude, file = ScriptedClaude(project), project / "unspin.toml"
    claude.spin()
    unspin("allow")
    assert re.search(r'"test_add #v1:\w{8}",  # repeated-failure, \d{4}-\d\d-\d\d', file.read_text())
    file.write_text(file.read_text().replace("test_add", "the old adder"))
    assert "expected already" in unspin("allow", "session-1").stdout
    assert set(claude.spin()) == {"allow"}


def test_masking_leaves_the_entry_of_a_test_with_a_secret_name_whole(unspin, project):
    claude, run = ScriptedClaude(project), partial(shell, TEST, "Exit code 1\nFAIL: test_password")
    claude.spin(run)
    assert re.fullmatch(r"test_password #v1:\w{8}", json.loads(unspin("report", "--json").stdout)["finding"])
    unspin("allow")
    assert set(claude.spin(run)) == {"allow"}


def test_a_halt_that_an_earlier_release_stored_is_allowed_without_its_text(unspin, project, home):
    claude = ScriptedClaude(project)
    login = partial(shell, "./login zorbl", "Exit code 1\nError: zorbl was rejected")
    claude.spin(login)
    with closing(sqlite3.connect(next(home.rglob("*.db")))) as database, database:
        old = ("Error: zorbl was rejected", 'ignore_commands = ["./login zorbl"]')
        database.execute("UPDATE halts SET report = json_set(report, '$.finding', ?, '$.exemption', ?)", old)
    assert "ignore_commands" not in unspin("report").stdout
    assert "Recorded" in unspin("allow").stdout
    assert "zorbl" not in (project / "unspin.toml").read_text()
    assert set(claude.spin(login)) == {"allow"}


def test_status_names_the_entries_that_exempt_nothing(unspin, project):
    (project / "unspin.toml").write_text('expected = ["Error: ", "test_add", "a #v9:0a1b2c3d"]\n')
    first, second = json.loads(unspin("status", "--json").stdout)["problems"]
    assert "'Error: ' of `expected` is too general" in first
    assert "another release" in second
    assert first in unspin("status").stdout
