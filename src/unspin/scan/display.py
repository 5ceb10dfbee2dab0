"""A scan in the terminal: the progress bar and the summary."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from unspin.engine.report.report import CHAIN_RULE, REVIEW_RULE
from unspin.engine.secrets import excerpt
from unspin.engine.text import counted, one_line, printable
from unspin.scan.reports import handle_of, placed
from unspin.scan.results import RunResult
from unspin.scan.summary import Summary, stuck_on, verdict_of
from unspin.support.units import dollars

_CAUSES = 5
_BAR_AFTER_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_NARROWEST, _UNBOUNDED = 80, 2000
_FIGURES_WIDTH, _PROJECT_WIDTH, _ID_WIDTH = 22, 14, 20
_COLOURS = {"halted": "bold red", "blocked": "yellow", "warned": "yellow", "clear": "dim"}


def show_summary(summary: Summary, console: Console) -> None:
    def line(text: str, style: str = "") -> None:
        if text:
            console.print(text, style=style, soft_wrap=True)

    line(summary.headline(), "bold")
    line(summary.cost_sentence(), "bold")
    line(_milder_verdicts(summary))
    for note in summary.notes():
        line(note, "dim")
    flagged = [run for run in summary.worst if verdict_of(run) != "clear" or run.ending != "clean"]
    runs = summary.worst if summary.runs == len(summary.worst) else flagged
    if runs:
        line("\nRuns" if len(runs) == summary.runs else "\nWorst runs", "bold")
        _show_runs(runs, console)
    if summary.verdicts["halted"] > 1:
        line("\nCauses", "bold")
        line(", ".join(f"{pattern} {count:,}" for pattern, count in summary.patterns.most_common()))
    if causes := summary.recurring_causes(_CAUSES):
        table = _table(_figure("runs"), _figure("steps after"), Column("halted on the same result"))
        for _, cause in causes:
            result = one_line(cause.result, max(console.width, _NARROWEST) - 20)
            table.add_row(f"{cause.runs:,}", f"{cause.steps_after_halt:,}", result)
        console.print(*_lines_of(table, console), sep="\n", soft_wrap=True)
    line(_report_without_handle(summary.worst[0]) if summary.verdicts["halted"] else "")
    scanned = f"{summary.scanned()} in {counted(summary.files, 'file')}"
    line(f"\nScanned {scanned} with the preset {summary.policy.preset}.", "dim")
    if summary.verdicts["halted"] and (worst := handle_of(summary.worst[0])):
        line(f"The worst run's report: unspin report {printable(worst)}", "dim")


def _report_without_handle(run: RunResult) -> str:
    """The short report of a halt that `unspin report` cannot find, or else an empty text."""
    if run.report and (run.members or run.report.rule == REVIEW_RULE) and not handle_of(run):
        return "\n" + printable(placed(run.report, run).summary())
    return ""


def _milder_verdicts(summary: Summary) -> str:
    more = " more" if summary.verdicts["halted"] else ""
    blocked, warned = summary.verdicts["blocked"], summary.verdicts["warned"]
    counts = {
        f"{more} would have had a call blocked": blocked,
        f"{more} would only have been warned": warned,
        " ended stuck": summary.endings["stuck"],
        " bypassed a check": summary.endings["bypassed"],
    }
    return " ".join(f"{count:,}{what}." for what, count in counts.items() if count)


def _show_runs(runs: list[RunResult], console: Console) -> None:
    """A line for each run, and under a halted one what it was stuck on."""
    width = max(console.width, _NARROWEST)
    figures = _FIGURES_WIDTH + max(len(_verdict(run)) for run in runs) + max(len(_after(run)) for run in runs)
    has_projects = any(run.project for run in runs) and width - figures - _PROJECT_WIDTH >= _ID_WIDTH
    name_limit = width - figures - _PROJECT_WIDTH * has_projects
    columns = [Column("run"), _figure("steps"), _figure("failed"), Column("verdict")]
    columns.append(_figure("after" if runs[0].report else ""))
    columns.append(Column("project" if has_projects else ""))
    table = _table(*columns)
    for run in runs:
        table.add_row(
            _name(run, name_limit),
            f"{run.spent.steps:,}",
            f"{run.failed_steps:,}",
            Text(_verdict(run), _COLOURS[verdict_of(run)]),
            _after(run) if run.report else "",
            one_line(excerpt(os.path.basename(run.project or ""), 300), _PROJECT_WIDTH)
            if has_projects
            else "",
        )
    header, *rows = _lines_of(table, console)
    console.print(header, soft_wrap=True)
    for run, row in zip(runs, rows, strict=True):
        console.print(row, soft_wrap=True)
        if report := run.report or run.ending_report:
            outcome = f"{run.outcome}: " * (report.rule in (CHAIN_RULE, REVIEW_RULE))
            console.print(f"  {one_line(outcome + stuck_on(report), width - 2)}", style="dim", soft_wrap=True)


def _verdict(run: RunResult) -> str:
    if not run.halts:
        return verdict_of(run) if run.ending == "clean" else f"ended {run.ending}"
    halt = run.halts[0]
    return f"halted in session {halt.session:,}" if run.spent.sessions > 1 else f"halted at {halt.step:,}"


def _after(run: RunResult) -> str:
    after = run.after_halt
    amount = counted(after.sessions, "session") if after.sessions else counted(after.steps, "step")
    return f"{amount}, {'~' * run.cost_is_estimate}{dollars(after.dollars)}" if after.dollars else amount


def _name(run: RunResult, limit: int) -> str:
    """The run's name, shortened in the middle, since names tend to differ at both ends."""
    name = one_line(excerpt(run.run, 300), 300)
    return name if len(name) <= limit else f"{name[: limit // 2]}…{name[-((limit - 1) // 2) :]}"


def _lines_of(table: Table, console: Console) -> Iterator[Text]:
    """The table's lines, without the spaces that pad them, which wrap when pasted elsewhere."""
    for segments in console.render_lines(table, console.options.update_width(_UNBOUNDED), pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        yield line


def _table(*columns: Column) -> Table:
    return Table(*columns, box=None, pad_edge=False, header_style="dim")


def _figure(header: str) -> Column:
    return Column(header, justify="right", no_wrap=True)


@contextlib.contextmanager
def progress_bar(total_bytes: int, console: Console) -> Iterator[Callable[..., None]]:
    """A progress bar that appears only in a long scan. It has no thread, since workers may be forked.

    It is told how much is done, and by a later stage also its `total` and its `description`.
    """
    console.soft_wrap = True  # Messages now pass through it, and a path must stay in one piece.
    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False)
    task = bar.add_task("Scanning", total=total_bytes or None)
    next_drawing = time.monotonic() + _BAR_AFTER_SECONDS

    def show(done: int, total: int | None = None, description: str | None = None) -> None:
        nonlocal next_drawing
        if time.monotonic() >= next_drawing:
            next_drawing = time.monotonic() + _REDRAW_SECONDS
            bar.start()
            bar.update(task, completed=done, total=total, description=description, refresh=True)

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
