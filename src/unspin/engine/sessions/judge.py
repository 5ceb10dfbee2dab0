"""Whether one session was idle: it made no lasting change, and learnt nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from unspin.engine.events import TurnEnd
from unspin.engine.observe.transport import classify_failure
from unspin.engine.observe.writes import is_notes
from unspin.engine.patterns.speech import ALL_DONE, BLOCKED, NEEDS_A_PERSON, NOTHING_TO_DO
from unspin.engine.policy import Policy
from unspin.engine.secrets import excerpt
from unspin.engine.sessions.activity import Activity, is_within, shown
from unspin.engine.sessions.last_words import claim_in
from unspin.engine.sessions.record import Assessed, SessionRecord
from unspin.engine.text import one_line

# Shares of the word pairs in a session's last words that the loop has not heard before.
_NEW_WORDS = 0.75
_SAME_WORDS = 0.2
_LONG_ANSWER = 12
"""A model does not give an answer of this many word pairs twice by chance."""
_BRIEF_SECONDS = 60
_OPENING = 300
CUT_OFF = "ended before the agent had finished"
_TIDIED = "only tidied up after the session before"


class Words(NamedTuple):
    """A session's last words, against those of the sessions before it."""

    pairs: int
    new_share: float


def assess(
    activity: Activity,
    calls: int,
    end: TurnEnd,
    words: Words,
    policy: Policy,
    *,
    is_first: bool,
    may_be_a_sample: bool,
) -> Assessed:
    """Judges one session. In a loop that has used no tool, each may be one sample of a question."""
    # What changes while the agent makes no call is someone else's doing.
    has_acted = calls or end.delegated or end.unlisted or activity.is_addition
    files = _lasting_changes(activity, end, policy) if has_acted else []
    if files:
        return Assessed("progress", f"changed {listed(files)}", files)
    if activity.stored:
        return Assessed("progress", f"stored something through {activity.stored}")
    if end.error and calls and (learnt := _by_calls(activity, end, Words(0, 0), False)).result == "progress":
        return learnt
    if end.error or (not calls and _is_outage(end.text)):
        return Assessed("error", one_line(excerpt(end.text, 400), 100) or CUT_OFF)
    claim = claim_in(end.text, has_worked=True)
    # A batch may read the same things for each item, and have its whole result in its answer.
    has_new_item = activity.has_new_item or (activity.named and words.new_share > _NEW_WORDS)
    is_at_an_end = bool(claim.question) or ALL_DONE.found(end.text[: 5 * _OPENING].lower())
    if has_new_item and not is_at_an_end:
        return Assessed("progress", "answered for another item")
    if calls and is_first and claim.question:  # All is new to a first session, so only its words can tell.
        return Assessed("idle", "changed nothing, and asked for help")
    if calls:
        return _by_calls(activity, end, words, is_at_an_end)
    if end.unlisted and end.calls != 0:
        return _by_words_alone(end, words)
    if may_be_a_sample and (activity.is_question or not _has_no_work(end.text, words)):
        return Assessed("progress", "gave an answer")
    return Assessed("idle", "made no tool call")


def _has_no_work(text: str, words: Words) -> bool:
    asks = claim_in(text, has_worked=False).question
    repeats = words.new_share <= _SAME_WORDS and (words.pairs >= _LONG_ANSWER or bool(asks))
    opening = text[:_OPENING].lower()
    return repeats or any(pattern.found(opening) for pattern in (NOTHING_TO_DO, BLOCKED, NEEDS_A_PERSON))


def counts_as_idle(record: SessionRecord) -> bool:
    """Whether the session counts towards a halt. A lasting error does, or any before the first call."""
    if record.result != "error":
        return record.result == "idle" and not record.is_aside
    if record.was_turned_away or not record.last_words:
        return False
    return record.calls == 0 or classify_failure(record.last_words) is not None


def as_tidying(record: SessionRecord, previous: SessionRecord) -> SessionRecord:
    """A session that only tidies up after another shares its result, and neither counts nor resets."""
    return record._replace(result="progress" if previous.result == "progress" else "idle", why=_TIDIED)


