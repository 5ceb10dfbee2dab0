"""pi's extension under Node, with a stand-in for the host."""

import json
import shutil
import subprocess

import pytest

from tests.hosts.scripted_hosts import ScriptedPi
from unspin.hosts.table import HOSTS
from unspin.install.hooks import install
from unspin.live import store

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

# It asks for the same failing command until it is aborted, or six times.
SIX_CALLS = """
import extend from "./extension.mjs"
const handlers = [], seen = []
for (const copy of [1, 2]) extend({ on: (name, handler) => handlers.push([name, handler]) })
const sessionManager = { getSessionId: () => "s", getSessionFile: () => undefined }
const ui = { notify: (text, level) => level === "error" && seen.push("shown") }
const context = { cwd: process.cwd(), hasUI: true, ui, sessionManager, abort: () => seen.push("aborted") }
const emit = async (event, fields) => {
  let answer
  for (const [name, handler] of handlers) {
    if (name === event) answer = (await handler(fields, context)) ?? answer
  }
  return answer
}
for (const [, handler] of handlers) await handler(null, 3)
await emit("input", { text: "Build it.", source: "interactive" })
for (let round = 0; round < 6 && !seen.includes("aborted"); round++) {
  const input = { command: "make" }, call = { toolName: "bash", toolCallId: "0" }
  const request = { type: "toolCall", id: "0", arguments: input }
  await emit("message_end", { message: { role: "assistant", content: [request] } })
  const refusal = await emit("tool_call", { ...call, input })
  const content = [{ type: "text", text: refusal?.reason ?? "Error\\n\\nCommand exited with code 2" }]
  const message = { role: "toolResult", ...call, content, isError: true }
  const changed = await emit("message_end", { message })
  seen.push(refusal?.block ? "blocked" : changed?.message.content.length === 2 ? "warned" : "ran")
}
console.log(JSON.stringify(seen))
"""
HALTED = ["ran", "warned", "warned", "blocked", "blocked", "shown", "aborted", "blocked"]


def six_calls(folder, source):
    (folder / "extension.mjs").write_text(source)
    return json.loads(subprocess.check_output(["node", "--input-type=module", "-e", SIX_CALLS], cwd=folder))


@needs_node
def test_the_extension_warns_blocks_and_halts_and_counts_once_when_loaded_twice(project):
    install(["pi"], project)
    assert six_calls(project, (project / ".pi/extensions/unspin.js").read_text()) == HALTED
    assert (store.recent_runs(1)[0].steps, store.recent_runs(1)[0].task) == (6, "Build it.")


@needs_node
@pytest.mark.parametrize("command", ["no-such-program", "echo junk; exit 2", "echo null", "kill -9 $$"])
def test_a_broken_hook_changes_nothing(project, command):
    assert six_calls(project, HOSTS["pi"].hooks.source(command)) == ["ran"] * 6


def test_another_extensions_prompt_is_refused_and_lifts_no_halt(project):
    host = ScriptedPi(project)
    host.spin()
    assert "halt" in host.prompt("Keep going.", source="extension")
    assert host.run("ls", "calc.py", 0) == "halt"
