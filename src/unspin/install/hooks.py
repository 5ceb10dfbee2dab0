"""Installing hooks, removing them, and finding those that are installed."""

from __future__ import annotations

import difflib
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from unspin.engine.policy import Policy
from unspin.engine.secrets import masked
from unspin.errors import BadInput, Unavailable, UnspinError
from unspin.hosts.table import HOSTS, Host, host_named
from unspin.install import hook_command, hook_files
from unspin.support.files import encoding_of, read_text, remove_file, write_atomically
from unspin.support.paths import project_folder


class Installation(NamedTuple):
    """unspin's hook in one file of one host."""

    host: str
    level: str
    """`project` or `user`."""
    file: str
    mode: str | None
    """The `--mode` that was given to `install`."""
    problem: str | None
    """Why the hook cannot work, if it cannot."""


class _FileChange(NamedTuple):
    """A change to a person's file. All are worked out before any is made."""

    file: str
    old: str | None
    new: str | None
    """The text after the change, or `None` for no file."""

    @property
    def needed(self) -> bool:
        return self.new != self.old


def install(
    hosts: Sequence[str], folder: str, *, user: bool = False, mode: str | None = None, dry_run: bool = False
) -> list[str]:
    """Install the hooks of the hosts named, or of those on this machine. Returns lines for the person."""
    mode = _checked_mode(mode)
    changes, lines = [], []
    for host in _named(hosts) or _hosts_on_this_machine():
        setup = host_named(host)
        change, *others = _installing(host, setup, folder, user, mode)
        changes += [other for other in (*others, change) if other not in changes]
        done = ("would install" if dry_run else "installed") if change.needed else "already installed"
        lines.append(f"{setup.title}: {done} in {change.file}{f', in {mode} mode' if mode else ''}")
        if setup.next_steps and not dry_run:
            lines.append(f"  {setup.next_steps}")
        lines += [
            f"  Also installed in {other.file}, in another mode; the milder one holds."
            for other in installations(folder, [host])
            if other.file != change.file and other.mode != mode and not other.problem
        ]
    if dry_run:
        return lines + _diff(changes)
    _apply(changes)
    if not user and project_of(folder) != os.path.abspath(folder):
        lines.append(
            f"Start the agent in {project_of(folder)}: a host may not find the hook from a folder below."
        )
    return [*lines, "`unspin status` shows whether the hooks fire."]


def uninstall(hosts: Sequence[str], folder: str, *, user: bool = False, dry_run: bool = False) -> list[str]:
    """Remove the hooks of the hosts named, or of all. Returns lines for the person."""
    changes, lines = [], []
    for host in _named(hosts) or HOSTS:
        setup = host_named(host)
        found = installations(folder, [host])
        file = _hook_file(setup, folder, user)
        # Unless its host was named, a broken file that makes no mention of unspin is none of our business.
        relevant = hosts or any(installation.file == file for installation in found)
        if relevant and (removal := _removal(file, setup)).needed:
            changes.append(removal)
            if not user:
                changes += _git_exclusion(project_of(folder), setup.project_file, wanted=False)
            lines.append(f"{setup.title}: {'would remove' if dry_run else 'removed'} from {file}")
        elif hosts:
            lines.append(f"{setup.title}: not installed in {file}")
        lines += [
            f"{setup.title}: still installed in {other.file}; `{_command('uninstall', other)}` removes that"
            for other in found
            if other.file != file
        ]
    if dry_run:
        return lines + _diff(changes) or ["No hook is installed."]
    _apply(changes)
    return lines or ["No hook is installed."]


def installations(folder: str, hosts: Sequence[str] = ()) -> list[Installation]:
    """The hooks that apply to work in `folder`, and the files that may hold one but cannot be understood."""
    found = (_installation(host, folder, user) for host in hosts or HOSTS for user in (False, True))
    # Where the project is the home folder, the two levels may be one file.
    return list({installation.file: installation for installation in found if installation}.values())


def project_of(folder: str) -> str:
    """The project that `folder` lies in. A home under version control is none: hosts don't look there."""
    project = project_folder(folder)
    is_home = os.path.realpath(project) == os.path.realpath(os.path.expanduser("~"))
    return os.path.abspath(folder) if is_home else project


