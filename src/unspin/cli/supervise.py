"""`unspin supervise`."""

from __future__ import annotations

from typing import Annotated

import typer

from unspin.cli.terminal import complain
from unspin.supervise import SuperviseOptions, supervise


def command(
    arguments: Annotated[
        list[str],
        typer.Argument(metavar="COMMAND", help="After --, the host's command line. Run without a shell."),
    ],
    max_steps: Annotated[
        int | None, typer.Option(metavar="N", help="Halt after this many tool calls, stuck or not.")
    ] = None,
    max_minutes: Annotated[
        float | None, typer.Option(metavar="MINUTES", help="Halt after this long, stuck or not.")
    ] = None,
    report: Annotated[
        str | None, typer.Option(metavar="FILE", help="At a halt, also write the report here, as Markdown.")
    ] = None,
    notify: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="At a halt, run this in a shell with the report on stdin."),
    ] = None,
) -> None:
    """Run an agent that nobody watches. At a halt, end it, print the report and exit 3.

    Example: unspin supervise --max-minutes 30 -- claude -p "Make the tests pass."
    """
    raise typer.Exit(supervise(arguments, SuperviseOptions(max_steps, max_minutes, report, notify), complain))
