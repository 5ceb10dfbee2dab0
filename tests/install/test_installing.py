import json
import os
import subprocess
import sys

import pytest

from tests.hosts.scripted_claude import batch_text
from unspin.errors import BadInput, Unavailable
from unspin.hosts.table import HOSTS
from unspin.install.hooks import install, installations, uninstall
from unspin.live import store

MINE = '{\n    "model": "opus",\n    "hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}\n}'


@pytest.fixture
def local(project):
    return project / ".claude" / "settings.local.json"


def write(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)


def run_installed(file, project, **environment):
    command = json.loads(file.read_text())["hooks"]["PostToolBatch"][0]["hooks"][0]["command"]
    options = {"cwd": project, "env": {**os.environ, **environment}, "capture_output": True, "text": True}
    return subprocess.run(command, shell=True, input=batch_text(project), **options)


def test_install_can_be_repeated_and_uninstall_gives_the_file_back(unspin, local):
    write(local, MINE)
    local.chmod(0o640)
    assert unspin("install", "claude").returncode == 0
    installed = local.read_text()
    assert "already installed" in unspin("install", "Claude").stdout
    assert local.read_text() == installed != MINE
    assert unspin("uninstall").returncode == 0
    assert (local.read_text(), local.stat().st_mode & 0o777) == (MINE, 0o640)


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True)


@pytest.mark.parametrize("place", ["project", "project/packages/[app]", "work tree"])
def test_git_does_not_offer_the_file_with_this_machines_path_for_a_commit(project, tmp_path, place):
    git(project, "init", "-q")
    (project / "packages/[app]").mkdir(parents=True)
    (project / "packages/[app]/unspin.toml").touch()
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    git(project, "worktree", "add", "-qb", "other", "../work tree")
    folder, exclude = tmp_path / place, (project / ".git/info/exclude").read_text()
    install(["claude"], folder)
    assert (folder / ".claude/settings.local.json").exists()
    assert git(folder, "status", "--porcelain") == ""
    uninstall(["claude"], folder)
    assert (project / ".git/info/exclude").read_text() == exclude
    assert not (folder / ".claude").exists()


def test_local_settings_that_are_committed_get_no_path_of_this_machine(project, local):
    write(local, MINE)
    git(project, "init", "-q")
    git(project, "add", ".")
    install(["claude"], project)
    assert sys.executable not in local.read_text()
    run_installed(local, project)
    assert store.recent_runs(1)[0].steps == 1


def test_from_a_folder_below_it_installs_in_the_project_and_says_so(project, local):
    (project / "src").mkdir()
    assert f"Start the agent in {project}:" in "".join(install(["claude"], project / "src"))
    assert local.exists()


def test_a_home_under_version_control_is_not_taken_for_the_project(home):
    for name in (".git", "notes"):
        (home / name).mkdir()
    install(["claude"], home / "notes")
    assert (home / "notes/.claude/settings.local.json").exists()


def test_the_user_level_follows_the_hosts_own_variable(project, home, monkeypatch):
    install(["claude"], project, user=True)
    assert [found.file for found in installations(project)] == [str(home / ".claude" / "settings.json")]
    assert "unspin uninstall claude --user" in uninstall(["claude"], project)[-1]
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "other"))
    install(["claude"], project, user=True)
    assert (home / "other" / "settings.json").exists()


def test_a_dry_run_shows_the_change_and_makes_none(project, local):
    assert any("PreToolUse" in line for line in install(["claude"], project, dry_run=True))
    assert not local.parent.exists()
    install(["claude"], project)
    assert "would remove" in uninstall([], project, dry_run=True)[0]
    assert local.exists()


def test_installing_again_sets_or_clears_the_mode(project):
    for mode in ("warn", None):
        install(["claude"], project, mode=mode)
        assert [found.mode for found in installations(project)] == [mode]


def test_a_file_that_cannot_be_parsed_is_refused_and_left_alone(unspin, local):
    write(local, '{\n  "model": "opus",\n}')
    for command in ("install", "uninstall"):
        done = unspin(command, "claude")
        assert done.returncode == 2
        assert f"{local}:" in done.stderr
    assert local.read_text() == '{\n  "model": "opus",\n}'


@pytest.mark.parametrize(
    ("hosts", "mode", "hint"), [(["claude", "cluade"], None, "'claude'"), (["claude"], "wran", "'warn'")]
)
def test_a_misspelt_name_gets_the_nearest_and_changes_nothing(project, local, hosts, mode, hint):
    with pytest.raises(BadInput, match=f"did you mean {hint}"):
        install(hosts, project, mode=mode)
    assert not local.exists()


