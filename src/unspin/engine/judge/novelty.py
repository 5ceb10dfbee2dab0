"""Did this step show anything new, or change anything to a state not seen before?"""

from __future__ import annotations

from typing import Literal, NamedTuple

from unspin.engine.fields import Fields
from unspin.engine.judge import answers
from unspin.engine.judge.memory import FadingMap, FadingSet
from unspin.engine.observe.calls import Call
from unspin.engine.observe.edits import change_of
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.writes import written_paths
from unspin.engine.text import digest

Finding = Literal[
    "news",
    "change",
    "rework",
    "sweep",
    "recheck",
    "asked",
    "repeat",
    "echo",
    "overlap",
    "absent",
    "undo",
    "nothing",
]
"""
news     it showed a line, or answered a question, that the run had not seen
change   the same, from a call that may also have changed something
rework   a new edit of lines that the agent itself wrote
sweep    an earlier replacement, made in a new place, as in a rename across files
recheck  the first look at something since a change, or since long ago
asked    the first look at something since the person spoke
repeat   this call had this result before
echo     a second look that did not fail: the same call again, or a part of a file that was read before
overlap  another call, with nothing that had not been seen
absent   a new question with a familiar answer, such as that the thing is not there
undo     an edit that goes back and forth, or has no effect
nothing  a call that does nothing
"""
DIFFERING = ("news", "change", "rework", "sweep", "recheck")

_LINES_A_GENERATION = 3000
_STEPS_A_GENERATION = 64
_RESULTS_A_GENERATION = 400
_MARKS_A_GENERATION = 400
_NEW_WORDS_IN_PROSE = 0.4


class Comparison(NamedTuple):
    finding: Finding
    repeats: int | None = None
    """The latest earlier step with this result."""
    obstacle: int = 0
    """A checksum that is equal for refusals of the same thing, however they are worded."""
    is_long_ago: bool = False
    was_forgotten: bool = False
    """A compaction lies between the two steps."""


_NEWS, _CHANGE = Comparison("news"), Comparison("change")


