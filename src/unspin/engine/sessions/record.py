"""The record of one session, or of one turn that a program continued. All above the step reads only these."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from unspin.engine.events import TurnEnd
from unspin.engine.fields import typed
from unspin.engine.judge.records import Record
from unspin.engine.observe.transport import kind_of_host_error
from unspin.engine.patterns.speech import HOST_REFUSAL
from unspin.engine.report.attempts import Attempt
from unspin.engine.secrets import excerpt
from unspin.engine.sessions.activity import Activity, is_within, shown
from unspin.engine.sessions.last_words import claim_in
from unspin.engine.text import one_line, shortened

Result = Literal["progress", "idle", "error", "halted"]
_Number = TypeVar("_Number", int, float)

MOST_BYTES = 4000
"""The largest size of a record as JSON."""
_FILES_KEPT = 20
_LINES_KEPT = 5
_WORDS_KEPT = 1200
_QUESTION_KEPT = 500


class SessionRecord(NamedTuple):
    number: int
    result: Result
    why: str
    """The reason for the result in a few words, such as "changed src/cart.py"."""
    continued: bool = False
    """Whether it is a further turn of the session before it."""
    start: float | None = None
    seconds: float | None = None
    cost: float | None = None
    tokens: int | None = None
    calls: int | None = None
    files: tuple[str, ...] = ()
    """What it changed for good, the notes apart."""
    more_files: int = 0
    """How many changed files did not fit in `files`."""
    commits: tuple[str, ...] = ()
    last_calls: tuple[str, ...] = ()
    last_words: str = ""
    failure: str = ""
    """The command that still failed at its end, with the line that says most."""
    refused: tuple[str, ...] = ()
    """Calls for which the host gave no permission."""
    question: str = ""
    """What it asked a person for, or gave up on."""
    says_done: bool = False
    went_back: bool = False
    """Whether its changes only brought back what had been there before."""
    tidies: bool = False
    """Whether it only committed or recorded the work of the session before it."""
    review: str = ""
    """The reviewer's word and sentence, if it was asked during or after this session."""
    host_error: str = ""
    """`limit`, `outage` or `other`, if it ended on an error. That is then its `last_words`."""

    @property
    def was_turned_away(self) -> bool:
        """Whether it ended on an error that passes with time."""
        return self.host_error in ("limit", "outage")

    @property
    def is_aside(self) -> bool:
        """Whether it only tidied up. A first session may look so, but has nobody to tidy up after."""
        return self.tidies and self.number > 1

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> SessionRecord:
        record = cls(**typed(cls, stored))
        if record.result not in get_args(Result):
            raise ValueError("a session's record is damaged")
        return record


class Assessed(NamedTuple):
    """What the session rule makes of a session."""

    result: Result
    why: str
    files: Sequence[str] = ()
    went_back: bool = False
    tidies: bool = False


def record_of(
    number: int, assessed: Assessed, activity: Activity, steps: Sequence[Record], calls: int, end: TurnEnd
) -> SessionRecord:
    """The record of a session that made so many `calls`, the latest of which are `steps`."""
    claim = claim_in("" if end.error else end.text, has_worked=assessed.result == "progress")
    failure, refused = standing_failure(steps), _refused(steps, end)
    seconds = end.seconds
    if seconds is None and end.time is not None and activity.start is not None:
        seconds = max(end.time - activity.start, 0)
    start = end.time - seconds if activity.start is None and end.time and seconds else activity.start
    has_failed = assessed.result == "error" or (end.error and assessed.result != "halted")
    commits = end.tree.commits if end.tree and end.tree.commits is not None else activity.commits
    return _fitted(
        SessionRecord(
            number,
            assessed.result,
            "was refused a permission" if refused and assessed.result == "idle" else assessed.why,
            continued=not activity.is_session,
            start=start,
            seconds=seconds and round(seconds, 3),
            cost=end.cost,
            tokens=end.tokens,
            calls=end.calls if end.unlisted else calls,
            files=tuple(map(shown, assessed.files[:_FILES_KEPT])),
            more_files=len(assessed.files[_FILES_KEPT:]),
            commits=tuple(shown(subject)[:100] for subject in commits[-_FILES_KEPT:]),
            last_calls=tuple(_line(step.attempt) for step in steps[-_LINES_KEPT:]),
            last_words=excerpt(end.text.strip(), _WORDS_KEPT),
            failure=_line(failure) if failure else "",
            refused=refused,
            question=_start_of(excerpt(claim.question, 20 * _QUESTION_KEPT).strip()),
            says_done=claim.is_done,
            went_back=assessed.went_back,
            tidies=assessed.tidies,
            host_error=kind_of_host_error(end.text, end.status) if has_failed else "",
        )
    )


