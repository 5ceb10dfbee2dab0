"""The report of a halt, or of a run that ended badly, in five parts. Every surface shows this one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from unspin.engine.report.attempts import Attempt, checked, failure_among
from unspin.engine.report.diagnosis import Diagnosis, diagnose
from unspin.engine.report.markdown import code, fenced, prose
from unspin.engine.secrets import excerpt
from unspin.engine.text import digest, one_line

CHAIN_RULE = "fruitless-chain"
"""The session rule. Its tries are whole turns, and their output is the agent's last words."""
REVIEW_RULE = "review"
LIMIT_RULES = "max-"
OPINION = "the reviewer says {} of task {}"
"""The finding of the reviewer's halt, from its word and the task's mark."""
HALTED = "Halted"
WITHHELD = "Would have halted"
WARNED = "Warned"
STUCK = "Ended stuck"
BYPASSED = "Ended by bypassing a check"
_OPENINGS = {
    HALTED: "unspin halted this run",
    WITHHELD: "unspin would have halted this run",
    WARNED: "unspin warned this run",
    STUCK: "unspin saw this run end stuck",
    BYPASSED: "unspin saw this run end by bypassing a check",
}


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
    heading: str = HALTED
    """What became of the run."""
    finding: str = ""
    """What `unspin allow` records as expected, if the halt was wrong."""
    project: str = ""
    host: str = ""
    when: str = ""
    run: str = ""
    spent: str = ""
    resume: str = ""
    """The command that resumes the session."""
    outcome: str = ""
    """Why it was halted: `done`, `blocked`, `circling`, `idle`, `host-error` or `budget`."""
    halt: str = ""
    """Its id for `unspin allow --halt`, where the run's alone could mean another halt."""

    def summary(self) -> str:
        """A few lines, for a host's own display or an exception."""
        last = _failing(self.tries)
        lines = [f"{_OPENINGS.get(self.heading, f'unspin: {self.heading}')} ({self.rule}): {self.reason}"]
        if is_about_a_call(self):
            lines += [
                f"Call: {one_line(_named(last.tool, self.command))}",
                f"Result: {last.gist or '(no output)'}",
                f"Likely cause ({self.diagnosis.pattern}): {self.diagnosis.root_cause}",
            ]
        elif self.rule == CHAIN_RULE and last.gist:
            lines.append(f"Last words: {last.gist}")
        lines += [
            f"Needed from you: {self.needed}",
            *(f"{label}: {one_line(fact, 1000)}" for label, fact in self._facts()),
        ]
        return "\n".join(lines)

    def markdown(self) -> str:
        parts = [
            f"# {self.heading}: {prose(self.rule)}",
            prose(self.reason),
            "\n".join(f"- {label}: {code(fact)}" for label, fact in self._facts()),
            *(self._four_parts() if is_about_a_call(self) else self._last_sessions()),
            prose(self.needed),
            *map(prose, self.way_on.split("\n\n")),
            *self._overruling(),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def _four_parts(self) -> list[str]:
        """The first four parts of the report, and the heading of the fifth."""
        diagnosis, has_failed = self.diagnosis, failure_among(self.tries) or self.heading == BYPASSED
        return [
            "## 1. The check and the command",
            code(self.check),
            fenced(self.command),
            "## 2. The failing output" if has_failed else "## 2. The output, which showed nothing new",
            fenced(self.output or "(no output)"),
            "## 3. Each try and what it showed",
            "\n".join(map(_try_line, self.tries)),
            "## 4. The likely cause",
            f"{diagnosis.pattern}, {diagnosis.confidence} confidence. {prose(diagnosis.root_cause)}",
            f"What would prove it: {prose(diagnosis.proof)}",
            "## 5. What is needed from a person",
        ]

    def _last_sessions(self) -> list[str]:
        if self.rule != CHAIN_RULE:
            return []
        lines = (
            f"- {prose(each.call)}" + (f": {code(each.gist)}" if each.gist else "") for each in self.tries
        )
        return ["\n".join(lines), *(["The agent's last words:", fenced(self.output)] if self.output else [])]

    def _facts(self) -> list[tuple[str, str]]:
        """Where and when, as far as it is known."""
        labels = ("Project", "Host", "Time", "Run", "Spent", "Resume")
        facts = (self.project, self.host, self.when, self.run, self.spent, self.resume)
        return [(label, fact) for label, fact in zip(labels, facts, strict=True) if fact]

    def _overruling(self) -> list[str]:
        wrong = "If this halt was wrong" if self.heading == HALTED else "If unspin was wrong"
        setting = "add this to `unspin.toml` (in Python, to the `Policy`):"
        # The agent or its host has said so itself.
        if self.outcome in ("done", "blocked", "host-error") and self.rule != REVIEW_RULE:
            return []
        exemption = safe_exemption(self)
        if not self.finding:
            return [f"{wrong}, {setting}", fenced(exemption)] if exemption else []
        allow = code(allow_command(self))
        parts = [f"{wrong}, run {allow}. It records this one finding as expected; any other still counts."]
        wider = [f"To exempt the call whatever it shows, {setting}", fenced(exemption)]
        return parts + wider if exemption else parts

    def to_dict(self) -> dict[str, Any]:
        """The fields that came after 0.1.0 are left out while they say nothing."""
        unsaid = {name for name, default in self._field_defaults.items() if getattr(self, name) == default}
        said = {
            key: value for key, value in self._asdict().items() if key == "exemption" or key not in unsaid
        }
        return said | {
            "tries": [each._asdict() for each in self.tries],
            "diagnosis": self.diagnosis._asdict(),
        }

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


_Part = TypeVar("_Part", Report, Attempt, Diagnosis)


def _restored(kind: type[_Part], stored: Mapping[str, Any]) -> _Part:
    """The names of the fields are stored keys, so none may change."""
    return kind(**{name: stored[name] for name in kind._fields if name in stored})


def build_report(
    rule: str,
    reason: str,
    tries: Sequence[Attempt],
    *,
    way_on: str,
    check: str = "",
    exemption: str = "",
    diagnosis: Diagnosis | None = None,
    heading: str = HALTED,
    finding: str = "",
) -> Report:
    """The report on `tries`, of which there is at least one. The latest failure is the one that it shows."""
    diagnosis = diagnosis or diagnose(tries)
    last = _failing(tries)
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
        heading=heading,
        finding=finding,
    )


