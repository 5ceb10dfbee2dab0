"""The plugin and the extension as a clone holds them, on a machine that has nothing but Python."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.hosts.scripted_claude import ScriptedClaude, batch_text, call, payload, shell
from tests.install.clone import ROOT, clone
from unspin.hosts.table import HOSTS
from unspin.install.hooks import install, installations, uninstall
from unspin.install.skills import SKILLS
from unspin.live import store
from unspin.live.faults import recent_faults

PLUGIN = runpy.run_path(ROOT / "plugin" / "write_hooks.py")
MANIFESTS = (
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    "gemini-extension/gemini-extension.json",
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return clone(tmp_path_factory.mktemp("clone") / "my tools")


@pytest.fixture
def path(tmp_path):
    """A PATH with a shell's few tools and a Python."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for tool in ("sh", "cat", "mkdir", "rmdir"):
        (folder / tool).symlink_to(shutil.which(tool))
    (folder / "python3").symlink_to(os.path.realpath(sys.executable))
    return folder


@pytest.fixture
def run(root, path, project):
    def run(command, stdin=""):
        places = {"PATH": str(path), "CLAUDE_PLUGIN_ROOT": str(root), "PLUGIN_ROOT": str(root)}
        command = command.replace("${extensionPath}", str(root / "gemini-extension"))
        options = {"env": {**os.environ, **places}, "cwd": project, "capture_output": True, "text": True}
        return subprocess.run(command, shell=True, input=stdin, **options)

    return run


def hooks_of(host):
    return json.loads((ROOT / PLUGIN["PLUGINS"][host][0]).read_text())["hooks"]


def hook_of(host):
    (command,) = {hooks_of(host)[event][0]["hooks"][0]["command"] for event in HOSTS[host].hooks.events}
    return command


def write(file, value):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(value if isinstance(value, str) else json.dumps(value))


def test_the_hook_files_follow_the_table_of_hosts():
    for file, text in PLUGIN["hook_files"]().items():
        assert file.read_text() == text, "run `python plugin/write_hooks.py`"
    for host in PLUGIN["PLUGINS"]:
        assert hooks_of(host).keys() - {PLUGIN["SLASH_EVENT"]} == set(HOSTS[host].hooks.events)


def test_every_manifest_has_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert {json.loads((ROOT / name).read_text())["version"] for name in MANIFESTS} == {version}


def test_the_extension_brings_the_skills(root):
    assert {file.parent.name for file in root.glob("gemini-extension/skills/*/SKILL.md")} == set(SKILLS)


@pytest.mark.parametrize("host", PLUGIN["PLUGINS"])
def test_the_hook_fires_and_imports_nothing_from_the_project(run, host, project):
    for name in ("unspin", "json", "sqlite3", "sitecustomize"):
        (project / f"{name}.py").write_text("open('imported', 'w')\n")
    event = payload("BeforeAgent" if host == "gemini" else "UserPromptSubmit", project, prompt="Go.")
    done = run(hook_of(host), json.dumps(event))
    assert (done.returncode, done.stderr, recent_faults()) == (0, "", [])
    assert store.last_fired(host=host) and not (project / "imported").exists()


@pytest.mark.parametrize("host", PLUGIN["PLUGINS"])
def test_a_plugin_whose_folder_is_gone_breaks_no_call(run, host):
    done = run(hook_of(host).replace("/plugin/unspin", "/gone/unspin"), "{}")
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("python", ["none", "too old"])
def test_without_a_usable_python_the_person_is_told_once(run, path, project, python):
    (path / "python3").unlink()
    if python == "too old":
        write(path / "python3", "#!/bin/sh\necho AssertionError >&2; exit 1\n")
        (path / "python3").chmod(0o755)
    first, second = (run(hook_of("claude"), batch_text(project)) for _ in range(2))
    assert "Python 3.11" in json.loads(first.stdout)["systemMessage"]
    assert (first.returncode, second.returncode, second.stdout + second.stderr) == (0, 0, "")
    assert run('sh "$PLUGIN_ROOT/plugin/unspin" report').returncode == 78
    (path / "python3.11").symlink_to(os.path.realpath(sys.executable))
    run(hook_of("claude"), batch_text(project))
    assert store.recent_runs(1)[0].steps == 1


def test_a_python_that_has_gone_is_looked_for_again(run, home, project):
    write(home / ".local/share/unspin/plugin-python", "/gone/python3\n")
    run(hook_of("claude"), batch_text(project))
    assert store.recent_runs(1)[0].steps == 1


