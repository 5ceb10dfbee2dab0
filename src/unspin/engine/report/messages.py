"""What the model is told."""

from __future__ import annotations

from unspin.engine.observe.own_text import REFUSAL, WARNING
from unspin.engine.report.diagnosis import Diagnosis

_NO_REWORDING = (
    "A reworded or slightly altered retry is no recovery. State this diagnosis before you try anything else."
)
_STOP = (
    "Make no more tool calls. Tell the person what you tried, what it showed and what you need, then wait."
)


def reassess(reason: str) -> str:
    return f"{WARNING} {reason} Pause and reassess before you go on."


def warning(reason: str, diagnosis: Diagnosis) -> str:
    return f"{WARNING} {reason}\n{diagnosis.block()}\n{_NO_REWORDING}"


def refusal(reason: str, diagnosis: Diagnosis) -> str:
    return (
        f"{REFUSAL} It was not run, because its result is already known. {reason} "
        f"It is allowed again after a change that could affect it.\n{diagnosis.block()}\n{_NO_REWORDING}"
    )


def halt(reason: str, *, refusing: bool) -> str:
    return f"{REFUSAL if refusing else WARNING} unspin has halted this run. {reason} {_STOP}"
