"""What the rules count: the recent steps that try the same thing as the latest one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from unspin.engine.judge.history import History
from unspin.engine.judge.records import Record

_VOIDING = ("requested", "cut")
_LEAST_POLLS = 10
_LEAST_REWORKS = 2


class Streak(NamedTuple):
    amount: float
    steps: Sequence[Record]
    """The steps that prove it: oldest first, and one for each model reply."""
    minutes: float = 0
    setting: str = ""
    """The limit that it is nearest to, if that is not its rule's own."""

    @property
    def last(self) -> Record:
        return self.steps[-1]


def strikes(history: History, latest: Record) -> Streak | None:
    if history.policy.preset != "strict" or not latest.failed or history.allowance.covers(latest.key):
        return None
    for record in _since_the_person_spoke(history):
        if record.key == latest.key and record.turn != latest.turn:
            return Streak(2, [record, latest]) if record.failed else None
    return None


def retries(history: History, latest: Record) -> Streak | None:
    if latest.progress or not latest.failed or latest.excuse != "patient":
        return None
    tries = same_tries(history, latest)
    return Streak(len(tries), tries)


def same_failing_call(history: History, latest: Record) -> Streak | None:
    return _since_last_change(history, _failures_of_call(history, latest))


def same_failure(history: History, latest: Record) -> Streak | None:
    return _since_last_change(history, _failures_of_any_call(history, latest))


def same_call_across_changes(history: History, latest: Record) -> Streak | None:
    return _across_changes(history, _failures_of_call(history, latest))


def same_failure_across_changes(history: History, latest: Record) -> Streak | None:
    return _across_changes(history, _failures_of_any_call(history, latest))


def same_answers(history: History, latest: Record) -> Streak | None:
    if latest.progress or latest.outcome != "success" or latest.excuse:
        return None
    tries = [record for record in same_tries(history, latest) if record.excuse != "patient"]
    return Streak(len(tries), tries)


def unmoved_probes(history: History, latest: Record) -> Streak | None:
    """A script that guards a refactoring also stays the same, but there the edits move on."""
    tries = _same_probes(history, latest) if latest.is_probe else []
    reworks = [record for record in history.records if record.finding in ("rework", "undo")] if tries else []
    if _gaps_holding(tries, reworks) < max(_LEAST_REWORKS, len(tries) // 2):
        return None
    return _across_changes(history, tries)


def stale_steps(history: History, latest: Record) -> Streak | None:
    return None if latest.progress or latest.excuse else Streak(history.stale, _stale_stretch(history))


def silent_polls(history: History, latest: Record) -> Streak | None:
    """The count of polls, or its equal in time if that is nearer to its limit."""
    if latest.progress or latest.excuse != "live":
        return None
    policy, minutes = history.policy, 0.0
    if history.time is not None and history.progress_time is not None and history.polls >= _LEAST_POLLS:
        minutes = (history.time - history.progress_time) / 60
    polls = max(history.polls, minutes / policy.wait_minutes * policy.wait_limit)
    return Streak(polls, _stale_stretch(history), minutes, "wait_minutes" if polls > history.polls else "")


def calls_without_progress(history: History, latest: Record) -> Streak | None:
    if latest.progress or latest.excuse == "live":
        return None
    return Streak(history.without_progress, _stale_stretch(history))


def same_tries(history: History, latest: Record) -> list[Record]:
    """This call with this result.

    Any progress ends the row of a call that works. A failing call's row ends only with news from that call,
    so that an unrelated read erases nothing. Of the tries before the person spoke, one still counts.
    """
    tries: list[Record] = []
    for record in reversed(history.records):
        is_same_call = record.key == latest.key
        is_same = is_same_call and (record.fingerprint == latest.fingerprint or latest.kind == "delegate")
        if is_same and not (tries and tries[-1].turn == record.turn):
            tries.append(record)
        if is_same and (record.number <= history.since or record.excuse in _VOIDING):
            break
        if record.progress and (is_same_call or not latest.failed):
            break
        if is_same_call and latest.failed and not record.failed:
            break
    return tries[::-1]


def _same_failures(history: History, latest: Record) -> list[Record]:
    """This failure, whatever the call. Once one of those calls has worked, the earlier ones are settled."""
    tries: list[Record] = []
    settled: set[int] = set()
    for record in _since_the_person_spoke(history):
        if record.outcome == "success":
            settled.add(record.aim)
        elif record.failure == latest.failure:
            if record.aim in settled or record.excuse in _VOIDING:
                break
            if not (tries and tries[-1].turn == record.turn):
                tries.append(record)
    return tries[::-1]


def _same_probes(history: History, latest: Record) -> list[Record]:
    """This script with this output, where an edit lies between each run and the next."""
    tries: list[Record] = []
    edited = True
    for record in _since_the_person_spoke(history):
        if record.kind == "edit" and not record.failed:
            edited = True
        elif record.key == latest.key and not record.failed:
            if record.fingerprint != latest.fingerprint or record.excuse in _VOIDING:
                break
            if edited:
                tries.append(record)
            edited = False
    return tries[::-1]


def _failures_of_call(history: History, latest: Record) -> list[Record]:
    is_plain = latest.failed and not latest.progress and latest.excuse not in ("live", "patient")
    return same_tries(history, latest) if is_plain else []


def _failures_of_any_call(history: History, latest: Record) -> list[Record]:
    if latest.progress or not latest.failed or latest.excuse or latest.finding == "absent":
        return []
    tries = _same_failures(history, latest)
    is_one_call = all(each.key == latest.key and each.fingerprint == latest.fingerprint for each in tries)
    return [] if is_one_call else tries


def _since_last_change(history: History, tries: Sequence[Record]) -> Streak | None:
    tries = [record for record in tries if not history.novelty.changed_since(record.number)]
    return Streak(len(tries), tries) if tries else None


def _across_changes(history: History, tries: Sequence[Record]) -> Streak | None:
    if not tries or not history.novelty.changed_since(tries[0].number) or _moves_elsewhere(history, tries):
        return None
    return Streak(len(tries), tries)


def _moves_elsewhere(history: History, tries: Sequence[Record]) -> bool:
    """Whether another check keeps showing news, or a sweep goes on, which makes these tries a side matter."""
    own = {record.key for record in tries}
    seen: set[int] = set()
    gains = []
    for record in history.records:
        if record.finding == "sweep":
            gains.append(record)
        elif record.kind == "run" and record.key not in own:
            if record.key in seen and record.finding in ("news", "change"):
                gains.append(record)
            seen.add(record.key)
    return bool(gains) and 2 * _gaps_holding(tries, gains) >= len(tries) - 1


def _stale_stretch(history: History) -> list[Record]:
    """The steps without progress, back to where the run last made some twice running."""
    stretch: list[Record] = []
    progress_running = 0
    for record in reversed(history.records):
        progress_running = progress_running + 1 if record.progress and record.finding != "recheck" else 0
        if progress_running == 2 or (record.number <= history.since and stretch):
            break
        if not record.progress:
            stretch.append(record)
    return stretch[::-1]


def _since_the_person_spoke(history: History) -> Iterator[Record]:
    return (record for record in reversed(history.records) if record.number > history.since)


def _gaps_holding(tries: Sequence[Record], records: Sequence[Record]) -> int:
    return sum(
        any(earlier.number < record.number < later.number for record in records)
        for earlier, later in pairwise(tries)
    )
