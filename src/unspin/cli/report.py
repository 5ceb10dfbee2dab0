"""The commands that look up halts and overrule them: `report`, `answer`, `allow`, `pause`, `setbacks`."""

from __future__ import annotations

from typing import Annotated

import typer

from unspin.cli.terminal import JsonFlag, complain, flag, say, say_json, say_table
from unspin.engine.text import one_line
from unspin.plain_cli import commands
from unspin.reports.halts import grouped_setbacks
from unspin.support.paths import working_folder

RunArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="RUN",
        help="An id from `unspin status` or `unspin scan`, a transcript or a folder. Default: the latest.",
    ),
]


def report_command(
    run: RunArgument = None,
    check: Annotated[str | None, typer.Option(metavar="NAME", help="A named check's latest stop.")] = None,
    ledger: Annotated[str | None, typer.Option(metavar="PATH", help="With --check: its ledger.")] = None,
    reviews: Annotated[bool, flag("--reviews", "Show what the reviewer was sent, and its answers.")] = False,
    as_json: JsonFlag = False,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write a page that shows every session.")
    ] = None,
) -> None:
    """Show how the latest run ended, and what it needs from you.

    It prints Markdown: the summary of a loop, or why a session was halted or
    warned. It also covers named checks, dispatches and .loop files.

    Example: unspin report > halt.md
    """
    commands.report(run, check=check, ledger=ledger, reviews=reviews, as_json=as_json, html=html)


def allow_command(
    run: RunArgument = None,
    halt: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Which of the run's halts, as its report says. Default: the last."),
    ] = None,
    dry_run: Annotated[bool, flag("--dry-run", "Show what would be recorded, and change nothing.")] = False,
) -> None:
    """Lift a wrong halt, and let the same thing pass from now on.

    The failure is recorded as expected in the project's unspin.toml.
    Any other failure of the same command still counts.

    Example: unspin allow
    """
    commands.allow(run, halt=halt, dry_run=dry_run)


def answer_command(
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="Your answer. Default: read it from stdin.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="The run that asked. Default: this project's latest.")
    ] = None,
) -> None:
    """Answer an agent's question, so that its run can go on.

    This lifts its halt. The next sessions are told the question and your
    answer, until the work has moved on.

    Example: unspin answer "Use Parquet."
    """
    commands.answer(text, run=run)


def pause_command(
    duration: Annotated[
        list[str] | None, typer.Argument(metavar="DURATION", help="Such as 20m, 2h or 1d. Default: an hour.")
    ] = None,
    end: Annotated[bool, flag("--end", "End the pause now.")] = False,
) -> None:
    """Switch unspin off in this project for a while.

    Example: unspin pause 20m
    """
    commands.pause(" ".join(duration or ()), end=end)


def setbacks_command(as_json: JsonFlag = False) -> None:
    """List this project's past halts, the most frequent first.

    They are grouped by place and cause, and come from dispatches, .loop
    files, named checks and hooks.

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
