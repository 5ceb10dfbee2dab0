"""The commands that connect a host: `install`, `uninstall` and `hook`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from unspin.cli.terminal import flag, say
from unspin.hosts.table import HOSTS
from unspin.install.hooks import install, project_of, uninstall
from unspin.install.skills import SKILLS, install_skills, skill_folders, uninstall_skills
from unspin.support.paths import home_folder, working_folder

UserFlag = Annotated[bool, flag("--user", "For all your projects, not just this one.")]
SharedFlag = Annotated[bool, flag("--shared", "In the settings that your team commits.")]
DryRunFlag = Annotated[bool, flag("--dry-run", "Show what would change, and change nothing.")]


def install_command(
    hosts: Annotated[
        list[str] | None,
        typer.Argument(metavar="HOST", help=f"{', '.join(HOSTS)}. Default: those on this machine."),
    ] = None,
    user: UserFlag = False,
    shared: SharedFlag = False,
    mode: Annotated[
        str | None,
        typer.Option(
            "--mode", metavar="MODE", help="enforce, warn (never block or halt) or log (only record)."
        ),
    ] = None,
    skill: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"Install a skill: {', '.join(SKILLS)}. Alone, it adds no hook."),
    ] = None,
    dry_run: DryRunFlag = False,
) -> None:
    """Add unspin's hooks to Claude Code or another agent host.

    Example: unspin install claude --mode warn
    """
    if skill:
        install_skills(skill, _chosen_folders(user), dry_run=True)  # a wrong name must change nothing
    if hosts or mode or shared or not skill:
        say(
            "\n".join(
                install(hosts or (), working_folder(), user=user, shared=shared, mode=mode, dry_run=dry_run)
            )
        )
    if skill:
        say("\n".join(install_skills(skill, _chosen_folders(user), dry_run=dry_run)))


def _chosen_folders(user: bool) -> list[Path]:
    if user:
        return skill_folders(home_folder(), os.path.dirname(HOSTS["claude"].user_file()))
    return skill_folders(project_of(working_folder()))


def uninstall_command(
    hosts: Annotated[
        list[str] | None, typer.Argument(metavar="HOST", help=f"{', '.join(HOSTS)}. Default: all.")
    ] = None,
    user: UserFlag = False,
    shared: SharedFlag = False,
    skill: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Remove a skill. Alone, it removes no hook.")
    ] = None,
    dry_run: DryRunFlag = False,
) -> None:
    """Take unspin's hooks out of an agent host's settings.

    The rest of the settings stays as it was.

    Example: unspin uninstall claude
    """
    if skill:
        uninstall_skills(skill, _chosen_folders(user), dry_run=True)  # a wrong name must change nothing
    if hosts or shared or not skill:
        say("\n".join(uninstall(hosts or (), working_folder(), user=user, shared=shared, dry_run=dry_run)))
    if skill:
        say("\n".join(uninstall_skills(skill, _chosen_folders(user), dry_run=dry_run)))


def hook_command(
    host: Annotated[str, typer.Argument(metavar="HOST", help=f"One of: {', '.join(HOSTS)}.")],
    mode: Annotated[
        str | None,
        typer.Option("--mode", metavar="MODE", help="enforce, warn or log. Default: from your settings."),
    ] = None,
) -> None:
    """For agent hosts, which call it around each tool call.

    It reads one event on stdin and prints the reply. `unspin install` sets that up.

    Example: unspin hook claude < payload.json
    """
    from unspin.resident.client import main  # only for the help page: `__main__` takes a real call first

    raise typer.Exit(main([host, "--mode", mode] if mode else [host]))
