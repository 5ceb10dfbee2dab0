"""The table of commands, and the one place where errors become messages and exit codes."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Annotated

import typer

from unspin.cli.terminal import complain, say
from unspin.errors import Exit, UnspinError
from unspin.support.files import discard_output

# For each panel of the help page, its commands and the module of each. A command is that module's
# `NAME_command`, or else its `command`: a function, or a Typer for a group.
COMMANDS = {
    "Protect an agent": {
        "install": "install",
        "uninstall": "install",
        "status": "status",
        "report": "report",
        "supervise": "supervise",
        "demo": "demo",
        "hook": "install",
    },
    "Look back": {"scan": "scan"},
    "Named checks": dict.fromkeys(
        ("run", "strike", "pass", "reset", "ledger", "self-test", "check"), "checks"
    ),
    "Run agents": {"dispatch": "dispatch", "setbacks": "report", "loop": "loop"},
}
_WRAPPERS = ("run", "supervise")
_INTERRUPTED = 130


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"unspin {version('unspin')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar="", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """A circuit breaker for AI agents. Try `unspin demo`, then `unspin install`."""


def build_app(only: str | None = None) -> typer.Typer:
    """With `only`, just that command's module is imported, which keeps the start quick."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_options)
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


def main(arguments: list[str]) -> int:
    first = arguments[0] if arguments else None
    app = build_app(first if any(first in names for names in COMMANDS.values()) else None)
    try:
        app(arguments, prog_name="unspin")
    except UnspinError as error:
        complain(f"unspin: {error}")
        return error.exit_code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        discard_output(sys.stdout.fileno())  # or Python complains while it flushes at exit
    return Exit.FINE
