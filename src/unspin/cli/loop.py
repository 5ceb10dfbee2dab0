"""`unspin loop show`, `lint` and `run`."""

from __future__ import annotations

import shlex
import sys
from typing import Annotated

import typer

from unspin.cli.terminal import JsonFlag, complain, flag, say, say_json
from unspin.errors import BadInput, Exit
from unspin.loops.agents import AGENTS, chosen_agent
from unspin.loops.calls import LoopOptions
from unspin.loops.endings import LoopEnding
from unspin.loops.lint import lint
from unspin.loops.model import Loop
from unspin.loops.outline import outline_json, outline_text
from unspin.loops.parser import load_loop_file
from unspin.loops.run import run_file
from unspin.strikes.wording import shown_command
from unspin.support.paths import working_folder

command = typer.Typer(
    no_args_is_help=True,
    help="Show, lint and run a .loop file.\n\nExample: unspin loop run fix.loop --agent claude",
)

_File = Annotated[str, typer.Argument(metavar="FILE", help="A .loop file.")]


@command.command("show")
def show_command(file: _File, as_json: JsonFlag = False) -> None:
    """Show how a file is understood.

    Example: unspin loop show fix.loop
    """
    parsed = load_loop_file(file)
    if as_json:
        say_json(outline_json(parsed))
    else:
        say(outline_text(parsed))


@command.command("lint")
def lint_command(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="The .loop files.")],
    as_json: JsonFlag = False,
) -> None:
    """Find mistakes, such as no limit on tries. Runs nothing, and exits 1 on findings.

    Example: unspin loop lint *.loop
    """
    worst = Exit.FINE
    for file in files:
        try:
            findings = lint(load_loop_file(file))
        except BadInput as error:
            complain(f"unspin: {error}")
            worst = Exit.BAD_INPUT
            continue
        for finding in findings:
            worst = max(worst, Exit.WORK_FAILED)
            if as_json:
                say_json({"file": file, **finding._asdict()})
            else:
                say(f"{file}:{finding.line}: {finding.code} {finding.message}")
    raise typer.Exit(worst)


@command.command("run")
def run_command(
    file: _File,
    agent: Annotated[
        str | None, typer.Option(metavar="HOST", help=f"Who does the work: {', '.join(AGENTS)}.")
    ] = None,
    agent_command: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="Or any program, run in the file's folder. It gets the prompt on stdin and "
            "UNSPIN_PHASE (plan, act or reflect), and must print an answer.",
        ),
    ] = None,
    stop_early: Annotated[bool, flag("--stop-early", "Also stop once the tries have stalled.")] = False,
    agent_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time limit for each call of the agent.")
    ] = 1800,
    check_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time limit for each run of a check.")
    ] = 600,
    as_json: JsonFlag = False,
) -> None:
    """Have an agent work on the file's task until its checks pass.

    Exits 3 if it is stopped first, as when the file's tries are used up.
    For a shell loop of your own, use `unspin supervise`.

    Example: unspin loop run fix.loop --agent claude
    """
    parsed = load_loop_file(file)
    again = f"cd {shlex.quote(working_folder())} && {shown_command(['unspin', *sys.argv[1:]])}"
    options = LoopOptions(chosen_agent(agent, agent_command), agent_timeout, check_timeout, stop_early, again)

    def say_ending(loop: Loop, ending: LoopEnding, kept: str | None) -> None:
        (complain if as_json else say)(ending.text())
        if kept:
            complain(f"This is kept in {kept}")
        if as_json:
            say_json(ending.to_dict(loop, kept))

    raise typer.Exit(run_file(parsed, options, say=say_ending, tell=complain))
