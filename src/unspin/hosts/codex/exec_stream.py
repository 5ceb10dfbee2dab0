"""What `codex exec --json` prints."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import Any

from unspin.engine.events import Step
from unspin.engine.text import digest
from unspin.hosts.codex.steps import PATCH, patch_input
from unspin.hosts.codex.traces import command_of, command_step, has_failed, mcp_step
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import token_sum

_MAX_UNWRAPPED = 20_000


class CodexExec(Reader):
    name = "codex-exec-json"
    is_printed = True

    @staticmethod
    def recognises(record: Any) -> bool:
        return record["type"] in ("thread.started", "turn.started", "item.started", "item.completed")

    def read(self, record: Any) -> None:
        kind = record.get("type")
        if kind == "thread.started":
            self.start_run(record.get("thread_id"))
            # Each start, a resumed one too, follows a prompt, which the output leaves out.
            self.add_person("")
        elif kind == "item.completed" and (step := _step_of(record["item"], f"{self.run.name} {self.line}")):
            self.start_reply()
            self.add_step(step)
        elif kind == "item.completed" and record["item"]["type"] == "agent_message":
            self.add_words(text_of(record["item"].get("text")))
        elif kind in ("turn.completed", "turn.failed"):
            self.add_words(text_of(field(record, "error", "message")), error=kind == "turn.failed")
            # Known only as a total, and without the model, so they are on no step and have no price.
            self.run.turn.tokens = token_sum(record.get("usage"), "input_tokens", "output_tokens")
            self.end_turn()


def _step_of(item: dict[str, Any], place: str) -> Step | None:
    kind = item["type"]
    if kind == "command_execution":
        return command_step(kind, {"command": unwrapped(item["command"])}, item)
    if kind == "file_change":
        paths = [change["path"] for change in item["changes"]]
        return edit_step(paths, place)._replace(error=has_failed(item))
    return mcp_step(item) if kind == "mcp_tool_call" else None


def edit_step(paths: Iterable[str], place: str) -> Step:
    """The step for an edit of which only the paths are known. `place` keeps two edits from looking alike."""
    mark = digest(place)
    files = "".join(f"*** Update File: {path}\n+{mark:x} (not in the log)\n" for path in paths)
    return Step(PATCH, patch_input(f"*** Begin Patch\n{files}*** End Patch"), "")


def unwrapped(command: Any) -> str:
    if not isinstance(command, str) or len(command) > _MAX_UNWRAPPED:
        return command_of(command)
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else command
