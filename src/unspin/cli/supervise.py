"""`unspin supervise`."""

from __future__ import annotations

from typing import Annotated

import typer

from unspin.cli.terminal import complain, flag
from unspin.supervise import SuperviseOptions, supervise


def command(
    arguments: Annotated[
        list[str],
        typer.Argument(metavar="COMMAND", help="After --, the agent's command, or a script that loops it."),
    ],
    max_cost: Annotated[
        float | None,
        typer.Option(
            metavar="DOLLARS", help="Halt when all sessions and sub-agents have cost this. An estimate."
        ),
    ] = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(metavar="N", help="Halt when they have used this many tokens, cached ones too."),
    ] = None,
    max_sessions: Annotated[
        int | None, typer.Option(metavar="N", help="Halt when the command starts more sessions than this.")
    ] = None,
    max_steps: Annotated[
        int | None, typer.Option(metavar="N", help="Halt after this many tool calls, stuck or not.")
    ] = None,
    max_minutes: Annotated[
        float | None, typer.Option(metavar="MINUTES", help="Halt after this long, stuck or not.")
    ] = None,
    fail_if_stuck: Annotated[
        bool, flag("--fail-if-stuck", "If the agent gives up or bypasses a check: report, notify and exit 4.")
    ] = False,
    report: Annotated[
        str | None, typer.Option(metavar="FILE", help="At a halt, also write the report here, as Markdown.")
    ] = None,
    notify: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="At a halt, run this in a shell with the report on stdin."),
    ] = None,
) -> None:
    """Run an agent that nobody watches. At a halt, end it, print the report and exit 3.

    If the command starts the agent again and again, it is halted once the sessions stop getting anywhere.

    Example: unspin supervise --max-cost 20 -- ./night-loop.sh
    """
    options = SuperviseOptions(
        max_steps, max_minutes, report, notify, max_cost, max_tokens, max_sessions, fail_if_stuck
    )
    raise typer.Exit(supervise(arguments, options, complain))
