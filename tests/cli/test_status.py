import json
from pathlib import Path

from tests.hosts.scripted_claude import ScriptedClaude
from unspin.install.hooks import install
from unspin.live import store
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
    for fact in ("preset strict", "['Sleep']", "just now", "No faults", "halted", store.halts()[0].run):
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
