"""`unspin supervise`."""

from __future__ import annotations

from typing import Annotated

import typer

from unspin.cli.terminal import ReviewOption, complain, flag
from unspin.supervise.options import SuperviseOptions
from unspin.supervise.run import supervise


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
    max_wait: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION",
            help="Wait this long for a usage limit or an outage to pass (default: 6h; in CI, 10m). "
            "If given, an agent that is run without a loop is resumed too.",
        ),
    ] = None,
    max_silence: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="End a session that gives no sign of life for this long."),
    ] = None,
    wait_for_answer: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="If the agent needs a person, wait this long for `unspin answer`."
        ),
    ] = None,
    done_when: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND", help="When sessions stop changing anything, run this. If it passes, exit 0."
        ),
    ] = None,
    review: ReviewOption = None,
    fail_if_stuck: Annotated[
        bool, flag("--fail-if-stuck", "If the agent gives up, asks or bypasses a check: notify and exit 4.")
    ] = False,
    report: Annotated[
        str | None, typer.Option(metavar="FILE", help="At a halt, also write the summary here, as Markdown.")
    ] = None,
    notify: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="When you are needed, run this with the summary on stdin."),
    ] = None,
) -> None:
    """Run an agent or its loop; halt it if stuck or over budget.

    A loop is halted once its sessions stop making progress. At a usage limit
    or an outage it is suspended, and goes on later. A summary is printed at
    the end. A halt exits 3, or 4 if the agent needs a person.

    Run `unspin install` first: this needs its hooks.

    Example: unspin supervise --max-cost 20 -- ./night-loop.sh
    """
    options = SuperviseOptions(
        max_cost,
        max_tokens,
        max_sessions,
        max_steps,
        max_minutes,
        done_when,
        review,
        fail_if_stuck,
        report,
        notify,
        max_wait,
        max_silence,
        wait_for_answer,
    )
    raise typer.Exit(supervise(arguments, options, complain))
