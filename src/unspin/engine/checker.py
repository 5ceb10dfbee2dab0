"""The attempt checker: the caller labels each attempt, and a table of rules gives the decision."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypedDict

from unspin.engine.report.diagnosis import DIAGNOSE_AT, REASSESS_AT
from unspin.engine.text import LazyPattern, unknown_name

WINDOW = 32
"""How many of the latest attempts are kept."""
CYCLE_AT = 4
"""Failures that go A, B, A, B."""
STALL_AT = 4
"""Attempts without progress, however they differ."""
MAX_TEXT_CHARACTERS = 256

_TEXTS = ("goal", "context", "approach", "hypothesis", "failure", "evidence")
_CHOICES = {
    "outcome": ("success", "failure", "blocked", "waiting"),
    "blocker": ("permission", "missing-input", "external"),
}
_REQUIRED = ("goal", "context", "approach", "hypothesis", "outcome", "progress")
_FIELDS = (*_REQUIRED, "failure", "blocker", "evidence")
_CONTROL_CHARACTER = LazyPattern("[\x00-\x1f\x7f-\x9f]")


class Counts(TypedDict):
    window: int
    comparable: int
    without_progress: int


class Decision(TypedDict):
    status: str
    reason: str
    next_action: str
    counts: Counts


class _Attempt(NamedTuple):
    goal: str
    context: str
    approach: str
    hypothesis: str
    outcome: str
    progress: bool
    failure: str = ""
    blocker: str = ""
    evidence: str = ""


def assess(attempts: Iterable[Mapping[str, object]]) -> Decision:
    """Decide from the caller's own account of its attempts, oldest first, whether the work is stalled.

    The claims are taken as they are: this verifies no evidence, authorises no retry and proves no task
    complete. Raises ValueError for an invalid attempt, with its number and never its content.
    """
    window: deque[_Attempt] = deque(maxlen=WINDOW)
    for number, fields in enumerate(attempts, 1):
        if fault := fault_of(fields):
            raise ValueError(f"attempt {number}: {fault}")
        window.append(_Attempt(**fields))  # type: ignore[arg-type]
    comparable = _comparable(window)
    unproductive = _without_progress(comparable)
    status, reason, next_action = _decide(window[-1] if window else None, unproductive)
    counts = Counts(window=len(window), comparable=len(comparable), without_progress=len(unproductive))
    return Decision(status=status, reason=reason, next_action=next_action, counts=counts)


def _comparable(window: Sequence[_Attempt]) -> list[_Attempt]:
    """The attempts at the latest one's goal, back to that goal's last change of context."""
    comparable: list[_Attempt] = []
    for attempt in window:
        if attempt.goal == window[-1].goal:
            comparable = [*comparable, attempt] if attempt.context == window[-1].context else []
    return comparable


def _without_progress(comparable: list[_Attempt]) -> list[_Attempt]:
    unproductive: list[_Attempt] = []
    for attempt in comparable:
        if attempt.outcome not in ("blocked", "waiting"):
            unproductive = [] if attempt.progress else [*unproductive, attempt]
    return unproductive


def _decide(latest: _Attempt | None, unproductive: list[_Attempt]) -> tuple[str, str, str]:
    if latest is None:
        return "insufficient-evidence", "empty-window", "gather-evidence"
    rules = (
        (latest.outcome == "blocked", "blocked", latest.blocker, "report-dependency"),
        (latest.outcome == "waiting", "waiting", "active-operation", "wait-bounded"),
        (latest.progress, "progressing", "reported-progress", "continue"),
        (_recurs(unproductive, DIAGNOSE_AT, period=1), "stalled", "repeated-failure", "change-hypothesis"),
        (_recurs(unproductive, CYCLE_AT, period=2), "stalled", "approach-cycle", "change-hypothesis"),
        (len(unproductive) >= STALL_AT, "stalled", "no-progress-window", "reassess-approach"),
        (_recurs(unproductive, REASSESS_AT, period=1), "suspect", "repeated-failure", "reassess-approach"),
        (latest.outcome == "failure", "suspect", "observed-failure", "probe-hypothesis"),
        (len(unproductive) >= REASSESS_AT, "suspect", "no-progress-warning", "probe-hypothesis"),
    )
    for fits, status, reason, next_action in rules:
        if fits:
            return status, reason, next_action
    return "insufficient-evidence", "short-window", "gather-evidence"


def _recurs(unproductive: list[_Attempt], length: int, period: int) -> bool:
    """Whether the last `length` attempts all failed, each like the one `period` before it."""
    failures = [
        (attempt.approach, attempt.hypothesis, attempt.failure)
        for attempt in unproductive[-length:]
        if attempt.outcome == "failure"
    ]
    return len(failures) == length and failures[period:] == failures[:-period]


def fault_of(fields: object) -> str | None:
    """What is wrong with an attempt, in words that repeat nothing from it."""
    if not isinstance(fields, Mapping):
        return "an attempt must be an object"
    for name, value in fields.items():
        if fault := _fault_of_field(name, value):
            return fault
    if missing := [name for name in _REQUIRED if name not in fields]:
        return f"it lacks {', '.join(missing)}"
    needs = (
        (fields["outcome"] == "failure", "failure", "a failed attempt"),
        (fields["outcome"] == "blocked", "blocker", "a blocked attempt"),
        (fields["progress"], "evidence", "progress"),
    )
    for applies, name, what in needs:
        if applies and name not in fields:
            return f"{what} needs the field {name}"
    return None


def _fault_of_field(name: object, value: object) -> str | None:
    if name == "progress":
        return None if isinstance(value, bool) else "progress must be true or false"
    if isinstance(name, str) and name in _CHOICES:
        return None if value in _CHOICES[name] else f"unknown {name}; {_hint(value, _CHOICES[name])}"
    if name not in _TEXTS:
        return f"unknown field; {_hint(name, _FIELDS)}"
    if not isinstance(value, str) or not 0 < len(value) <= MAX_TEXT_CHARACTERS:
        return f"{name} must be a text of 1 to {MAX_TEXT_CHARACTERS} characters"
    return f"{name} holds a control character" if _CONTROL_CHARACTER.regex.search(value) else None


def _hint(given: object, known: Sequence[str]) -> str:
    """The nearest right name, without the part of the usual message that quotes the wrong one."""
    return unknown_name("name", given if isinstance(given, str) else "", known).rpartition("; ")[2]
