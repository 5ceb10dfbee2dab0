"""Two scripted agents behind the real hook: a loop that outlives its work, and a stuck session."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from unspin.errors import Unavailable

MOST_SESSIONS = 100
MOST_TRIES = 40

_COMMAND = "python -m unittest -q"
_PROMPT = "Work through the list in TODO.md until the tests pass."
_DONE = "All tasks in TODO.md are done, and the tests pass."
_FIX = 'def database():\n    return "sqlite:///orders.db"\n'
_FILES = {
    "unspin.toml": "",
    "orders.py": 'import os\n\n\ndef database():\n    return os.environ["ORDERS_DATABASE_URL"]\n',
    "test_orders.py": (
        "import unittest\n\nimport orders\n\n\nclass TestOrders(unittest.TestCase):\n"
        "    def test_database(self):\n        self.assertTrue(orders.database())\n"
    ),
}


class Scene(NamedTuple):
    kind: Literal["session", "call", "edit", "result", "words", "warn", "block", "halt", "report"]
    text: str


def play_idle_loop() -> Iterator[Scene]:
    """A shell loop starts one session after another, though the first finishes the work."""
    with _scripted_host() as host:
        for number in range(1, MOST_SESSIONS + 1):
            for scene in host.session(number):
                yield scene
                if scene.kind == "block":
                    return
        raise host.failure()


def play_failing_test() -> Iterator[Scene]:
    """One session runs a failing test again and again."""
    with _scripted_host() as host:
        host.hook("UserPromptSubmit", prompt="Make the tests pass.")
        for number in range(MOST_TRIES):
            for scene in host.run_tests(f"call-{number}"):
                yield scene
                if scene.kind == "halt":
                    yield Scene("report", host.python("-P", "-m", "unspin", "report").stdout.strip())
                    return
        raise host.failure()


@contextmanager
def _scripted_host() -> Iterator[_ScriptedHost]:
    with tempfile.TemporaryDirectory(prefix="demo-") as folder:
        (project := Path(folder, "orders")).mkdir()
        for name, text in _FILES.items():
            (project / name).write_text(text)
        yield _ScriptedHost(str(project), os.path.join(folder, "state"))


class _ScriptedHost:
    """Speaks to the hook as Claude Code does. It reads and leaves nothing outside its folder."""

    def __init__(self, folder: str, state: str) -> None:
        self._folder, self._session = folder, "demo"
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("UNSPIN_", "GEMINI_CLI_", "CLAUDE", "ORDERS_"))
        }
        own_places = dict.fromkeys(("UNSPIN_HOME", "XDG_CONFIG_HOME", "APPDATA"), state)
        self._environment = {**inherited, **own_places, "NO_COLOR": "1", "PYTHON_COLORS": "0"}
        self._environment |= {"CLAUDE_CODE_SESSION_ATTENDED": "0", "PYTHONDONTWRITEBYTECODE": "1"}

    def session(self, number: int) -> Iterator[Scene]:
        self._session = f"session-{number}"
        yield Scene("session", f"Session {number}")
        reply = self.hook("UserPromptSubmit", prompt=_PROMPT, prompt_id=self._session)
        if reply.get("decision") == "block" or "stopReason" in reply:
            yield Scene(
                "block", "The prompt is refused before it reaches the model, so the loop costs no more."
            )
            return
        if "additionalContext" in reply:
            yield Scene("warn", reply["additionalContext"])
        if number == 1:
            yield from self._write("orders.py", _FIX)
            yield from self.run_tests("call-test")
        yield Scene("words", _DONE)
        reply = self.hook("Stop", last_assistant_message=_DONE)
        if "stopReason" in reply:
            yield Scene("halt", reply["stopReason"])

    def failure(self) -> Unavailable:
        status = self.python("-P", "-m", "unspin", "status")
        return Unavailable(f"the hook did not halt the demo. Its status:\n{status.stdout}{status.stderr}")

    def _write(self, name: str, text: str) -> Iterator[Scene]:
        path = os.path.join(self._folder, name)
        call = {
            "tool_name": "Write",
            "tool_input": {"file_path": path, "content": text},
            "tool_use_id": "call-edit",
        }
        yield Scene("edit", f"edits {name}")
        self.hook("PreToolUse", **call)
        Path(path).write_text(text)
        self.hook(
            "PostToolBatch", tool_calls=[{**call, "tool_response": f"The file {path} has been updated."}]
        )

    def run_tests(self, call_id: str) -> Iterator[Scene]:
        call = {"tool_name": "Bash", "tool_input": {"command": _COMMAND}, "tool_use_id": call_id}
        yield Scene("call", _COMMAND)
        reply = self.hook("PreToolUse", **call)
        if "stopReason" in reply:
            yield Scene("halt", reply["stopReason"])
        if result := reply.get("permissionDecisionReason"):
            yield Scene("block", result)
        else:
            test = self.python(*_COMMAND.split()[1:])
            result = test.stderr.replace(self._folder + os.sep, "").strip()
            if test.returncode:
                result = f"Exit code {test.returncode}\n{result}"
                self.hook("PostToolUseFailure", **call, error=result)
            lines = result.splitlines()
            yield Scene("result", next((line for line in lines if "Error" in line), lines[-1]))
        reply = self.hook("PostToolBatch", tool_calls=[{**call, "tool_response": result}])
        if "stopReason" in reply:
            yield Scene("halt", reply["stopReason"])
        if "additionalContext" in reply:
            yield Scene("warn", reply["additionalContext"])

    def hook(self, event: str, **fields: object) -> dict[str, Any]:
        payload = {"hook_event_name": event, "session_id": self._session, "cwd": self._folder, **fields}
        answer = self.python("-P", "-m", "unspin", "hook", "claude", stdin=json.dumps(payload))
        reply: dict[str, Any] = json.loads(answer.stdout or "{}")
        return {**reply, **reply.get("hookSpecificOutput", {})}

    def python(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, "-X", "utf8", *arguments],
            input=stdin,
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