def test_with_no_host_named_those_on_the_path_are_taken(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match="found no agent host"):
        install([], project)
    (tmp_path / "claude").touch(0o755)
    install([], project)
    assert [found.host for found in installations(project)] == ["claude"]


def test_a_linked_settings_file_stays_a_link(project, local, tmp_path):
    write(tmp_path / "dotfile.json", "{}\n")
    local.parent.mkdir()
    local.symlink_to(tmp_path / "dotfile.json")
    install(["claude"], project)
    uninstall(["claude"], project)
    assert (local.is_symlink(), local.read_text()) == (True, "{}\n")


def test_a_skill_alone_adds_no_hook(unspin, project, local):
    assert unspin("install", "--skill", "halt").returncode == 0
    assert (project / ".claude/skills/halt/SKILL.md").exists()
    assert not local.exists()


def test_the_installed_command_imports_nothing_from_the_working_folder(project, local):
    install(["claude"], project)
    for name in ("unspin", "json", "sqlite3", "sitecustomize"):
        (project / f"{name}.py").write_text("open('imported', 'w')\n")
    assert run_installed(local, project, PYTHONPATH=str(project)).returncode == 0
    assert not (project / "imported").exists()
    assert store.recent_runs(1)[0].steps == 1


def test_the_installed_command_outlives_its_environment(project, local, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(project / "it's gone" / "python"))
    install(["claude"], project)
    done = run_installed(local, project)
    assert (done.returncode, done.stdout) == (0, "")
    assert "it's gone/python, which is gone" in installations(project)[0].problem


@pytest.fixture
def team_file(project):
    return project / ".claude" / "settings.json"


def test_shared_settings_name_no_path_of_this_machine_and_come_out_again(unspin, project, team_file, local):
    write(team_file, MINE)
    assert "Commit the file" in unspin("install", "claude", "--shared").stdout
    assert sys.executable not in team_file.read_text() and not local.exists()
    run_installed(team_file, project, PATH="/usr/bin:/bin")
    assert store.recent_runs(1)[0].steps == 1
    assert "`unspin uninstall claude --shared` removes that" in unspin("uninstall").stdout
    unspin("uninstall", "claude", "--shared")
    assert team_file.read_text() == MINE


def test_shared_settings_serve_a_teammate_with_unspin_and_are_silent_for_one_without(
    project, team_file, tmp_path, monkeypatch
):
    install(["claude"], project, shared=True)
    monkeypatch.setenv("HOME", str(tmp_path / "a teammate"))
    monkeypatch.setenv("PATH", str(tmp_path))
    done = run_installed(team_file, project)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "unspin install claude --shared" in installations(project)[0].problem
    (tmp_path / "unspin").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m unspin "$@"\n')
    (tmp_path / "unspin").chmod(0o755)
    run_installed(team_file, project)
    assert (store.recent_runs(1)[0].steps, installations(project)[0].problem) == (1, None)


def test_shared_and_user_exclude_each_other(unspin):
    done = unspin("install", "claude", "--shared", "--user")
    assert (done.returncode, "give one of them" in done.stderr) == (2, True)


def test_a_hook_written_by_hand_is_listed_and_left(project, team_file):
    text = json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"command": "./guard && unspin hook claude"}]}]}})
    write(team_file, text)
    (found,) = installations(project)
    assert found.by_hand and "Stop" in found.missing_events and "PreToolUse" not in found.missing_events
    (line,) = uninstall(["claude"], project, shared=True)
    assert "did not write that entry" in line
    assert team_file.read_text() == text


def test_a_worktree_has_the_hook_of_its_main_checkout(worktree, checkout, local):
    install(["claude"], checkout)
    assert [found.file for found in installations(worktree)] == [str(local)]
    assert "in the main checkout" in uninstall([], worktree)[-1]


def test_an_administrators_hook_is_listed(project, tmp_path, monkeypatch):
    write(tmp_path / "managed.json", '{"hooks": {"Stop": [{"hooks": [{"command": "unspin hook claude"}]}]}}')
    monkeypatch.setitem(HOSTS, "claude", HOSTS["claude"]._replace(managed_files=(f"{tmp_path}/*.json",)))
    assert [found.level for found in installations(project)] == ["managed"]


def test_on_windows_install_refuses_with_the_reason_and_uninstall_works(project, local, monkeypatch):
    install(["claude"], project)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(Unavailable, match="WSL"):
        install(["codex"], project)
    uninstall([], project)
    assert [path.name for path in project.iterdir()] == [".git"]
