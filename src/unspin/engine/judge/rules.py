"""The table of rules. Each row counts something in the recent steps, and holds it against a limit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from unspin.engine.judge import streaks as count
from unspin.engine.judge.history import History
from unspin.engine.judge.records import WANTED, Record
from unspin.engine.judge.streaks import Streak
from unspin.engine.policy import Policy, scale_of
from unspin.engine.text import counted

Condition = Callable[[Streak], bool]

_SOME = 0.3
_MOSTLY = 0.6
_SLOW = 15
_QUIET = 4
"""A rule whose limit is `_SLOW` or more warns only once in this many steps."""
_NEAR = 1.5
"""A warning this close to the limit is the last call before a halt."""


class Stage(IntEnum):
    FINE = 0
    WARN = 1
    """The model is told what to do next."""
    DIAGNOSE = 2
    """The model also gets the diagnosis."""
    LAST_CALL = 3
    """The model is also told that a halt is near. No rule with a limit halts before that."""
    HALT = 4


class Rule(NamedTuple):
    name: str
    counts: Callable[[History, Record], Streak | None]
    setting: str
    """The field of the policy that holds the count at which it halts."""
    warns: tuple[int, int]
    """The counts at which it warns and diagnoses, with the setting at its default. They move with it."""
    reason: str
    advice: str
    """The next step, with which a warning begins."""
    when: Condition = lambda streak: True
    spares_work: bool = False
    """Whether the rule only warns while real work goes on between its steps."""


class Assessment(NamedTuple):
    stage: Stage
    rule: str
    reason: str
    proof: Sequence[Record]
    setting: str = ""
    advice: str = ""
    takes_reply: bool = False
    """Whether the agent may still put off the halt by giving a reason."""
    was_just_said: bool = False
    """Whether the rule has a high limit, and the model was warned of it a few steps ago."""


def _holds_for(share: float, streak: Streak, test: Callable[[Record], bool]) -> bool:
    return sum(map(test, streak.steps)) >= share * len(streak.steps)


def _is_refusal(streak: Streak) -> bool:
    return streak.last.outcome == "blocked"


def _is_poll(streak: Streak) -> bool:
    return streak.last.kind == "poll"


def _undoes_edits(streak: Streak) -> bool:
    return _holds_for(_SOME, streak, lambda each: each.kind == "edit" and not each.failed)


def _does_nothing(streak: Streak) -> bool:
    return _holds_for(_MOSTLY, streak, lambda each: each.kind == "idle")


def _comes_round(streak: Streak) -> bool:
    is_repeated = any(each.finding == "repeat" for each in streak.steps)
    return is_repeated and _holds_for(_MOSTLY, streak, lambda each: each.finding in ("repeat", "echo"))


_FAILED = "The same call failed in the same way {ran}, with nothing changed in between{refused}."
_ANSWERED = "The same call gave the same result {ran}, with no progress in between{refused}."
_REFUSED = "{count} calls met the same refusal."
_STALE = "{count} of the last {span} steps showed nothing new: "

_READ_THE_ERROR = "Read the error, and change what it points at before you try again."
_ASK = "Tell the person what is refused, and go on with work that does not need it."
_STOP_POLLING = "Stop polling, and read how the job ended."
_FIND_THE_CAUSE = "Find the cause before you change anything else: print or trace the value that is wrong."
_MOVE_ON = "Act on what you have already seen, or say what you still lack."

# Of the rows that count the same thing, the first whose condition holds applies.
# fmt: off
RULES = (
    Rule("two-strikes", count.strikes, "", (2, 2),
         "The same call failed twice in a row, and the preset is strict.", _READ_THE_ERROR),
    Rule("endless-retry", count.retries, "retry_limit", (6, 9),
         "The same call failed in the same way {count} times, and retrying has not helped.",
         "Check that the service can come back at all, and if so pause longer between tries.",
         spares_work=True),
    Rule("dead-wait", count.same_failing_call, "repeat_limit", (2, 3), _FAILED, _STOP_POLLING, _is_poll),
    Rule("repeated-refusal", count.same_failing_call, "repeat_limit", (2, 3), _FAILED, _ASK, _is_refusal,
         spares_work=True),
    Rule("repeated-failure", count.same_failing_call, "repeat_limit", (2, 3), _FAILED, _READ_THE_ERROR),
    Rule("dead-wait", count.same_answers, "repeat_limit", (3, 4), _ANSWERED, _STOP_POLLING, _is_poll),
    Rule("repeated-call", count.same_answers, "repeat_limit", (3, 4), _ANSWERED, _MOVE_ON),
    Rule("repeated-refusal", count.same_failure, "repeat_limit", (3, 3), _REFUSED, _ASK, _is_refusal,
         spares_work=True),
    Rule("reworded-failure", count.same_failure, "repeat_limit", (3, 3),
         "{count} calls failed in the same way.", _READ_THE_ERROR, spares_work=True),
    Rule("repeated-refusal", count.failure_across_changes, "thrash_limit", (4, 5), _REFUSED, _ASK,
         _is_refusal, spares_work=True),
    Rule("thrash", count.failure_across_changes, "thrash_limit", (4, 5),
         "The same failure came back {count} times, whatever was changed in between.", _FIND_THE_CAUSE),
    Rule("no-effect", count.unchanged_script_output, "thrash_limit", (4, 5),
         "The agent's own script printed the same {count} times, while it kept rewriting its edits.",
         "Check that the script runs the code that you are editing.", spares_work=True),
    Rule("edit-revert", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "edits are undone, redone or without effect.",
         "Keep one version, and find what each of the two gets wrong.",
         _undoes_edits),
    Rule("no-op", count.stale_steps, "stale_limit", (4, 5), _STALE + "the calls do nothing.",
         "Take the next real step, or end your turn.", _does_nothing),
    Rule("cycle", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "the same calls come round with the same results.", _MOVE_ON, _comes_round,
         spares_work=True),
    Rule("nothing-new", count.stale_steps, "stale_limit", (4, 5),
         _STALE + "the calls differ, but their results were all seen before.", _MOVE_ON, spares_work=True),
    Rule("alike-failures", count.alike_failures, "guess_limit", (3, 6),
         "{count} calls failed alike: only names or numbers differed.",
         "Look up what is valid or what is wrong (the help, a listing, the logs) before you try again."),
    Rule("alike-results", count.alike_steps, "alike_limit", (10, 15),
         _STALE + "only ids, numbers or the wording differed.", _MOVE_ON),
    Rule("explained", count.explained_steps, "alike_limit", (12, 16),
         "The agent gave a reason to go on, but {count} more steps showed nothing new.", _MOVE_ON),
    Rule("endless-wait", count.silent_polls, "wait_limit", (45, 54),
         "A job is being waited for, but it has shown nothing new {how_long}.",
         "Check that the job is still alive, by its process or its logs."),
    Rule("no-progress", count.calls_without_progress, "backstop", (20, 25),
         "{amount} calls passed without progress.", _MOVE_ON),
)
# fmt: on


def assess(history: History, policy: Policy) -> Assessment | None:
    """The gravest finding on the latest step. Among equals, the earlier row wins."""
    latest = history.records[-1]
    if latest.excuse in (*WANTED, "cancelled") or (
        latest.progress and not (latest.failed or latest.is_script_rerun)
    ):
        return None
    gravest: Assessment | None = None
    counts, streak = None, None
    spared: set[int] = set()
    for rule in RULES:
        if rule.counts is not counts:
            counts, streak = rule.counts, rule.counts(history, latest)
        if streak and rule.when(streak):
            # A limit that was raised for some steps would mean nothing if a wider rule counted them too.
            is_spared = spared and sum(each.number in spared for each in streak.steps) >= _MOSTLY * len(
                streak.steps
            )
            stage = Stage.FINE if is_spared else _stage(rule, streak, history, policy)
            if rule.setting and scale_of(policy, rule.setting) > 1:
                spared.update(record.number for record in streak.steps)
            if stage > (gravest.stage if gravest else Stage.FINE):
                gravest = _assessment(rule, stage, streak, history)
            streak = None
    return gravest


def _assessment(rule: Rule, stage: Stage, streak: Streak, history: History) -> Assessment:
    policy, replies, last = history.policy, history.replies, streak.last
    is_gate = last.outcome == "blocked" and last.excuse != "patient"
    takes_reply = policy.preset != "strict" and not is_gate and last.excuse != "live"
    is_slow = bool(rule.setting) and getattr(Policy, rule.setting) >= _SLOW
    told = replies.last_call if stage is Stage.LAST_CALL else replies.last_warning
    was_just_said = (
        is_slow and stage < Stage.HALT and told > max(streak.steps[0].number, last.number - _QUIET)
    )
    return Assessment(
        stage,
        rule.name,
        _reason(rule, streak),
        streak.steps,
        streak.setting or rule.setting,
        rule.advice,
        takes_reply and replies.are_heard(last.number),
        was_just_said,
    )


def _stage(rule: Rule, streak: Streak, history: History, policy: Policy) -> Stage:
    if not rule.setting:
        return Stage.HALT
    limit, scale = getattr(policy, rule.setting), scale_of(policy, rule.setting)
    stage = Stage(sum(streak.amount >= max(2, round(point * scale)) for point in rule.warns))
    if not stage or streak.amount <= limit - _NEAR:
        return stage
    if rule.spares_work and count.work_goes_on(history, streak.steps):
        return Stage.DIAGNOSE
    warned = history.replies.last_call
    turns = {record.turn for record in history.records if record.number == warned}
    was_told = warned >= streak.steps[0].number and streak.last.turn not in turns
    return Stage.HALT if streak.amount >= limit and was_told else Stage.LAST_CALL


def _reason(rule: Rule, streak: Streak) -> str:
    steps = streak.steps
    refused = sum(record.refused for record in steps)
    minutes = counted(round(streak.minutes), "minute")
    return rule.reason.format(
        amount=round(streak.amount),
        count=len(steps),
        span=steps[-1].number - steps[0].number + 1,
        ran=counted(len(steps) - refused, "time"),
        refused=f", and was asked for {counted(refused, 'more time')}" if refused else "",
        how_long=f"for {minutes}" if streak.minutes >= 1 else "in all its recent polls",
    )
