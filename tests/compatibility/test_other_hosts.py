"""The hooks of Codex, Gemini CLI and OpenCode as the first release installed them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from unspin.install.hooks import install, installations, uninstall
from unspin.live import store

SAMPLES = Path(__file__).parent / "samples"
FILES = {
    "codex": ("codex-hooks.json", ".codex/hooks.json"),
    "gemini": ("gemini-settings.json", ".gemini/settings.json"),
    "opencode": ("opencode-plugin.js", ".opencode/plugins/unspin.js"),
}
TWO_FAILURES = """
import { Unspin } from "./plugin.mjs"
const seen = []
const session = { get: async () => ({ data: {} }), abort: async () => seen.push("aborted") }
const hooks = await Unspin({ client: { session }, directory: process.cwd() })
for (const callID of "123") {
  const call = { tool: "bash", sessionID: "s", callID, args: { command: "make" } }
  const result = { output: "make: *** Error 2", metadata: { exit: 2 } }
  await hooks["tool.execute.before"](call, { args: call.args })
    .then(() => hooks["tool.execute.after"](call, result), (error) => seen.push(error.message))
}
console.log(JSON.stringify(seen))
"""


def lay_down(host, project):
    """After `install` has written the launcher, as on a teammate's machine."""
    install([host], project)
    sample, place = FILES[host]
    return Path(shutil.copy(SAMPLES / sample, project / place))


@pytest.mark.parametrize("host", FILES)
def test_a_stored_hook_is_found_and_removed(project, host):
    file = lay_down(host, project)
    assert [(found.host, found.problem) for found in installations(project)] == [(host, None)]
    uninstall([], project)
    assert not file.exists()


@pytest.mark.parametrize(("host", "event"), [("codex", "UserPromptSubmit"), ("gemini", "BeforeAgent")])
def test_a_stored_command_fires_and_install_leaves_it_alone_since_hosts_would_ask_again(project, host, event):
    file = lay_down(host, project)
    install([host], project)
    stored = json.loads((SAMPLES / FILES[host][0]).read_text())["hooks"]
    assert stored.items() <= json.loads(file.read_text())["hooks"].items()
    command = json.loads(file.read_text())["hooks"][event][0]["hooks"][0]["command"]
    payload = json.dumps({"hook_event_name": event, "session_id": "s", "prompt": "Go."})
    subprocess.run(command, shell=True, input=payload, text=True, cwd=project, check=True)
    assert store.last_fired(host=host)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_stored_plugin_still_halts_a_run(project, monkeypatch):
    monkeypatch.setenv("UNSPIN_PRESET", "strict")
    shutil.copy(lay_down("opencode", project), project / "plugin.mjs")
    printed = subprocess.check_output(["node", "--input-type=module", "-e", TWO_FAILURES], cwd=project)
    *aborts, refusal = json.loads(printed)
    assert (aborts, "halted" in refusal) == (["aborted", "aborted"], True)
