"""What the model is told. Each message begins with the next step, and none quotes the call that failed."""

from __future__ import annotations

from unspin.engine.observe import own_text
from unspin.engine.report.diagnosis import Diagnosis

KEEP_THE_CHECK = "Do not skip, delete or loosen the check."
HALT_IS_NEAR = "If this goes on, the run will be halted."
WAY_ON = (
    "If these repeats are real work, end your next command with the comment `# unspin: REASON`, "
    "which the person will see."
)
_NO_REWORDING = (
    "A reworded or slightly altered retry is no recovery. State this diagnosis before you try anything else."
)
_NOT_RUN = (
    "This call was not run, because its result is already known. "
    "It is allowed again after a change that could affect it."
)
_STOP = (
    "Make no more tool calls. Tell the person what you tried, what it showed and what you need, then wait."
)


def reassess(advice: str, reason: str, *notes: str) -> str:
    return own_text.warning(" ".join([advice, reason, *notes]))


def warning(reason: str, diagnosis: Diagnosis, *notes: str) -> str:
    return own_text.warning(_diagnosed(reason, diagnosis, notes))


def refusal(reason: str, diagnosis: Diagnosis, *notes: str) -> str:
    return own_text.refusal(_diagnosed(f"{_NOT_RUN} {reason}", diagnosis, notes))


def halt(reason: str, *, refusing: bool) -> str:
    marked = own_text.refusal if refusing else own_text.warning
    return marked(f"unspin has halted this run. {_STOP} {reason}")


def _diagnosed(reason: str, diagnosis: Diagnosis, notes: tuple[str, ...]) -> str:
    # To see its own call again primes a model to repeat it.
    tool, quotes, _ = diagnosis.last_action.partition(" with «")
    block = diagnosis._replace(last_action=f"{tool}." if quotes else tool).block()
    return f"{diagnosis.corrective_action} {reason}\n{block}\n{' '.join([_NO_REWORDING, *notes])}"
