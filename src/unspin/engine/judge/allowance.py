"""What the person asked for: repeats, as in "run it 50 times", and whether a failure is the task."""

from __future__ import annotations

from unspin.engine.fields import Fields
from unspin.engine.patterns import cues
from unspin.engine.text import LazyPattern

_NUMBER_WORDS = {
    "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10, "twelve": 12,
    "dozen": 12, "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60,
    "hundred": 100, "thousand": 1000,
}  # fmt: skip
_COUNT = rf"\b(\d[\d,]{{0,6}}|{'|'.join(_NUMBER_WORDS)})"
_ORDER = (
    r"\b(?:re-?)?(?:run|repeat|execute|call|try|send|click|press|hit|ping|invoke|test|check|do|roll|request"
    r"|fetch|query|poll|load|benchmark|measure|time|sample|take|make|perform|submit|post|trigger|start)\b"
)
_SAME_SENTENCE = r"(?:[^.!?\n]|[.!?](?!\s)){0,160}?"
_COUNTED = LazyPattern(
    rf"{_ORDER}{_SAME_SENTENCE}{_COUNT}(?: ?x\b| (?:\w{{1,12}} ){{0,2}}?"
    r"(?:times|runs|iterations|repetitions|rounds|trials|attempts|tries|samples|requests|readings)\b)"
)
_COUNTED_HINTS = (
    "times", "runs", "iterations", "repetitions", "rounds", "trials", "attempts", "tries", "samples",
    " requests", "readings", "0x ", "0x.", "5x",
)  # fmt: skip
# "Keep going until the tests pass" asks for work, not for repeats.
_OPEN_ENDED = LazyPattern(
    rf"\b(?:poll|check|monitor|watch|ping|retry|refresh)(?:ing)?\b{_SAME_SENTENCE}"
    r"\b(?:every|each) (?:\w{1,10} )?(?:sec|min|hour|\d{1,4} ?[smh]\b)"
    r"|\bevery (?:\w{1,10} )?(?:second|minute|hour)s?,? (?:check|poll|run|look)"
    rf"|\b(?:poll|polling|monitor|keep (?:checking|watching|refreshing))\b{_SAME_SENTENCE}\buntil\b"
    rf"|\b(?:re-?run|run|running|repeat)\b{_SAME_SENTENCE}"
    r"\buntil (?:it|one) (?:fails|flakes|crashes|breaks|hangs)"
)
_OPEN_ENDED_REPEATS = 200
# Only repeats can show that something is flaky, or no longer is.
_FLAKINESS = (
    "flaky",
    "flakiness",
    "intermittent",
    "now and then",
    "sometimes fail",
    "fails sometimes",
    "sporadic",
)
_FLAKINESS_REPEATS = 20
_MOST_REPEATS = 10_000
_CALLS_A_ROUND = 4
_MOST_CALLS = 64
_READ = 4000
_A_FEW_WORDS = 40


class Allowance(Fields):
    _times: int = 0
    _left: int = 0
    _used: dict[int, int]
    _task: str = "unknown"
    """What the person asked: `mend` a failure, `other` work, or work `beside` a dismissed failure."""

    def __init__(self) -> None:
        self._used = {}

    def hear(self, message: str) -> None:
        """Reads a prompt. One that asks for no repeats, such as "how is it going?", keeps the allowance."""
        if times := _repeats_asked(message):
            self._times, self._left, self._used = times, times * _CALLS_A_ROUND, {}
        said = message[:_READ].lower()
        if cues.DISMISSED.found(said):
            self._task = "beside"
        elif cues.TO_MEND.found(said):
            self._task = "mend"
        elif self._task == "unknown" or len(said) > _A_FEW_WORDS:  # "Go on" leaves a failure dismissed.
            self._task = "other"

    def saw_flake(self) -> None:
        if self._left <= 0:
            self._times, self._left, self._used = _FLAKINESS_REPEATS, _FLAKINESS_REPEATS, {}

    def is_to_be_mended(self, failure: str, *, is_crash: bool) -> bool:
        """Whether the agent works on this failure: it was asked to, or its program crashes."""
        if self._task == "unknown":
            return is_crash or "pass" not in failure[-_READ:]
        return self._task == "mend" or (is_crash and self._task == "other")

    def covers(self, key: int) -> bool:
        return self._left > 0 and self._used.get(key, 0) < self._times

    def spend(self, key: int) -> bool:
        if not self.covers(key):
            return False
        self._left -= 1
        self._used[key] = self._used.pop(key, 0) + 1
        if len(self._used) > _MOST_CALLS:
            del self._used[next(iter(self._used))]
        return True


def _repeats_asked(message: str) -> int:
    text = (message if len(message) <= 2 * _READ else f"{message[:_READ]}\n{message[-_READ:]}").lower()
    counts = _COUNTED.regex.findall(text) if any(hint in text for hint in _COUNTED_HINTS) else []
    times = max((_NUMBER_WORDS.get(count) or int(count.replace(",", "")) for count in counts), default=0)
    if not times and ("every " in text or "each " in text or "until" in text):
        times = _OPEN_ENDED_REPEATS if _OPEN_ENDED.regex.search(text) else 0
    if not times and any(word in text for word in _FLAKINESS):
        times = _FLAKINESS_REPEATS
    return min(times, _MOST_REPEATS)
