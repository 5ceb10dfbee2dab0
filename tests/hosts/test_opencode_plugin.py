"""The plugin under Node, with a shell command in place of the hook."""

import json
import shlex
import shutil
import subprocess

import pytest

from unspin.hosts.table import HOSTS

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

ONE_CALL = """
import { Unspin } from "./plugin.mjs"
const seen = {}
const session = {
  get: async ({ path }) => ({ data: { parentID: path.id === "child" ? "root" : undefined } }),
  abort: async ({ path }) => { seen.aborted = path.id; throw new Error("the host is busy") },
}
const hooks = await Unspin({ client: { session }, directory: "/project" })
const call = { tool: "bash", sessionID: "child", callID: "1" }
const result = { output: "result" }
for (const hook of Object.values(hooks)) await hook(null, 3)
await hooks["tool.execute.before"](call, { args: { text: "x".repeat(200000) } }).catch((error) => {
  seen.thrown = error.message
})
await hooks["tool.execute.after"](call, result)
console.log(JSON.stringify({ ...seen, ...result }))
"""


@pytest.fixture
def one_call(tmp_path):
    def run(command, *, hurried=False):
        source = HOSTS["opencode"].hooks.source(command)
        source = source.replace("TIMEOUT_MS = 10000", f"TIMEOUT_MS = {200 if hurried else 100_000}")
        (tmp_path / "plugin.mjs").write_text(source)
        node = ["node", "--input-type=module", "-e", ONE_CALL]
        return json.loads(subprocess.check_output(node, cwd=tmp_path, timeout=200))

    return run


@pytest.mark.parametrize("command", ["no-such-program", "echo junk; exit 2", "echo null", "kill -9 $$"])
def test_a_broken_hook_changes_nothing(one_call, command):
    assert one_call(command) == {"output": "result"}


def test_a_hook_that_hangs_is_given_up(one_call):
    assert one_call("sleep 300; true", hurried=True) == {"output": "result"}


def test_the_plugin_relays_a_call_and_does_what_the_answer_says(one_call, tmp_path):
    answer = json.dumps({"refuse": "No.", "warn": "Careful.", "halt": True})
    seen = one_call(f"cat > payload.json; echo {shlex.quote(answer)}")
    assert seen == {"thrown": "No.", "aborted": "child", "output": "result\n\nCareful."}
    payload = json.loads((tmp_path / "payload.json").read_text())
    assert (payload["rootSessionID"], payload["cwd"]) == ("root", "/project")
