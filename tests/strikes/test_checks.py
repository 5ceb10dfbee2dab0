import os
import shutil
import subprocess
import sys
import time

import pytest

from tests.strikes.samples import FAILS, PASSES, counts, entries, line, python
from unspin.errors import BadInput
from unspin.strikes.checks import list_checks, record_pass, record_reset, record_strike, run_check
from unspin.strikes.ledger import Ledger
from unspin.strikes.reports import list_stops, report_of_check

SECRETS = {
    "key": "sk-" + "ant-" + "a1B2c3D4" * 4,
    "bearer": "t0k" + "enT0kenT0ken9",
    "url": "hunter2" + "hunter2",
    "quoted": "c0rrect" + "h0rse",
    "option": "batt3ry" + "stap1e",
    "private": "MIIEvQIBADANBg" + "kqhkiG9w0BAQEFAASC" * 3,
}
PLANTED = (
    "{key} Authorization: Bearer {bearer} https://me:{url}@example.org password='{quoted}'\n"
    "-----BEGIN " + "PRIVATE KEY-----\n{private}\n-----END " + "PRIVATE KEY-----\nrefused for {key}"
).format(**SECRETS)


def stop(ledger, name, command=FAILS):
    return [run_check(ledger, name, command) for _ in range(2)][-1]


def test_a_new_name_for_the_command_of_a_stopped_check_is_refused(ledger, project):
    stop(ledger, "tests")
    answer = run_check(ledger, "something else", FAILS)
    assert answer.exit_code == 3
    assert 'the stopped check "tests"; renaming won\'t help' in answer.message
    assert (project / "runs").read_text() == ".."
    assert counts(ledger) == {"tests": 2}


def test_other_commands_and_other_folders_run_while_a_check_is_stopped(ledger, project, monkeypatch):
    stop(ledger, "tests")
    assert run_check(ledger, "lint", PASSES).exit_code == 0
    (project / "web").mkdir()
    monkeypatch.chdir(project / "web")
    assert run_check(Ledger(), "web tests", FAILS).exit_code == 1


def test_a_reset_frees_the_command(ledger):
    stop(ledger, "tests")
    record_reset(ledger, "tests", "mended")
    assert run_check(ledger, "renamed", FAILS).exit_code == 1


def test_a_reset_of_a_misspelt_name_says_what_is_still_stopped(ledger, ledger_file):
    ledger_file.write_text(line("strike", "unit tests") * 2)
    assert 'Stopped checks: "unit tests"' in record_reset(ledger, "unit test", "mended").message


def test_the_report_shows_both_outputs_and_the_ledger_holds_neither(ledger, ledger_file):
    for cause in ("first", "second"):
        run_check(ledger, "a", python(f"print('{cause}' + ' detail', 'x\\n' * 9000); raise KeyError(1)"))
    report = report_of_check("a")
    assert "first detail" in report.output
    assert "second detail" in report.output
    assert "raise KeyError(1)" in report.command
    assert ledger_file.stat().st_size < 1500


def test_a_clone_without_the_outputs_still_reports_and_refuses(ledger, project, home, tmp_path, monkeypatch):
    stop(ledger, "tests")
    shutil.rmtree(home / ".local")
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "clone"))
    assert report_of_check("tests").output == "KeyError"
    assert run_check(Ledger(), "renamed", FAILS).exit_code == 3


def test_strikes_count_where_the_state_folder_cannot_be_written(ledger, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("UNSPIN_HOME", str(tmp_path / "file" / "state"))
    answer = stop(ledger, "tests")
    assert answer.exit_code == 3
    assert "Traceback (most recent call last)" in answer.message


def test_kept_outputs_are_private_and_expire(ledger, home):
    run_check(ledger, "a", FAILS)
    (old,) = home.rglob("checks/*")
    os.utime(old, (time.time() - 31 * 86400,) * 2)
    run_check(ledger, "b", FAILS)
    (new,) = home.rglob("checks/*")
    assert new != old
    assert new.stat().st_mode & 0o077 == 0


def test_no_secret_is_stored_or_reported(ledger, ledger_file, home):
    command = [*python("import sys; sys.exit(sys.argv[-1])"), "--password", SECRETS["option"] + "!", PLANTED]
    shown = stop(ledger, "login", command).message + record_strike(ledger, "login", PLANTED).message
    shown += str(report_of_check("login").to_dict()) + record_reset(ledger, "login", PLANTED).message
    stored = "".join(path.read_text() for path in [ledger_file, *home.rglob("*.json")])
    assert "[masked]" in stored
    assert [kind for kind, secret in SECRETS.items() if secret in stored + shown] == []


def test_a_secret_that_another_tool_wrote_is_not_shown(ledger, ledger_file):
    name = f"call {SECRETS['key']}"
    ledger_file.write_text(line("strike", name, note=PLANTED) * 2)
    shown = str([list_checks(ledger), report_of_check(name), record_reset(ledger, name, "mended")])
    assert [kind for kind, secret in SECRETS.items() if secret in shown] == []


@pytest.mark.parametrize("name", [f"curl https://me:{SECRETS['url']}@example.org", SECRETS["key"], "n" * 301])
def test_a_name_that_must_not_be_committed_is_refused(ledger, ledger_file, name):
    with pytest.raises(BadInput, match="choose another"):
        record_strike(ledger, name)
    assert not ledger_file.exists()


@pytest.mark.parametrize(
    "name", ["password: reset form", "token: oauth2", "Größe ✓", "[red]a[/red] $(b)", "\udcff"]
)
def test_an_odd_name_is_stored_as_it_is(ledger, ledger_file, name):
    record_pass(ledger, name)
    assert entries(ledger_file)[0]["check"] == name


def test_composed_and_decomposed_accents_name_the_same_check(ledger):
    record_strike(ledger, "caf\u00e9")
    assert record_strike(ledger, "CAFE\u0301").exit_code == 3


def test_a_report_needs_a_stop(ledger, ledger_file):
    ledger_file.write_text(line("strike", "unit tests"))
    with pytest.raises(BadInput, match="did you mean 'unit tests'"):
        report_of_check("unit test")
    with pytest.raises(BadInput, match="never been stopped"):
        report_of_check("unit tests")


def test_every_stop_is_listed_whether_lifted_or_in_force(ledger_file, project):
    assert list_stops(str(project)) == []
    ledger_file.write_text(
        line("strike") * 30 + line("reset") + line("strike", "b") + line("strike", at=7) * 2
    )
    lifted, in_force = list_stops(str(project))
    assert (lifted[:2], in_force[:2]) == (("a", 1798192800.0), ("a", None))
    assert [attempt.number for attempt in lifted.report.tries] == [1, *range(22, 31)]
    assert "unspin reset" in in_force.report.way_on
    assert "unspin reset" not in lifted.report.way_on


def test_running_a_check_needs_nothing_that_only_posix_has(project):
    code = f"""
import os, signal, sys
import filelock, subprocess, tempfile, typer
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios"]))
for name in "fork killpg setsid getuid geteuid fchmod fdatasync pread lockf".split():
    delattr(os, name) if hasattr(os, name) else None
for name in "SIGKILL SIGHUP SIGPIPE SIGALRM".split():
    delattr(signal, name) if hasattr(signal, name) else None
from unspin.cli.app import main
for _ in range(3):
    try:
        main(["run", "a", "--", *{FAILS!r}])
    except SystemExit as end:
        print("exit", end.code + 0)
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=project, capture_output=True, text=True)
    assert [text for text in done.stdout.splitlines() if text.startswith("exit")] == [
        "exit 1",
        "exit 3",
        "exit 3",
    ]
