"""What the rules count: the recent steps that try the same thing as the latest one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from unspin.engine.judge.history import History
from unspin.engine.judge.novelty import Finding
from unspin.engine.judge.records import WANTED, Record

_VOIDING = (*WANTED, "cut", "listed")
_LEAST_POLLS = 10
"""A job that is looked at once an hour may rightly be silent for longer than `wait_minutes`."""
_LEAST_BESTS = 2
_LEAST_RERUNS = 3
_WEAKER = 0.5
_NEW_COMMAND = 0.7
_RECENT_TRIES = 5
_WORK_IN_SIGHT = 15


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
    for record in _since_the_last_prompt(history):
        if record.key == latest.key and record.turn != latest.turn and record.excuse != "cancelled":
            return Streak(2, [record, latest]) if record.failed else None
    return None


def retries(history: History, latest: Record) -> Streak | None:
    if latest.progress or not latest.failed or latest.excuse != "patient":
        return None
    tries = [record for record in same_tries(history, latest) if record.excuse != "live"]
    # A transfer that breaks off and resumes gets further with each try.
    return None if _has_a_trend(tries) else Streak(sum(record.weight or 1 for record in tries), tries)


def same_failing_call(history: History, latest: Record) -> Streak | None:
    if latest.grade != "same" or not latest.failed or latest.excuse not in ("", "cut"):
        return None
    return _since_last_change(history, same_tries(history, latest))


def same_failure(history: History, latest: Record) -> Streak | None:
    if latest.grade != "same" or not latest.failed or latest.excuse:
        return None
    tries = [record for record in _recurrences(history, latest) if record.failure == latest.failure]
    is_one_call = all(each.key == latest.key and each.fingerprint == latest.fingerprint for each in tries)
    return None if is_one_call else _since_last_change(history, tries)


def same_answers(history: History, latest: Record) -> Streak | None:
    if latest.grade != "same" or latest.outcome != "success" or latest.excuse:
        return None
    return _counted([each for each in same_tries(history, latest) if each.excuse not in ("patient", "live")])


def failure_across_changes(history: History, latest: Record) -> Streak | None:
    """The tries of one failure, weighted by what was done before each. An improving number clears them."""
    if latest.progress or not latest.failed or latest.excuse or latest.finding == "absent":
        return None
    tries = _recurrences(history, latest)
    if len(tries) < 2 or not history.novelty.changed_since(tries[0].number):
        return None
    if _has_a_trend(tries) or _moves_elsewhere(history, tries):
        return None
    changes = [each for each in history.records if each.progress and not each.failed and each.kind != "read"]
    made: list[set[Finding]] = [
        {
            each.finding if each.kind == "edit" else "news"
            for each in changes
            if a.number < each.number < b.number
        }
        for a, b in pairwise(tries)
    ]
    # An edit that the next one rewrites did not move on.
    made = [then if then - {"news"} == {"rework"} else now for now, then in pairwise([*made, set()])]
    return Streak(1 + sum(map(_weight_of_try, made, tries, tries[1:])), tries)


def unchanged_script_output(history: History, latest: Record) -> Streak | None:
    """The runs of the agent's own script that print the same while it rewrites its edits.

    A script that guards a refactoring also stays the same, but there the edits move on.
    """
    tries = _same_script_runs(history, latest) if latest.is_script_rerun and not latest.excuse else []
    reworks = [record for record in history.records if record.finding in ("rework", "undo")] if tries else []
    if _gaps_holding(tries, reworks) < max(1, len(tries) // 2):
        return None
    return None if _moves_elsewhere(history, tries) else _counted(tries)


def stale_steps(history: History, latest: Record) -> Streak | None:
    return None if latest.grade != "same" or latest.excuse else Streak(history.stale, stretch(history))


def alike_failures(history: History, latest: Record) -> Streak | None:
    if latest.progress or not latest.failed or latest.excuse not in ("", "listed"):
        return None
    tries = _alike_failures(history, latest)
    if all(record.grade != "alike" for record in tries):
        return None
    # With nothing changed, not even the call, other numbers are all but surely a clock.
    is_rerun = len(tries) > _LEAST_RERUNS and len({record.key for record in tries}) == 1
    weight = sum(record.weight for record in tries) * (2 if is_rerun and not _has_a_trend(tries) else 1)
    return Streak(weight, tries)


def alike_steps(history: History, latest: Record) -> Streak | None:
    is_counted = latest.grade == "alike" or (latest.grade == "same" and not latest.excuse)
    if not is_counted or latest.excuse in ("live", "explained"):
        return None
    return Streak(history.alike, stretch(history))


def explained_steps(history: History, latest: Record) -> Streak | None:
    if latest.excuse != "explained":
        return None
    return Streak(history.replies.explained, [each for each in history.records if each.excuse == "explained"])


def silent_polls(history: History, latest: Record) -> Streak | None:
    """The count of polls, or its equal in time if that is nearer to its limit."""
    if latest.progress or latest.excuse != "live" or latest.kind == "idle":
        return None
    policy, waits = history.policy, history.waits
    minutes = waits.seconds / 60 if waits.polls >= _LEAST_POLLS else 0
    polls = max(waits.polls, minutes / policy.wait_minutes * policy.wait_limit)
    return Streak(polls, stretch(history), minutes, "wait_minutes" if polls > waits.polls else "")


def calls_without_progress(history: History, latest: Record) -> Streak | None:
    if latest.progress or latest.excuse in ("live", "explained"):
        return None
    return Streak(history.without_progress, stretch(history))


def same_tries(history: History, latest: Record) -> list[Record]:
    """This call with this result.

    Any other result ends the row of a call that works. A failing call's row ends only with news from that
    call, so that an unrelated read erases nothing. Of the tries before the person spoke, one still counts.
    """
    tries: list[Record] = []
    for record in reversed(history.records):
        is_same_call = record.key == latest.key
        is_same = is_same_call and record.fingerprint == latest.fingerprint
        if is_same and tries and record.excuse == "listed":
            break  # to check one answer of a list again is no retry
        if is_same and not (tries and tries[-1].turn == record.turn):
            tries.append(record)
        if is_same and (record.number <= history.since or record.excuse in _VOIDING):
            break
        if record.differs and (is_same_call or not latest.failed):
            break
        if is_same_call and latest.failed and not record.failed:
            break  # a test that passed before the next change broke it again
    return tries[::-1]


def work_goes_on(history: History, tries: Sequence[Record]) -> bool:
    """Whether something new has worked in half of the latest gaps, or a refusal comes amid edits."""
    recent, last = tries[-_RECENT_TRIES:], tries[-1]
    gains = [each for each in history.records if each.progress and not each.failed]
    if last.outcome == "blocked" and last.excuse != "patient":
        edits = [each.number for each in gains if each.kind == "edit" and not each.is_shell]
        if edits and last.number - edits[-1] < _WORK_IN_SIGHT:
            return True
    gains = [each for each in gains if each.finding not in ("recheck", "rework")]
    return len(recent) > 1 and 2 * _gaps_holding(recent, gains) >= len(recent) - 1


def stretch(history: History) -> list[Record]:
    """The steps without progress, back to where the run last made some twice running."""
    steps: list[Record] = []
    progress_running = 0
    for record in reversed(history.records):
        progress_running = progress_running + 1 if record.progress else 0
        if progress_running == 2 or (record.number <= history.since and steps):
            break
        if not record.progress and record.excuse != "cancelled":
            steps.append(record)
    return steps[::-1]


def _recurrences(history: History, latest: Record) -> list[Record]:
    """This failure from any call, or one alike from this call. A call that has worked since settles them."""
    tries: list[Record] = []
    settled: set[int] = set()
    for record in _since_the_last_prompt(history):
        if record.outcome == "success":
            settled.add(record.aim)
        elif record.failure == latest.failure or (record.key, record.shape) == (latest.key, latest.shape):
            if record.aim in settled or record.excuse in _VOIDING:
                break
            if not (tries and tries[-1].turn == record.turn):
                tries.append(record)
        elif record.key == latest.key and record.progress:
            break  # the check has shown another failure since, as when faults are fixed one by one
    return tries[::-1]


def _alike_failures(history: History, latest: Record) -> list[Record]:
    """Failures of this shape from any call, with no progress in between."""
    tries: list[Record] = []
    for record in _since_the_last_prompt(history):
        is_alike = record.failed and record.shape == latest.shape and record.excuse not in WANTED
        if is_alike and not (tries and tries[-1].turn == record.turn):
            tries.append(record)
        # A list that is worked through, or a share that rises, is progress even where the call fails.
        if record.progress and (not record.failed or record.excuse == "listed" or not record.weight):
            break
    return tries[::-1]


def _same_script_runs(history: History, latest: Record) -> list[Record]:
    """The runs of this script with this output, with an edit between each run and the next."""
    tries: list[Record] = []
    edited = True
    for record in _since_the_last_prompt(history):
        if record.kind == "edit" and not record.failed:
            edited = True
        elif record.key == latest.key and not record.failed:
            if record.fingerprint != latest.fingerprint or record.excuse in _VOIDING:
                break
            if edited:
                tries.append(record)
            edited = False
    return tries[::-1]


def _weight_of_try(made: set[Finding], earlier: Record, later: Record) -> float:
    """How much a try counts: fully if the edits come back to one place, less if they move on."""
    # Other figures, as in a tolerance that is being tuned, show that the edit had an effect.
    is_same = earlier.failure == later.failure or earlier.figures in ((), later.figures)
    # Commands that are run beside a known red test are no attempts to fix it.
    if "sweep" in made or (made == {"news"} and not later.is_the_task):
        return 0
    if "change" not in made:
        return (_NEW_COMMAND if made == {"news"} else 1) * (1 if is_same else _WEAKER)
    # A compiler that stops at a later line each time is getting through the file.
    got_further = later.position > earlier.position > 0
    return _WEAKER if earlier.failure == later.failure and later.is_the_task and not got_further else 0


def _has_a_trend(tries: Sequence[Record]) -> bool:
    """Whether one of the failure's numbers has left its start behind, or set a record in half the tries."""
    rows = [record.figures[::-1] for record in tries if record.figures]
    for series in zip(*rows, strict=False):
        for sign in (1, -1) if min(series) >= 0 else (-1,):
            values = [sign * value for value in series if value]
            bests = sum(value < min(values[:place]) for place, value in enumerate(values) if place)
            has_moved = len(values) >= _RECENT_TRIES and max(values[-3:]) < min(values[:2])
            if bests >= max(_LEAST_BESTS, 0 if has_moved else (len(tries) - 1) / 2):
                return True
    return False


def _moves_elsewhere(history: History, tries: Sequence[Record]) -> bool:
    """Whether another check keeps showing news, which makes these tries a side matter."""
    own = {record.key for record in tries}
    seen: set[int] = set()
    gains = []
    for record in history.records:
        if record.kind == "run" and record.key not in own:
            if record.key in seen and record.finding in ("news", "change"):
                gains.append(record)
            seen.add(record.key)
    return bool(gains) and 2 * _gaps_holding(tries, gains) >= len(tries) - 1


def _since_last_change(history: History, tries: Sequence[Record]) -> Streak | None:
    return _counted([record for record in tries if not history.novelty.changed_since(record.number)])


def _counted(tries: Sequence[Record]) -> Streak | None:
    return Streak(len(tries), tries) if tries else None


def _since_the_last_prompt(history: History) -> Iterator[Record]:
    return (record for record in reversed(history.records) if record.number > history.since)


def _gaps_holding(tries: Sequence[Record], records: Sequence[Record]) -> int:
    return sum(
        any(earlier.number < record.number < later.number for record in records)
        for earlier, later in pairwise(tries)
    )