def _installing(host: str, setup: Host, folder: str, user: bool, mode: str | None) -> list[_FileChange]:
    """The change to the host's file, then those that go with it."""
    file = _hook_file(setup, folder, user)
    old = _current_text(file)
    shared = setup.shared or (not user and _is_tracked(project_of(folder), setup.project_file))
    command = (hook_command.portable_command if shared else hook_command.direct_command)(host, mode)
    change = _FileChange(file, old, hook_files.with_hook(old, file, setup.hooks, command))
    if shared:
        launcher = hook_command.launcher_file()
        return [change, _FileChange(launcher, _current_text(launcher), hook_command.launcher_text())]
    return (
        [change] if user else [change, *_git_exclusion(project_of(folder), setup.project_file, wanted=True)]
    )


def _removal(file: str, setup: Host) -> _FileChange:
    old = _current_text(file)
    new = old and hook_files.without_hook(old, file, setup.hooks)
    if new is None and os.path.islink(file) and file.endswith(".json"):
        new = "{}\n"  # removing the link would leave the hook in its target
    return _FileChange(file, old, new)


def _installation(host: str, folder: str, user: bool) -> Installation | None:
    setup = host_named(host)
    try:
        found = Installation(host, "user" if user else "project", _hook_file(setup, folder, user), None, None)
    except Unavailable:
        return None
    try:
        text = _current_text(found.file) or ""
        command = hook_files.installed_command(text, found.file, setup.hooks) if "unspin" in text else None
    except UnspinError as error:
        return found._replace(problem=str(error))
    if command is None:
        return None
    mode, missing = hook_command.inspect_command(command)
    problem = (
        missing
        and f"{found.file}: its hook needs {missing}, which is gone; run `{_command('install', found)}`"
    )
    return found._replace(mode=mode, problem=problem)


def _hook_file(setup: Host, folder: str, user: bool) -> str:
    return setup.user_file() if user else os.path.join(project_of(folder), *setup.project_file.split("/"))


def _named(hosts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(host.strip().lower() for host in hosts))


def _hosts_on_this_machine() -> list[str]:
    if found := [host for host in HOSTS if shutil.which(host_named(host).program)]:
        return found
    raise BadInput(
        f"found no agent host on the PATH; name one of {', '.join(HOSTS)}: `unspin install claude`"
    )


def _checked_mode(mode: str | None) -> str | None:
    try:
        return None if mode is None else Policy(mode=mode).mode  # type: ignore[arg-type]
    except ValueError as error:
        raise BadInput(f"--mode: {error}") from None


def _command(verb: str, installation: Installation) -> str:
    return f"unspin {verb} {installation.host}{' --user' if installation.level == 'user' else ''}"


def _diff(changes: Sequence[_FileChange]) -> list[str]:
    lines: list[str] = []
    for file, old, new in changes:
        before, after = (old or "").splitlines(), (new or "").splitlines()
        # Without context, since a neighbouring setting may be a key.
        lines += map(masked, difflib.unified_diff(before, after, file, file, lineterm="", n=0))
    return lines


def _current_text(file: str) -> str | None:
    """The file's text with its line ends and byte order mark as they are, or `None` for no file."""
    if not os.path.exists(file):
        return None
    read_text(file)  # refuses, with the reason, what is unreadable, too large or not text
    data = Path(file).read_bytes()
    if encoding_of(data) == "utf-16":
        raise BadInput(f"{file}: this is UTF-16, which hosts cannot read; save the file as UTF-8")
    return data.decode()


def _apply(changes: Sequence[_FileChange]) -> None:
    for change in changes:
        if change.needed and change.new is None:
            remove_file(change.file)
        elif change.needed and change.new is not None:
            write_atomically(change.file, change.new)


def _is_tracked(project: str, name: str) -> bool:
    return bool(_ask_git(project, "ls-files", "--", name))


def _git_exclusion(project: str, name: str, *, wanted: bool) -> list[_FileChange]:
    """Add the file to git's private ignore list, or take it off. Claude Code ignores only files it made."""
    answer = _ask_git(project, "rev-parse", "--git-path", "info/exclude", "--show-prefix").splitlines()
    if len(answer) != 2:
        return []
    file, prefix = os.path.abspath(os.path.join(project, answer[0])), answer[1]
    try:
        old = _current_text(file)
    except BadInput:
        return []
    folder = os.path.dirname(file)
    if os.path.exists(folder) and not os.access(folder, os.W_OK):
        return []
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", prefix + name)
    # Work trees share the list, so each has lines of its own.
    lines = f"\n# Added by `unspin install` in {os.path.realpath(project)!a}\n/{pattern}\n"
    new = (old or "").replace(lines, "") + (lines if wanted else "")
    return [] if new == (old or "") else [_FileChange(file, old, new)]


def _ask_git(folder: str, *arguments: str) -> str:
    """The output of a git command: empty without git, or outside a repository."""
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout)
