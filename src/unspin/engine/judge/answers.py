"""What sort of answer a step got, as far as that bears on whether it is news."""

from __future__ import annotations

from unspin.engine.observe.calls import Call
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.tools import searches, stores
from unspin.engine.text import LazyPattern

_BRIEF = 400
_LINES_OF_A_VIEW = 8
_LINES_OF_A_REFUSAL = 30
_PROSE_WORD = LazyPattern(r"\w[\w./-]*\w")
_ABSENCE = LazyPattern(
    r"not[ _]?found|no such|does not exist|doesn't exist|\b404\b|no \w+ found|not installed|no tests ran"
    r"|^\d+ deselected"
)
_NAME = LazyPattern(r"""(?<!\w)([^\W_]++[_./][\w./-]*\w)|['`"](\w{3,})['`"] (?:does|not|is|was)\b""")
_GAVE_UP = LazyPattern(r"\bI (?:could not|couldn't|was unable|was not able|failed) ")
_MISSING_MEANS = ("command not found", ": not found", "tool", "module")


def is_brief(seen: Observation) -> bool:
    """An acknowledgement or an empty answer: the news is in which call got it."""
    return len(seen.result.text) < _BRIEF


def gave_up(seen: Observation) -> bool:
    """Whether an agent says that it did not do its errand."""
    return _GAVE_UP.regex.search(seen.result.text, 0, _BRIEF) is not None


def words_in(text: str) -> list[str]:
    return _PROSE_WORD.regex.findall(text)


def is_file_edit(seen: Observation) -> bool:
    return seen.call.kind == "edit" and not seen.call.command and not seen.failed


def is_view(seen: Observation) -> bool:
    """A tool that answers with a whole page or screen has moved the view, more than changed anything."""
    call = seen.call
    is_page = len(seen.lines) > _LINES_OF_A_VIEW or (call.kind == "nudge" and not is_brief(seen))
    return is_page and call.kind != "run" and not stores(call.tool)


def is_lookup(call: Call) -> bool:
    """Two records may rightly be alike, whereas a search that finds the same pages was only reworded."""
    is_by_name = call.kind == "read" and isinstance(call.arguments, dict) and not (call.path or call.command)
    return is_by_name and not searches(call.tool)


def is_only_a_refusal(seen: Observation) -> bool:
    """A search that is denied one folder still lists the others."""
    most = 2 if seen.call.kind == "read" and seen.call.command else _LINES_OF_A_REFUSAL
    return not seen.may_pass and (len(seen.lines) <= most or seen.obstacle == "challenge")


def says_absent(call: Call, text: str) -> bool:
    """Whether this is a plain "not there" that could be the answer to any question.

    Silence says so too: it is how a command that tests something answers no. An answer that names part of
    the call is about that part, however the rest is reworded.
    """
    lowered = text[:_BRIEF].lower()
    if len(text) >= _BRIEF or any(hint in lowered for hint in _MISSING_MEANS):
        return False
    asked = set(words_in((call.text or str(call.arguments))[:2000]))
    is_about_the_call = any(max(name) in asked for name in _NAME.regex.findall(text))
    return not text or (not is_about_the_call and _ABSENCE.regex.search(lowered) is not None)