class Novelty(Fields):
    _lines: FadingSet
    _marks: FadingSet
    """The checksums of the replacements that edits made."""
    _written: FadingSet
    """The checksums of the lines that edits added, and of the names of the files that were written whole."""
    _results: FadingMap
    """For each call, result, and pair of both: twice its latest step, plus 1 if it came again.
    For the checksum of something refused: its obstacle."""
    _last_news: int = 0
    _last_change: int = 0
    _last_message: int = 0
    _last_compaction: int = 0
    _last_command: int = 0
    """The latest change that was no edit of one file, and so may have thrown edits away."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._lines = FadingSet(_LINES_A_GENERATION)
        self._marks = FadingSet(_MARKS_A_GENERATION)
        self._written = FadingSet(_MARKS_A_GENERATION)
        self._results = FadingMap(_RESULTS_A_GENERATION)

    def judge(self, seen: Observation, number: int) -> Comparison:
        call, results = seen.call, self._results
        # The same edit again is a repeat, even where the tool shows the file that it has grown once more.
        pair = ((1 if answers.is_file_edit(seen) else seen.fingerprint + 2) << 12) ^ call.key
        earlier = results.get(pair)
        if call.kind == "idle" and not seen.failed:
            comparison = Comparison("nothing", earlier >> 1 or None)
        else:
            comparison = self._compare(seen, earlier)
        if seen.failed and answers.is_only_a_refusal(seen) and (marks := seen.obstacle_marks()):
            comparison = self._at_obstacle(marks, comparison)
        results.put(pair, number << 1 | bool(earlier))
        results.put(call.key, number << 1)
        results.put(seen.fingerprint, number << 1)
        if comparison.finding in ("news", "change", "rework", "sweep"):
            self._last_news = number
            if comparison.finding != "news":
                self._last_change = number
                if not answers.is_file_edit(seen):
                    self._last_command = number
        if number % _STEPS_A_GENERATION == 0:  # A long run rightly reads again what it read long ago.
            self._lines.age()
        return comparison

    def changed_since(self, number: int) -> bool:
        return self._last_change > number

    def person_prompted(self, number: int) -> None:
        self._last_message = number

    def compacted(self, number: int) -> None:
        """The model has lost what it read, so reading it again is news."""
        self._lines.clear()
        self._last_compaction = number

    def _compare(self, seen: Observation, earlier: int) -> Comparison:
        call = seen.call
        has_new_lines = bool(self._lines.learn(seen.lines))
        if earlier:
            return self._repetition(seen, earlier >> 1, again=bool(earlier & 1), has_new_lines=has_new_lines)
        if call.kind == "edit" and not seen.failed:
            return self._edit(call)
        asked_before = self._results.get(call.key) >> 1
        if call.kind == "delegate" and not self._tells_more(seen.result.text):
            if asked_before:
                return Comparison("repeat", asked_before)
            if answers.gave_up(seen):
                return Comparison("overlap")
        if seen.failed:
            return self._failure(seen, has_new_lines=has_new_lines)
        return self._answer(seen, differs=has_new_lines or bool(asked_before))

    def _failure(self, seen: Observation, *, has_new_lines: bool) -> Comparison:
        same_result = self._results.get(seen.fingerprint) >> 1
        if has_new_lines or not same_result:
            # A merge that stops at a conflict has changed the files all the same.
            return _CHANGE if "CONFLICT (" in seen.result.text[:2000] else _NEWS
        is_absent = answers.says_absent(seen.call, seen.result.text)
        return Comparison("absent" if is_absent else "overlap", same_result)

    def _answer(self, seen: Observation, *, differs: bool) -> Comparison:
        call = seen.call
        if call.may_change and not answers.is_view(seen):
            return _CHANGE
        if differs or answers.is_brief(seen):
            return _NEWS
        same_result = self._results.get(seen.fingerprint) >> 1 or None
        if same_result is None and call.kind == "read" and (call.path or call.command):
            return Comparison("echo")
        return Comparison("absent" if answers.is_lookup(call) else "overlap", same_result)

    def _repetition(self, seen: Observation, step: int, *, again: bool, has_new_lines: bool) -> Comparison:
        if seen.failed:
            # Its lines are new if a build got further before it failed, but also after a compaction.
            return _NEWS if has_new_lines and step > self._last_compaction else Comparison("repeat", step)
        if self._last_message >= step:
            return Comparison("asked", step)
        if self._last_change > step and answers.is_file_edit(seen):
            return _CHANGE if self._last_command > step and not again else Comparison("undo", step)
        is_long_ago, was_forgotten = self._last_news - step > self._window, self._last_compaction >= step
        if self._last_change > step or was_forgotten or is_long_ago:
            return Comparison("recheck", step, 0, is_long_ago, was_forgotten)
        return Comparison("repeat" if again else "echo", step)

    def _at_obstacle(self, marks: list[int], comparison: Comparison) -> Comparison:
        known = next(filter(None, map(self._results.get, marks)), 0)
        self._results.put(marks[0], known or marks[0])
        finding = "overlap" if known and comparison.finding == "news" else comparison.finding
        return Comparison(finding, comparison.repeats, known or marks[0])

    def _edit(self, call: Call) -> Comparison:
        change = change_of(call)
        if change is None:
            # Without a place to go by, only a file that was not written before is surely another place.
            names = {digest(path.rpartition("/")[2]) for path in written_paths(call)}
            return _CHANGE if self._written.learn(names) else Comparison("rework")
        if change.is_empty:
            return Comparison("undo")
        sweeps = change.swap and not self._marks.learn({change.swap})
        reworks = self._written.knows_any((*change.removes, change.leaves))
        self._written.learn({*change.adds, change.reaches})
        return Comparison("rework" if reworks else "sweep" if sweeps else "change")

    def runs_own_script(self, call: Call) -> bool:
        """Whether the command holds its code, or names a file that the agent wrote."""
        if answers.is_script(call):
            return True
        words = call.text[:300].split()
        return self._written.knows_any([digest(word.rpartition("/")[2]) for word in words if "." in word])

    def _tells_more(self, text: str) -> bool:
        """Whether a sub-agent's answer has new names, new numbers or many new words."""
        words = {digest(word.lower()): word for word in answers.words_in(text[:4000])}
        unknown = self._lines.learn(set(words))
        has_new_fact = any(not words[mark].isalpha() for mark in unknown)
        return has_new_fact or len(unknown) > _NEW_WORDS_IN_PROSE * len(words)
