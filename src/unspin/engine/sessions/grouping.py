"""Which sessions form a loop, where nobody has said so. Hooks and replays both ask here.

A session joins the loop before it in the same folder if it follows closely, and has the same job.
"""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.fields import Fields, packed, unpacked
from unspin.engine.policy import Policy
from unspin.engine.text import LazyPattern, digest

# Two clocks, or a log that is written late, may make sessions that follow each other overlap by this much.
_OVERLAP_SECONDS = 2.0
_IDLE_SECONDS = 10
_REVIEWED_MINUTES = 90
_CLOCK_TOLERANCE_SECONDS = 3
_SURELY_NO_SCHEDULE = 4
"""A loop of so many sessions is no schedule, which would not miss its beat three times in a row."""
_READ = 20_000
_MOST_PHRASES = 3000
_MOST_NAMED = 20
# Digits are left out, with the ids that hold them: they count the sessions as often as they tell anything.
_WORD = LazyPattern(r"(?<![a-z\d])[a-z\xdf-\u1fff]++(?!\d)|[^\x00-\u2e7f\U0001f000-\U0001faff]")
_NUMBER = LazyPattern(r"(?<![\w-])[a-z_-]{0,20}\d\w{0,40}")
# A number that says which item is meant, unlike one that counts the sessions or tells the time.
_ITEM = LazyPattern(
    r"\b(?!(?:iter\w*|loop|round|attempt|session|run|pass|cycle|turn|try|call|of|at|is)\b)"
    r"[^\W\d_]++[ #_-]{1,2}(\d{1,9})\b(?![:/.-]\d)"
)


def follows(
    sessions: int,
    started: float,
    ended: float,
    now: float,
    policy: Policy,
    *,
    is_halted: bool = False,
    is_reviewed: bool = False,
) -> bool:
    """Whether a session that begins `now` goes on from a loop whose latest one `started` and `ended` then.

    A reviewer can tell a loop that sleeps from a check-in, so with one the pauses may be longer.
    """
    gap, period = now - ended, now - started
    # A loop starts its next session soon. A scheduler waits, and starts it whole minutes after the last.
    off_the_minute = abs(period - 60 * max(1, round(period / 60)))
    is_on_schedule = gap > _IDLE_SECONDS and off_the_minute < _CLOCK_TOLERANCE_SECONDS
    is_close = -_OVERLAP_SECONDS <= gap < max(policy.chain_minutes, _REVIEWED_MINUTES * is_reviewed) * 60
    return is_close and not (is_on_schedule and sessions < _SURELY_NO_SCHEDULE and not is_halted)


def words_of(text: str) -> list[str]:
    return _WORD.regex.findall(_both_ends(text))


def names_in(text: str) -> set[int]:
    """The marks of its words and numbers."""
    return {digest(name) for name in (*words_of(text), *_NUMBER.regex.findall(_both_ends(text)))}


class News(NamedTuple):
    """What a prompt has that the one before it lacked."""

    is_another_job: bool
    named: tuple[int, ...]
    """The marks of its new words and numbers, if they are few."""
    has_new_item: bool


class Job(Fields):
    """What a loop asks for. It is kept as checksums of phrases, three words each."""

    mark: int = 0
    """The checksum of all the words in the latest prompt."""
    asked: str = ""
    items: str = ""
    noted: str = ""
    """What the agent has said, or written into its notes, since that prompt."""

    def is_same(self, prompt: str) -> bool:
        """Whether it is the latest prompt again, but for numbers and what the agent has written."""
        if mark_of(prompt) == self.mark:
            return True
        words = words_of(prompt)
        is_cut_down = set(_phrases(words)) < unpacked(self.asked)
        return bool(words) and not is_cut_down and not self._new_words(words)

    def hear(self, prompt: str) -> News:
        words, items = words_of(prompt), _items(prompt)
        new = [] if mark_of(prompt) == self.mark else self._new_words(words)
        new_items = items - unpacked(self.items)
        named = sorted({*map(digest, new), *new_items})
        self.mark, self.items, self.noted = mark_of(prompt), packed(items), ""
        self.asked = packed(set(_phrases(words)[:_MOST_PHRASES]))
        is_another = len(new) > len(words) / 2
        if is_another or len(named) > _MOST_NAMED:
            return News(is_another, (), False)
        return News(False, tuple(named), bool(new_items))

    def note(self, text: str, *, is_written: bool = True) -> None:
        """Remembers the agent's own words, so that they are not new when a prompt quotes them."""
        if self.mark and len(known := unpacked(self.noted)) < _MOST_PHRASES:
            self.noted = packed(known.union(_phrases(words_of(text))[: _MOST_PHRASES - len(known)]))
            self.items = packed(unpacked(self.items) | _items(text)) if is_written else self.items

    def _new_words(self, words: list[str]) -> list[str]:
        known = unpacked(self.asked) | unpacked(self.noted)
        is_known = [phrase in known for phrase in _phrases(words)]
        return [word for at, word in enumerate(words) if not any(is_known[max(at - 2, 0) : at + 1])]


def _items(text: str) -> set[int]:
    return set(map(digest, _ITEM.regex.findall(_both_ends(text))[:99]))


def _phrases(words: list[str]) -> list[int]:
    return [digest(" ".join(words[at : at + 3])) for at in range(len(words) - 2)]


def mark_of(prompt: str) -> int:
    """A checksum that is the same for prompts that differ only in numbers."""
    return digest(" ".join(_WORD.regex.findall(prompt.lower()))) or 1


def _both_ends(text: str) -> str:
    return (text if len(text) <= _READ else f"{text[: _READ // 2]} {text[-_READ // 2 :]}").lower()