def test_a_halt_names_the_plugins_commands_and_they_work_without_the_package(run, project):
    claude = ScriptedClaude(project)
    assert claude.spin()[-1] == "halt"
    reply = json.loads(run(hook_of("claude"), json.dumps(payload("PreToolUse", project, **call()))).stdout)
    assert "/unspin:report" in reply["stopReason"] and "unspin report" not in reply["stopReason"]
    done = [run(f'sh "$PLUGIN_ROOT/plugin/unspin" {name}') for name in ("report", "allow", "pause")]
    assert [each.returncode for each in done] == [0] * 3
    assert "AssertionError: -1 != 5" in done[0].stdout
    assert "expected" in (project / "unspin.toml").read_text()


@pytest.fixture(params=["claude", "gemini"])
def slash(request, run, root, home):
    """Runs a slash command as its host would, and returns what it printed."""

    def in_claude(name, text):
        (entry,) = (each for each in hooks_of("claude")["UserPromptExpansion"] if name in each["matcher"])
        return run(entry["hooks"][0]["command"], json.dumps({"command_args": text})).stdout

    def in_gemini(name, text):
        prompt = tomllib.loads((root / f"gemini-extension/commands/unspin/{name}.toml").read_text())["prompt"]
        line = re.search(r"!\{(.*)\}", prompt)[1].replace("{{args}}", text and shlex.quote(text))
        return run(f"{line} 2>&1").stdout

    (home / ".gemini/extensions").mkdir(parents=True)
    (home / ".gemini/extensions/unspin").symlink_to(root / "gemini-extension")
    return in_claude if request.param == "claude" else in_gemini


def test_a_slash_command_takes_options_and_values_of_several_words(slash, project, home):
    ScriptedClaude(project).spin()
    assert '"rule"' in slash("report", "session-1 --json")
    assert "Would record" in slash("allow", '--dry-run "session-1"')
    assert f"{home}/Bob's run.jsonl" in slash("report", "~/Bob's run.jsonl")
    assert "for 20 minutes" in slash("pause", "20 min")
    assert "is on again" in slash("pause", "--end")
    assert "for 60 minutes" in slash("pause", "")
    assert "has the id 'beef'" in slash("answer", "--run beef It's Parquet")


def test_an_agent_is_refused_the_line_that_a_slash_command_runs(run, project):
    for entry in hooks_of("claude")["UserPromptExpansion"]:
        line = entry["hooks"][0]["command"]
        reply = run(hook_of("claude"), json.dumps(payload("PreToolUse", project, **shell(line, "")))).stdout
        assert ("only a person may" in reply) == ("report" not in line)


def test_together_with_install_a_call_counts_once(run, project):
    install(["claude"], project)
    hooks = json.loads((project / ".claude/settings.local.json").read_text())["hooks"]
    for event in [batch_text(project), batch_text(project)]:
        for command in (hook_of("claude"), hooks["PostToolBatch"][0]["hooks"][0]["command"]):
            run(command, event)
    assert (store.recent_runs(1)[0].steps, store.recent_runs(1)[0].warnings) == (2, 1)


def levels(project):
    return [(found.host, found.level) for found in installations(project) if not found.problem]


def test_claude_codes_plugin_is_found_where_it_is_installed_and_switched_on(project, home):
    write(home / ".claude/settings.json", {"enabledPlugins": {"unspin@unspin": True}})
    assert levels(project) == []
    write(home / ".claude/plugins/installed_plugins.json", {"plugins": {"unspin@unspin": [{}]}})
    assert levels(project) == [("claude", "plugin")]
    assert "the host itself removes" in uninstall([], project, user=True)[0]
    write(project / ".claude/settings.local.json", {"enabledPlugins": {"unspin@unspin": False}})
    assert levels(project) == []


@pytest.mark.parametrize(("value", "found"), [("true", [("codex", "plugin")]), ("false", []), ("[", [])])
def test_codexs_plugin_is_found(project, home, value, found):
    write(home / ".codex/config.toml", f'[plugins."unspin@unspin"]\nenabled = {value}\n')
    assert levels(project) == found


def test_gemini_clis_extension_is_found_unless_it_is_off_or_its_clone_is_gone(project, home, root):
    folder = Path(home, ".gemini/extensions/unspin")
    folder.mkdir(parents=True)
    (folder / "plugin").symlink_to(root / "plugin")
    assert levels(project) == [("gemini", "plugin")]
    write(folder.parent / "extension-enablement.json", {"unspin": {"overrides": ["/*", f"!{project}/*"]}})
    assert (levels(project), levels(home)) == ([], [("gemini", "plugin")])
    (folder / "plugin").unlink()
    (folder / "plugin").symlink_to(root / "gone")
    assert "which is gone" in installations(home)[0].problem
