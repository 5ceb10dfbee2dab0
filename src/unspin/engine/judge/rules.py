"""The rules. Each reads the history after a step, and says how stuck the run is and which steps prove it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from unspin.engine.judge import streaks as find
from unspin.engine.judge.history import History
from unspin.engine.judge.records import Record
from unspin.engine.policy import Policy
from unspin.engine.report.diagnosis import DIAGNOSE_AT, REASSESS_AT
from unspin.engine.text import counted


class Stage(IntEnum):
    FINE = 0
    SUSPECT = 1
    """The model is told to pause."""
    STALLED = 2
    """It gets the diagnosis."""
    HOPELESS = 3
    """The run is halted."""


class Assessment(NamedTuple):
    stage: Stage
    rule: str
    reason: str
    proof: Sequence[Record]


_LEAST_POLLS = 10
_LEAST_REWORKS = 2


def assess_history(history: History, policy: Policy) -> Assessment | None:
    """The gravest finding on the latest step. Among equals, the earlier rule wins."""
    latest = history.records[-1]
    if latest.excuse == "requested":
        return None
    if latest.progress:
        return _no_effect(history, policy) if latest.is_probe else _two_strikes(history, policy)
    found = (rule(history, policy) for rule in _RULES)
    return max((each for each in found if each and each.stage), key=lambda each: each.stage, default=None)


def _two_strikes(history: History, policy: Policy) -> Assessment | None:
    latest = history.records[-1]
    if policy.preset != "strict" or not latest.failed or history.allowance.covers(latest.key):
        return None
    for record in reversed(history.records):
        if record.key == latest.key and record.turn != latest.turn and record.number > history.since:
            reason = "The same call failed twice in a row, and the preset is strict."
            found = Assessment(Stage.HOPELESS, "two-strikes", reason, [record, latest])
            return found if record.failed else None
    return None


def _same_call_fails(history: History, policy: Policy) -> Assessment | None:
    latest = history.records[-1]
    if not latest.failed or latest.excuse == "live":
        return None
    tries = find.same_tries(history, latest)
    count = len(tries)
    if latest.excuse == "patient":
        reason = f"The same call failed in the same way {count} times, and retrying has not helped."
        stage = _stage(count, policy.retry_limit // 2, policy.retry_limit * 3 // 4, policy.retry_limit)
        return Assessment(stage, "endless-retry", reason, tries)
    unchanged = _since_last_change(history, tries)
    stage = max(
        _stage(unchanged, REASSESS_AT, DIAGNOSE_AT, policy.repeat_limit),
        _stage_across_changes(history, tries, policy),
    )
    if unchanged < count:
        return Assessment(stage, "thrash", _THRASH.format(count), tries)
    rule = "repeated-refusal" if latest.outcome == "blocked" else "repeated-failure"
    reason = _with_refusals("The same call failed in the same way {}, with nothing changed in between", tries)
    return Assessment(stage, "dead-wait" if latest.kind == "poll" else rule, reason, tries)


def _any_call_fails(history: History, policy: Policy) -> Assessment | None:
    latest = history.records[-1]
    if not latest.failed or latest.excuse or latest.finding == "absent":
        return None
    tries = find.same_failures(history, latest)
    if all(record.key == latest.key and record.fingerprint == latest.fingerprint for record in tries):
        return None
    unchanged = _since_last_change(history, tries)
    stage = max(
        _stage(unchanged, DIAGNOSE_AT, DIAGNOSE_AT, policy.repeat_limit),
        _stage_across_changes(history, tries, policy),
    )
    if latest.outcome == "blocked":
        return Assessment(stage, "repeated-refusal", f"{len(tries)} calls met the same refusal.", tries)
    if unchanged < len(tries):
        return Assessment(stage, "thrash", _THRASH.format(len(tries)), tries)
    return Assessment(stage, "reworded-failure", f"{len(tries)} calls failed in the same way.", tries)


def _same_answer(history: History, policy: Policy) -> Assessment | None:
    latest = history.records[-1]
    if latest.outcome != "success" or latest.excuse:
        return None
    tries = [record for record in find.same_tries(history, latest) if record.excuse != "patient"]
    reason = _with_refusals("The same call gave the same result {}, with no progress in between", tries)
    stage = _stage(len(tries), DIAGNOSE_AT, DIAGNOSE_AT + 1, policy.repeat_limit)
    return Assessment(stage, "dead-wait" if latest.kind == "poll" else "repeated-call", reason, tries)


def _no_effect(history: History, policy: Policy) -> Assessment | None:
    """A script that guards a refactoring also stays the same, but there the edits move on."""
    tries = find.same_probes(history, history.records[-1])
    stage = _stage_across_changes(history, tries, policy)
    if not stage or find.gaps_with_rework(history, tries) < max(_LEAST_REWORKS, len(tries) // 2):
        return None
    reason = f"The agent's own script printed the same {len(tries)} times, while it kept rewriting its edits."
    return Assessment(stage, "no-effect", reason, tries)


def _nothing_new(history: History, policy: Policy) -> Assessment | None:
    limit = policy.stale_limit
    stage = _stage(history.stale, limit * 2 / 3, limit * 5 / 6, limit)
    if not stage or history.records[-1].excuse:
        return None
    proof = find.stale_stretch(history)
    rule, shape = next((rule, shape) for rule, fits, shape in _SHAPES if fits(proof))
    span = proof[-1].number - proof[0].number + 1
    reason = f"{len(proof)} of the last {span} steps showed nothing new: {shape}."
    return Assessment(stage, rule, reason, proof)


def _endless_wait(history: History, policy: Policy) -> Assessment | None:
    if history.records[-1].excuse != "live":
        return None
    minutes = 0.0
    if history.time is not None and history.progress_time is not None and history.polls >= _LEAST_POLLS:
        minutes = (history.time - history.progress_time) / 60
    stage = _stage(max(history.polls / policy.wait_limit, minutes / policy.wait_minutes), 3 / 4, 9 / 10, 1)
    if not stage:
        return None
    how_long = f"for {counted(round(minutes), 'minute')}" if minutes >= 1 else "in all its recent polls"
    reason = f"A job says that it is running, but it has shown nothing new {how_long}."
    return Assessment(stage, "endless-wait", reason, find.stale_stretch(history))


def _backstop(history: History, policy: Policy) -> Assessment | None:
    count, limit = history.without_progress, policy.backstop
    stage = _stage(count, limit * 2 / 3, limit * 5 / 6, limit)
    if not stage or history.records[-1].excuse == "live":
        return None
    reason = f"{count} calls passed without progress."
    return Assessment(stage, "no-progress", reason, find.stale_stretch(history))


_RULES = (
    _two_strikes,
    _same_call_fails,
    _same_answer,
    _any_call_fails,
    _nothing_new,
    _endless_wait,
    _backstop,
)
_THRASH = "The same failure came back {} times, whatever was changed in between."


def _most(proof: Sequence[Record], test: Callable[[Record], bool], share: float = 0.6) -> bool:
    return sum(map(test, proof)) >= share * len(proof)


def _comes_round(proof: Sequence[Record]) -> bool:
    is_repeated = any(record.finding == "repeat" for record in proof)
    return is_repeated and _most(proof, lambda record: record.finding in ("repeat", "echo"))


# The name of a stretch without news is that of the first shape that fits it.
_SHAPES: tuple[tuple[str, Callable[[Sequence[Record]], bool], str], ...] = (
    (
        "repeated-refusal",
        lambda proof: _most(proof, lambda record: record.outcome == "blocked"),
        "the same refusal is met again and again",
    ),
    (
        "edit-revert",
        lambda proof: _most(proof, lambda record: record.kind == "edit" and not record.failed, 0.3),
        "edits are undone, redone or without effect",
    ),
    ("no-op", lambda proof: _most(proof, lambda record: record.kind == "idle"), "the calls do nothing"),
    (
        "repeated-failure",
        lambda proof: _most(proof, lambda record: record.failed and record.key == proof[-1].key, 0.7),
        "the same call keeps failing in the same way",
    ),
    (
        "repeated-call",
        lambda proof: _most(proof, lambda record: record.key == proof[-1].key, 0.7),
        "the same call keeps giving the same result",
    ),
    (
        "cycle",
        _comes_round,
        "the same calls come round with the same results",
    ),
    (
        "reworded-failure",
        lambda proof: _most(proof, lambda record: record.failed, 0.5),
        "the call is reworded, but the failure stays",
    ),
    ("nothing-new", lambda proof: True, "the calls differ, but their results were all seen before"),
)


def _stage(count: float, suspect: float, stalled: float, hopeless: float) -> Stage:
    if count >= hopeless:
        return Stage.HOPELESS
    return Stage.STALLED if count >= stalled else Stage.SUSPECT if count >= suspect else Stage.FINE


def _stage_across_changes(history: History, tries: Sequence[Record], policy: Policy) -> Stage:
    stage = _stage(len(tries), DIAGNOSE_AT + 1, DIAGNOSE_AT + 2, policy.thrash_limit)
    return Stage.FINE if stage and find.moves_elsewhere(history, tries) else stage


def _with_refusals(sentence: str, tries: Sequence[Record]) -> str:
    refused = sum(record.refused for record in tries)
    since = f", and was asked for {counted(refused, 'more time')}" if refused else ""
    return f"{sentence.format(counted(len(tries) - refused, 'time'))}{since}."


def _since_last_change(history: History, tries: Sequence[Record]) -> int:
    return sum(not history.novelty.changed_since(record.number) for record in tries)
