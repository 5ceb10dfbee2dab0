"""The commands that look up halts: `report` and `setbacks`."""

from __future__ import annotations

import os
from typing import Annotated

import typer

from unspin.cli.terminal import JsonFlag, complain, say, say_json, say_table
from unspin.engine.report.report import Report
from unspin.engine.text import one_line
from unspin.errors import BadInput
from unspin.halts import grouped_setbacks, halt_of_run, latest_halt
from unspin.live.store import KEEP_DAYS, Halt
from unspin.settings import load_settings
from unspin.strikes.reports import report_of_check
from unspin.support.paths import working_folder


def report_command(
    run: Annotated[
        str | None,
        typer.Argument(
            metavar="RUN", help="A run from `unspin status`, a host's session id, or a transcript file."
        ),
    ] = None,
    check: Annotated[str | None, typer.Option(metavar="NAME", help="A named check's latest stop.")] = None,
    ledger: Annotated[str | None, typer.Option(metavar="PATH", help="With --check: its ledger.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the whole report of a halt, by default the latest, as Markdown.

    Example: unspin report > halt.md
    """
    if run and check:
        raise BadInput("give either a run or --check, not both")
    if ledger and not check:
        raise BadInput("--ledger goes with --check NAME")
    if check:
        _show(report_of_check(check, ledger), as_json)
    elif run and os.path.isfile(run):
        _show_transcript(run, as_json)
    elif halt := halt_of_run(run) if run else latest_halt(working_folder()):
        _show_halt(halt, as_json)
    else:
        complain(f"No run has been halted in the last {KEEP_DAYS} days.")


def _show_transcript(path: str, as_json: bool) -> None:
    from unspin.scan.reports import reports_in  # slow to import

    reports = reports_in(path, load_settings(working_folder()).policy)
    if not reports:
        complain(f"No run in {path} would have been halted.")
    for name, report in reports:
        complain(f"Run {name} in {path} would have been halted:")
        _show(report, as_json, run=name, file=path)


def _show_halt(halt: Halt, as_json: bool) -> None:
    who = "Sub-agent run" if halt.agent else "Run"
    what = "was halted" if halt.enforced else "went on, but `enforce` mode would have halted it"
    complain(f"{who} {halt.run} ({halt.host}, in {halt.project}) {what}:")
    facts = {key: value for key, value in halt._asdict().items() if key not in ("tags", "report")}
    _show(halt.report, as_json, **facts)


def _show(report: Report, as_json: bool, /, **facts: object) -> None:
    if as_json:
        say_json({**report.to_dict(), **facts})
    else:
        say(report.markdown().rstrip("\n"))


def setbacks_command(as_json: JsonFlag = False) -> None:
    """List this project's halts by place and cause, the recurring ones first.

    They come from dispatches, loops, strikes and hooks alike.

    Example: unspin setbacks --json
    """
    groups, problems = grouped_setbacks(working_folder())
    for problem in problems:
        complain(f"unspin: {problem}")
    rows = [group.to_dict() for group in groups]
    if as_json:
        for row in rows:
            say_json(row)
    elif rows:
        say_table(
            ("times", "source", "place", "cause", "last", "last error"),
            (
                (
                    row["count"],
                    row["source"],
                    one_line(row["place"], 50),
                    row["cause"],
                    (row["last"] or "")[:10],
                    one_line(row["error"], 80),
                )
                for row in rows
            ),
        )
    else:
        say("No setbacks in this project.")