def relative(record: SessionRecord, project: str | None) -> SessionRecord:
    """The record with its files named from the project's root, since calls often give whole paths."""
    files = tuple(dict.fromkeys(file.removeprefix(f"{project}/") for file in record.files))
    is_renamed = files != record.files and record.result == "progress"
    return record._replace(
        files=files, why=f"changed {listed(files, record.more_files)}" if is_renamed else record.why
    )


def listed(files: Sequence[str], more: int = 0) -> str:
    names = [_tail(shown(file)) for file in files[:2]]
    rest = len(files) - len(names) + more
    return ", ".join(names) + (f" and {rest:,} more" if rest else "")


def _tail(path: str) -> str:
    return path if len(path) <= 60 else f"…{path[-59:]}"


def _lasting_changes(activity: Activity, end: TurnEnd, policy: Policy) -> list[str]:
    """The files changed for good: by the work tree where it was read, and otherwise by the calls."""
    written = [*activity.written, *(path for path in end.delegated if not is_notes(path, policy))]
    claimed = dict.fromkeys([*written, *activity.written_again])
    if (tree := end.tree) is None:
        return [path for path in claimed if not any(is_within(path, each) for each in activity.redone)]
    ignored = [
        path
        for path in tree.rewritten
        if activity.ran_with_news
        or any(is_within(path, each) for each in activity.written)
        or (activity.ran_a_job and any(path.rpartition("/")[2] in each for each in activity.read_anew))
    ]
    if files := [*tree.changed, *ignored, *(tree.unchanged if activity.has_put_away else ())]:
        return files
    settled = (*tree.rewritten, *tree.unchanged, *activity.redone)
    return [path for path in claimed if not any(is_within(each, path) for each in settled)]


def _is_outage(text: str) -> bool:
    """Whether the last words are a passing error of the host, which not every log marks as one."""
    fault = classify_failure(text) if len(text) < _OPENING else None
    return fault is not None and fault.passes_with_time


def _by_calls(activity: Activity, end: TurnEnd, words: Words, is_at_an_end: bool) -> Assessed:
    """Judges a session by its calls. `is_at_an_end`: it says that it is done, or needs a person."""
    went_back = activity.has_undone or bool(activity.redone) or bool(end.tree and end.tree.went_back)
    # A runner's commit step has a prompt of its own, and may run the tests first or find nothing to commit.
    signs = (bool(activity.commits), activity.is_another_job, not activity.did_more_than_tidy)
    tidies = activity.used_version_control and sum(signs) >= 2 and not activity.wrote_notes
    # A session that writes notes or commits makes its own news, such as another line in `git log`.
    news = activity.new_looks if activity.wrote_notes or activity.commits else activity.new_results
    is_mostly_new = news >= activity.looks / 2 or words.new_share > _NEW_WORDS
    if (
        activity.new_subject
        or (activity.moved_a_job and not (is_at_an_end or went_back))
        or (news and is_mostly_new)
    ):
        return Assessed("progress", f"found something new in {_tail(activity.finding)}", tidies=tidies)
    if went_back:
        return Assessed("idle", "only brought back what had been there before", went_back=True)
    why = "changed only notes" if activity.wrote_notes else "changed nothing, and found nothing new"
    return Assessed("idle", why, tidies=tidies)


def _by_words_alone(end: TurnEnd, words: Words) -> Assessed:
    """Judges a session whose log does not list the calls."""
    if BLOCKED.found(end.text[: 5 * _OPENING].lower()):
        return Assessed("idle", "said that it is blocked")
    is_brief = end.seconds is not None and end.seconds < _BRIEF_SECONDS
    if is_brief and (end.calls == 1 or words.new_share <= _NEW_WORDS):
        return Assessed("idle", "was over at once, with little new to say")
    if end.calls is None and end.seconds is None and end.text and words.new_share <= _SAME_WORDS:
        return Assessed("idle", "ended with the same words again")
    return Assessed("progress", "worked, as far as a log without calls shows")
