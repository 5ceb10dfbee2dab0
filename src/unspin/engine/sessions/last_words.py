"""What an agent's last words claim: that the work is done, or that it needs a person."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.patterns.speech import ALL_DONE, BLOCKED, NEEDS_A_PERSON, OFFER, QUESTION, SAYS_DONE
from unspin.engine.text import LazyPattern

_READ = 3000
_SHORT = 400
_DENIED = LazyPattern(
    r"\b(?:no|nothing|none|not|never|nobody|without|zero|0)\b[^.!?\n,;:]{0,30}?\b(?:block|wait|need|requir)\w*"
    r"|block\w*\W{0,6}(?:none|no|false|0)\b"
)
_CODE = LazyPattern(r"`[^`\n]{1,200}`")


class Claim(NamedTuple):
    is_done: bool = False
    question: str = ""
    """What it asks for or gives up on, in its own words and not yet masked."""


def claim_in(words: str, *, has_worked: bool) -> Claim:
    """An offer to do more is a question only from an agent that has done nothing."""
    text = words if len(words) <= 2 * _READ else f"{words[:_READ]}\n{words[-_READ:]}"
    lowered = _blanked(_DENIED, _blanked(_CODE, text.lower().replace("\u2019", "'")))
    if need := BLOCKED.regex.search(lowered) or NEEDS_A_PERSON.regex.search(lowered):
        return Claim(question=_passage(text, need.start()))
    if ALL_DONE.found(lowered):
        return Claim(is_done=True)
    asked = QUESTION.regex.search(lowered, max(len(lowered) - _SHORT, 0))
    if asked and not (has_worked and OFFER.found(lowered[-2 * _SHORT :])):
        return Claim(question=_passage(text, asked.start()))
    return Claim(is_done=SAYS_DONE.found(lowered.strip()))


def _blanked(pattern: LazyPattern, text: str) -> str:
    """Of the same length, so that a place in it is a place in the words."""
    return pattern.regex.sub(lambda found: " " * len(found[0]), text)


def _passage(text: str, place: int) -> str:
    """All of a short text. Of a long one, from the start of the line or sentence at this place."""
    if len(text) <= _SHORT:
        return text
    line = text.rfind("\n", 0, place) + 1
    start = line if place - line < _SHORT // 2 else max(text.rfind(". ", line, place) + 2, line)
    return text[start:].strip()
