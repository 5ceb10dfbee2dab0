"""Chains: turns that a program continues, and sessions that it starts afresh. Is each still worth having?"""

from __future__ import annotations

from typing import Any, NamedTuple

from unspin.engine.events import TurnEnd
from unspin.engine.judge.memory import FadingSet
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.tools import stores
from unspin.engine.observe.transport import classify_failure
from unspin.engine.observe.writes import is_notes
from unspin.engine.patterns.speech import BLOCKED, NOTHING_TO_DO
from unspin.engine.policy import Policy
from unspin.engine.report.attempts import Attempt, attempt_from, checked
from unspin.engine.report.turns import last_words
from unspin.engine.text import LazyPattern, counted, digest

# How much a fruitless turn counts towards `chain_limit`.
_STRONG = 1.0
_WEAK = 0.75
_UNDER_ANOTHER_PROMPT = 0.5

_MOSTLY = 0.5
_NEW_WORDS = 0.75
_SAME_WORDS = 0.2
"""Last words are the same again if at most this share of their word pairs is new."""
_LONG_ANSWER = 12
"""Word pairs. A sampled answer of this length does not come twice."""
_BRIEF_SECONDS = 60
_TRIES_KEPT = 6
_READ = 1500
_WORD = LazyPattern(r"[a-zß-ÿа-я]+|[^\x00-\u2e7f\U0001f000-\U0001faff]")


class Turn:
    """What the calls of one turn amounted to."""

    COUNTS = ("calls", "changes", "redone", "notes", "looks", "new_results", "new_looks", "new_files")
    calls = changes = redone = notes = looks = 0
    new_results = 0
    """Looks whose result the chain had not seen."""
    new_looks = 0
    """Those of them whose call was new too."""
    new_files = 0


class Waste(NamedTuple):
    weight: float
    sign: str
    """What shows that the turn was fruitless."""


_NEITHER = Waste(0.0, "")


