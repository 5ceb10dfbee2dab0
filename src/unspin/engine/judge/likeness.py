"""Grading a step as same, alike or new, and reading the signs that tell work from guessing."""

from __future__ import annotations

from typing import Literal, NamedTuple
from zlib import crc32

from unspin.engine.fields import Fields
from unspin.engine.judge import answers
from unspin.engine.judge.drafts import Drafts
from unspin.engine.judge.lists import Lists
from unspin.engine.judge.memory import FadingMap, FadingSet
from unspin.engine.judge.novelty import DIFFERING, Comparison
from unspin.engine.observe import shapes
from unspin.engine.observe.edits import old_and_new, written_file
from unspin.engine.observe.noise import without_clocks
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.tools import plans
from unspin.engine.text import digest

Grade = Literal["new", "alike", "same"]

_MARKS_A_GENERATION = 250
_LINES_A_GENERATION = 1000
_NEW_QUESTION = 0.5
"""A question in new words may come from a list in the model's head, so it counts for less."""
_MAY_BE_WORK = 0.2
_READ_YET_AGAIN = 2.0
_LONG = 2000
"""A longer file, or output of code that worked, is only compared whole: taking its shape is slow."""


class Grading(NamedTuple):
    grade: Grade
    shape: int = 0
    like: int | None = None
    """The latest earlier step that it is the same as, or alike to."""
    weight: float = 1.0
    """How much it counts if it is not new. A new step of weight 0 is progress by a sign alone."""
    is_listed: bool = False
    only_shows: bool = False
    """Whether it only shows something, and is unlikely to have changed what other calls get."""


