"""What the hook and the transcript reader both know of Copilot CLI's results and prompts."""

from __future__ import annotations

from unspin.engine.events import Step
from unspin.engine.text import LazyPattern

SHELLS = ("bash", "powershell")

# The shell's number rises with each call, and would make every result a new one.
_CLOSING_LINE = LazyPattern(r"\n?<(?:shellId: \S{1,100} completed|exited) with exit code (-?[0-9]{1,10})>\Z")
_LONGEST_CLOSING_LINE = 200
_NOTIFICATION = "<system_notification>"
_AUTOPILOT = "You have not yet marked the task as complete using the task_complete tool."


def step_of(
    tool: str, arguments: object, text: str, *, is_error: bool = False, time: float | None = None
) -> Step:
    """The step for a call. `text` is what the model reads of a success, or the host's error message."""
    output = text.partition(f'\n\nTool "{tool}" succeeded. Additional guidance from ')[0]
    closing = _CLOSING_LINE.regex.search(output, max(0, len(output) - _LONGEST_CLOSING_LINE))
    if closing and tool.endswith(SHELLS):
        return Step(tool, arguments, output[: closing.start()], int(closing[1]), is_error, time)
    return Step(tool, arguments, output, None, is_error, time)


def is_notification(prompt: str) -> bool:
    """Whether the prompt says that a background command or sub-agent has ended."""
    return prompt.lstrip().startswith(_NOTIFICATION)


def is_from_autopilot(prompt: str) -> bool:
    return prompt.startswith(_AUTOPILOT)
