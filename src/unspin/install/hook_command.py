"""The shell command that a host runs. It outlives the package: without unspin it succeeds in silence."""

from __future__ import annotations

import os
import re
import shlex
import sys
from typing import NamedTuple

from unspin.errors import BadInput, Exit
from unspin.support.files import read_text
from unspin.support.paths import home_folder

# Found by HOME alone, since some hosts strip the rest of the environment from a hook.
_LAUNCHER = ".local/share/unspin/unspin"
_OURS = re.compile(r"""(?:^|[\s/\\])unspin(?:\.exe)?["']? hook [a-z]+(?: --mode[ =](\w+))?""")


class InstalledCommand(NamedTuple):
    mode: str | None
    missing: str | None
    """The program that the command needs, if it is gone."""


def direct_command(host: str, mode: str | None) -> str:
    """The command for this machine. It fails only if the hook exits 3, to have the host show its stderr."""
    return f"{_unspin()} {_arguments(host, mode)}; [ $? != {Exit.HALTED:d} ]"


def portable_command(host: str, mode: str | None) -> str:
    """The command that is the same on every machine and after every upgrade. It needs the launcher."""
    return f"sh ~/{_LAUNCHER} {_arguments(host, mode)} 2>/dev/null || true"


def launcher_file() -> str:
    return os.path.join(home_folder(), *_LAUNCHER.split("/"))


def launcher_text() -> str:
    return f'# Written by `unspin install`, for hooks in files that teams share.\nexec {_unspin()} "$@"\n'


def is_ours(command: object) -> bool:
    return isinstance(command, str) and _OURS.search(command) is not None


def inspect_command(command: str) -> InstalledCommand:
    """Read an installed command without running it: it may come from a stranger's repository."""
    ours = _OURS.search(command)
    program = _launched_program() if f"~/{_LAUNCHER}" in command else _first_word(command)
    gone = os.path.isabs(program) and not os.path.exists(program)
    return InstalledCommand(ours[1] if ours else None, program if gone else None)


def _unspin() -> str:
    # -P keeps the agent's working folder off the import path, and -E keeps its PYTHONPATH off.
    return f"{shlex.quote(sys.executable.replace(os.sep, '/'))} -E -P -m unspin"


def _arguments(host: str, mode: str | None) -> str:
    return f"hook {host} --mode {mode}" if mode else f"hook {host}"


def _launched_program() -> str:
    try:
        return _first_word(read_text(launcher_file()).partition("\nexec ")[2])
    except BadInput:
        return launcher_file()


def _first_word(command: str) -> str:
    try:
        return next(iter(shlex.split(command)), "")
    except ValueError:
        return ""
