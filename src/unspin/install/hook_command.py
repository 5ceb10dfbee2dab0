"""The shell command that a host runs as its hook. If unspin is uninstalled, it succeeds silently."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from typing import NamedTuple

from unspin.errors import BadInput, Exit
from unspin.hosts.table import Host
from unspin.support.files import read_text
from unspin.support.paths import home_folder

# Found by HOME alone, since some hosts strip the rest of the environment from a hook.
_LAUNCHER = ".local/share/unspin/unspin"
# -P keeps the agent's working folder off the import path, and -E its PYTHONPATH. `-m` would cost half more.
_START = "-E -P -c 'import sys, unspin.__main__ as unspin; sys.exit(unspin.main())'"
_FIRST_RELEASE_START = "-E -P -m unspin"
_FAILS_ONLY_ON_EXIT_3 = f"; [ $? != {Exit.HALTED:d} ]"
_NEVER_FAILS = " 2>/dev/null || true"
_CALL = re.compile(
    r"""(?:(?:^|[\s/\\])unspin(?:\.exe)?["']?|unspin\.main\(\)\)') hook ([a-z]+)(?: --mode[ =](\w+))?"""
)


class InstalledCommand(NamedTuple):
    mode: str | None
    missing: str | None
    """The program that the command needs, if it is gone."""


def direct_command(host: str, mode: str | None) -> str:
    """The command for this machine. It fails only if the hook exits 3, to have the host show its stderr."""
    return _direct(sys.executable, _START, _arguments(host, mode))


def portable_command(host: str, mode: str | None) -> str:
    """The command that is the same on every machine and after every upgrade. It needs the launcher."""
    return f"sh ~/{_LAUNCHER} {_arguments(host, mode)}{_NEVER_FAILS}"


def team_command(host: str, mode: str | None) -> str:
    """The command for teammates who have not run `install`: the launcher, or `unspin` on the PATH."""
    arguments = _arguments(host, mode)
    return (
        f"if [ -f ~/{_LAUNCHER} ]; then sh ~/{_LAUNCHER} {arguments}; "
        f"elif command -v unspin >/dev/null; then unspin {arguments}; fi{_FAILS_ONLY_ON_EXIT_3}"
    )


def plugin_command(host: Host, folder: str, slash_prefix: str) -> str:
    """The command in the plugin, whose `folder` the host fills in."""
    prefix = slash_prefix and f"UNSPIN_COMMAND_PREFIX={slash_prefix} "
    ending = _NEVER_FAILS if host.shared else _FAILS_ONLY_ON_EXIT_3
    return f'{prefix}sh "{folder}/plugin/unspin" hook {host.name}{ending}'


def needs_launcher(command: str) -> bool:
    return f"~/{_LAUNCHER}" in command


def launcher_file() -> str:
    return os.path.join(home_folder(), *_LAUNCHER.split("/"))


def launcher_text() -> str:
    start = f"{shlex.quote(sys.executable)} {_START}"
    return f'# Written by `unspin install`, for hooks in files that teams share.\nexec {start} "$@"\n'


def calls_hook(command: object) -> bool:
    """Whether a command starts unspin's hook, whoever wrote it."""
    return isinstance(command, str) and _CALL.search(command) is not None


def is_ours(command: object) -> bool:
    """Whether a release of unspin wrote exactly this command. An edited one counts as the user's."""
    if not isinstance(command, str) or not (call := _CALL.search(command)):
        return False
    host, mode = call.groups()
    python, arguments = _first_word(command), _arguments(host, mode)
    direct = (_direct(python, start, arguments) for start in (_START, _FIRST_RELEASE_START))
    return command in (*direct, portable_command(host, mode), team_command(host, mode))


def inspect_command(command: str) -> InstalledCommand:
    """Read an installed command without running it: it may come from a stranger's repository."""
    call = _CALL.search(command)
    program = _launched_program() if needs_launcher(command) else _first_word(command)
    if "command -v unspin" in command and program == launcher_file():
        program = shutil.which("unspin") or program
    gone = os.path.isabs(program) and not os.path.exists(program)
    return InstalledCommand(call[2] if call else None, program if gone else None)


def _direct(python: str, start: str, arguments: str) -> str:
    return f"{shlex.quote(python)} {start} {arguments}{_FAILS_ONLY_ON_EXIT_3}"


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
