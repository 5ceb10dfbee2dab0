"""A model's second opinion: when it is asked for, how its answer is read, and the report of its halt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from unspin.engine.fields import Fields
from unspin.engine.judge.records import Record
from unspin.engine.observe.observation import Observation
from unspin.engine.patterns.causes import REVIEWED
from unspin.engine.policy import Policy
from unspin.engine.report.attempts import Attempt
from unspin.engine.report.diagnosis import diagnose, quotation
from unspin.engine.report.report import OPINION, REVIEW_RULE, Report, build_report
from unspin.engine.secrets import excerpt
from unspin.engine.sessions import question
from unspin.engine.sessions.grouping import mark_of
from unspin.engine.sessions.record import SessionRecord, standing_failure
from unspin.engine.text import LazyPattern, one_line, printable

Subject = Literal["sessions", "steps", "ending"]

SESSIONS = 3
"""The reviewer is asked after so many sessions."""
STEPS = 25
"""The reviewer is also asked after so many steps of one session."""
STEPS_AFTER_WARNING = 10
TOO_LATE = "the run ended before it had answered"
"""The cause of no opinion that is no fault."""

_EARLIER_KEPT = 6
_FEW_STEPS = 5
_REASON = 300
_OPINIONS = {
    "done": "the work is done",
    "blocked": "the agent cannot go on without a person",
    "circling": "the agent is busy and gets nowhere",
}
_WORDS = ("progress", "waiting", *_OPINIONS)
_MARK = LazyPattern("[0-9a-f]{8}")
# A model's thoughts, tags, and the first line of a code block.
_MARKUP = LazyPattern(
    r"(?is)<(think\w*)>.*?(?:</\1>|\Z)|(?:</|(?<!\w)<)[a-z][^<>\n]{0,80}>|\A\s*```\w+\n(?=.*```)"
)
# Neither `done-ish` nor `done?` nor `~~done~~` says that it is done.
_FIRST_WORD = LazyPattern(
    r"(?s)[\W_]*+(?:1[.)][\W_]*+)?([^\W_]++)(?![_/'\u2019-][^\W_]|[?~])"
    r"[*_`\"'\])]*[\s*.,:;!|\u2013\u2014-]*(.*)"
)


class Question(NamedTuple):
    subject: Subject
    number: int
    """The number, as in the journal, of the latest session that it is about."""
    text: str


class Review(NamedTuple):
    """What came of a question."""

    word: str = ""
    """The reviewer's verdict, or nothing if it gave none."""
    reason: str = ""
    """Its sentence, masked; or else what went wrong."""
    cost: float = 0.0
    tokens: int = 0

    @property
    def is_bad(self) -> bool:
        return self.word in _OPINIONS

    def __str__(self) -> str:
        return f"{self.word or 'no opinion'}: {self.reason}".removesuffix(": ")


def review_in(answer: str) -> Review:
    found = _FIRST_WORD.regex.match(_MARKUP.regex.sub(" ", printable(answer)))
    if not found or found[1].lower() not in _WORDS:
        return no_opinion(
            f"its answer begins with none of the five words: {answer}" if found else "no answer"
        )
    return Review(found[1].lower(), _sentence(found[2].replace("**", "").replace("```", "")))


def review_as_dict(question: Question, review: Review) -> dict[str, object]:
    return {
        "about": question.subject,
        "session": question.number,
        "question": question.text,
        **review._asdict(),
        "word": review.word or None,
    }


def opinion_named(halt_id: str) -> str:
    """The finding that the id of a reviewer's halt spells. Empty for any other id."""
    word, _, mark = halt_id.partition("-")
    return OPINION.format(word, mark) if word in _OPINIONS and _MARK.regex.fullmatch(mark) else ""


def no_opinion(cause: str) -> Review:
    return Review("", _sentence(cause))


