import json
import re
import sys
from pathlib import Path

import pytest

from tests.hosts.scripted_claude import ScriptedClaude
from unspin.hosts.table import HOSTS
from unspin.install.hooks import install
from unspin.install.status import read_status
from unspin.live.database import database_file


def test_on_a_fresh_machine_it_says_what_to_do_and_writes_nothing(unspin, home):
    done = unspin("status")
    assert done.returncode == 0
    assert "unspin install" in done.stdout
    assert list(home.iterdir()) == []


def test_a_hook_that_fires_only_in_another_project_has_never_fired_here(unspin, project, tmp_path):
    install(["claude"], project)
    install(["claude"], project, user=True)
    ScriptedClaude(tmp_path).reply()
    hooks = json.loads(unspin("status", "--json").stdout)["hooks"]
    assert {hook["level"]: hook["last_fired"] is not None for hook in hooks} == {
        "project": False,
        "user": True,
    }
    assert "has never fired" in unspin("status").stdout


def test_it_shows_the_policy_and_the_verdicts_of_recent_runs(unspin, project):
    (project / "unspin.toml").write_text('preset = "strict"\nignore_tools = ["Sleep"]\n')
    install(["claude"], project)
    ScriptedClaude(project).spin()
    shown = unspin("status").stdout
    for fact in ("preset strict", "['Sleep']", "just now", "No faults", "halted", "unspin report session-"):
        assert fact in shown


def test_it_names_a_broken_setting_once(unspin, project):
    (project / "unspin.toml").write_text('\nprest = "strict"\n')
    ScriptedClaude(project).reply()
    assert (
        unspin("status").stdout.count("unspin.toml:2: unknown setting 'prest'; did you mean 'preset'?") == 1
    )


def test_with_a_database_that_cannot_be_read_it_claims_nothing_about_runs(unspin, project):
    install(["claude"], project)
    ScriptedClaude(project).reply()
    Path(database_file()).write_text("no database" * 100)
    shown = unspin("status").stdout
    assert "The runs cannot be read" in shown
    assert "never fired" not in shown


def test_it_lists_runs_chains_and_stopped_checks_with_how_each_ended(unspin, project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    for number in range(4):
        looped = ScriptedClaude(project, f"01a2ab5f-{number}0")
        looped.go_unattended()
        looped.prompt("Fix all that is left in TODO.md.")
        looped.stop("All tasks are done. There is nothing left to do.")
    stuck = ScriptedClaude(project, "5b7c0d11-stuck")
    stuck.prompt("Mend the \x1b[31madder.")
    stuck.spin(until="block")
    stuck.stop("Done.")
    stuck.stop("I am stuck.", stop_hook_active=True)
    for _ in range(2):
        unspin("strike", "lint", "--note", "E501 again")
    shown = unspin("status").stdout
    assert re.search(r"5b7c0d11 +stuck +claude, just now, took \d+ seconds?, \d steps, 2 warnings", shown)
    assert re.search(r"Task: Mend the .*adder.\n +Last error: .*AssertionError", shown)
    assert re.search(r"done +claude, .* 4 sessions, the last 4 idle, cost unknown", shown)
    assert "lint: 2 failures in a row" in shown
    assert "\x1b" not in shown
    assert re.findall(r"01a2ab5f\S*(?= +halted| +clean)", shown) == ["01a2ab5f-3"]
    status = json.loads(unspin("status", "--json").stdout)
    assert [run["ending"] for run in status["runs"]] == ["stuck", "halted", "clean", "clean", "clean"]
    assert [run["outcome"] for run in status["runs"]] == [None, *["done"] * 4]
    for id in ("01a2ab5f-3", "01a2ab5f-0", status["chains"][0]["chain"]):
        assert unspin("report", id).stdout.startswith("# Done: ")


def test_it_says_that_install_would_add_the_events_that_an_old_hook_lacks(unspin, project):
    entry = [
        {
            "hooks": [
                {"type": "command", "command": f"{sys.executable} -E -P -m unspin hook claude; [ $? != 3 ]"}
            ]
        }
    ]
    (project / ".claude").mkdir()
    (project / ".claude/settings.local.json").write_text(json.dumps({"hooks": {"PreToolUse": entry}}))
    assert re.search(r"`unspin install claude` would add them: .*Stop", unspin("status").stdout)
    unspin("install", "claude")
    assert "would add" not in unspin("status").stdout


def test_a_worktree_has_its_main_checkouts_hook_and_the_checkout_sees_it_fire(unspin, checkout, worktree):
    install(["claude"], checkout)
    ScriptedClaude(worktree).reply()
    for folder in (checkout, worktree):
        (hook,) = json.loads(unspin("status", "--json", cwd=folder).stdout)["hooks"]
        assert hook["last_fired"]
    assert unspin("supervise", "--", "true", cwd=worktree).returncode == 0


def test_a_hook_written_by_hand_counts_as_installed(unspin, project):
    entry = [{"hooks": [{"type": "command", "command": "unspin hook claude"}]}]
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(json.dumps({"hooks": {"PostToolBatch": entry}}))
    assert ".claude/settings.json" in unspin("status").stdout
    assert unspin("supervise", "--", "true").returncode == 0


def test_it_names_the_switch_that_keeps_a_hook_from_firing(project, tmp_path, monkeypatch):
    managed = tmp_path / "managed-settings.json"
    monkeypatch.setitem(HOSTS, "claude", HOSTS["claude"]._replace(managed_files=(str(managed),)))
    install(["claude"], project)
    (project / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    assert "settings.json sets disableAllHooks" in read_status(project).problems[0]
    managed.write_text('{"disableAllHooks": false}')
    assert read_status(project).problems == []
    managed.write_text('{"allowManagedHooksOnly": true}')
    assert f"{managed} sets allowManagedHooksOnly" in read_status(project).problems[0]


@pytest.mark.parametrize("mistake", ['mode = "enforse"', "mode = enforce"])
def test_after_a_mistake_in_the_settings_the_policy_names_the_cause(unspin, project, mistake):
    (project / "unspin.toml").write_text(f"\n{mistake}\n")
    shown = unspin("status").stdout
    assert re.search(r"Policy: mode warn, because the settings cannot be used\n  \S+unspin.toml:", shown)
    assert "from the defaults" not in shown and "No faults" not in shown
    assert re.search("toml:2|line 2", json.loads(unspin("status", "--json").stdout)["policy_problem"])
    (project / "unspin.toml").unlink()
    assert json.loads(unspin("status", "--json").stdout)["policy_problem"] is None
