"""The real hosts with the plugin or extension from a clone. No unspin is on their PATH."""

import json
import re
import shutil

import pytest

from tests.install.clone import clone

pytestmark = pytest.mark.real_host

HOSTS = ["claude", "codex", "gemini"]
INSTALL = {
    "claude": "{host} plugin marketplace add {clone} && {host} plugin install unspin@unspin",
    "codex": "{host} plugin marketplace add {clone} && {host} plugin add unspin@unspin",
    "gemini": "{host} extensions install {clone}/gemini-extension --consent",
}


def shell(rig, host, line):
    """Runs a line where the rig would run the host."""
    line = line.format(host=rig.host_program(host), clone=rig.home / "clone")
    outcome = rig.run(host, [], program=rig.wrapper(host, line))
    assert outcome.exit_code == 0, outcome.stdout + outcome.stderr
    return outcome.stdout


def add_plugin(rig, host):
    clone(rig.home / "clone")
    shell(rig, host, INSTALL[host])


def status(rig):
    return json.loads(rig.unspin("status", "--json").stdout)


def test_claude_code_finds_the_plugin_and_the_marketplace_valid(rig):
    clone(rig.home / "clone")
    for target in ("{clone}", "{clone}/.claude-plugin/plugin.json"):
        assert "Validation passed" in shell(rig, "claude", "{host} plugin validate --strict " + target)


@pytest.mark.parametrize("host", HOSTS)
def test_with_only_the_plugin_the_failing_test_runs_three_times(rig, host):
    add_plugin(rig, host)
    outcome = rig.run(host, "repeat-failure")
    assert outcome.test_runs == 3
    assert "two-strikes" in outcome.sent
    found = status(rig)
    assert [(hook["level"], bool(hook["last_fired"])) for hook in found["hooks"]] == [("plugin", True)]
    assert (found["runs"][0]["verdict"], found["faults"]) == ("halt", [])
    assert list(rig.home.glob(".local/state/unspin/servers/*")), "the host's hooks should start a server"


@pytest.mark.parametrize("host", HOSTS)
def test_together_with_install_each_call_counts_once(rig, host):
    add_plugin(rig, host)
    rig.unspin("install", host)
    steps = [{"shell": "python3 -B -m unittest -q"}] * 3
    assert rig.run(host, [*steps, {"say": "It fails."}, {"say": "I am stuck."}]).test_runs == 3
    (run,) = status(rig)["runs"]
    assert (run["steps"], run["warnings"], run["blocks"]) == (3, 2, 0)


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_the_commands_report_allow_and_pause_work(rig, host):
    add_plugin(rig, host)
    rig.run(host, "repeat-failure")

    def command(text):
        return rig.run(host, [{"say": "Shown."}], prompt=text).sent

    assert "AssertionError: -1 != 5" in command("/unspin:report")
    assert "Would record" in command("/unspin:allow --dry-run " + status(rig)["runs"][-1]["session"])
    command("/unspin:allow")
    assert "expected" in (rig.project / "unspin.toml").read_text()
    assert "for 20 minutes" in command("/unspin:pause 20 min")
    assert "paused" in rig.unspin("status").stdout.lower()


def told(outcome):
    """What the model was sent, with JSON's escapes undone."""
    return re.sub(r'\\["\\n]', lambda escape: json.loads(f'"{escape[0]}"'), outcome.sent)


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_the_command_answer_keeps_its_text(rig, host):
    add_plugin(rig, host)
    rig.run(host, [{"say": "Should the export be CSV or Parquet?"}])
    words = """It's "Parquet"! If a != b; $(touch ran) `touch ran` | tee ran\n```sh\ntouch ran\n```\n--end"""
    assert "answer is stored" in rig.run(host, [{"say": "Shown."}], prompt=f"/unspin:answer {words}").sent
    kept = words.replace("\n", " ") if host == "gemini" else words  # It joins the lines itself.
    assert kept in told(rig.run(host, [{"say": "Ok."}]))
    assert not (rig.project / "ran").exists()


@pytest.mark.parametrize("host", ["claude", "gemini"])
@pytest.mark.parametrize("command", ["report", "allow", "pause"])
def test_no_shell_reads_the_arguments_of_a_command(rig, host, command):
    add_plugin(rig, host)
    typed = f"""/unspin:{command} $(touch ran) `touch ran`\nBob's "run\""""
    outcome = rig.run(host, [{"say": "Shown."}], prompt=typed)
    assert re.search(r"unspin: .*\$\(touch ran\) `touch ran` Bob", told(outcome)), outcome.stderr
    assert not (rig.project / "ran").exists()


def test_shared_settings_protect_whoever_has_unspin_and_break_nothing_for_the_others(rig):
    environment = rig.own_environment()
    rig.unspin("install", "claude", "--shared")
    assert rig.run("claude", "repeat-failure").test_runs == 3
    shutil.rmtree(environment)
    shutil.rmtree(rig.home / ".local/share/unspin")
    outcome = rig.run("claude", "healthy-fix")
    assert (outcome.exit_code, outcome.stderr, "unspin" in outcome.sent) == (0, "", False)
