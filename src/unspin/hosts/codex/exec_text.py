"""What `codex exec` prints without `--json`: a banner, then blocks that each begin with a word on a line."""

from __future__ import annotations

import re
from typing import Any

from unspin.engine.events import Step
from unspin.hosts.codex.exec_stream import edit_step, unwrapped
from unspin.transcripts.reader import Reader
from unspin.transcripts.skips import Skips
from unspin.transcripts.values import arguments_of, whole_number

_BANNER = re.compile(r"^OpenAI Codex v\d", re.MULTILINE)
_HEAD = re.compile(
    r"user|exec|codex|thinking|file update:?|apply patch|Plan update|tokens used|tool [\w.-]+\(.*|ERROR: .*"
    r"|mcp(?: startup)?: .*|OpenAI Codex v\d.*|--- SUBAGENT TRACE ---"
)
_COMMAND = re.compile(
    r"(.*?) in (?:/|[A-Z]:\\)[^\n]*?\s(?:succeeded|exited (-?\d{1,10})) in [\d.hms ]+:(?:\n|$)", re.DOTALL
)
_SETTING = re.compile(r"^(workdir|session id): (.+)", re.MULTILINE)
_EDITED = re.compile(r"^(?:[AMD] )?(/\S+)$", re.MULTILINE)
# The turn's diff so far is printed again after every block.
_DIFF = re.compile(r"^diff --git ", re.MULTILINE)
_MOST_LINES = 2000


class CodexText(Reader):
    name = "codex-exec-text"
    is_printed = is_text = True

    def __init__(self, path: str, stem: str, skips: Skips) -> None:
        super().__init__(path, stem, skips)
        self._head = ""
        self._body: list[str] = []

    @staticmethod
    def recognises_text(head: str) -> bool:
        return bool(_BANNER.search(head))

    def read(self, record: Any) -> None:
        line = record.rstrip()
        if _HEAD.fullmatch(line) and self._may_begin(line):
            self._read_block()
            self._head, self._body = line, []
        elif len(self._body) < _MOST_LINES:
            self._body.append(line)

    def _may_begin(self, head: str) -> bool:
        """Whether this line can begin a block here. A command's output may hold the same words."""
        if head == "user":
            return bool(_BANNER.match(self._head))
        if head.startswith("mcp"):
            return self._head == "user"
        return bool(self._head or _BANNER.match(head))

    def finish(self) -> None:
        self._read_block()
        super().finish()

    def _read_block(self) -> None:
        head, whole = self._head, "\n".join(self._body)
        body = _DIFF.split(whole, 1)[0].strip()
        if _BANNER.match(head):
            settings = dict(_SETTING.findall(body))
            self.start_run(settings.get("session id"), None, settings.get("workdir"))
        elif head == "user":
            self.add_person(body)
        elif head == "codex":
            self.add_words(body)
        elif head.startswith("ERROR: "):
            self.add_words(head, error=True)
        elif head == "tokens used":
            self.run.turn.tokens = whole_number(body.partition("\n")[0].replace(",", ""))
        elif step := self._step(head, body, whole):
            self.start_reply()
            self.add_words("")
            self.add_step(step)

    def _step(self, head: str, body: str, whole: str) -> Step | None:
        if head == "exec" and (ran := _COMMAND.match(whole)):
            output = (whole if "git " in ran[1] else _DIFF.split(whole, 1)[0])[ran.end() :]
            return Step("command_execution", {"command": unwrapped(ran[1])}, output, int(ran[2] or 0))
        if head.startswith("tool "):
            name, _, arguments = head.removeprefix("tool ").partition("(")
            status, _, output = body.partition("\n")
            tool = f"mcp__{name.replace('.', '__')}"
            return Step(tool, arguments_of(arguments[:-1]), output, None, ") failed in" in status)
        if head in ("file update", "apply patch") and (paths := _EDITED.findall(body)):
            return edit_step(dict.fromkeys(paths), f"{self.run.name} {self.line}")
        return None
