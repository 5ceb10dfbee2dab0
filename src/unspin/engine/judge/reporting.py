"""From the records that prove a rule to a diagnosis and a report."""

from __future__ import annotations

from unspin.engine.judge.findings import exemption_for, finding_for
from unspin.engine.judge.history import History
from unspin.engine.judge.rules import Assessment, Stage
from unspin.engine.patterns import cues
from unspin.engine.policy import Policy
from unspin.engine.report import messages
from unspin.engine.report.attempts import Attempt
from unspin.engine.report.diagnosis import Diagnosis, diagnose
from unspin.engine.report.report import Report, build_report
from unspin.engine.text import one_line

_WAY_ON = "To go on, send the agent a message: that lifts the halt."


def diagnosis_of(assessment: Assessment, history: History, policy: Policy) -> Diagnosis:
    tries = [record.attempt for record in assessment.proof]
    edited = _edited(history, tries[0].number, tries[-1].number)
    return diagnose(tries, strict=policy.preset == "strict", rule=assessment.rule, edited=edited)


def message_of(found: Assessment, diagnosis: Diagnosis, history: History, *, refusing: bool) -> str:
    last, notes = found.proof[-1], []
    if last.outcome == "failure" and last.kind == "run" and cues.CHECK.regex.search(last.attempt.call):
        notes.append(messages.KEEP_THE_CHECK)
    if found.stage >= Stage.LAST_CALL and history.policy.mode == "enforce":
        notes.append(messages.HALT_IS_NEAR)
        if found.takes_reply and any(record.is_shell for record in history.records):
            notes.append(messages.WAY_ON)
    if refusing:
        return messages.refusal(found.reason, diagnosis, *notes)
    if found.stage is Stage.WARN:
        return messages.reassess(found.advice, found.reason, *notes)
    return messages.warning(found.reason, diagnosis, *notes)


def report_of(assessment: Assessment, diagnosis: Diagnosis, history: History, policy: Policy) -> Report:
    return build_report(
        assessment.rule,
        assessment.reason,
        _tries(assessment, history),
        way_on=_WAY_ON,
        exemption=exemption_for(assessment.proof, policy) + _higher_limit(assessment.setting, policy),
        diagnosis=diagnosis,
        finding=finding_for(assessment.proof, history.records),
    )


def limit_report(name: str, reason: str, history: History, policy: Policy) -> Report:
    """The report of a run that reached `max_steps` or `max_minutes`, and need not be stuck."""
    tries = [record.attempt for record in list(history.records)[-3:]]
    tries = [attempt if attempt.gist else attempt._replace(gist="(not kept)") for attempt in tries]
    diagnosis = diagnose(tries, rule="limit")
    exemption = f"{name} = {getattr(policy, name) * 2}"
    return build_report(
        name.replace("_", "-"), reason, tries, way_on=_WAY_ON, exemption=exemption, diagnosis=diagnosis
    )


def _higher_limit(setting: str, policy: Policy) -> str:
    return (
        f"\n# Or raise the limit that applied: {setting} = {getattr(policy, setting) * 2}" if setting else ""
    )


def _tries(assessment: Assessment, history: History) -> list[Attempt]:
    """The tries to show, with the step that first had the result and what was edited before each."""
    proof = list(assessment.proof)
    first = next(
        record
        for record in history.records
        if record.fingerprint == proof[0].fingerprint or record is proof[0]
    )
    if first is not proof[0] and not proof[0].progress and first.number > history.since:
        proof.insert(0, first)
    shown = {record.fingerprint: record.attempt for record in proof if record.attempt.gist}
    tries: list[Attempt] = []
    for record in proof:
        like = shown.get(record.fingerprint, record.attempt) if not record.attempt.gist else record.attempt
        edited = _edited(history, tries[-1].number, record.number) if tries else []
        note = record.attempt.note or (one_line(f"after editing {', '.join(edited)}", 200) if edited else "")
        tries.append(record.attempt._replace(output=like.output, gist=like.gist, note=note))
    return tries


def _edited(history: History, after: int, before: int) -> list[str]:
    paths = (record.edited_path for record in history.records if after < record.number < before)
    return list(dict.fromkeys(filter(None, paths)))
