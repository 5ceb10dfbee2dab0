"""The report of a halt, in five parts. Every door shows this one."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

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
        return _stored(self) | {"tries": [*map(_stored, self.tries)], "diagnosis": _stored(self.diagnosis)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Report:
        tries = tuple(checked(_restored(Attempt, attempt)) for attempt in stored["tries"])
        if not tries:
            raise ValueError("a report has no tries")
        return _restored(
            Report, {**stored, "tries": tries, "diagnosis": _restored(Diagnosis, stored["diagnosis"])}
        )

    def __str__(self) -> str:
        return self.markdown()


# What earlier releases stored, field by field. A field may be renamed; its key and its place may not change.
_KEYS: dict[type, str] = {
    Report: "rule reason check command output tries diagnosis needed way_on exemption",
    Attempt: "number tool call outcome output gist fingerprint note",
    Diagnosis: "pattern attempts last_action root_cause corrective_action escalate_to_human confidence proof"
    " needed",
}
_Part = TypeVar("_Part", Report, Attempt, Diagnosis)


def _stored(part: _Part) -> dict[str, Any]:
    return dict(zip(_KEYS[type(part)].split(), part, strict=True))


def _restored(kind: type[_Part], stored: Mapping[str, Any]) -> _Part:
    fields = zip(_KEYS[kind].split(), kind._fields, strict=True)
    return kind(**{field: stored[key] for key, field in fields if key in stored})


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
