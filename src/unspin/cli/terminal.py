"""What the commands share: flags, tables and colour."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unspin.engine.text import printable
from unspin.support.output import complain, say, say_json

if TYPE_CHECKING:
    from rich.console import Console

__all__ = ["JsonFlag", "ReviewOption", "complain", "console", "flag", "say", "say_json", "say_table"]

_PIPE_WIDTH = 200
_MOST_FOLDED_ROWS = 200


def flag(name: str, purpose: str) -> Any:
    return typer.Option(name, help=purpose)


JsonFlag = Annotated[bool, flag("--json", "Print JSON, one object a line.")]
ReviewOption = Annotated[
    str | None,
    typer.Option(
        metavar="REVIEWER",
        help="Send summaries of unattended runs to a model for a second opinion: claude, codex, gemini, "
        "opencode, HOST:MODEL, or a command that reads stdin. It costs money.",
    ),
]


def console(*, stderr: bool = False) -> Console:
    """A console for colour and layout. It reads no markup; pass outside text through `printable` first."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPE_WIDTH
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, folded to fit a terminal. In a pipe, or if it is long, each row is one plain line."""
    cells = [[printable("" if cell is None else str(cell)) for cell in row] for row in rows]
    if len(cells) > _MOST_FOLDED_ROWS or not sys.stdout.isatty():
        lines = [list(headers), *([" ".join(cell.split()) for cell in row] for row in cells)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        say("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
        return
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in cells:
        table.add_row(*row)
    console().print(table)
