"""What the hook and the transcript reader both know of OpenCode's calls, results and prompts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from unspin.engine.events import Step
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field, integer_at

_UNKNOWN_TOOL = "invalid"


def step_of(tool: str, state: Mapping[str, Any], *, time: float | None = None) -> Step:
    """The step for a finished tool part, whose `state` has `input`, and `error` or `output`."""
    arguments = state.get("input")
    if state.get("status") == "error":
        return Step(tool, arguments, str(state.get("error") or ""), None, True, time)
    output, exit_code = str(state.get("output") or ""), integer_at(state.get("metadata"), "exit")
    # The host runs a call of an unknown tool as a successful call of this one.
    return Step(tool, arguments, output, exit_code, tool == _UNKNOWN_TOOL, time)


def error_in(record: object) -> str:
    """The message of the `error` in an event or in a message's `info`, or else its name."""
    return text_of(field(record, "error", "data", "message") or field(record, "error", "name"))


def words_of_person(parts: list[Any]) -> str | None:
    """The text of a user message, or None if the host wrote all of it."""
    texts = [
        str(part.get("text") or "")
        for part in parts
        if isinstance(part, dict) and part.get("type") in ("text", "file")
        # A plugin marks a notice as `ignored`: the person sees it, and the model does not.
        if not part.get("synthetic") and not part.get("ignored")
    ]
    return "\n".join(texts).strip() if texts else None
