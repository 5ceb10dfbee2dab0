"""Which of the recent steps are tries at the same thing as the latest one. Oldest first, and one a turn."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from unspin.engine.judge.history import History
from unspin.engine.judge.records import Record

_VOIDING = ("requested", "cut")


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


def same_failures(history: History, latest: Record) -> list[Record]:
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


def same_probes(history: History, latest: Record) -> list[Record]:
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


def gaps_with_rework(history: History, tries: Sequence[Record]) -> int:
    """In how many of the gaps between the tries the agent rewrote its own edits."""
    return _gaps_holding(tries, [each for each in history.records if each.finding in ("rework", "undo")])


def moves_elsewhere(history: History, tries: Sequence[Record]) -> bool:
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


def stale_stretch(history: History) -> list[Record]:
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
