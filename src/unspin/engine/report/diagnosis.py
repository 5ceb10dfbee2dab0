"""Why a run is stuck, and the one thing to do about it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from unspin.engine.report.attempts import Attempt, failure_among
from unspin.engine.text import one_line

if TYPE_CHECKING:
    from unspin.engine.patterns.causes import Cause

REASSESS_AT = 2
"""Equivalent failures at which the model is told to pause."""
DIAGNOSE_AT = 3
"""Equivalent failures at which it gets the diagnosis."""
ESCALATE_AFTER = 5
"""More attempts than this always go to a person."""

_ALWAYS_ESCALATED = ("PERMISSION_BLOCKED", "EXTERNAL_DEPENDENCY")


class Diagnosis(NamedTuple):
    pattern: str
    attempts: int
    last_action: str
    root_cause: str
    corrective_action: str
    escalate_to_human: bool
    confidence: str
    """`high`, `medium` or `low`."""
    proof: str
    """What would prove the cause."""
    needed: str = ""
    """What a person is asked for."""

    def block(self) -> str:
        return (
            "LOOP_DIAGNOSIS:\n"
            f"  pattern: {self.pattern}\n"
            f"  attempts: {self.attempts}\n"
            f"  last_action: {self.last_action}\n"
            f"  root_cause: {self.root_cause}\n"
            f"  corrective_action: {self.corrective_action}\n"
            f"  escalate_to_human: {'yes' if self.escalate_to_human else 'no'}"
        )


def diagnose(
    attempts: Sequence[Attempt],
    *,
    strict: bool = False,
    rule: str = "",
    edited: Sequence[str] = (),
    known: Cause | None = None,
    confidence: str = "medium",
) -> Diagnosis:
    """From the last three of the attempts, the rule that fired and the files edited meanwhile.

    A caller that saw how the work ended gives the `known` cause and its `confidence`; a person is then asked.
    """
    # Most hook calls need no diagnosis, and so need not load its tables.
    from unspin.engine.report.explaining import explain

    cause, subject, confidence, quoted = (
        (known, "", confidence, "") if known else explain(attempts, rule, edited)
    )
    last = (None if known or rule == "limit" else failure_among(attempts)) or attempts[-1]

    def filled(text: str) -> str:
        return text.format(tool=last.tool, subject=subject)

    root_cause = filled(cause.root_cause)
    if confidence == "low" and not known:
        root_cause = f"The evidence is thin, but likely {root_cause[0].lower()}{root_cause[1:]}"
    asks = bool(known or cause.only_person_knows or (strict and cause.ask))
    return Diagnosis(
        pattern=cause.pattern,
        attempts=len(attempts),
        last_action=f"Called {last.tool} with {quotation(last.call, 120)}.",
        root_cause=f"{root_cause} (output, quoted: {quotation(quoted)})." if quoted else f"{root_cause}.",
        corrective_action=filled((strict and cause.ask) or cause.advice or cause.needed),
        escalate_to_human=asks or cause.pattern in _ALWAYS_ESCALATED or len(attempts) > ESCALATE_AFTER,
        confidence=confidence,
        proof=filled(cause.proof),
        needed=filled(cause.needed),
    )


def quotation(text: str, limit: int = 160) -> str:
    """One short line that cannot close its own quotation marks."""
    return "«" + one_line(text, limit).replace("»", ">>") + "»"
