"""The totals of a scan, and the sentences that the terminal and the page both open with."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from unspin.engine.policy import Policy
from unspin.engine.report.report import Report
from unspin.engine.text import counted
from unspin.scan.results import Cost, FileResult, RunResult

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
        self.files = self.runs = self.steps = 0
        self.verdicts: Counter[str] = Counter()
        self.patterns: Counter[str] = Counter()
        self.after_halt = Cost()
        self.worst: list[RunResult] = []
        self.unselected = self.old_files = 0
        self.skipped_files = self.skipped_lines = self.files_cut_short = 0
        self._timed = self._with_tokens = 0
        self._causes: dict[str, SharedCause] = {}

    def add(self, result: FileResult) -> None:
        self.files += not result.unreadable
        self.skipped_files += result.unreadable
        self.skipped_lines += result.skipped_lines
        self.files_cut_short += result.cut_short is not None
        self.unselected += result.unselected
        for run in result.runs:
            self._add_run(run)

    def _add_run(self, run: RunResult) -> None:
        self.runs += 1
        self.steps += run.steps
        self.verdicts[verdict_of(run)] += 1
        if len(self.worst) < WORST_RUNS or severity(run) > severity(self.worst[-1]):
            contenders = [*self.worst, run._replace(timeline=None, page_steps=None)]
            self.worst = sorted(contenders, key=severity, reverse=True)[:WORST_RUNS]
        if run.report:
            self._add_halt(run.report, run.after_halt)

    def _add_halt(self, report: Report, cost: Cost) -> None:
        self.after_halt = self.after_halt.plus(cost)
        self._timed += cost.seconds is not None or not cost.steps
        self._with_tokens += cost.tokens is not None or not cost.steps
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

    def cost_sentence(self) -> str:
        if not self.verdicts["halted"]:
            return ""
        cost = self.after_halt
        parts = [f"{counted(cost.steps, 'step')} ({cost.steps / max(self.steps, 1):.1%} of all)"]
        if cost.seconds is not None:
            parts.append(duration(cost.seconds))
        if cost.tokens is not None:
            parts.append(counted(cost.tokens, "token"))
        return f"After the halt came {_listed(parts)}."

    def notes(self) -> list[str]:
        """What a reader must know to trust the figures."""
        halted, notes = self.verdicts["halted"], []
        for what, known in (("Time", self._timed), ("Token use", self._with_tokens)):
            if known < halted:
                whose = (
                    "the halted run" if halted == 1 else f"{halted - known:,} of the {halted:,} halted runs"
                )
                notes.append(f"{what} is not in the log of {whose}, and is not estimated.")
        if self.policy.mode != "enforce":
            notes.append(
                f"The mode {self.policy.mode} never halts. --mode enforce shows what would be halted."
            )
        if left_out := _counts((self.unselected, "run"), (self.old_files, "older file")):
            notes.append(f"Left out by --since or --project: {left_out}.")
        return notes + ([skipped] if (skipped := self.skipped_sentence()) else [])

    def skipped_sentence(self) -> str:
        skipped = _counts(
            (self.skipped_files, "file"),
            (self.skipped_lines, "line"),
            (self.files_cut_short, "damaged file end"),
        )
        return f"Skipped {skipped}." if skipped else ""


def verdict_of(run: RunResult) -> str:
    if run.halt is not None:
        return "halted"
    return "blocked" if run.blocks else "warned" if run.warnings else "clear"


def severity(run: RunResult) -> tuple[int, ...]:
    return run.halt is not None, run.after_halt.steps, len(run.blocks), len(run.warnings), run.failed_steps


def cause_key(report: Report) -> str:
    last = report.tries[-1]
    # An empty result says nothing, so there the call is the cause.
    return last.fingerprint if last.gist else report.command


def stuck_on(report: Report) -> str:
    return report.tries[-1].gist or f"no output from {report.command}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return counted(round(seconds), "second")
    return counted(round(seconds / 60), "minute")


def _counts(*counts: tuple[int, str]) -> str:
    return _listed([counted(number, noun) for number, noun in counts if number])


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
