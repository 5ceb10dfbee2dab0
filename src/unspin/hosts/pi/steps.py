"""What the hook and the transcript reader both know of pi's results and replies."""

from __future__ import annotations

from unspin.engine.events import Step
from unspin.engine.observe.own_text import without_warning
from unspin.engine.text import LazyPattern
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field, integer_at, text_field

_SHELLS = ("bash", "powershell")
_EXIT_CODE = LazyPattern(r"Command exited with code (-?[0-9]{1,10})\Z")


def step_of(
    tool: str, arguments: object, result: object, *, time: float | None = None, batch: str | None = None
) -> Step:
    """The step for a `toolResult` message. OpenClaw's have the exit code in their `details`."""
    output = without_warning(text_of(field(result, "content")))
    error = bool(field(result, "isError")) or field(result, "details", "status") == "error"
    exit_code = integer_at(result, "details", "exitCode")
    if error and tool in _SHELLS and (closing := _EXIT_CODE.regex.search(output[-100:])):
        exit_code = int(closing[1])
    return Step(tool, arguments, output, exit_code, error, time, batch=batch)


def error_in(reply: object) -> str:
    """Why the model gave no answer, if it gave none."""
    if field(reply, "stopReason") != "error":
        return ""
    return text_field(reply, "errorMessage") or "The request to the model failed."


def words_in(reply: object) -> str:
    blocks = field(reply, "content")
    if not isinstance(blocks, list):
        return text_field(reply, "content")
    return "\n".join(filter(None, (text_field(block, "text") for block in blocks)))