class Likeness(Fields):
    lists: Lists
    edited: frozenset[int] = frozenset()
    """The checksums of the words that the latest edit brought in, which a failure may merely echo."""
    last_change: int = 0
    _last_nudge: int = 0
    """The latest click or batch job. Only the next look can show whether it changed something."""
    _steps: FadingMap
    """The latest step with each shape, with each pair of call and shape, and with each answer."""
    _tried: FadingSet
    """For each shape, the words of the calls that got it, and the ids that came with it."""
    _pages: FadingSet
    _drafts: Drafts

    def __init__(self, window: int) -> None:
        self._window = window
        self.lists = Lists()
        self._steps = FadingMap(_MARKS_A_GENERATION)
        self._tried = FadingSet(_MARKS_A_GENERATION)
        self._pages = FadingSet(_LINES_A_GENERATION)
        self._drafts = Drafts()

    def grade(self, seen: Observation, comparison: Comparison, number: int) -> Grading:
        call, finding = seen.call, comparison.finding
        if finding == "nothing":
            return Grading("same", like=comparison.repeats)
        is_plan = not call.command and plans(call.tool)
        if finding in DIFFERING and not seen.failed and (call.kind == "edit" or is_plan):
            grading = self._edit(seen, comparison, number, is_plan=is_plan)
        else:
            grading = self._result(seen, comparison, number)
            if self._drafts.mark and (grading.grade == "new" or (seen.failed and call.kind == "run")):
                if not self._drafts.is_read_by(call):
                    self._drafts.forget()
                elif self._drafts.is_alike:
                    grading = Grading("alike", grading.shape, number - 1, _NEW_QUESTION)
        if call.kind == "nudge" or grading.weight == _MAY_BE_WORK:
            self._last_nudge = number
        elif grading.grade == "new" and finding in ("change", "rework", "sweep") and not grading.only_shows:
            self.last_change = number
        return grading

    def _edit(self, seen: Observation, comparison: Comparison, number: int, *, is_plan: bool) -> Grading:
        """Grades an edit. One text that is rewritten again and again, with nothing learnt, is not new."""
        call = seen.call
        if texts := old_and_new(call.arguments):
            self.edited = shapes.word_marks(texts[1], without=texts[0])
        name = call.tool if is_plan else "" if texts else written_file(call)
        if not name:
            self._drafts.forget()
            return (
                self._result(seen, comparison, number)
                if call.command and seen.result.text
                else Grading("new")
            )
        self._drafts.write(name, call)
        return Grading("alike", self._drafts.mark, number - 1) if self._drafts.is_alike else Grading("new")

    def _result(self, seen: Observation, comparison: Comparison, number: int) -> Grading:
        call, finding = seen.call, comparison.finding
        asked = shapes.asked_in(call)
        shape, answer = self._shape_of(seen, asked)
        pair = digest(str(call.key), shape)
        swap = self._steps.swap
        own, other, same_answer = swap(pair, number), swap(shape, number), swap(answer + 2, number)
        if finding in ("repeat", "echo", "asked") or (own and finding not in DIFFERING):
            return self._same_again(seen, shape, comparison.repeats or own or None)
        if finding == "recheck":
            return self._recheck(seen, comparison, Grading("alike", shape, comparison.repeats), pair)
        if own and number - own <= self._window:
            return self._alike_again(seen, Grading("alike", shape, own), is_same_answer=bool(same_answer))
        is_by_shape = seen.failed or (other and not same_answer and self._has_no_measure(seen, shape))
        like = other if is_by_shape else same_answer
        if finding not in DIFFERING or (like and number - like <= self._window):
            grade: Grade = "alike" if finding in DIFFERING or finding == "absent" else "same"
            known = Grading(grade, shape, comparison.repeats or like or None)
            return self._other_call(seen, asked, known, number, is_known=bool(other))
        self.lists.add(seen.result.text, shape)
        if seen.failed:
            self._untried(shapes.names_in(asked), shape)
        return Grading("new", shape)

    def _has_no_measure(self, seen: Observation, shape: int) -> bool:
        """Whether the numbers in this result are ids or a clock, so that other ones are no finding."""
        return bool(self._steps.get(shape + 5)) or answers.makes(seen)

    def _shape_of(self, seen: Observation, asked: bytes) -> tuple[int, int]:
        """The marks of the result's shape, and of its shape with its numbers."""
        call, mark = seen.call, seen.fingerprint & 0xFFFFFFFF
        is_output = (call.command or call.path or call.kind == "run") and not seen.failed
        if seen.plain is None or (is_output and len(seen.plain) > _LONG):
            return mark, mark
        # An equal result has the same shape, whichever of its words the call happens to hold.
        known, is_page = self._steps.get(mark + 3), answers.is_page(seen)
        if known and not is_page:
            return known, self._steps.get(mark + 4)
        echoed = self.edited if seen.failed else frozenset()
        shape = shapes.shape_of(seen.plain, asked, as_set=seen.failed or bool(call.command), echoed=echoed)
        if is_page and shape.is_prose and not self._pages.learn(shapes.parts_of_page(seen.plain, shape)):
            # Known parts in another mix, such as one page under another banner, are one shape.
            return (digest(call.tool),) * 2
        if known:
            return known, self._steps.get(mark + 4)
        # What another file holds is new, however like this one it is.
        file = call.text if call.text.startswith("cat ") else call.path
        place = digest(file) if call.kind == "read" and not seen.failed else 0
        words, answer = (shape.words + seen.failed + place + 1) & 0xFFFFFFFF, shape.answer + place
        self._steps.put(mark + 3, words)
        self._steps.put(mark + 4, answer)
        return words, answer

    def _same_again(self, seen: Observation, shape: int, like: int | None) -> Grading:
        """Grades a repeat. It may be draining a queue, if only an id differs or it did one batch."""
        purpose = answers.purpose_of(seen)
        if purpose in ("take", "act") and seen.plain is not None:
            told = without_clocks(f"\n{seen.result.text}".encode("utf-8", "replace"))
            is_fresh = told != without_clocks(seen.plain) and self._tried.learn({crc32(told, shape)})
            if is_fresh and purpose == "take":
                return Grading("new", shape, like, 0)
            if is_fresh or (purpose == "take" and answers.did_some(seen)):
                return Grading("alike", shape, like, _MAY_BE_WORK)
        return Grading("same", shape, like)

    def _recheck(self, seen: Observation, comparison: Comparison, alike: Grading, pair: int) -> Grading:
        """Grades a second look. It is progress after a real change, and once after a compaction."""
        # In a long run, good work comes back to the same files and checks.
        if comparison.is_long_ago or self.last_change > (alike.like or 0):
            return Grading("new", alike.shape)
        if comparison.was_forgotten:
            if self._tried.learn({digest(str(self.last_change), pair)}):
                return Grading("new", alike.shape, weight=0)
            return alike._replace(weight=_READ_YET_AGAIN)
        # A queue is worked off with other calls in between.
        if (again := self._same_again(seen, alike.shape, alike.like)).grade != "same":
            return again
        # Something else differed since this act was last made, and the act may be the cause.
        return alike._replace(weight=_MAY_BE_WORK) if answers.purpose_of(seen) in ("take", "act") else alike

    def _alike_again(self, seen: Observation, alike: Grading, *, is_same_answer: bool) -> Grading:
        """Grades a call that got other values. Numbers that move while the agent only looks are a clock."""
        is_effect = not (seen.failed or is_same_answer) and max(self.last_change, self._last_nudge) > (
            alike.like or 0
        )
        if is_effect:
            return Grading("new", alike.shape, only_shows=True)
        share, mark = shapes.share_in(seen.result.text), alike.shape ^ seen.call.key ^ 1
        if share > self._steps.get(mark):
            self._steps.put(mark, share)
            return Grading("new", alike.shape, weight=0)
        purpose = answers.purpose_of(seen)
        # Each key that is pressed in a game may change only the numbers on the screen.
        if purpose == "take" or (seen.call.kind == "nudge" and not (seen.failed or is_same_answer)):
            return Grading("new", alike.shape, weight=0)
        if purpose == "act":  # such as a batch job whose answer holds a counter
            return alike._replace(weight=_MAY_BE_WORK)
        if not is_same_answer:
            self._steps.put(alike.shape + 5, 1)  # its numbers move by themselves
        return alike

    def _other_call(
        self, seen: Observation, asked: bytes, known: Grading, number: int, *, is_known: bool
    ) -> Grading:
        """Grades another call with a known answer. The next item of a list, or a new action, is work."""
        call, shape = seen.call, known.shape
        untried = self._untried(shapes.names_in(asked), shape)
        # The text of an edit always comes from an earlier result. A tool that converts each listed file
        # gets other arguments too, so only the path is an item.
        place = set(shapes.names_in(call.path.encode("utf-8", "replace")))
        named = [name for name in untried if not call.path or name in place]
        is_edit = call.kind == "edit" and not call.command
        if is_known and not is_edit and (items := self.lists.items_among(named, shape)):
            is_answered = not seen.failed or answers.is_about(seen, items, is_survey=self.lists.is_survey)
            if not is_answered:
                return Grading("alike", shape, known.like, is_listed=True)
            return Grading("new", shape, known.like, 0, True, not answers.acknowledges(seen))
        if not seen.failed and (ids := shapes.ids_in(seen.result.text)) and self._untried(ids, shape ^ 2):
            return Grading("new", shape, only_shows=True)
        parts = shapes.parts_in(asked)
        new_words = list(filter(bytes.isalpha, self._untried(parts, shape ^ 1)))
        if known.grade == "alike" and answers.acknowledges(seen):
            # Only what is made twice running, in the same words, is a duplicate: one heading may be added
            # to each of many documents.
            is_duplicate = (
                not untried and number - (known.like or 0) <= 2 and answers.purpose_of(seen) == "make"
            )
            if new_words if call.kind == "nudge" else not is_duplicate:
                return Grading("new", shape, weight=0)
        is_other_program = call.command and parts and parts[0] in new_words
        is_new_question = (new_words and not is_other_program) or any(map(answers.is_date, untried))
        return (
            known._replace(weight=_NEW_QUESTION) if is_new_question and not answers.is_script(call) else known
        )

    def _untried(self, words: list[bytes], shape: int) -> list[bytes]:
        marks = {crc32(word, shape): word for word in words[: _MARKS_A_GENERATION // 3]}
        return [marks[mark] for mark in self._tried.learn(set(marks))]
