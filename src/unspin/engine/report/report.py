"""The report of a halt, in five parts. Every door shows this one."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from unspin.engine.report.attempts import Attempt, checked
from unspin.engine.report.diagnosis import Diagnosis, diagnose
from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line


class Report(NamedTuple):
    rule: str
    reason: str
    """Why the run was halted, in a sentence."""
    check: str
    """What kept failing: a check's name, or else the tool."""
    command: str
    output: str
    tries: tuple[Attempt, ...]
    diagnosis: Diagnosis
    needed: str
    """What is needed from a person."""
    way_on: str
    """How to go on."""
    exemption: str = ""
    """The line for `unspin.toml` that exempts this call, if the halt was wrong."""

    def summary(self) -> str:
        """A few lines, for a host's own display or an exception."""
        lines = [
            f"unspin halted this run ({self.rule}): {self.reason}",
            f"Call: {one_line(_named(self.tries[-1].tool, self.command))}",
            f"Result: {self.tries[-1].gist or '(no output)'}",
            f"Likely cause ({self.diagnosis.pattern}): {self.diagnosis.root_cause}",
            f"Needed from you: {self.needed}",
        ]
        return "\n".join(lines)

    def markdown(self) -> str:
        diagnosis = self.diagnosis
        parts = [
            f"# Halted: {self.rule}",
            self.reason,
            "## 1. The check and the command",
            _code(self.check),
            _fenced(self.command),
            "## 2. The failing output",
            _fenced(self.output or "(no output)"),
            "## 3. Each try and what it showed",
            "\n".join(map(_try_line, self.tries)),
            "## 4. The likely cause",
            f"{diagnosis.pattern}, {diagnosis.confidence} confidence. {diagnosis.root_cause}",
            f"What would prove it: {diagnosis.proof}",
            "## 5. What is needed from a person",
            self.needed,
            self.way_on,
        ]
        if self.exemption:
            advice = "If this halt was wrong, add this to `unspin.toml` (in Python, to the `Policy`):"
            parts += [advice, _fenced(self.exemption)]
        return "\n\n".join(parts) + "\n"

    def to_dict(self) -> dict[str, Any]:
        tries = [attempt._asdict() for attempt in self.tries]
        return {**self._asdict(), "tries": tries, "diagnosis": self.diagnosis._asdict()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Report:
        tries = tuple(checked(Attempt(**attempt)) for attempt in stored["tries"])
        if not tries:
            raise ValueError("a report has no tries")
        return cls(**{**stored, "tries": tries, "diagnosis": Diagnosis(**stored["diagnosis"])})

    def __str__(self) -> str:
        return self.markdown()


def build_report(
    rule: str,
    reason: str,
    tries: Sequence[Attempt],
    *,
    way_on: str,
    check: str = "",
    exemption: str = "",
    diagnosis: Diagnosis | None = None,
) -> Report:
    """The report on `tries`, of which there is at least one. The last is the one that fails."""
    diagnosis = diagnosis or diagnose(tries)
    last = tries[-1]
    return Report(
        rule=rule,
        reason=excerpt(reason, 1000),
        check=excerpt(check or last.tool, 300),
        command=last.call,
        output=last.output,
        tries=tuple(tries),
        diagnosis=diagnosis,
        needed=diagnosis.needed or diagnosis.corrective_action,
        way_on=way_on,
        exemption=exemption,
    )


def _try_line(attempt: Attempt) -> str:
    shown = _code(attempt.gist) if attempt.gist else "no output"
    note = f" ({one_line(attempt.note, 300)})" if attempt.note else ""
    call = _code(one_line(_named(attempt.tool, attempt.call), 100))
    # The outcome `blocked` would read as if unspin had done it.
    outcome = "turned away" if attempt.outcome == "blocked" else attempt.outcome
    return f"- {attempt.number}: {call}: {outcome}, {shown}{note}"


def _named(tool: str, call: str) -> str:
    """A command speaks for itself. Bare arguments do not."""
    return f"{tool} {call}" if call.startswith(("{", "[", "(", "None")) else call


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0) if "`" in text else 0


def _code(text: str) -> str:
    ticks = "`" * (_longest_backticks(text) + 1)
    padding = " " if len(ticks) > 1 else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def _fenced(text: str) -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}\n{text}\n{fence}"
