"""Why a try failed, and whether the failures still show anything new."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from unspin.engine.checker import assess
from unspin.engine.report.attempts import Attempt, failed_attempt
from unspin.engine.report.diagnosis import Diagnosis, diagnose
from unspin.loops.model import Check, Loop
from unspin.loops.outline import describe_check
from unspin.process.commands import NOT_RUN_BY_SHELL, Finished

_PERSON = "person"
_NOT_FOUND = re.compile(r"(?m): ([^\s/:]++): (?:command )?not found$")


class FailedTry(NamedTuple):
    check: str
    how: str
    """A few words, such as `exit 1`."""
    command: str
    output: str
    exit_code: int | None = None
    tool: str = "shell"

    def attempt(self, number: int, note: str) -> Attempt:
        return failed_attempt(self.command, self.output, self.exit_code, number, note, self.tool)


def refusal(gate: str, remark: str) -> FailedTry:
    said = f"The person said no: {remark}" if remark else "The person said no."
    return FailedTry(gate, "refused", gate, said, tool=_PERSON)


def failure_of_check(check: Check, command: str, finished: Finished, run: int) -> FailedTry | None:
    output = finished.output
    if finished.ending != "exited":
        how = "ran past its timeout" if finished.ending == "timed-out" else "did not run to its end"
        output = f"{output}\nunspin: the check {how}".lstrip("\n")
    elif finished.exit_code:
        how = f"exit {finished.exit_code}"
    elif check.kind == "finds_nothing" and output:
        how = "printed something"
    else:
        return None
    if check.times > 1:
        how += f" on run {run} of {check.times}"
    return FailedTry(describe_check(check), how, command, output, finished.exit_code)


def cannot_start(failure: FailedTry, tries: Sequence[Attempt], *, may_install: bool) -> bool:
    """Whether the shell cannot run the check. One that the agent may yet supply gets a second try."""
    if failure.exit_code not in NOT_RUN_BY_SHELL:
        return False
    missing = _NOT_FOUND.search(failure.output[-2000:])
    is_own_program = missing is not None and missing[1] in failure.command.split()
    is_again = len(tries) > 1 and _identity(tries[-1]) == _identity(tries[-2])
    return is_again or (is_own_program and not may_install)


def diagnosis_of(loop: Loop, tries: Sequence[Attempt]) -> Diagnosis:
    """The diagnosis of a loop's failed tries, which allows for the agent's edits between them."""
    return diagnose(tries, rule="thrash" if loop.acts else "")


def like_the_last(tries: Sequence[Attempt]) -> list[Attempt]:
    return [attempt for attempt in tries if _identity(attempt) == _identity(tries[-1])]


def stall_in(tries: Sequence[Attempt]) -> str | None:
    """Why the tries count as stalled, if they do. A person's refusals are not counted."""
    labelled: list[dict[str, object]] = []
    first_seen: dict[tuple[str, str], int] = {}
    for attempt in tries:
        if attempt.tool == _PERSON:
            labelled.clear()
            continue
        first = first_seen.setdefault(_identity(attempt), attempt.number)
        labels: dict[str, object] = dict.fromkeys(("goal", "context", "approach", "hypothesis"), "the loop")
        labels |= {"outcome": "failure", "failure": f"as on try {first}"}
        # A new failure is progress, and is also the first of its kind in the count that starts there.
        if first == attempt.number:
            labelled.append({**labels, "progress": True, "evidence": "a new failure"})
        labelled.append({**labels, "progress": False})
    decision = assess(labelled)
    return decision["reason"] if decision["status"] == "stalled" else None


def _identity(attempt: Attempt) -> tuple[str, str]:
    """What tells failures apart: the command too, since all empty outputs have one fingerprint."""
    return attempt.call, attempt.fingerprint
