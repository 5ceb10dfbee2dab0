"""What an agent's last words claim: that the work is done, or that it needs a person."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.patterns.speech import (
    ALL_DONE,
    BLOCKED,
    CHOICE,
    NEEDS_A_PERSON,
    OFFER,
    QUESTION,
    SAYS_DONE,
    WORK_LEFT,
)
from unspin.engine.text import LazyPattern

_READ = 3000
_SHORT = 400
_DENIED = LazyPattern(
    r"\b(?:no|nothing|none|not|never|nobody|without|zero|0) (?:(?!as |so |i )\w+ ){0,2}?"
    r"(?:block|wait|need|requir)\w*"
    r"|block\w*\W{0,6}(?:none|no|false|0)\b"
)
_OWN = LazyPattern(r"\b(?:i|we|please)\b")
_CODE = LazyPattern(r"`[^`\n]{1,200}`")


class Claim(NamedTuple):
    is_done: bool = False
    question: str = ""
    """What it asks for or gives up on, in its own words and not yet masked."""


def claim_in(words: str, *, has_worked: bool) -> Claim:
    """What the words claim. An offer to do more is a question only if nothing was done or finished."""
    text = words if len(words) <= 2 * _READ else f"{words[:_READ]}\n{words[-_READ:]}"
    lowered = _blanked(_DENIED, text.lower().replace("\u2019", "'"))
    prose, is_all_done = _blanked(_CODE, lowered), ALL_DONE.found(lowered)
    if need := BLOCKED.regex.search(lowered) or NEEDS_A_PERSON.regex.search(lowered):
        # Finished work is often handed over with what others have yet to do, such as a review.
        is_in_doubt = is_all_done and not _OWN.regex.search(need[0])
        return Claim() if is_in_doubt else Claim(question=_passage(text, need.start()))
    if asked := QUESTION.regex.search(prose, max(len(prose) - _SHORT, 0)):
        ending = prose[-2 * _SHORT :]
        is_offer = (has_worked or is_all_done) and OFFER.found(ending)
        if not is_offer and (CHOICE.found(ending) or not is_all_done):
            return Claim(question=_passage(text, asked.start()))
    return Claim(is_done=(is_all_done or SAYS_DONE.found(lowered.strip())) and not WORK_LEFT.found(lowered))


def _blanked(pattern: LazyPattern, text: str) -> str:
    """The text with each match replaced by spaces, so that positions stay the same."""
    return pattern.regex.sub(lambda found: " " * len(found[0]), text)


def _passage(text: str, place: int) -> str:
    """All of a short text. Of a long one, from the start of the line or sentence at this place."""
    if len(text) <= _SHORT:
        return text
    line = text.rfind("\n", 0, place) + 1
    start = line if place - line < _SHORT // 2 else max(text.rfind(". ", line, place) + 2, line)
    return text[start:].strip()