class Chain:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.sessions = 1
        self.fruitless = 0
        """Turns in a row."""
        self.weight = 0.0
        self.tries: list[Attempt] = []
        """The latest fruitless turns, each with its last words."""
        self.blocker: Attempt | None = None
        """A failure that one fruitless turn after another has met."""
        self.driven = False
        """A program began the present turn."""
        self.is_open = True
        self._turn = Turn()
        self._turns = 0
        self._known = FadingSet(512)
        self._said = FadingSet(512)
        self._made: set[int] = set()
        self._prompt = 0
        self._ended: float | None = None
        self._attended = self._has_acted = self._fresh = self._is_question = self._other_prompt = False

    def person_spoke(self, text: str) -> None:
        self.forgive()
        self._begin(driven=False)
        self._attended, self._is_question = True, _asks(text)

    def program_spoke(self, text: str) -> bool:
        """Whether the prompt is another than the last one."""
        prompt = digest(" ".join(_WORD.regex.findall(f"{text[:_READ]} {text[-_READ:]}".lower())))
        is_new = prompt != self._prompt
        self._other_prompt, self._prompt = is_new and self._prompt != 0, prompt
        self._is_question = _asks(text)
        if not (self._fresh and self.is_open):
            self._begin(driven=True)
        return is_new

    def restarted(self) -> None:
        self.sessions += 1
        self._begin(driven=True)
        self._fresh = True

    def is_check_in(self, time: float | None) -> bool:
        """Notes a sign of a program's turn before its first call. Whether it follows a long pause."""
        if not self.driven or self._turn.calls or time is None:
            return False
        ended, self._ended = self._ended, time
        return ended is not None and time - ended >= self._policy.chain_minutes * 60

    def forgive(self) -> None:
        self.fruitless, self.weight, self.tries, self.blocker = 0, 0.0, [], None

    def probe(self) -> None:
        """One more turn is let through, however long the pause before it. A fruitless one halts again."""
        self.weight, self._ended = max(self.weight, self._policy.chain_limit), None

    @property
    def has_calls(self) -> bool:
        return self._turn.calls > 0

    def add(self, seen: Observation, written: list[str], number: int, time: float | None) -> None:
        turn, call = self._turn, seen.call
        turn.calls += 1
        self._has_acted = self.is_open = True
        self._ended = time or self._ended
        if not seen.failed and (written or (call.kind == "act" and stores(call.tool))):
            self._count_change(seen, written)
        elif call.kind not in ("edit", "idle") and not (call.path and is_notes(call.path, self._policy)):
            aim = digest(call.path) if call.path else call.key
            result = seen.fingerprint & 0xFFFFFFFF
            new = self._known.learn({aim, result})
            # A script that prints nothing may have done anything.
            is_news = result in new or (aim in new and call.runs_code and not seen.result.text.strip())
            turn.looks += 1
            turn.new_results += is_news
            turn.new_looks += is_news and aim in new
            turn.new_files += is_news and aim in new and bool(call.path) and not seen.failed
            if seen.failed and not is_news and self.driven and call.runs_code:
                self.blocker = attempt_from(seen, number)

    def _count_change(self, seen: Observation, written: list[str]) -> None:
        turn, call = self._turn, seen.call
        work = [path for path in written if not is_notes(path, self._policy)]
        if written and not work:
            turn.notes += 1
            return
        # The same command may do other work each time, and says so. An edit tool's answer tells nothing.
        marks = {
            call.key if call.kind == "edit" and not call.command else digest(f"{call.key}", seen.fingerprint)
        }
        if len(work) == 1 and _creates(seen):
            marks = {digest(f"made {work[0]}")}
        self._made |= marks if len(self._made) < 64 else set()
        if self._known.knows_any(marks) and call.kind == "edit" and not call.command:
            turn.redone += 1
        else:
            turn.changes += 1

    def end(self, end: TurnEnd) -> bool:
        """Closes the turn. Whether it was a fruitless one that a program began."""
        self._turns += 1
        pairs = _word_pairs(end.text)
        new_words = len(self._said.learn(pairs)) / len(pairs) if pairs else 0.0
        waste = self._waste(end, new_words, len(pairs))
        driven = self.driven or end.continued
        counts = driven or (self._turns == 1 and not self._attended)
        if waste is None:
            self.forgive()
        elif waste.weight and counts:
            self.fruitless += 1
            self.weight += waste.weight * (_UNDER_ANOTHER_PROMPT if self._fresh and self._other_prompt else 1)
            kind = "session" if self._fresh or not driven else "turn"
            tried = last_words(self._turns, kind, waste.sign, end.text, failed=end.error)
            self.tries = [*self.tries[1 - _TRIES_KEPT :], tried]
        self._begin(driven=False)
        self.is_open, self._ended = False, end.time or self._ended
        return driven and waste is not None and waste.weight > 0

    def _begin(self, *, driven: bool) -> None:
        self._known.learn(self._made)
        self._turn, self._made, self.driven, self.is_open, self._fresh = Turn(), set(), driven, True, False

    def _waste(self, end: TurnEnd, new_words: float, pairs: int) -> Waste | None:
        """`None` for a turn that bore fruit."""
        turn = self._turn
        if turn.changes or (end.changed and not turn.redone):
            return None
        if end.error or (not turn.calls and not end.calls and len(end.text) < 500):
            fault = classify_failure(end.text)
            if fault and not fault.passes_with_time and end.error:
                return Waste(_STRONG, "the host was turned away")
            if end.error or (fault and not self._has_acted):
                return _NEITHER
        if end.unlisted and end.calls != 0 and not turn.calls:
            self._has_acted = True
            return _by_words_alone(end, new_words)
        if not turn.calls:
            is_sample = not self._has_acted and (self._fresh or self._turns == 1) and not end.continued
            if is_sample and (self._is_question or not _gives_up(end.text, new_words, pairs)):
                return None
            return Waste(_STRONG, "no tool call")
        return _by_calls(turn, new_words)

    def to_state(self) -> dict[str, Any]:
        flags = (self._attended, self._has_acted, self._fresh, self._is_question, self._other_prompt)
        return {
            "counts": [self.sessions, self.fruitless, self._turns, self._prompt],
            "weight": self.weight,
            "ended": self._ended,
            "flags": [self.driven, self.is_open, *flags],
            "turn": [getattr(self._turn, name) for name in Turn.COUNTS],
            "tries": self.tries,
            "blocker": self.blocker,
            "known": self._known.to_state(),
            "said": self._said.to_state(),
            "made": sorted(self._made),
        }

    def restore(self, state: Any) -> None:
        self.sessions, self.fruitless, self._turns, self._prompt = map(int, state["counts"])
        self.weight = float(state["weight"])
        self._ended = None if state["ended"] is None else float(state["ended"])
        self.driven, self.is_open, *flags = map(bool, state["flags"])
        self._attended, self._has_acted, self._fresh, self._is_question, self._other_prompt = flags
        vars(self._turn).update(zip(Turn.COUNTS, map(int, state["turn"]), strict=True))
        self.tries = [checked(Attempt(*each)) for each in state["tries"]]
        self.blocker = checked(Attempt(*state["blocker"])) if state["blocker"] else None
        self._known.restore(state["known"])
        self._said.restore(state["said"])
        self._made = {int(mark) & 0xFFFFFFFF for mark in state["made"]}


