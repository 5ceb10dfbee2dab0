"""What a report offers for `unspin.toml` if its halt was wrong. That file is committed."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from unspin.engine.events import Step
from unspin.engine.judge.entries import entries_for, fingerprint_in, without_secrets
from unspin.engine.judge.records import WANTED, Record
from unspin.engine.observe.observation import observe
from unspin.engine.policy import Policy
from unspin.engine.report.report import REVIEW_RULE, Report

_NO_ECHO, _NO_VALUES, _SUBJECT = 1, 2, 3
"""Places in `Entries.widening`."""
_MOST_CALLS = 8


def finding_for(proof: Sequence[Record], recent: Sequence[Record]) -> str:
    """The narrowest entries for `expected` that cover the proof and its next rounds, one a line."""
    span = [each for each in recent if each.number >= proof[0].number]
    calls = Counter(each.key for each in span)
    # The pauses and looks that come round between the tries are part of the loop. Another failure is not.
    between = [each for each in span if calls[each.key] > 1 and not each.failed]
    steps = [each for each in (*proof, *between) if each.entries.widening and each.excuse not in WANTED]
    chosen: list[str] = []
    for level in (_SUBJECT, _NO_VALUES, _NO_ECHO):
        covered: dict[str, set[str]] = defaultdict(set)
        for step in steps:
            # Calls that come round again show no need to exempt all of their tool.
            if level != _SUBJECT or step.failed or calls[step.key] == 1:
                covered[_fingerprint(step, level)].add(_fingerprint(step, level - 1))
        wider = [each for each in steps if len(covered[_fingerprint(each, level)]) >= _enough(each, level)]
        chosen += [each.entries.widening[level] for each in wider]
        steps = [each for each in steps if each not in wider]
    return _one_a_line([*chosen, *(entry for each in steps for entry in each.entries.exact)])


def finding_in(report: Report) -> list[str]:
    """The report's entries for `expected`. 0.2.0 stored a tool's own text, so those are made anew."""
    entries = report.finding.splitlines()
    if report.rule == REVIEW_RULE or all(map(fingerprint_in, entries)):
        return entries
    entries = []
    for attempt in report.tries:
        arguments = {"command": attempt.call}
        with suppress(ValueError):
            arguments = json.loads(attempt.call) if attempt.call.startswith("{") else arguments
        has_failed = attempt.outcome in ("failure", "blocked")
        entries += entries_for(observe(Step(attempt.tool, arguments, attempt.output, error=has_failed))).exact
    return _one_a_line(entries).splitlines()


def exemption_for(records: Sequence[Record], policy: Policy) -> str:
    """Lines for `unspin.toml` that exempt these calls, whatever they show."""
    commands = [each.entries.call for each in records if each.is_shell and each.entries.call]
    # To exempt an edit tool would hide every loop of edits.
    tools = [each.attempt.tool for each in records if not (each.is_shell or each.kind == "edit")]
    lines = [
        _setting("ignore_commands", policy.ignore_commands, commands),
        _setting("ignore_tools", policy.ignore_tools, tools),
    ]
    return "\n".join(filter(None, lines))


def _enough(step: Record, level: int) -> int:
    """How many narrower entries under one wider entry show that the next step will differ again."""
    return 2 if level == _NO_ECHO and not step.failed else 3


def _fingerprint(step: Record, level: int) -> str:
    return fingerprint_in(step.entries.widening[level])


def _one_a_line(entries: Iterable[str]) -> str:
    return "\n".join(map(without_secrets, {fingerprint_in(entry): entry for entry in entries}.values()))


def _setting(name: str, present: Sequence[str], added: list[str]) -> str:
    # Those that are present may come from the person's own file, which is not committed.
    line = f"{name} = {json.dumps(list(dict.fromkeys(added))[-_MOST_CALLS:], ensure_ascii=False)}"
    return line + "  # beside the entries that you have" * bool(present) if added else ""
