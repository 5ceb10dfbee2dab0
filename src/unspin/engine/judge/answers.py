"""What sort of answer a step got, as far as that bears on whether it is news."""

from __future__ import annotations

from typing import Literal

from unspin.engine.observe.calls import Call
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.shapes import asked_in
from unspin.engine.observe.tools import searches, stores
from unspin.engine.patterns import cues
from unspin.engine.patterns.signs import GOOD_NEWS
from unspin.engine.text import LazyPattern

_BRIEF = 400
_A_LINE = 120
_LINES_OF_A_VIEW = 8
_LINES_OF_A_PAGE = 5
_INLINE_CODE = LazyPattern(r"<<|(?:python|node|ruby|perl|php|bun|deno)[\d.]* -[cer] ")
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
    """Whether the result is short, as an acknowledgement or an empty answer is."""
    return len(seen.result.text) < _BRIEF


def gave_up(seen: Observation) -> bool:
    """Whether an agent says that it did not do its errand."""
    return _GAVE_UP.regex.search(seen.result.text, 0, _BRIEF) is not None


def words_in(text: str) -> list[str]:
    return _PROSE_WORD.regex.findall(text)


def is_file_edit(seen: Observation) -> bool:
    return seen.call.kind == "edit" and not seen.call.command and not seen.failed


def is_view(seen: Observation) -> bool:
    """Whether a tool answered with a whole page or screen, and so more likely looked than changed."""
    call = seen.call
    is_page = len(seen.lines) > _LINES_OF_A_VIEW or (call.kind == "nudge" and not is_brief(seen))
    return is_page and call.kind != "run" and not stores(call.tool)


def is_page(seen: Observation) -> bool:
    call = seen.call
    return len(seen.lines) >= _LINES_OF_A_PAGE and not (seen.failed or call.command or call.path)


def is_lookup(call: Call) -> bool:
    """Whether the call fetches a record by name. Two records may rightly be alike, unlike two searches."""
    is_by_name = call.kind == "read" and isinstance(call.arguments, dict) and not (call.path or call.command)
    return is_by_name and not searches(call.tool)


def is_script(call: Call) -> bool:
    """Whether the call holds the code that it runs."""
    if call.command:
        return call.command.runs and _INLINE_CODE.regex.search(call.text) is not None
    return call.kind == "run"


def was_cancelled(seen: Observation) -> bool:
    return is_brief(seen) and cues.CANCELLED.found(seen.result.text.lower())


def did_nothing(seen: Observation) -> bool:
    return is_brief(seen) and cues.NOTHING_DONE.found(seen.result.text.lower())


def did_some(seen: Observation) -> bool:
    return cues.DID_SOME.found(seen.result.text[-_BRIEF:].lower())


def purpose_of(seen: Observation) -> Literal["look", "make", "take", "act"]:
    """What a call that is made again does: `make` adds a duplicate, and `take` gets the next of something."""
    call = seen.call
    if seen.outcome != "success" or call.kind not in ("act", "edit", "run", "read"):
        return "look"
    if call.kind == "edit":
        return "act"
    if call.kind == "read":  # A tool such as `get_next_ticket` works off a queue.
        return "take" if not call.command and "next" in _words(call.tool) else "look"
    tool = "" if call.command or call.kind == "run" else call.tool.rpartition("__")[2]
    asked = _words(f"{tool} {asked_in(call)[:_BRIEF].decode('latin-1')}")
    told = _words(seen.result.text[:_BRIEF]) if is_brief(seen) else set()
    if did_some(seen) and ("more" in told or _words(f"{tool} {call.arguments!s:.400}") & cues.TAKING):
        return "take"
    if asked & cues.LOOKING and not asked & cues.TAKING - cues.NOUNS:
        return "look"
    if asked & cues.TAKING - cues.NOUNS:  # Taking a job off a queue may well create something.
        return "take"
    if (asked | told) & cues.MAKING:
        return "make"
    # A worker may say only in its answer that it took a job.
    return "take" if (asked | told) & cues.TAKING else "act" if is_brief(seen) or stores(tool) else "look"


def makes(seen: Observation) -> bool:
    """Whether the call creates or sends something, so that a number in its brief answer is only an id."""
    call = seen.call
    if call.kind not in ("act", "run") or not is_brief(seen) or is_script(call):
        return False
    return not _words(call.text[:_A_LINE] or call.tool).isdisjoint(cues.MAKING)


def is_bad_news(seen: Observation) -> bool:
    """Whether the result shows a fault that no waiting fixes, although the call itself may have worked."""
    return cues.LASTING.found(seen.result.text[-_BRIEF * 2 :].lower())


def is_date(name: bytes) -> bool:
    return name[:4].isdigit() and name[4:5] == name[7:8] == b"-"


def looks_outside(seen: Observation) -> bool:
    """Whether the call looks at something that others may change, which a file of the project seldom is."""
    call = seen.call
    if call.command:  # such as `kubectl get`, while a rollout is watched
        return call.kind == "run" and not _words(call.text[:_BRIEF]).isdisjoint(cues.WATCHING)
    return call.kind in ("read", "poll") and not call.path and not searches(call.tool)


def acknowledges(seen: Observation) -> bool:
    """Whether a call that may act was answered as if it had."""
    call, text = seen.call, seen.result.text
    if seen.outcome != "success" or call.kind not in ("act", "edit", "run", "nudge") or did_nothing(seen):
        return False
    if is_script(call):
        return not text or (len(text) < _A_LINE and GOOD_NEWS.regex.search(text.lower()) is not None)
    return is_brief(seen) or (not call.command and stores(call.tool))


def is_about(seen: Observation, items: list[bytes], *, is_survey: bool) -> bool:
    """Whether a failure is the answer for this item, and not a fault that every item would meet."""
    text = seen.result.text[:2000].lower()
    if is_survey and seen.obstacle in ("", "login", "unreachable") and not is_bad_news(seen):
        return True
    if seen.obstacle:
        is_named = any(item.decode("latin-1") in text for item in items)
        return seen.obstacle == "permission" or (seen.obstacle == "unreachable" and is_named)
    return (
        not text or bool(_ABSENCE.regex.search(text)) or any(item.decode("latin-1") in text for item in items)
    )


def _words(text: str) -> set[str]:
    return set(" ".join(cues.NAME_PART.regex.findall(text)).lower().split())


def is_only_a_refusal(seen: Observation) -> bool:
    """Whether the result holds little but a refusal. A search denied one folder still lists the others."""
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
