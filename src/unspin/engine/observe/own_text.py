"""How unspin marks its messages, and knows them when they come back in a result or a transcript.

The same words may stand in a log, a fixture or a document. There they are data like any other.
"""

from __future__ import annotations

from unspin.engine.events import Step
from unspin.engine.text import inert

WARNING = "[unspin warning]"
REFUSAL = "[unspin refused this call]"
NOTE = "[unspin note]"
END = "[/unspin]"

# The messages of 0.1.0, which transcripts still hold, have no mark at their end.
_ENDS = (
    END,
    "Pause and reassess before you go on",
    "State this diagnosis before you try anything else",
    "and what you need, then wait",
    "then wait for their answer",
    "do not hand out the same task again unchanged",
)
# Hosts put a few words of their own before the reason of a refusal.
_HOST_PREFIX_LIMIT = 200
_LONGEST, _LONGEST_NOTE = 4000, 10_000


def warning(text: str) -> str:
    """A message that is added to the end of a result."""
    return f"{WARNING} {_enclosable(text)} {END}"


def note(text: str) -> str:
    """A message that is added to a prompt or a result, and is no warning."""
    return f"{NOTE} {_enclosable(text)} {END}"


def refusal(text: str) -> str:
    """A message that stands in place of a result."""
    return f"{REFUSAL} {_enclosable(text)} {END}"


def was_refused(step: Step) -> bool:
    """Whether unspin refused the call. One that has an exit code, or that its host calls fine, did run."""
    return step.exit_code is None and step.error is not False and is_refusal(step.output)


def is_refusal(output: str) -> bool:
    return REFUSAL in output[:_HOST_PREFIX_LIMIT] and any(end in output[:_LONGEST] for end in _ENDS)


def without_warning(output: str) -> str:
    """The result as the tool gave it. A message is added on a line of its own, and nothing follows it."""
    while output.rstrip().removesuffix("</hook_context>").rstrip(".\n").endswith(_ENDS):
        start = max(output.rfind(WARNING, -_LONGEST), output.rfind(NOTE, -_LONGEST_NOTE))
        before = output[:start].removesuffix("<hook_context>")
        if start < 0 or before[-1:] not in ("", "\n"):
            break
        output = before.rstrip().removesuffix("<hook_context>").rstrip()
    return output


def _enclosable(text: str) -> str:
    """The text, changed so that it can neither close the message around it nor open another."""
    return inert(text).replace("[unspin ", "(unspin ").replace(END, "(/unspin)")
