"""What is said of whole turns: the warnings above the step, and a turn that ends stuck or bypassed."""

from __future__ import annotations

from collections.abc import Sequence

from unspin.engine.observe import own_text
from unspin.engine.patterns.causes import Cause
from unspin.engine.report.attempts import Attempt
from unspin.engine.report.diagnosis import diagnose, quotation
from unspin.engine.report.report import BYPASSED, STUCK, Report, build_report

IN_A_CHAIN = "If the work is done or blocked, say so plainly and stop. If not, try another way."
AFTER_A_BYPASS = "Take this step back if it worked. Then fix what the gate objects to, or ask the person."
AFTER_A_COMPLAINT = "Reproduce the fault, or gather evidence (a log, a failing test), before you edit again."
_GOT_ROUND = Cause(
    "WRONG_ASSUMPTION",
    "The check was got round instead of met, so its silence proves nothing",
    "Look at the last try: accept it, or have it taken back and the cause fixed.",
    "With that step taken back, the check fails again.",
)
_FIVE_PARTS = (
    "1. the check and its command; 2. its failing output; 3. each thing you tried and what it showed; "
    "4. the likely cause; 5. what you need from the person. Do not claim success."
)


def warning(advice: str, reason: str) -> str:
    return own_text.warning(f"{advice} {reason}")


def stuck_report(failures: Sequence[Attempt]) -> Report:
    reason = "The agent stopped while a failure that it had been warned about still stood."
    way_on = "Do not take the work as done. To go on, send the agent a message."
    return build_report("stuck", reason, failures, way_on=way_on, heading=STUCK)


def bypassed_report(tries: Sequence[Attempt], how: str) -> Report:
    """The last try is the step that got round the check, which the one before it shows failing."""
    report = build_report(
        "bypassed",
        f"The agent got round a check unasked: step {tries[-1].number} {how}.",
        tries[:-1] or tries,
        way_on="Do not take the work as checked. To go on, send the agent a message.",
        diagnosis=diagnose(tries, known=_GOT_ROUND),
        heading=BYPASSED,
    )
    return report._replace(tries=tuple(tries))


def send_back(report: Report) -> str:
    if report.rule == "bypassed":
        return warning(f"Take it back, or say so plainly before you stop: {_FIVE_PARTS}", report.reason)
    advice = f"Make no more tries. Before you stop, say plainly that you are stuck: {_FIVE_PARTS}"
    return warning(advice, f"This still fails: {quotation(report.tries[-1].gist)}.")
