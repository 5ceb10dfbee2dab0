"""What Codex leaves out of a hook's payload, and its transcript has."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from unspin.engine.events import HostError
from unspin.engine.observe.own_text import is_refusal
from unspin.engine.text import LazyPattern
from unspin.hosts.codex.steps import ESCALATED, OUTPUT_TYPES, SHELL, rejection_in
from unspin.support.content_blocks import text_of
from unspin.support.json_values import number_at, object_at, text_field
from unspin.support.tail import records_from_end

_CALLS = ("function_call", "custom_tool_call")
_HEADER_BYTES = 4096
_WORKDIR = LazyPattern(r"""workdir["']?\s*:\s*(["'`])([^"'`$\\\n]{0,1000})\1\s*[,}]""")


class ShellOptions(NamedTuple):
    """What decides a command's result besides its text."""

    folder: str | None = ""
    """The folder that it runs in: empty for the session's own, and None if unknown."""
    escalated: bool = False
    """Whether it is to run outside the sandbox."""


class ModelReply(NamedTuple):
    calls: dict[str, str]
    """The arguments or the script of each call, by id, newest first."""
    outputs: list[object]

    @property
    def name(self) -> str:
        """The first call's id, which is known while the rest of the reply is still arriving."""
        return next(reversed(self.calls))

    def options_of(self, call_id: str) -> ShellOptions:
        """A command's options, from its own arguments or else from the scripts that may have run it."""
        scripts = (script for script in self.calls.values() if f"tools.{SHELL}" in script)
        source = self.calls.get(call_id) or "\n".join(scripts)
        return ShellOptions(_folder_in(source) if source else None, ESCALATED in source)

    def rejections(self) -> list[str]:
        """Codex's words for each call that it would not run, oldest first."""
        texts = (rejection_in(text_of(output)) for output in reversed(self.outputs))
        return [text for text in texts if text and not is_refusal(text)]


def model_replies(path: object) -> Iterator[ModelReply]:
    """The model's replies in a transcript, newest first. A call that follows an output begins a new one."""
    reply = ModelReply({}, [])
    for record in records_from_end(path, b'"function_call', b'"custom_tool_call'):
        item = object_at(record, "payload")
        if item.get("type") in OUTPUT_TYPES:
            if reply.calls:
                yield reply
                reply = ModelReply({}, [])
            reply.outputs.append(item.get("output"))
        elif item.get("type") in _CALLS:
            reply.calls[str(item.get("call_id"))[:100]] = str(item.get("arguments") or item.get("input"))
    if reply.calls:
        yield reply


def finished_item(path: object, call_id: str) -> dict[str, Any]:
    """The record of a command that has ended. Empty if there is none, as when the sandbox denied it."""
    for record in records_from_end(path, call_id.encode(errors="replace")):
        item = object_at(record, "payload", "item")
        if item.get("id") == call_id:
            return item
    return {}


def error_in(path: object) -> HostError | None:
    """Why the latest turn failed, if it did. No hook fires then."""
    latest = next(records_from_end(path, b'"task_complete"', b'"task_started"'), {})
    if not (words := text_field(object_at(latest, "payload", "error"), "message")):
        return None
    counts = next(records_from_end(path, b'"token_count"', b'"task_started"'), {})
    windows = [object_at(counts, "payload", "rate_limits", name) for name in ("primary", "secondary")]
    spent = [each for each in windows if (number_at(each, "used_percent") or 0) >= 100]
    return HostError(
        words, None, max(filter(None, (number_at(each, "resets_at") for each in spent)), default=None)
    )


def is_unattended(path: str) -> bool:
    """Whether `codex exec` began the session. Only that can run without a transcript (`--ephemeral`)."""
    if not os.path.isfile(path):
        return not path
    try:
        with open(path, "rb") as file:
            return b'"source":"exec"' in file.read(_HEADER_BYTES).replace(b": ", b":")
    except OSError:
        return False


def _folder_in(source: str) -> str | None:
    """The folder of a script's commands. None unless each names the same one in plain quotes."""
    if "workdir" not in source:
        return ""
    folders = [match[2] for match in _WORKDIR.regex.finditer(source)]
    is_plain = len(folders) == source.count("workdir") >= source.count(f"tools.{SHELL}")
    return folders[0] if is_plain and len(set(folders)) == 1 else None
