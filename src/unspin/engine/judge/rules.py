"""The table of rules. Each row counts something in the recent steps, and holds it against a limit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from unspin.engine.judge import streaks as count
from unspin.engine.judge.history import History
from unspin.engine.judge.records import Record
from unspin.engine.judge.streaks import Streak
from unspin.engine.policy import Policy, scale_of
from unspin.engine.text import counted

Condition = Callable[[Streak], bool]
_MOSTLY = 0.7


class Stage(IntEnum):
    FINE = 0
    WARN = 1
    """The model is told to pause."""
    DIAGNOSE = 2
    """It also gets the diagnosis."""
    HALT = 3


class Rule(NamedTuple):
    name: str
    counts: Callable[[History, Record], Streak | None]
    setting: str
    """The field of the policy that holds the count at which it halts."""
    warns: tuple[float, float]
    """The counts at which it warns and diagnoses, with the setting at its default. They move with it."""
    reason: str
    when: Condition = lambda streak: True


class Assessment(NamedTuple):
    stage: Stage
    rule: str
    reason: str
    proof: Sequence[Record]
    setting: str = ""


def _most(share: float, test: Callable[[Record, Record], bool]) -> Condition:
    """The condition that this share of the steps passes a test, which also gets the latest step."""
    return lambda streak: sum(test(each, streak.last) for each in streak.steps) >= share * len(streak.steps)


def _is_refusal(streak: Streak) -> bool:
    return streak.last.outcome == "blocked"


def _is_poll(streak: Streak) -> bool:
    return streak.last.kind == "poll"


def _comes_round(streak: Streak) -> bool:
    is_repeated = any(each.finding == "repeat" for each in streak.steps)
    return is_repeated and _most(0.6, lambda each, _: each.finding in ("repeat", "echo"))(streak)


_FAILED = "The same call failed in the same way {ran}, with nothing changed in between{refused}."
_ANSWERED = "The same call gave the same result {ran}, with no progress in between{refused}."
_REFUSED = "{count} calls met the same refusal."
_THRASH = "The same failure came back {count} times, whatever was changed in between."
_STALE = "{count} of the last {span} steps showed nothing new: "

# Of the rows that count the same thing, the first whose condition holds applies.
# fmt: off
RULES = (
    Rule("two-strikes", count.strikes, "", (2, 2),
         "The same call failed twice in a row, and the preset is strict."),
    Rule("endless-retry", count.retries, "retry_limit", (6, 9),
         "The same call failed in the same way {count} times, and retrying has not helped."),
    Rule("dead-wait", count.same_failing_call, "repeat_limit", (2, 3), _FAILED, _is_poll),
    Rule("repeated-refusal", count.same_failing_call, "repeat_limit", (2, 3), _FAILED, _is_refusal),
    Rule("repeated-failure", count.same_failing_call, "repeat_limit", (2, 3), _FAILED),
    Rule("thrash", count.same_call_across_changes, "thrash_limit", (4, 5), _THRASH),
    Rule("dead-wait", count.same_answers, "repeat_limit", (3, 4), _ANSWERED, _is_poll),
    Rule("repeated-call", count.same_answers, "repeat_limit", (3, 4), _ANSWERED),
    Rule("repeated-refusal", count.same_failure, "repeat_limit", (3, 3), _REFUSED, _is_refusal),
    Rule("reworded-failure", count.same_failure, "repeat_limit", (3, 3),
         "{count} calls failed in the same way."),
    Rule("repeated-refusal", count.same_failure_across_changes, "thrash_limit", (4, 5), _REFUSED,
         _is_refusal),
    Rule("thrash", count.same_failure_across_changes, "thrash_limit", (4, 5), _THRASH),
    Rule("no-effect", count.unmoved_probes, "thrash_limit", (4, 5),
         "The agent's own script printed the same {count} times, while it kept rewriting its edits."),
    Rule("repeated-refusal", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "the same refusal is met again and again.",
         _most(0.6, lambda each, _: each.outcome == "blocked")),
    Rule("edit-revert", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "edits are undone, redone or without effect.",
         _most(0.3, lambda each, _: each.kind == "edit" and not each.failed)),
    Rule("no-op", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "the calls do nothing.",
         _most(0.6, lambda each, _: each.kind == "idle")),
    Rule("repeated-failure", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "the same call keeps failing in the same way.",
         _most(0.7, lambda each, last: each.failed and each.key == last.key)),
    Rule("repeated-call", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "the same call keeps giving the same result.",
         _most(0.7, lambda each, last: each.key == last.key)),
    Rule("cycle", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "the same calls come round with the same results.", _comes_round),
    Rule("reworded-failure", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "the call is reworded, but the failure stays.",
         _most(0.5, lambda each, _: each.failed)),
    Rule("nothing-new", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "the calls differ, but their results were all seen before."),
    Rule("endless-wait", count.silent_polls, "wait_limit", (45, 54),
         "A job says that it is running, but it has shown nothing new {how_long}."),
    Rule("no-progress", count.calls_without_progress, "backstop", (20, 25),
         "{amount} calls passed without progress."),
)
# fmt: on


def assess(history: History, policy: Policy) -> Assessment | None:
    """The gravest finding on the latest step. Among equals, the earlier row wins."""
    latest = history.records[-1]
    if latest.excuse == "requested" or (latest.progress and not (latest.failed or latest.is_probe)):
        return None
    gravest: Assessment | None = None
    counts, streak = None, None
    spared: set[int] = set()
    for rule in RULES:
        if rule.counts is not counts:
            counts, streak = rule.counts, rule.counts(history, latest)
        if streak and rule.when(streak):
            numbers = {record.number for record in streak.steps}
            # A limit that was raised for some steps would mean nothing if a wider rule counted them too.
            is_spared = len(numbers & spared) >= _MOSTLY * len(numbers)
            stage = Stage.FINE if is_spared else _stage(rule, streak.amount, policy)
            if rule.setting and scale_of(policy, rule.setting) > 1:
                spared |= numbers
            if stage > (gravest.stage if gravest else Stage.FINE):
                gravest = Assessment(
                    stage, rule.name, _reason(rule, streak), streak.steps, streak.setting or rule.setting
                )
            streak = None
    return gravest


def _stage(rule: Rule, amount: float, policy: Policy) -> Stage:
    if amount >= (getattr(policy, rule.setting) if rule.setting else rule.warns[1]):
        return Stage.HALT
    scale = scale_of(policy, rule.setting) if rule.setting else 1
    return Stage(sum(amount >= max(2, round(point * scale)) for point in rule.warns))


def _reason(rule: Rule, streak: Streak) -> str:
    steps = streak.steps
    refused = sum(record.refused for record in steps)
    minutes = counted(round(streak.minutes), "minute")
    return rule.reason.format(
        amount=streak.amount,
        count=len(steps),
        span=steps[-1].number - steps[0].number + 1,
        ran=counted(len(steps) - refused, "time"),
        refused=f", and was asked for {counted(refused, 'more time')}" if refused else "",
        how_long=f"for {minutes}" if streak.minutes >= 1 else "in all its recent polls",
    )