def is_about_a_call(report: Report) -> bool:
    """Whether the report is about a failing call, and not about sessions or a budget."""
    is_about_sessions = report.rule in (CHAIN_RULE, REVIEW_RULE, "host-error", "silent")
    return not (is_about_sessions or report.rule.startswith(LIMIT_RULES))


def is_about_steps(report: Report) -> bool:
    """Whether its tries are calls. Otherwise they are sessions, or stand for the whole run."""
    return is_about_a_call(report) or bool(report.tries[-1].fingerprint)


def id_of(halt: Report) -> str:
    """An id that, unlike a count of halts or steps, still holds after another halt has been allowed."""
    if halt.rule == REVIEW_RULE and halt.finding:  # It spells the finding, since no replay finds this halt.
        *_, word, _, _, mark = halt.finding.split()
        return f"{word}-{mark}"
    return f"{digest(halt.finding or ''.join(each.call + each.output for each in halt.tries)):08x}"


def allow_command(report: Report) -> str:
    return f"unspin allow {report.run}" + f" --halt {report.halt}" * bool(report.halt)


def safe_exemption(report: Report) -> str:
    """The report's exemption, unless it is a command's own text from 0.2.0, which may hold a secret."""
    is_text = report.exemption.startswith("ignore_commands") and " #v" not in report.exemption
    return "" if is_text else report.exemption


def higher_limit(report: Report) -> str:
    """The setting that would have put off a halt by a limit, which has no finding."""
    return "" if is_about_a_call(report) else report.exemption


def with_outcome(halt: Report) -> Report:
    """The halt with an outcome filled in, which step rules and halts stored by 0.2.0 lack."""
    by_rule = (
        "budget" if halt.rule.startswith(LIMIT_RULES) else "idle" if halt.rule == CHAIN_RULE else "circling"
    )
    return halt._replace(outcome=halt.outcome or by_rule)


def _failing(tries: Sequence[Attempt]) -> Attempt:
    """The try to show: the last, or the latest failure if the last has no output."""
    return tries[-1] if tries[-1].gist else failure_among(tries) or tries[-1]


def _try_line(attempt: Attempt) -> str:
    shown = code(attempt.gist) if attempt.gist else "no output"
    note = f" ({prose(one_line(attempt.note, 300))})" if attempt.note else ""
    call = code(one_line(_named(attempt.tool, attempt.call), 100))
    # The outcome `blocked` would read as if unspin had done it.
    outcome = "turned away" if attempt.outcome == "blocked" else attempt.outcome
    return f"- {attempt.number}: {call}: {outcome}, {shown}{note}"


def _named(tool: str, call: str) -> str:
    """The call as it is shown: a command alone, or arguments after their tool's name."""
    return f"{tool} {call}" if call.startswith(("{", "[", "(", "None")) else call