def with_addition(record: SessionRecord, addition: SessionRecord) -> SessionRecord:
    """One record for a turn and what followed when it was woken, or after it was halted."""
    is_better = addition.result == "progress" and record.result in ("idle", "error")
    judged = addition if is_better else record
    last_to_speak = addition if addition.last_words else record
    files = (
        *(one for one in record.files if not any(is_within(one, each) for each in addition.files)),
        *addition.files,
    )
    both = (record, addition)
    return _fitted(
        record._replace(
            result=judged.result,
            why=judged.why,
            went_back=judged.went_back,
            tidies=judged.tidies,
            last_words=last_to_speak.last_words,
            question=last_to_speak.question,
            says_done=last_to_speak.says_done,
            host_error=last_to_speak.host_error,
            seconds=total(each.seconds for each in both),
            cost=total(each.cost for each in both),
            tokens=total(each.tokens for each in both),
            calls=total(each.calls for each in both),
            files=files[:_FILES_KEPT],
            more_files=record.more_files + addition.more_files + len(files[_FILES_KEPT:]),
            commits=tuple(dict.fromkeys((*record.commits, *addition.commits)))[-_FILES_KEPT:],
            last_calls=(*record.last_calls, *addition.last_calls)[-_LINES_KEPT:],
        )
    )


def with_review(record: SessionRecord, review: object | None) -> SessionRecord:
    return record if review is None else _fitted(record._replace(review=str(review)))


def total(values: Iterable[_Number | None]) -> _Number | None:
    """The sum of those that are known, if any is."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def standing_failure(steps: Sequence[Record]) -> Attempt | None:
    """The latest command or tool that failed, unless the same program has worked since."""
    worked: set[str] = set()
    for step in reversed(steps):
        if step.kind in ("run", "act") or step.outcome == "blocked":
            attempt = step.attempt
            program = attempt.call.rpartition("&& ")[2].partition(" ")[0] if step.is_shell else attempt.tool
            if step.failed and program not in worked and not step.excuse.startswith("expected"):
                return attempt
            worked.add(program)
    return None


def _refused(steps: Sequence[Record], end: TurnEnd) -> tuple[str, ...]:
    tries = (step.attempt for step in steps if step.failed)
    lines = end.denied or [_named(each) for each in tries if HOST_REFUSAL.found(each.output.lower())]
    return tuple(one_line(shown(line), 100) for line in dict.fromkeys(lines))[-3:]


def _line(attempt: Attempt) -> str:
    mark = {"failure": "failed", "blocked": "turned away"}.get(attempt.outcome)
    return f"{_named(attempt)} => {mark}: {one_line(attempt.gist, 100)}" if mark else _named(attempt)


def _named(attempt: Attempt) -> str:
    return one_line(f"{attempt.tool}: {attempt.call}", 100)


def _start_of(text: str) -> str:
    return text if len(text) <= _QUESTION_KEPT else f"{text[:_QUESTION_KEPT]}…"


def _fitted(record: SessionRecord) -> SessionRecord:
    """The record cut down to `MOST_BYTES`. Outside ASCII a character takes up to twelve of them."""
    while len(json.dumps(record.to_dict())) > MOST_BYTES:
        sizes = {name: len(json.dumps(value)) for name, value in record.to_dict().items()}
        name = max(sizes, key=sizes.__getitem__)
        value = getattr(record, name)
        half = len(value) // 2
        smaller: dict[str, Any] = {name: value[-half:] if half and name == "last_calls" else value[:half]}
        if name == "last_words" and half > 50:
            smaller[name] = shortened(value, half)
        elif name == "files":
            smaller["more_files"] = record.more_files + len(value) - half
        record = record._replace(**smaller)
    return record
