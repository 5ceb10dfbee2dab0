"""Whether one turn was fruitless, and how strong the evidence is."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.events import TurnEnd
from unspin.engine.observe.transport import classify_failure
from unspin.engine.patterns.speech import BLOCKED, NOTHING_TO_DO
from unspin.engine.text import counted

# How much a fruitless turn counts towards `chain_limit`.
_STRONG = 1.0
_WEAK = 0.75

_MOSTLY = 0.5
# Shares of the word pairs in a turn's last words that the chain has not heard before.
_NEW_WORDS = 0.75
_SAME_WORDS = 0.2
_LONG_ANSWER = 12
"""Word pairs. A sampled answer of this length does not come twice."""
_BRIEF_SECONDS = 60
_OPENING = 300


class Tally:
    """What the calls of one turn amounted to. The names of the counts are stored."""

    calls = changes = redone = notes = looks = 0
    new_results = 0
    """Looks whose result the chain had not seen."""
    new_looks = 0
    """Those of them whose call was new too."""
    new_files = new_failures = 0
    stale = 0
    """Commands that failed as they had before."""
    returns = 0
    """Changes that rewrite or undo an earlier edit."""

    def moves_on(self, tree_changed: bool) -> bool:
        """Whether it did more than fail in a new way or rewrite earlier edits."""
        if self.changes:
            return self.changes > self.returns
        return tree_changed or self.new_results > self.new_failures


class Words(NamedTuple):
    """A turn's last words, against those of the turns before it."""

    pairs: int
    new_share: float


class Waste(NamedTuple):
    weight: float
    sign: str
    """What shows that the turn was fruitless."""


_NEITHER = Waste(0.0, "")


def waste_of(
    end: TurnEnd, tally: Tally, words: Words, *, may_be_a_sample: bool, was_asked: bool
) -> Waste | None:
    """`None` for a turn that bore fruit. A session may be a sample while its chain has made no call."""
    if tally.changes or (end.changed and not tally.redone):
        return None
    if end.error:
        fault = classify_failure(end.text)
        return (
            Waste(_STRONG, "turned away by the model's service")
            if fault and not fault.passes_with_time
            else _NEITHER
        )
    opening = end.text[:_OPENING].lower()
    gives_up = NOTHING_TO_DO.found(opening) or BLOCKED.found(opening)
    if tally.calls:
        return _by_calls(tally, words, gives_up)
    if end.unlisted and end.calls != 0:
        return _by_words_alone(end, words)
    if len(end.text) < _OPENING and (fault := classify_failure(end.text)) and fault.passes_with_time:
        return _NEITHER
    repeats = words.new_share <= _SAME_WORDS and words.pairs >= _LONG_ANSWER
    return (
        None
        if may_be_a_sample and (was_asked or not (gives_up or repeats))
        else Waste(_STRONG, "with no tool call")
    )


def _by_calls(tally: Tally, words: Words, gives_up: bool) -> Waste | None:
    calls = f"with {counted(tally.calls, 'call')}"
    # A turn that writes notes makes its own news, such as another line in `git log`.
    news = tally.new_looks if tally.notes else tally.new_results
    is_mostly_new = news >= _MOSTLY * tally.looks or words.new_share > _NEW_WORDS
    if tally.new_files or (news and is_mostly_new):
        return None
    if tally.redone:
        return Waste(_WEAK, f"{calls} that made again what an earlier one had made")
    has_new_words = words.new_share > _SAME_WORDS and not (gives_up or tally.stale)
    sign = f"{calls} that changed {'only notes' if tally.notes else 'nothing'}"
    return Waste(_WEAK if (news or tally.notes) and has_new_words else _STRONG, sign)


def _by_words_alone(end: TurnEnd, words: Words) -> Waste | None:
    """For a log that does not list the calls."""
    if BLOCKED.found(end.text[: 5 * _OPENING].lower()):
        return Waste(_WEAK, "blocked, by its own account")
    is_brief = end.seconds is not None and end.seconds < _BRIEF_SECONDS
    if is_brief and (end.calls == 1 or words.new_share <= _NEW_WORDS):
        return Waste(_STRONG if end.calls == 1 else _WEAK, "over at once, with little new to say")
    is_unknown = end.calls is None and end.seconds is None
    return (
        Waste(_WEAK, "with the same last words")
        if is_unknown and end.text and words.new_share <= _SAME_WORDS
        else None
    )