def _by_calls(turn: Turn, new_words: float) -> Waste | None:
    calls = counted(turn.calls, "call")
    if turn.redone:
        return Waste(_WEAK, f"{calls}, which made again what an earlier turn had made")
    # A turn that writes notes makes its own news, such as another line in `git log`.
    news = turn.new_looks if turn.notes else turn.new_results
    if news and (
        news >= _MOSTLY * turn.looks or new_words > _NEW_WORDS or (turn.new_files and not turn.notes)
    ):
        return None
    if turn.notes:
        return Waste(_STRONG if new_words <= _SAME_WORDS else _WEAK, f"{calls}, which changed only notes")
    return Waste(_WEAK if news and new_words > _SAME_WORDS else _STRONG, f"{calls}, which changed nothing")


def _by_words_alone(end: TurnEnd, new_words: float) -> Waste | None:
    """For a log that does not list the calls."""
    if BLOCKED.found(end.text[:_READ].lower()):
        return Waste(_WEAK, "it says that it is blocked")
    is_brief = end.seconds is not None and end.seconds < _BRIEF_SECONDS
    if is_brief and (end.calls == 1 or new_words <= _NEW_WORDS):
        return Waste(_STRONG if end.calls == 1 else _WEAK, "over at once, with little new to say")
    if end.calls is None and end.seconds is None:
        return Waste(_WEAK, "the same last words") if end.text and new_words <= _SAME_WORDS else None
    return None


def _gives_up(text: str, new_words: float, pairs: int) -> bool:
    """Of an agent that has never used a tool: whether these are the words of one with nothing to do."""
    if new_words <= _SAME_WORDS and pairs >= _LONG_ANSWER:
        return True
    opening = text[:200].lower()
    return NOTHING_TO_DO.found(opening) or BLOCKED.found(opening)


def _creates(seen: Observation) -> bool:
    return "created" in seen.result.text[:60].lower() or "*** Add File" in seen.call.text[:300]


def _asks(text: str) -> bool:
    return len(text) < _READ and ("?" in text or "\uff1f" in text)


def _word_pairs(text: str) -> set[int]:
    """Digits are left out: they count the sessions as often as they tell anything."""
    words = _WORD.regex.findall(text[:_READ].lower())
    return {digest(f"{first} {second}") for first, second in zip(["", *words], words, strict=False)}
