"""The totals of a scan, and the sentences that the terminal and the page both open with."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from unspin.engine.policy import Policy
from unspin.engine.report.report import REVIEW_RULE, Report, is_about_steps
from unspin.engine.secrets import excerpt
from unspin.engine.text import counted, one_line
from unspin.scan.formats import FORMATS
from unspin.scan.results import FileResult, RunResult
from unspin.scan.spending import Cost
from unspin.support.units import dollars, duration
from unspin.transcripts.plain_text import PlainText

WORST_RUNS = 10


class SharedCause(NamedTuple):
    """Halts on the same result, whichever runs met it."""

    runs: int
    steps_after_halt: int
    pattern: str
    result: str


class Summary:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.files = self.runs = self.sessions = self.steps = 0
        self.verdicts: Counter[str] = Counter()
        self.patterns: Counter[str] = Counter()
        self.endings: Counter[str] = Counter()
        self.after_halt = Cost()
        self.estimated = False
        """Whether any of the dollars after a halt are not a host's own figure."""
        self.worst: list[RunResult] = []
        self.unselected = self.old_files = 0
        self.skipped_files = self.skipped_lines = self.files_cut_short = 0
        self._useful_after_halt = self._unchained = self._plain_texts = 0
        self._not_in_log: Counter[str] = Counter()
        self._unpriced: set[str] = set()
        self._causes: dict[str, SharedCause] = {}

    def add_file(self, result: FileResult) -> None:
        self.files += not result.unreadable
        self.skipped_files += result.unreadable
        self.skipped_lines += result.skipped_lines
        self.files_cut_short += result.cut_short is not None
        self.unselected += result.unselected
        self._plain_texts += any(run.format == PlainText.name for run in result.runs)

    def add_run(self, run: RunResult) -> None:
        self.runs += 1
        self.steps += run.spent.steps
        self.sessions += run.spent.sessions
        self.verdicts[verdict_of(run)] += 1
        self.endings[run.ending] += 1
        self._unchained += FORMATS[run.format].is_printed and not run.parent and not run.members
        if len(self.worst) < WORST_RUNS or severity(run) > severity(self.worst[-1]):
            contenders = [
                *self.worst,
                run._replace(timeline=None, page_steps=None, journal=[], spans=[], reviews=()),
            ]
            self.worst = sorted(contenders, key=severity, reverse=True)[:WORST_RUNS]
        if run.report:
            self._add_halt(run, run.report, run.after_halt)

    def _add_halt(self, run: RunResult, report: Report, cost: Cost) -> None:
        self.after_halt = self.after_halt.plus(cost)
        self.estimated |= run.cost_is_estimate and bool(cost.dollars)
        self._useful_after_halt += sum(bool(each.files) for each in run.journal[run.halts[0].records :])
        if cost.steps or cost.sessions:
            self._unpriced.update(run.unpriced)
            figures = {"time": cost.seconds, "token use": cost.tokens, "cost": run.unpriced or cost.dollars}
            self._not_in_log.update(name for name, figure in figures.items() if figure is None)
        self.patterns[report.diagnosis.pattern] += 1
        key, first = cause_key(report), SharedCause(0, 0, report.diagnosis.pattern, stuck_on(report))
        cause = self._causes.get(key, first)
        self._causes[key] = cause._replace(
            runs=cause.runs + 1, steps_after_halt=cause.steps_after_halt + cost.steps
        )

    def recurring_causes(self, limit: int) -> list[tuple[str, SharedCause]]:
        recurring = [(key, cause) for key, cause in self._causes.items() if cause.runs > 1]
        return sorted(recurring, key=lambda item: item[1][:2], reverse=True)[:limit]

    def headline(self) -> str:
        halted = self.verdicts["halted"]
        if not halted:
            return f"No run would have been halted, of {counted(self.runs, 'run')} scanned."
        return f"{halted:,} of {counted(self.runs, 'run')} got stuck and would have been halted."

    def scanned(self) -> str:
        sessions = self.sessions if self.sessions > self.runs else 0
        return and_list(counts_of(session=sessions, step=self.steps)) or "0 steps"

    def cost_sentence(self) -> str:
        if not self.verdicts["halted"]:
            return ""
        cost = self.after_halt
        parts = [counted(cost.sessions, "session")] if cost.sessions else []
        if cost.steps or not parts:
            parts.append(f"{counted(cost.steps, 'step')} ({cost.steps / max(self.steps, 1):.1%} of all)")
        if cost.seconds is not None:
            parts.append(duration(cost.seconds))
        if cost.tokens is not None:
            parts.append(counted(cost.tokens, "token"))
        price = f"{'an estimated ' if self.estimated else ''}{dollars(cost.dollars)}" if cost.dollars else ""
        return f"After the halt came {and_list(parts)}{price and f', which cost {price}'}."

    def notes(self) -> list[str]:
        """What a reader must know to trust the figures."""
        halted, notes = self.verdicts["halted"], []
        for count in sorted(set(self._not_in_log.values())):
            missing = [name for name, runs in self._not_in_log.items() if runs == count]
            whose = "the halted run" if halted == 1 else f"{count:,} of the {halted:,} halted runs"
            verb = "is" if len(missing) == 1 else "are"
            notes.append(
                f"The {and_list(missing)} {verb} not in the log of {whose}, and {verb} not estimated."
            )
        if self.estimated:
            notes.append(
                "Where a host gives no cost, tokens are priced at list prices; "
                "a turn's cost is shared out over its steps."
            )
        if self._unpriced:
            models = one_line(excerpt(and_list(sorted(self._unpriced)), 1000), 200)
            notes.append(f"No price is known for the model {models}, so its cost is missing here.")
        if useful := self._useful_after_halt:
            notes.append(
                f"Not all was waste: after the halt, {counted(useful, 'turn')} changed more than notes."
            )
        if self._plain_texts:
            notes.append(
                f"Read as plain text, with last words but no calls: {counted(self._plain_texts, 'file')}."
            )
        if self._unchained > 2:
            notes.append("Printed output names no prompt. If these sessions are one loop's, add --chain.")
        if self.policy.mode != "enforce":
            notes.append(
                f"The mode {self.policy.mode} never halts. --mode enforce shows what would be halted."
            )
        if left_out := counts_of(run=self.unselected, older_file=self.old_files):
            notes.append(f"Left out by --since or --project: {and_list(left_out)}.")
        return notes + ([skipped] if (skipped := self.skipped_sentence()) else [])

    def skipped_sentence(self) -> str:
        parts = counts_of(
            file=self.skipped_files, line=self.skipped_lines, damaged_file_end=self.files_cut_short
        )
        return f"Skipped {and_list(parts)}." if parts else ""


def verdict_of(run: RunResult) -> str:
    if run.halts:
        return "halted"
    return "blocked" if run.blocks else "warned" if run.warnings or run.is_chain_warned else "clear"


def severity(run: RunResult) -> tuple[float, ...]:
    after = run.after_halt
    return (
        *(bool(run.halts), after.dollars or 0, after.steps + after.sessions, run.ending != "clean"),
        *(len(run.blocks), len(run.warnings) + run.is_chain_warned, run.failed_steps),
    )


def cause_key(report: Report) -> str:
    last = report.tries[-1]
    # An empty result says nothing, so there the call is the cause.
    return (last.fingerprint or last.gist) if last.gist else report.command


def stuck_on(report: Report) -> str:
    if report.rule == REVIEW_RULE:
        return report.reason
    return report.tries[-1].gist or f"{'no output from ' * is_about_steps(report)}{report.command}"


def counts_of(**numbers: int) -> list[str]:
    """`counts_of(step=2, file=0)` is `["2 steps"]`. An underscore in a noun stands for a space."""
    return [counted(number, noun.replace("_", " ")) for noun, number in numbers.items() if number]


def and_list(parts: list[str]) -> str:
    """The parts as in a sentence: `a, b and c`."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
