"""What the hook and the transcript reader both know of Claude Code's calls, results and prompts."""

from __future__ import annotations

from unspin.engine.events import Step
from unspin.engine.text import LazyPattern
from unspin.support.content_blocks import text_of

_EXIT_CODE = LazyPattern(r"Exit code (-?[0-9]{1,10})\b")
_SHELLS = ("Bash", "PowerShell")
_INVALID_CALL = "<tool_use_error>"
_NOTIFICATION = "<task-notification>"
_NOT_THE_PERSON = (_NOTIFICATION, "<local-command-", "[Request interrupted by user")

# A hook gets no error flag for a call that never ran, so these are known by the host's words.
_REJECTIONS = (
    _INVALID_CALL,
    "PreToolUse:",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to ",
    "The user doesn't want to ",
)
# Where nobody is there to approve a command, its result is the one line that would have asked.
_APPROVAL_PROMPTS = (
    "This command requires approval",
    "This Bash command contains multiple operations",
    "' needs approval. ",
    "For security, Claude Code ",
    "be checked before it runs",
    "Approve only if ",
)
# A deployment may require manual approval too, so the line must be about the command's own syntax.
_UNSAFE_SYNTAX = LazyPattern(
    r"(?i)\b(?:path|command|validated|redirection|substitution|argument|write target)s?\b"
    r".{0,200} requires? (?:manual|explicit) approval"
)


def step_of(
    tool: str,
    arguments: object,
    content: object,
    *,
    is_error: bool = False,
    time: float | None = None,
    batch: str | int | None = None,
) -> Step:
    """The step for a call. `content` is a `tool_result`'s content, or a batch's `tool_response`."""
    output = text_of(content)
    error = is_error or output.startswith(_REJECTIONS) or (tool in _SHELLS and _lacks_approval(output))
    exit_code = None
    if error and tool in _SHELLS and (match := _EXIT_CODE.regex.match(output)):
        exit_code = int(match[1])
    return Step(
        tool,
        arguments,
        output,
        exit_code,
        error,
        time,
        batch=batch,
        rejected=output.startswith(_INVALID_CALL),
    )


def is_from_person(prompt: str) -> bool:
    """Whether a person wrote the prompt. Finished background work and local commands also send prompts."""
    return not prompt.lstrip().startswith(_NOT_THE_PERSON)


def is_notification(prompt: str) -> bool:
    """Whether the prompt says that a background command or sub-agent has ended."""
    return prompt.lstrip().startswith(_NOTIFICATION)


def _lacks_approval(output: str) -> bool:
    if "\n" in output:
        return False
    is_unsafe = " approval" in output and _UNSAFE_SYNTAX.regex.search(output[:1000])
    return bool(is_unsafe) or any(words in output for words in _APPROVAL_PROMPTS)
