"""A council decides by at least half of its whole roster, without a tie, and never with a member missing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from unspin.engine.secrets import MASK, excerpt, short_mark
from unspin.engine.text import one_line

ABSTAIN = "abstain"
ANY = "any"
"""The `on_decision` of a job that runs whatever is decided."""


def as_vote(words: str) -> str:
    """A vote, decision or ruling as it is compared and shown: on one line, in lower case, and masked."""
    vote = one_line(excerpt(words, 1000), 1000).casefold().strip()
    if vote.count(MASK) > words.count(MASK):  # Votes that differ only under the mask are still two.
        vote += f" #{short_mark(' '.join(words.casefold().split()))}"
    return vote


class Council(NamedTuple):
    votes: Mapping[str, str | None]
    """The vote of each member, or `None` for one that has not voted."""
    ruling: str | None = None
    """What the person has decided in the council's place."""

    @property
    def missing(self) -> list[str]:
        return [member for member, vote in self.votes.items() if vote is None]

    @property
    def decision(self) -> str | None:
        if self.ruling:
            return self.ruling
        ranked = Counter(vote for vote in self.votes.values() if vote != ABSTAIN).most_common(2)
        if self.missing or not ranked:
            return None
        (leader, most), *others = ranked
        is_tied = any(count == most for _, count in others)
        return leader if 2 * most >= len(self.votes) and not is_tied else None

    def sentence(self) -> str:
        tally = ", ".join(f"{member}: {vote or 'no vote'}" for member, vote in self.votes.items())
        if self.ruling:
            return f"A person ruled in the council's place: {self.ruling} ({tally})."
        if self.missing:
            return f"The council cannot decide without a vote from {', '.join(self.missing)}."
        verdict = f"decided: {self.decision}" if self.decision else "is deadlocked"
        return f"The council {verdict} ({tally})."

    def to_dict(self) -> dict[str, object]:
        return {
            "decision": self.decision,
            "votes": self.votes,
            **({"ruling": self.ruling} if self.ruling else {}),
        }
