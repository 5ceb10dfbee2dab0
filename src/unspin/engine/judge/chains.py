"""Chains: turns that a program continues, and sessions that it starts afresh. Is each still worth having?"""

from __future__ import annotations

from typing import Any

from unspin.engine.events import TurnEnd
from unspin.engine.judge.memory import FadingSet
from unspin.engine.judge.records import Record
from unspin.engine.judge.waste import Tally, Words, waste_of
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.tools import stores
from unspin.engine.observe.writes import is_notes
from unspin.engine.policy import Policy
from unspin.engine.report.attempts import Attempt, attempt_from, checked
from unspin.engine.report.turns import last_words
from unspin.engine.text import LazyPattern, digest

_UNDER_ANOTHER_PROMPT = 0.5
_MOST_MADE = 64
_TRIES_KEPT = 6
_READ = 1500
_WORD = LazyPattern(r"[a-z\xdf-\u04ff]+|[^\x00-\u2e7f\U0001f000-\U0001faff]")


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
        self.moved_on = False
        """The latest turn bore fruit, and did more than rewrite earlier edits."""
        self.is_open = True
        self._tally = Tally()
        self._turns = 0
        self._known = FadingSet(512)
        self._said = FadingSet(1024)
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
        if not self.driven or self._tally.calls or time is None:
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
        return self._tally.calls > 0

    def add(self, seen: Observation, written: list[str], record: Record, time: float | None) -> None:
        call = seen.call
        self._tally.calls += 1
        self._has_acted = self.is_open = True
        self._ended = time or self._ended
        if not seen.failed and (written or (call.kind == "act" and stores(call.tool))):
            self._count_change(seen, written, record.finding in ("rework", "undo"))
        elif call.kind not in ("edit", "idle") and not (call.path and is_notes(call.path, self._policy)):
            self._count_look(seen, record.number)

    def _count_look(self, seen: Observation, number: int) -> None:
        tally, call = self._tally, seen.call
        aim, result = digest(call.path) if call.path else call.key, seen.fingerprint & 0xFFFFFFFF
        new = self._known.learn({aim, result})
        # A script that prints nothing may have done anything. A file that is not there is no finding.
        is_silent = call.runs_code and not seen.failed and not seen.result.text.strip()
        is_news = (result in new or (aim in new and is_silent)) and not (seen.failed and call.kind == "read")
        tally.looks += 1
        if is_news:
            tally.new_results += 1
            tally.new_failures += seen.failed
            tally.new_looks += aim in new
            tally.new_files += aim in new and bool(call.path)
        elif seen.failed and self.driven and call.kind != "read":
            tally.stale += 1
            self.blocker = attempt_from(seen, number)

    def _count_change(self, seen: Observation, written: list[str], is_rework: bool) -> None:
        work = [path for path in written if not is_notes(path, self._policy)]
        if written and not work:
            self._tally.notes += 1
        elif work and seen.call.command is None and self._is_redone(seen, work[0]):
            self._tally.redone += 1
        else:
            self._tally.changes += 1
            self._tally.returns += is_rework

    def _is_redone(self, seen: Observation, path: str) -> bool:
        """Whether an earlier turn made this very edit, or created this file with much the same in it."""
        mark, is_alike = seen.call.key, True
        if _creates(seen):
            mark, pairs = digest(f"made {path}"), _word_pairs(seen.call.text or str(seen.call.arguments))
            is_alike = len(self._said.learn(pairs)) <= len(pairs) / 2
        if len(self._made) < _MOST_MADE:
            self._made.add(mark)
        return is_alike and self._known.knows_any([mark])

    def end(self, end: TurnEnd) -> bool:
        """Closes the turn. Whether it was a fruitless one that a program began."""
        self._turns += 1
        pairs = _word_pairs(end.text)
        words = Words(len(pairs), len(self._said.learn(pairs)) / max(len(pairs), 1))
        self._has_acted = self._has_acted or (end.unlisted and end.calls != 0)
        is_session = self._fresh or (self._turns == 1 and not end.continued)
        may_be_a_sample = is_session and not self._has_acted
        waste = waste_of(
            end, self._tally, words, may_be_a_sample=may_be_a_sample, was_asked=self._is_question
        )
        driven = self.driven or end.continued
        counts = driven or (self._turns == 1 and not self._attended)
        self.moved_on = waste is None and self._tally.moves_on(bool(end.changed))
        if waste is None:
            self.forgive()
        elif waste.weight and counts:
            self.fruitless += 1
            is_another_job = self._fresh and self._other_prompt
            self.weight += waste.weight * (_UNDER_ANOTHER_PROMPT if is_another_job else 1)
            kind = "session" if is_session else "turn"
            tried = last_words(self._turns, kind, waste.sign, end.text, failed=end.error)
            self.tries = [*self.tries[1 - _TRIES_KEPT :], tried]
        self._begin(driven=False)
        self.is_open, self._ended = False, end.time or self._ended
        return driven and waste is not None and waste.weight > 0

    def _begin(self, *, driven: bool) -> None:
        self._known.learn(self._made)
        self._tally, self._made, self.driven, self.is_open, self._fresh = Tally(), set(), driven, True, False

    def to_state(self) -> dict[str, Any]:
        flags = (self._attended, self._has_acted, self._fresh, self._is_question, self._other_prompt)
        return {
            "counts": [self.sessions, self.fruitless, self._turns, self._prompt],
            "weight": self.weight,
            "ended": self._ended,
            "flags": [self.driven, self.moved_on, self.is_open, *flags],
            "tally": vars(self._tally),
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
        self.driven, self.moved_on, self.is_open, *flags = map(bool, state["flags"])
        self._attended, self._has_acted, self._fresh, self._is_question, self._other_prompt = flags
        vars(self._tally).update({name: int(count) for name, count in state["tally"].items()})
        self.tries = [checked(Attempt(*each)) for each in state["tries"]]
        self.blocker = checked(Attempt(*state["blocker"])) if state["blocker"] else None
        self._known.restore(state["known"])
        self._said.restore(state["said"])
        self._made = {int(mark) & 0xFFFFFFFF for mark in state["made"]}


def _creates(seen: Observation) -> bool:
    return "created" in seen.result.text[:60].lower() or "*** Add File" in seen.call.text[:300]


def _asks(text: str) -> bool:
    return len(text) < _READ and ("?" in text or "\uff1f" in text)


def _word_pairs(text: str) -> set[int]:
    """Digits are left out: they count the sessions as often as they tell anything."""
    words = _WORD.regex.findall(text[:_READ].lower())
    return {digest(f"{first} {second}") for first, second in zip(["", *words], words, strict=False)}
