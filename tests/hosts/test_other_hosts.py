"""What the hosts beside Claude Code have in common."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hosts.scripted_hosts import SCRIPTED, TEST
from unspin.hosts.table import host_named
from unspin.install.hook_files import find_hook
from unspin.install.hooks import install, installations, uninstall
from unspin.live import store
from unspin.live.faults import recent_faults
from unspin.support.paths import state_folder

LADDER = ["allow", "warn", "warn", "block", "block", "halt"]
OWN_SETTINGS = {
    "codex": '{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "./audit"}]}]}}',
    "gemini": '\ufeff// Ours.\r\n{\r\n\t"ui": {"theme": "a//b"}, /* x */\r\n\t"hooks": {} // none\r\n}\r\n',
}


@pytest.fixture(params=SCRIPTED)
def host(request, project):
    yield SCRIPTED[request.param](project)
    assert recent_faults() == []


def run_installed(host, payload):
    setup = host_named(host.name)
    command = find_hook((host.folder / setup.project_file).read_text(), "", setup.hooks).command
    options = {"env": {"HOME": os.environ["HOME"]}, "cwd": host.folder, "capture_output": True, "text": True}
    return subprocess.run(command, shell=True, input=json.dumps(payload), **options)


@pytest.mark.parametrize("hooks", [1, 2])
def test_a_repeated_failure_is_warned_about_blocked_and_halted_however_many_hooks_see_it(host, hooks):
    host.hooks = hooks
    assert host.spin() == LADDER
    (halt,) = store.halts()
    assert (halt.host, halt.report.command, len(halt.report.tries)) == (host.name, TEST, 6)
    assert f"unspin report {halt.run}" in host.said


def test_the_exit_code_tells_a_failure_whose_output_does_not(host):
    host.spin(lambda: host.run("./check", "seven", 9))
    assert {attempt.outcome for attempt in store.halts()[0].report.tries} == {"failure"}


def test_a_healthy_run_hears_nothing(host):
    host.prompt()
    host.run()
    host.miss_edit()
    host.run("sed -i s/-/+/ calc.py", "", 0)
    host.run(TEST, "OK", 0)
    assert (host.replies, store.recent_runs(1)[0].steps) == ([], 4)


@pytest.mark.parametrize("old", ["a * b", "a * b\n" * 2000], ids=["short", "long"])
def test_an_edit_that_never_matches_is_halted(host, old):
    actions = host.spin(lambda: host.miss_edit(old))
    assert (actions[-1], "warn" in actions) == ("halt", True)
    assert store.recent_runs(1)[0].steps == len(actions) <= 7


def test_a_halt_refuses_every_call_until_the_person_speaks(host):
    host.spin()
    assert host.run("ls", "calc.py", 0) == "halt"
    host.prompt("I have mended it.")
    assert host.run(TEST, "OK", 0) == "allow"


def test_a_file_may_be_read_again_after_each_compaction(host):
    for _ in range(5):
        assert host.run("cat calc.py", "def add(a, b): ...", 0) == "allow"
        host.compact()


def test_warn_mode_refuses_nothing(host, monkeypatch):
    monkeypatch.setenv("UNSPIN_MODE", "warn")
    assert set(host.spin(most=9)) == {"allow", "warn"}


def test_no_secret_is_stored_or_shown(host):
    secrets = ["sk-" + "proj-" + "c3D4" * 9, "tok" + "7Yp6" * 8, "sword" + "fish99", "MIIE" + "wR8m" * 15]
    key = f"-----BEGIN {'PRIVATE'} KEY-----\n{secrets[3]}\n-----END {'PRIVATE'} KEY-----"
    command = f"KEY={secrets[0]} curl -H 'Authorization: Bearer {secrets[1]}' https://me:{secrets[2]}@db/"
    host.prompt(command)
    host.miss_edit(f"{command}\n{key}")
    assert host.spin(lambda: host.run(command, f"{key}\nError: {command}"))[-1] == "halt"
    stored = b"".join(file.read_bytes() for file in Path(state_folder()).iterdir()).decode("latin-1")
    assert not [secret for secret in secrets if secret in stored + host.said]


@pytest.mark.parametrize("name", OWN_SETTINGS)
def test_uninstall_gives_back_the_settings_byte_for_byte(project, name):
    file = project / host_named(name).project_file
    file.parent.mkdir()
    file.write_bytes(OWN_SETTINGS[name].encode())
    install([name], project)
    assert [found.problem for found in installations(project)] == [None]
    uninstall([name], project)
    assert file.read_bytes() == OWN_SETTINGS[name].encode()


def test_the_file_that_teams_commit_names_no_path_and_goes_at_uninstall(host, project, home):
    install([host.name], project)
    text = Path(installations(project)[0].file).read_text()
    assert not [path for path in (sys.prefix, str(home), str(project)) if path in text]
    uninstall([], project)
    assert [entry for entry in project.rglob("*") if entry.is_file()] == []


def test_the_installed_command_needs_only_home_and_status_tells_whether_it_fired(host, project, unspin):
    install([host.name], project)
    assert "has never fired" in unspin("status").stdout
    host.prompt()
    os.remove(os.path.join(state_folder(), "state.db"))
    assert run_installed(host, host.payloads[0]).returncode == 0
    assert store.last_fired(host=host.name)


@pytest.mark.parametrize("gone", ["environment", "launcher"])
def test_the_installed_command_succeeds_in_silence_without_unspin(host, project, home, monkeypatch, gone):
    monkeypatch.setattr(sys, "executable", str(project / "it's gone" / "python"))
    install([host.name], project)
    if gone == "launcher":
        (home / ".local/share/unspin/unspin").unlink()
    done = run_installed(host, {})
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "which is gone" in installations(project)[0].problem


@pytest.mark.parametrize(
    ("name", "variable", "usual", "moved"),
    [
        ("codex", "CODEX_HOME", ".codex/hooks.json", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", ".config/opencode/plugins/unspin.js", "opencode/plugins/unspin.js"),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent/extensions/unspin.js", "extensions/unspin.js"),
        ("copilot", "COPILOT_HOME", ".copilot/hooks/unspin.json", "hooks/unspin.json"),
    ],
)
def test_the_user_level_follows_the_hosts_own_variable(
    project, home, monkeypatch, name, variable, usual, moved
):
    install([name], project, user=True)
    monkeypatch.setenv(variable, str(home / "other"))
    install([name], project, user=True)
    assert (home / usual).read_text() == (home / "other" / moved).read_text()
