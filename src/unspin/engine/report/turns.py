"""What is said of whole turns: a chain of fruitless ones, and one that ends stuck or bypassed."""

from __future__ import annotations

from collections.abc import Sequence

from unspin.engine.observe import own_text
from unspin.engine.patterns.causes import Cause
from unspin.engine.patterns.speech import BLOCKED
from unspin.engine.report.attempts import Attempt
from unspin.engine.report.diagnosis import diagnose, quotation
from unspin.engine.report.report import BYPASSED, CHAIN_RULE, STUCK, Report, build_report
from unspin.engine.secrets import excerpt
from unspin.engine.text import counted, one_line

IN_A_CHAIN = "If the work is done or blocked, say so plainly and stop. If not, try another way."
AFTER_A_BYPASS = "Take this step back if it worked. Then mend what the gate objects to, or ask the person."
AFTER_A_COMPLAINT = "Reproduce the fault, or gather evidence (a log, a failing test), before you edit again."
_IDLE = Cause(
    "WRONG_ASSUMPTION",
    "The loop takes it that there is work left which the agent can do, and the agent finds none",
    "Read the agent's last words. If the work is done, end the loop; if not, give it what it asks for.",
    "With another task, or an answer to its last words, the agent changes something again.",
)
_WAITING = _IDLE._replace(
    pattern="MISSING_CONTEXT",
    root_cause="The agent is waiting for a person, and only a program answers",
    needed="Answer the agent's last words, in its prompt or its notes, and start the loop again.",
)
_GOT_ROUND = Cause(
    "WRONG_ASSUMPTION",
    "The check was got round instead of met, so its silence proves nothing",
    "Look at the last try: accept it, or have it taken back and the cause mended.",
    "With that step taken back, the check fails again.",
)
_FIVE_PARTS = (
    "1. the check and its command; 2. its failing output; 3. each thing you tried and what it showed; "
    "4. the likely cause; 5. what you need from the person. Do not claim success."
)


def last_words(number: int, kind: str, sign: str, text: str, *, failed: bool) -> Attempt:
    """A whole turn or session as one try."""
    words = excerpt(text.strip(), 1500)
    return Attempt(
        number, kind, f"{kind} {sign}", "failure" if failed else "success", words, one_line(words), ""
    )


def chain_reason(count: int, tries: Sequence[Attempt]) -> str:
    return f"{counted(count, tries[-1].tool)} in a row did no work and found nothing new."


def chain_report(count: int, tries: Sequence[Attempt], blocker: Attempt | None, limit: int) -> Report:
    last = tries[-1]
    if last.outcome == "failure":
        blocker = last._replace(outcome="blocked")
    if blocker:
        diagnosis = diagnose([blocker] * len(tries))
    else:
        asks = BLOCKED.found(last.output.lower()) or last.output.endswith(("?", "\uff1f"))
        diagnosis = diagnose(tries, known=_WAITING if asks else _IDLE)
    return build_report(
        CHAIN_RULE,
        chain_reason(count, tries),
        tries,
        check="the loop that keeps the agent going",
        way_on="To go on, change the prompt or the work tree, or run `unspin allow`.",
        exemption=f"chain_limit = {limit * 2}",
        diagnosis=diagnosis,
    )


def warning(advice: str, reason: str) -> str:
    return own_text.warning(f"{advice} {reason}")


def handover(count: int, tries: Sequence[Attempt], blocker: Attempt | None, is_last: bool) -> str:
    """For a fresh session, which knows nothing of those before it."""
    last = tries[-1]
    lines = [f"Before you, {counted(count, last.tool)} on this job got nowhere. The last was a {last.call}."]
    if blocker:
        lines.append(f"Already tried: {quotation(blocker.call, 120)}, which gave {quotation(blocker.gist)}.")
    if last.output:
        lines.append(f"Its last words, quoted: {quotation(last.output, 300)}")
    if is_last:
        lines.append("If this one goes the same way, unspin halts the loop.")
    return warning(IN_A_CHAIN, " ".join(lines))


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
