"""`unspin hook`, for the help page. A real call never gets here: `__main__` takes it first."""

from __future__ import annotations

from typing import Annotated

import typer

from unspin.hook import main
from unspin.hosts.table import HOSTS


def command(
    host: Annotated[str, typer.Argument(metavar="HOST", help=f"One of: {', '.join(HOSTS)}.")],
    mode: Annotated[
        str | None,
        typer.Option("--mode", metavar="MODE", help="enforce, warn or log. Default: from your settings."),
    ] = None,
) -> None:
    """Answer one event of a host. Hosts call this; `unspin install` sets that up.

    Example: unspin hook claude < payload.json
    """
    raise typer.Exit(main([host, "--mode", mode] if mode else [host]))
