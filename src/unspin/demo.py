"""Two scripted agents behind the real hook: a loop that goes on after its work, and a stuck session."""

from __future__ import annotations

import json
import os
import shlex
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from unspin.errors import Unavailable

MOST_SESSIONS = 100
MOST_TRIES = 40

_COMMAND = "python -m unittest -q"
_PROMPT = "Work through the list in TODO.md until the tests pass."
_DONE = "All tasks in TODO.md are done, and the tests pass."
_WORK = (
    ("orders.py", 'def database():\n    return "sqlite:///orders.db"\n', "The orders now have a database."),
    ("README.md", "The orders are kept in orders.db.\n", "The README now says where the orders are kept."),
)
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


def play_night() -> Iterator[Scene]:
    """`supervise` runs a loop that starts one session after another, though two finish the work."""
    with _scripted_host() as host:
        host.python("-P", "-m", "unspin", "install", "claude")
        night = host.python("-P", "-m", "unspin", "supervise", "--done-when", _COMMAND, "--", "./night.sh")
        scenes = [Scene(*json.loads(line)) for line in night.stdout.splitlines()]
        if night.returncode or not any(scene.kind == "words" for scene in scenes):
            raise Unavailable(f"the demo's night did not end as it should:\n{night.stderr}")
        yield from scenes
        yield Scene("report", host.python("-P", "-m", "unspin", "report").stdout.strip())


def _loop() -> None:
    """The loop that `night.sh` runs. It stops at a halt, just before `supervise` would end it."""
    host = _ScriptedHost(os.getcwd(), os.environ["UNSPIN_HOME"], os.environ)
    for number in range(1, MOST_SESSIONS + 1):
        for scene in host.session(number):
            print(json.dumps(scene), flush=True)
            if scene.kind == "halt":
                return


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
        (project / "night.sh").write_text(
            f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m unspin.demo\n"
        )
        (project / "night.sh").chmod(0o755)
        # The check of the night is run by a shell, which must find `python`.
        (programs := Path(folder, "bin")).mkdir()
        (programs / "python").symlink_to(os.path.realpath(sys.executable))
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("UNSPIN_", "GEMINI_CLI_", "CLAUDE", "ORDERS_", "XDG_"))
        }
        inherited["PATH"] = os.pathsep.join([str(programs), inherited.get("PATH", os.defpath)])
        inherited["PYTHONUSERBASE"] = site.getuserbase()  # unspin may be installed under the real home
        yield _ScriptedHost(str(project), os.path.join(folder, "state"), inherited)


class _ScriptedHost:
    """Calls the hook as Claude Code does. It reads and writes nothing outside its folder."""

    def __init__(self, folder: str, state: str, inherited: Mapping[str, str]) -> None:
        self._folder, self._session = folder, "demo"
        own_places = dict.fromkeys(("UNSPIN_HOME", "HOME", "APPDATA"), state)
        self._environment = {**inherited, **own_places, "NO_COLOR": "1", "PYTHON_COLORS": "0"}
        self._environment |= {"CLAUDE_CODE_SESSION_ATTENDED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
        self._environment["UNSPIN_RESIDENT"] = "0"

    def session(self, number: int) -> Iterator[Scene]:
        self._session = f"session-{number}"
        yield Scene("session", f"Session {number}")
        reply = self.hook("UserPromptSubmit", prompt=_PROMPT, prompt_id=self._session)
        if "halts the loop" in reply.get("additionalContext", ""):
            yield Scene("warn", reply["additionalContext"])
        words = _DONE
        if number <= len(_WORK):
            name, text, words = _WORK[number - 1]
            yield from self._write(name, text)
            yield from self.run_tests("call-test")
        yield Scene("words", words)
        reply = self.hook("Stop", last_assistant_message=words)
        self.hook("SessionEnd")
        if "stopReason" in reply:
            yield Scene("halt", reply["stopReason"].partition("\n")[0])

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


if __name__ == "__main__":
    _loop()
