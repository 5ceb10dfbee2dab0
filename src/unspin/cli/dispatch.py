"""`unspin dispatch`."""

from __future__ import annotations

import contextlib
import os
import threading
from pathlib import Path
from typing import Annotated

import typer

from unspin.cli.terminal import JsonFlag, complain, flag, say, say_json, say_table
from unspin.dispatch.plan_file import read_plan
from unspin.dispatch.results import DispatchResult
from unspin.dispatch.run import Listeners, run_plan
from unspin.errors import BadInput, Exit
from unspin.settings import load_settings
from unspin.support.paths import working_folder

_EXITS = {"done": Exit.FINE, "halted": Exit.HALTED, "escalated": Exit.PERSON_MUST_DECIDE}
_telling = threading.Lock()


def command(
    plan: Annotated[str, typer.Argument(metavar="PLAN.toml", help="The jobs to run.")],
    dispatch_id: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="With --resume: the dispatch. Default: the plan's latest."),
    ] = None,
    resume: Annotated[bool, flag("--resume", "Run only what an earlier dispatch has left.")] = False,
    ruling: Annotated[
        str | None, typer.Option(metavar="DECISION", help="With --resume: settle a vote of the jobs.")
    ] = None,
    notify: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND", help="Gets the report on stdin at a halt, or if a person must decide."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the jobs that a TOML file lists, until one fails.

    A failure of the network or of the model's server is retried once.
    Any other halts the plan: nothing new starts, and running jobs finish.
    Exits 3 at a halt, and 4 if a person must decide.
    For one agent, or a script that loops it, use `unspin supervise`.

    Example: unspin dispatch plan.toml --resume
    """
    if dispatch_id and not resume:
        raise BadInput(f"dispatch takes one plan; to resume {dispatch_id}, add --resume")
    jobs = read_plan(plan)
    folder = working_folder()
    listeners = Listeners(_tell, _tell, load_settings(folder).notify, notify)
    result = run_plan(jobs, Path(folder), dispatch_id or resume, ruling, listeners)
    if result.outcome != "done":
        _tell(f"\n{result.text}")
    if as_json:
        say_json(result.to_dict())
    else:
        _say_summary(result)
    raise typer.Exit(_EXITS[result.outcome])


def _tell(text: str) -> None:
    """Print on stderr. If the terminal has gone, the jobs still go on and are recorded."""
    with _telling, contextlib.suppress(OSError):
        complain(text)


def _say_summary(result: DispatchResult) -> None:
    rows = [(name, job.state, job.tries, job.note or job.what) for name, job in result.records.items()]
    say_table(("job", "state", "tries", "note"), rows)
    if result.council:
        say(result.council.sentence())
    say(f"Report and deliveries: {os.path.relpath(result.dispatch.folder)}")
