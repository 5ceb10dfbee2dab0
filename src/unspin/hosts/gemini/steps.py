"""What the hook and the transcript reader both know of Gemini CLI's calls, results and prompts."""

from __future__ import annotations

from unspin.engine.events import Step
from unspin.engine.observe.own_text import without_warning
from unspin.engine.text import LazyPattern

SHELL = "run_shell_command"

# Only the closing lines are the host's: a command may print "Exit Code: 1" itself.
_EXIT_CODE = LazyPattern(
    r"(?:\nExit Code: (-?[0-9]{1,10}))?(\nSignal: [1-9A-Z]\w*)?(?:\nSignal: [0(][^\n]*)?"
    r"(?:\nBackground PIDs: [^\n]*)?\nProcess Group PGID: [^\n]*(?:\n</untrusted_context>)?\Z"
)
_HOOK_CONTEXT = LazyPattern(r"<hook_context>[^<]*+</hook_context>")  # The host escapes `<` in it.
_CLOSING_LINES = 2000
_REPLACED_BY_HOOK = "Tool result blocked: "
_NOT_THE_PERSON = ("<session_context>", "<state_snapshot>", "System: ")


def step_of(
    tool: str,
    arguments: object,
    text: str,
    *,
    is_error: bool = False,
    time: float | None = None,
    batch: str | int | None = None,
) -> Step:
    """`text` is what the model reads: the `output` of a function response, or its `error`."""
    output = without_warning(text.removeprefix(_REPLACED_BY_HOOK))
    exit_code = None
    if tool == SHELL and (closing := _EXIT_CODE.regex.search(output[-_CLOSING_LINES:])):
        exit_code = int(closing[1]) if closing[1] else None if closing[2] else 0
        is_error = is_error or bool(closing[2])
    return Step(tool, arguments, output, exit_code, is_error, time, batch=batch)


def own_words(prompt: str) -> str:
    """A prompt without the text that hooks added, which may differ from one session to the next."""
    return _HOOK_CONTEXT.regex.sub("", prompt).strip()


def is_from_person(prompt: str) -> bool:
    """Whether the person wrote this prompt. The host also sends text in the user's role."""
    return not prompt.lstrip().startswith(_NOT_THE_PERSON) and prompt.strip() != "Please continue."
