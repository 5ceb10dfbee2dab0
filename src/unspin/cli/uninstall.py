"""`unspin uninstall`."""

from __future__ import annotations

from typing import Annotated

import typer

from unspin.cli.install import DryRunFlag, UserFlag, chosen_folders
from unspin.cli.terminal import say
from unspin.hosts.table import HOSTS
from unspin.install.hooks import uninstall
from unspin.install.skills import uninstall_skills
from unspin.support.paths import working_folder


def command(
    hosts: Annotated[
        list[str] | None, typer.Argument(metavar="HOST", help=f"{', '.join(HOSTS)}. Default: all.")
    ] = None,
    user: UserFlag = False,
    skill: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Remove a skill. Alone, it removes no hook.")
    ] = None,
    dry_run: DryRunFlag = False,
) -> None:
    """Take unspin's hooks out of an agent host's settings, and leave the rest as it was.

    Example: unspin uninstall claude
    """
    if skill:
        uninstall_skills(skill, chosen_folders(user), dry_run=True)  # a wrong name must change nothing
    if hosts or not skill:
        say("\n".join(uninstall(hosts or (), working_folder(), user=user, dry_run=dry_run)))
    if skill:
        say("\n".join(uninstall_skills(skill, chosen_folders(user), dry_run=dry_run)))
