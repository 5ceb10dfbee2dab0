"""The table of commands, and the one place where errors become messages and exit codes."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.main import get_command

from unspin.cli.terminal import complain, say
from unspin.engine.secrets import hide_values
from unspin.errors import BadInput, Exit, UnspinError
from unspin.support.files import discard_output
from unspin.support.output import tolerate_any_encoding

# For each panel of the help page, its commands and the module of each. A command is that module's
# `NAME_command`, or else its `command`: a function, or a Typer for a group.
COMMANDS = {
    "Leave an agent running overnight": {
        "supervise": "supervise",
        "report": "report",
        "answer": "report",
        "status": "status",
        "scan": "scan",
    },
    "Set up, and stay in charge": {
        "demo": "demo",
        "install": "install",
        "uninstall": "install",
        "allow": "report",
        "pause": "report",
        "hook": "install",
    },
    "Named checks: if a test that fails twice in a row should stop the work": dict.fromkeys(
        ("run", "strike", "pass", "reset", "ledger", "self-test", "check"), "checks"
    ),
    "Dispatch: if you have several jobs, and one failure should halt the rest": {
        "dispatch": "dispatch",
        "setbacks": "report",
    },
    ".loop files: if one task should be retried until its checks pass": {"loop": "loop"},
}
_NO_RESUME = """there is no command `resume`. To go on:
  after a supervised run         unspin report   (it prints the command that goes on)
  if the agent asked a question  unspin answer "YOUR ANSWER"
  if the halt was wrong          unspin allow
  after a halted dispatch        unspin dispatch PLAN.toml --resume"""
_WRAPPERS = ("run", "supervise")
_HELP_FLAGS = ["-h", "--help"]
_INTERRUPTED = 130


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"unspin {version('unspin')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """A circuit breaker for AI agents. To see it work, try `unspin demo`.

    Once:            unspin install
    In the evening:  unspin supervise --max-cost 20 -- ./night-loop.sh
    In the morning:  unspin report
    """


def build_app(only: str | None = None) -> typer.Typer:
    """With `only`, just that command's module is imported, which keeps the start quick."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": _HELP_FLAGS})(_options)
    for panel, names in COMMANDS.items():
        for name, module_name in names.items():
            if only not in (None, name):
                continue
            module = import_module(f"unspin.cli.{module_name}")
            command = getattr(module, f"{name.replace('-', '_')}_command", None) or module.command
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=panel)
            else:
                app.command(name, rich_help_panel=panel, no_args_is_help=name in _WRAPPERS)(command)
    return app


def _hide_python_types(command: Any) -> None:
    """Keep Typer from showing a flag as taking a `<bool>`, and an argument as a `<list[str]>`."""
    context = typer.Context(command, help_option_names=_HELP_FLAGS)
    for parameter in command.get_params(context):
        if parameter.param_type_name == "argument" or parameter.is_flag:
            parameter.display_type_rich = lambda ctx: None
    for subcommand in getattr(command, "commands", {}).values():
        _hide_python_types(subcommand)


def _catch_mistaken_command(arguments: list[str]) -> None:
    """Point to the command that was meant. The parser's own message would lead further astray."""
    match arguments:
        case ["resume", *_]:
            raise BadInput(_NO_RESUME)
        case ["run", *words]:
            from unspin.cli.checks import check_use_of_run

            check_use_of_run(words)


def main(arguments: list[str]) -> int:
    tolerate_any_encoding()
    hide_values(os.environ)
    first = arguments[0] if arguments else None
    app = build_app(first if any(first in names for names in COMMANDS.values()) else None)
    command = get_command(app)
    _hide_python_types(command)
    try:
        _catch_mistaken_command(arguments)
        command(arguments, prog_name="unspin")
    except UnspinError as error:
        complain(f"unspin: {error}")
        return error.exit_code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        discard_output(sys.stdout.fileno())  # or Python complains while it flushes at exit
    return Exit.FINE
