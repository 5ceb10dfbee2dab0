"""Whether one session was idle: it made no lasting change, and learnt nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from unspin.engine.events import TurnEnd
from unspin.engine.observe.transport import classify_failure
from unspin.engine.observe.writes import is_notes
from unspin.engine.patterns.speech import BLOCKED, NOTHING_TO_DO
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
"""Word pairs. A sampled answer of this length does not come twice."""
_BRIEF_SECONDS = 60
_OPENING = 300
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
    """A session may be one sample of a question for as long as its loop has used no tool."""
    # What changes while the agent makes no call is someone else's doing.
    has_acted = calls or end.delegated or end.unlisted or activity.is_addition
    files = _lasting_changes(activity, end, policy) if has_acted else []
    if files:
        return Assessed("progress", f"changed {listed(files)}", files)
    if activity.stored:
        return Assessed("progress", f"stored something through {activity.stored}")
    if end.error or (not calls and _is_outage(end.text)):
        return Assessed(
            "error", one_line(excerpt(end.text, 400), 100) or "ended before the agent had finished"
        )
    if calls:
        # All is new to a loop's first session, so only its words can tell that it got nowhere.
        is_blocked = is_first and claim_in(end.text, has_worked=True).question
        return (
            Assessed("idle", "changed nothing, and asked for help")
            if is_blocked
            else _by_calls(activity, end, words)
        )
    if end.unlisted and end.calls != 0:
        return _by_words_alone(end, words)
    opening = end.text[:_OPENING].lower()
    repeats = words.new_share <= _SAME_WORDS and words.pairs >= _LONG_ANSWER
    has_no_work = repeats or NOTHING_TO_DO.found(opening) or BLOCKED.found(opening)
    if may_be_a_sample and (activity.is_question or not has_no_work):
        return Assessed("progress", "gave an answer")
    return Assessed("idle", "made no tool call")


def counts_as_idle(record: SessionRecord) -> bool:
    """A refused login or a spent balance counts too. An outage or a usage limit passes, and does not."""
    if record.result != "error":
        return record.result == "idle" and not record.is_aside
    fault = classify_failure(record.last_words)
    return fault is not None and not fault.passes_with_time


def as_tidying(record: SessionRecord, previous: SessionRecord) -> SessionRecord:
    """A session that only tidies up after another shares its result, and neither counts nor resets."""
    return record._replace(result="progress" if previous.result == "progress" else "idle", why=_TIDIED)


def listed(files: Sequence[str], more: int = 0) -> str:
    names = [_tail(shown(file)) for file in files[:2]]
    rest = len(files) - len(names) + more
    return ", ".join(names) + (f" and {rest:,} more" if rest else "")


def _tail(path: str) -> str:
    return path if len(path) <= 60 else f"…{path[-59:]}"


def _lasting_changes(activity: Activity, end: TurnEnd, policy: Policy) -> list[str]:
    """Where somebody has looked, the work tree decides on its own files. The calls tell of the others."""
    written = [*activity.written, *(path for path in end.delegated if not is_notes(path, policy))]
    claimed = dict.fromkeys([*written, *activity.written_again])
    if (tree := end.tree) is None:
        return [path for path in claimed if not any(is_within(path, each) for each in activity.redone)]
    ignored = [
        path
        for path in tree.rewritten
        if activity.ran_with_news or any(is_within(path, each) for each in activity.written)
    ]
    if files := [*tree.changed, *ignored]:
        return files
    settled = (*tree.rewritten, *tree.unchanged, *activity.redone)
    return [path for path in claimed if not any(is_within(each, path) for each in settled)]


def _is_outage(text: str) -> bool:
    """Not every log marks an error of the host."""
    fault = classify_failure(text) if len(text) < _OPENING else None
    return fault is not None and fault.passes_with_time


def _by_calls(activity: Activity, end: TurnEnd, words: Words) -> Assessed:
    went_back = activity.has_undone or bool(activity.redone) or bool(end.tree and end.tree.went_back)
    puts_on_record = bool(activity.commits) or (activity.used_version_control and activity.is_another_job)
    tidies = puts_on_record and not activity.did_more_than_tidy
    # A session that writes notes makes its own news, such as another line in `git log`.
    news = activity.new_looks if activity.wrote_notes else activity.new_results
    is_mostly_new = news >= activity.looks / 2 or words.new_share > _NEW_WORDS
    if activity.new_subject or (news and is_mostly_new):
        return Assessed("progress", f"found something new in {_tail(activity.finding)}", tidies=tidies)
    if went_back:
        return Assessed("idle", "only brought back what had been there before", went_back=True)
    why = "changed only notes" if activity.wrote_notes else "changed nothing, and found nothing new"
    return Assessed("idle", why, tidies=tidies)


def _by_words_alone(end: TurnEnd, words: Words) -> Assessed:
    """For a log that does not list the calls."""
    if BLOCKED.found(end.text[: 5 * _OPENING].lower()):
        return Assessed("idle", "said that it is blocked")
    is_brief = end.seconds is not None and end.seconds < _BRIEF_SECONDS
    if is_brief and (end.calls == 1 or words.new_share <= _NEW_WORDS):
        return Assessed("idle", "was over at once, with little new to say")
    if end.calls is None and end.seconds is None and end.text and words.new_share <= _SAME_WORDS:
        return Assessed("idle", "ended with the same words again")
    return Assessed("progress", "worked, as far as a log without calls shows")
