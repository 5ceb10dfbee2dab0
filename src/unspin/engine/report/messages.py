"""What the model is told."""

from __future__ import annotations

from unspin.engine.observe import own_text
from unspin.engine.report.diagnosis import Diagnosis

_NO_REWORDING = (
    "A reworded or slightly altered retry is no recovery. State this diagnosis before you try anything else."
)
_STOP = (
    "Make no more tool calls. Tell the person what you tried, what it showed and what you need, then wait."
)


def reassess(reason: str) -> str:
    return own_text.warning(f"{reason} Pause and reassess before you go on.")


def warning(reason: str, diagnosis: Diagnosis) -> str:
    return own_text.warning(f"{reason}\n{diagnosis.block()}\n{_NO_REWORDING}")


def refusal(reason: str, diagnosis: Diagnosis) -> str:
    return own_text.refusal(
        f"It was not run, because its result is already known. {reason} "
        f"It is allowed again after a change that could affect it.\n{diagnosis.block()}\n{_NO_REWORDING}"
    )


def halt(reason: str, *, refusing: bool) -> str:
    marked = own_text.refusal if refusing else own_text.warning
    return marked(f"unspin has halted this run. {reason} {_STOP}")
