"""A scripted agent that keeps running a failing test, behind the real hook."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from unspin.errors import Unavailable

MOST_TRIES = 40

_COMMAND = "python -m unittest -q"
_FILES = {
    "unspin.toml": "",
    "orders.py": 'import os\n\n\ndef database():\n    return os.environ["ORDERS_DATABASE_URL"]\n',
    "test_orders.py": (
        "import unittest\n\nimport orders\n\n\nclass TestOrders(unittest.TestCase):\n"
        "    def test_database(self):\n        self.assertTrue(orders.database())\n"
    ),
}


class Scene(NamedTuple):
    kind: Literal["call", "result", "warn", "block", "halt", "report"]
    text: str


def play() -> Iterator[Scene]:
    with tempfile.TemporaryDirectory(prefix="demo-") as folder:
        for name, text in _FILES.items():
            Path(folder, name).write_text(text)
        yield from _ScriptedHost(folder).scenes()


class _ScriptedHost:
    """Speaks to the hook as Claude Code does. It reads and leaves nothing outside its folder."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("UNSPIN_", "GEMINI_CLI_", "CLAUDE", "ORDERS_"))
        }
        own_places = dict.fromkeys(
            ("UNSPIN_HOME", "XDG_CONFIG_HOME", "APPDATA"), os.path.join(folder, "state")
        )
        self._environment = {**inherited, **own_places, "NO_COLOR": "1", "PYTHON_COLORS": "0"}

    def scenes(self) -> Iterator[Scene]:
        self._hook("UserPromptSubmit", prompt="Make the tests pass.")
        for number in range(MOST_TRIES):
            for scene in self._try(f"call-{number}"):
                yield scene
                if scene.kind == "halt":
                    yield Scene("report", self._python("-P", "-m", "unspin", "report").stdout.strip())
                    return
        status = self._python("-P", "-m", "unspin", "status")
        raise Unavailable(f"the hook did not halt the demo. Its status:\n{status.stdout}{status.stderr}")

    def _try(self, call_id: str) -> Iterator[Scene]:
        call = {"tool_name": "Bash", "tool_input": {"command": _COMMAND}, "tool_use_id": call_id}
        yield Scene("call", _COMMAND)
        reply = self._hook("PreToolUse", **call)
        if "stopReason" in reply:
            yield Scene("halt", reply["stopReason"])
        if result := reply.get("permissionDecisionReason"):
            yield Scene("block", result)
        else:
            test = self._python(*_COMMAND.split()[1:])
            result = f"Exit code {test.returncode}\n{test.stderr.replace(self._folder + os.sep, '')}"
            self._hook("PostToolUseFailure", **call, error=result)
            yield Scene("result", next((line for line in result.splitlines() if "Error" in line), result))
        reply = self._hook("PostToolBatch", tool_calls=[{**call, "tool_response": result}])
        if "stopReason" in reply:
            yield Scene("halt", reply["stopReason"])
        if "additionalContext" in reply:
            yield Scene("warn", reply["additionalContext"])

    def _hook(self, event: str, **fields: object) -> dict[str, Any]:
        payload = {"hook_event_name": event, "session_id": "demo", "cwd": self._folder, **fields}
        answer = self._python("-P", "-m", "unspin", "hook", "claude", stdin=json.dumps(payload))
        reply: dict[str, Any] = json.loads(answer.stdout or "{}")
        return {**reply, **reply.get("hookSpecificOutput", {})}

    def _python(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, "-X", "utf8", *arguments],
            input=stdin,
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