class Reviewing(Fields):
    """What the next question will hold, and the one that is out. All text is masked and quoted already."""

    is_unattended: bool = False
    is_scheduled: bool = False
    """Whether the host says that this turn is a scheduled check-in, which may rightly do nothing."""
    is_after_pause: bool = False
    task: str = ""
    task_mark: int = 0
    prompt: str = ""
    """The prompt of the session under way, if it is not the task."""
    calls: tuple[str, ...] = ()
    """A line for each of the latest steps of the session under way."""
    steps: int = 0
    """How many steps the session under way has made."""
    steps_judged: int = 0
    """How many of its steps have been asked about, or had plainly made progress."""
    changes_judged: int = 0
    digests: tuple[str, ...] = ()
    """The digests of the latest sessions."""
    lines: tuple[str, ...] = ()
    """One line for each of the latest sessions, and for some before them."""
    number: int = 0
    """The number of the latest session."""
    unasked: int = 0
    """Sessions since the last question."""
    has_changed_files: bool = False
    """Whether the latest session changed a file."""
    passed_over: int = 0
    """The number of the latest check-in, to which a task in the background may still add."""

    subject: str = ""
    """What the unanswered question is about, if there is one."""
    ticket: str = ""
    """The adapter's name for the unanswered question."""
    on_sessions: tuple[str, ...] = ()
    """The word and the reason of an answer that is in, and not yet heeded."""
    on_steps: tuple[str, ...] = ()
    excusable: int = 0
    """The idle sessions that a good answer about sessions excuses."""
    lapses: bool = False
    """Whether the last session asked about changed no file. If a later one does, it is asked afresh."""
    warned_at: int = 0
    """The step of this session at which the agent was given a bad answer, if that was the latest."""

    def hear(self, prompt: str) -> None:
        if not self.task:
            self.task, self.task_mark = question.quoted_task(prompt), mark_of(prompt)
        elif prompt.strip() and question.quoted_task(prompt) != self.task:
            self.prompt = question.quoted(prompt, 240)

    def add_step(self, seen: Observation, step: Record) -> None:
        self.calls = (*self.calls, question.step_line(seen, step))[-STEPS:]
        self.steps += 1

    def add_session(self, record: SessionRecord, idle: int) -> None:
        """Notes a session, unless the host cut it off or scheduled it, or it only tidied up."""
        is_addition = record.number == self.number
        if record.files and self.lapses:
            self.unasked += SESSIONS * (self.subject == "sessions" or bool(self.on_sessions))
            self.drop_question()
        elif self.subject == "steps":
            self.subject = self.ticket = ""
        if self.is_scheduled:
            self.passed_over = record.number
        self.excusable *= idle >= self.excusable
        if not (record.result == "error" or record.is_aside or record.number == self.passed_over):
            kept = slice(-1 if is_addition else None)
            digest = question.session_digest(record, self.prompt, self.calls, self.is_after_pause)
            line = question.session_line(record, self.is_after_pause)
            self.digests = (*self.digests[kept], digest)[-SESSIONS:]
            self.lines = (*self.lines[kept], line)[-SESSIONS - _EARLIER_KEPT :]
            self.number, self.unasked = record.number, self.unasked + (not is_addition)
            self.has_changed_files = bool(record.files)
        self.prompt, self.calls, self.on_steps = "", (), ()
        self.steps = self.steps_judged = self.changes_judged = self.warned_at = 0
        self.is_scheduled = self.is_after_pause = False

    def about_sessions(self, idle: int, must_halt: bool) -> Question | None:
        """The question that is due after a session. `must_halt`: the session rule would halt now."""
        if self.subject or self.on_sessions or not (self.is_unattended and self.digests):
            return None
        if self.unasked < SESSIONS and not must_halt:
            return None
        self.subject, self.lapses = "sessions", not self.has_changed_files
        self.excusable = idle if must_halt or idle >= SESSIONS else 0
        self.unasked = 0
        return self.of_latest("sessions")

    def of_latest(self, subject: Subject) -> Question:
        earlier = self.lines[: -len(self.digests)]
        text = question.about_sessions(self.task, earlier, self.digests, has_ended=subject == "ending")
        return Question(subject, self.number, text)

    def about_steps(self, number: int, recent: Sequence[Record], changes: int) -> Question | None:
        """The question that is due after a step of the session with this number, which has made `changes`."""
        if self.subject or self.on_steps or self.is_scheduled or not self.is_unattended:
            return None
        due = self.warned_at + STEPS_AFTER_WARNING if self.warned_at else self.steps_judged + STEPS
        if self.steps < due:
            return None
        if not self.warned_at:
            has_worked = changes > self.changes_judged
            self.steps_judged, self.changes_judged = self.steps, changes
            if _moved_on(list(recent)[-STEPS:], has_worked):
                return None
        self.subject = "steps"
        text = question.about_steps(self.task, self.prompt, self.steps, self.calls)
        return Question("steps", number, text)

    def take(self, review: Review) -> None:
        if self.subject == "sessions":
            self.on_sessions = review.word, review.reason
        elif self.subject == "steps":
            self.on_steps = review.word, review.reason
        self.subject = self.ticket = ""

    def is_overruled(self, review: Review, policy: Policy) -> bool:
        """Whether the owner has allowed this answer for this task."""
        return self._finding(review) in policy.expected

    def drop_question(self) -> None:
        """Forgets the open question, and any answer that has not been acted on."""
        self.subject, self.ticket, self.lapses, self.warned_at = "", "", False, 0
        self.on_sessions = self.on_steps = ()

    def report(self, review: Review, tries: Sequence[Attempt], *, of_steps: bool = False) -> Report:
        said = f": {quotation(review.reason, _REASON)}" if review.reason else "."
        report = build_report(
            REVIEW_RULE,
            f"In a model's opinion, {_OPINIONS[review.word]}{said}",
            tries,
            check="the reviewer",
            way_on="To go on, send the agent a message."
            if of_steps
            else "To go on, change the prompt or the project's files.",
            diagnosis=diagnose(tries, known=REVIEWED[review.word]),
            finding=self._finding(review),
        )
        return report._replace(outcome=review.word)

    def _finding(self, review: Review) -> str:
        return OPINION.format(review.word, f"{self.task_mark:08x}")


def _moved_on(steps: Sequence[Record], has_worked: bool) -> bool:
    """Nearly all showed something new, no failure stands, and they changed the work or hardly came back.

    Steps that the owner has exempted, and waits for a live job, are left to the step rules.
    """
    own = [step for step in steps if step.excuse not in ("requested", "expected", "live")]
    stale, returns = sum(not step.progress for step in own), len(own) - len({step.aim for step in own})
    return stale <= _FEW_STEPS and (has_worked or returns <= _FEW_STEPS) and standing_failure(own) is None


def _sentence(text: str) -> str:
    return one_line(excerpt(text[: 20 * _REASON], 20 * _REASON), _REASON)
