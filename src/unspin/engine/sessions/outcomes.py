"""Why a run ended, and the report of a loop whose sessions went idle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from unspin.engine.patterns import cues
from unspin.engine.patterns.causes import IDLE_LOOP
from unspin.engine.report.attempts import Attempt
from unspin.engine.report.diagnosis import diagnose, quotation
from unspin.engine.report.report import CHAIN_RULE, Report, build_report
from unspin.engine.report.turns import IN_A_CHAIN, warning
from unspin.engine.sessions.grouping import words_of
from unspin.engine.sessions.record import SessionRecord
from unspin.engine.text import counted, one_line

RunOutcome = Literal["finished", "done", "blocked", "circling", "idle", "host-error", "silent", "budget"]

_REASONS = {
    "done": "The agent says that the work is done, and {} in a row changed nothing.",
    "blocked": "The agent cannot go on without a person, and {} in a row changed nothing.",
    "circling": "{} in a row only brought back what had been there before.",
    "idle": "{} in a row changed nothing and found nothing new.",
    "host-error": "{} in a row got nowhere, and the host gives an error that will not pass.",
}


def outcome_of(idle: Sequence[SessionRecord], failure: Attempt | None = None) -> RunOutcome:
    """Why these idle sessions, the last of which ended on `failure`, got nowhere. In doubt, `idle`."""
    last = idle[-1]
    if last.result == "error":
        return "host-error"
    claims = Counter(
        "blocked" if each.question else "done" for each in idle[::-1] if each.question or each.says_done
    )
    claim = claims.most_common(1)[0][0] if claims else ""
    is_refused = 2 * sum(bool(each.refused) for each in idle) >= len(idle)
    if claim == "blocked" or is_refused:
        return "blocked"
    if 2 * sum(each.went_back for each in idle) > len(idle):
        return "circling"
    if failure and not claim and 2 * sum(bool(each.failure) for each in idle) > len(idle):
        return "blocked" if diagnose([failure]).escalate_to_human else "idle"
    is_refuted = failure is not None and cues.CHECK.regex.search(failure.call)
    return "done" if claim and not is_refuted else "idle"


def first_to_ask(journal: Sequence[SessionRecord]) -> SessionRecord | None:
    """The session that first put the question on which the journal ends. Later ones may only refer to it."""
    records = [each for each in reversed(journal) if not each.is_aside and each.result != "error"]
    idle = list(takewhile(lambda each: each.result != "progress", records))
    first = next((each for each in reversed(idle) if each.question), None)
    for earlier in records[len(idle) :]:
        if not earlier.question or (first and not _leads_to(earlier.question, first.question)):
            break
        first = earlier
    return first


def _leads_to(earlier: str, later: str) -> bool:
    ours, theirs = set(words_of(earlier)), set(words_of(later))
    return 2 * len(ours & theirs) >= min(len(ours), len(theirs)) or ("?" in earlier and "?" not in later)


def idle_report(
    count: int, idle: Sequence[SessionRecord], outcome: RunOutcome, failure: Attempt | None, limit: int
) -> Report:
    tries = [as_try(record) for record in idle]
    blocker = tries[-1]._replace(outcome="blocked") if outcome == "host-error" else failure
    if (
        blocker
        and outcome in ("blocked", "host-error")
        and (found := diagnose([blocker] * len(tries))).escalate_to_human
    ):
        diagnosis = found
    else:
        diagnosis = diagnose(tries, known=IDLE_LOOP[outcome])
    report = build_report(
        CHAIN_RULE,
        _REASONS[outcome].format(_sessions(count, idle[-1])),
        tries,
        check="the loop that keeps the agent going",
        way_on="To go on, change the prompt or the project's files, or run `unspin allow`.",
        exemption=f"chain_limit = {limit * 2}",
        diagnosis=diagnosis,
    )
    return report._replace(outcome=outcome)


def idle_reason(count: int, last: SessionRecord) -> str:
    return _REASONS["idle"].format(_sessions(count, last))


def handover(count: int, last: SessionRecord, failure: Attempt | None, is_last: bool) -> str:
    """The note that tells a fresh session of the idle ones before it."""
    lines = [f"Before you, {_sessions(count, last)} on this job got nowhere. The last: {last.why}."]
    if failure:
        lines.append(f"Already tried: {quotation(failure.call, 120)}, which gave {quotation(failure.gist)}.")
    if last.last_words:
        lines.append(f"Its last words, quoted: {quotation(last.last_words, 300)}")
    if is_last:
        lines.append("If this one goes the same way, unspin halts the loop.")
    return warning(IN_A_CHAIN, " ".join(lines))


def _sessions(count: int, last: SessionRecord) -> str:
    return counted(count, "turn" if last.continued else "session")


def as_try(record: SessionRecord) -> Attempt:
    kind, words = "turn" if record.continued else "session", record.last_words
    call = f"{kind} {record.number} {'failed' if record.result == 'error' else record.why}"
    return Attempt(
        record.number,
        kind,
        call,
        "failure" if record.result == "error" else "success",
        words,
        one_line(words),
        "",
    )
