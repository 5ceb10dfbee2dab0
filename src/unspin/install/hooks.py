"""Installing hooks, removing them, and finding those that are installed."""

from __future__ import annotations

import difflib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from glob import glob
from typing import NamedTuple

from unspin.engine.policy import Policy
from unspin.engine.secrets import masked
from unspin.errors import BadInput, Unavailable, UnspinError
from unspin.hosts.table import HOSTS, Host, host_named
from unspin.install import hook_command, hook_files
from unspin.install.plugin import enabled_plugin
from unspin.support.files import decode_text, read_bytes, read_object, remove_file, write_atomically
from unspin.support.paths import main_checkout, project_folder


class Installation(NamedTuple):
    """unspin's hook in one file of one host."""

    host: str
    level: str
    """`project`, `user`, `managed` (by an administrator) or `plugin`."""
    file: str
    mode: str | None
    """The `--mode` that was given to `install`."""
    problem: str | None
    """Why the hook cannot work, if it cannot."""
    missing_events: tuple[str, ...] = ()
    """The events that `install` would add."""
    by_hand: bool = False
    """Whether a person wrote it, so that `install` and `uninstall` leave it alone."""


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
    hosts: Sequence[str],
    folder: str,
    *,
    user: bool = False,
    shared: bool = False,
    mode: str | None = None,
    dry_run: bool = False,
) -> list[str]:
    """Install the hooks of the hosts named, or of those on this machine. Returns lines for the person."""
    if sys.platform == "win32":
        raise Unavailable(
            "hooks cannot be installed on Windows: their commands need a POSIX shell, and one that fails "
            "can block every call. Run the agent and unspin in WSL"
        )
    mode = _checked_mode(mode)
    changes, lines = [], []
    for host in map(host_named, _named(hosts) or _hosts_on_this_machine()):
        change, *others = _installing(host, folder, user, shared, mode)
        changes += [other for other in (*others, change) if other not in changes]
        done = ("would install" if dry_run else "installed") if change.needed else "already installed"
        lines.append(f"{host.title}: {done} in {change.file}{f', in {mode} mode' if mode else ''}")
        if host.next_steps and not dry_run:
            lines.append(f"  {host.next_steps}")
        if shared and not dry_run:
            lines.append(
                "  Commit the file. It protects whoever has unspin, and does nothing for the others."
            )
        lines += [
            f"  Also installed in {other.file}, in another mode; the milder one holds."
            for other in installations(folder, [host.name])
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


def uninstall(
    hosts: Sequence[str], folder: str, *, user: bool = False, shared: bool = False, dry_run: bool = False
) -> list[str]:
    """Remove the hooks of the hosts named, or of all. Returns lines for the person."""
    changes, lines = [], []
    for host in map(host_named, _named(hosts) or HOSTS):
        found = installations(folder, [host.name])
        file = _hook_file(host, folder, user, shared)
        # Unless its host was named, a broken file that makes no mention of unspin is none of our business.
        relevant = hosts or any(installation.file == file for installation in found)
        if relevant and (removal := _removal(file, host)).needed:
            changes.append(removal)
            if not (user or shared):
                changes += _git_exclusion(project_of(folder), host.project_file, wanted=False)
            lines.append(f"{host.title}: {'would remove' if dry_run else 'removed'} from {file}")
        elif hosts and not any(other.file == file and other.by_hand for other in found):
            lines.append(f"{host.title}: not installed in {file}")
        lines += [
            f"{host.title}: still installed in {other.file}; {_way_to_remove(other, folder)}"
            for other in found
            if other.file != file or other.by_hand or other.level == "plugin"
        ]
    if dry_run:
        return lines + _diff(changes) or ["No hook is installed."]
    _apply(changes)
    return lines or ["No hook is installed."]


def installations(folder: str, hosts: Sequence[str] = ()) -> list[Installation]:
    """The hooks that apply to work in `folder`, and the files that may hold one but cannot be understood."""
    hooks = []
    for host in map(host_named, hosts or HOSTS):
        files = _settings_files(host, folder)
        found = [_installation(host, level, file) for file, level in files.items()]
        with suppress(Unavailable):
            if plugin := enabled_plugin(host, project_of(folder), list(files)):
                found.append(Installation(host.name, "plugin", plugin.file, None, plugin.problem))
        for hook in filter(None, found):
            is_managed = files.get(hook.file) == "managed"
            hooks.append(hook._replace(problem=hook.problem or _switched_off(files, is_managed=is_managed)))
    return hooks


def install_command_for(installation: Installation) -> str:
    """The command that writes this installation's file."""
    team_file = host_named(installation.host).team_file
    is_shared = team_file and installation.file.endswith(os.path.normpath(team_file))
    flag = " --user" if installation.level == "user" else " --shared" if is_shared else ""
    return f"unspin install {installation.host}{flag}"


def project_of(folder: str) -> str:
    """The project that `folder` lies in. The home folder never counts, since hosts do not look there."""
    project = project_folder(folder)
    is_home = os.path.realpath(project) == os.path.realpath(os.path.expanduser("~"))
    return os.path.abspath(folder) if is_home else project


def _installing(host: Host, folder: str, user: bool, shared: bool, mode: str | None) -> list[_FileChange]:
    """The change to the host's file, then any to the launcher or to git's ignore list."""
    file, project = _hook_file(host, folder, user, shared), project_of(folder)
    others = []
    if shared and host.team_file:
        command = hook_command.team_command(host.name, mode)
    elif host.shared or (not user and _is_tracked(project, host.project_file)):
        command = hook_command.portable_command(host.name, mode)
    else:
        command = hook_command.direct_command(host.name, mode)
        others = [] if user else _git_exclusion(project, host.project_file, wanted=True)
    if hook_command.needs_launcher(command):
        launcher = hook_command.launcher_file()
        others = [_FileChange(launcher, _current_text(launcher), hook_command.launcher_text())]
    old = _current_text(file)
    return [_FileChange(file, old, hook_files.with_hook(old, file, host.hooks, command)), *others]


def _removal(file: str, host: Host) -> _FileChange:
    old = _current_text(file)
    new = old and hook_files.without_hook(old, file, host.hooks)
    if new is None and os.path.islink(file) and file.endswith(".json"):
        new = "{}\n"  # removing the link would leave the hook in its target
    return _FileChange(file, old, new)


def _installation(host: Host, level: str, file: str) -> Installation | None:
    found = Installation(host.name, level, file, None, None)
    try:
        text = _current_text(file) or ""
        hook = hook_files.find_hook(text, file, host.hooks) if "unspin" in text else None
        if hook is None:
            return None
        mode, gone = hook_command.inspect_command(hook.command)
    except UnspinError as error:
        return found._replace(problem=str(error))
    cure = "fix it" if hook.by_hand else f"run `{install_command_for(found)}`"
    problem = gone and f"{file}: its hook needs {gone}, which is gone; {cure}"
    return found._replace(
        mode=mode, problem=problem, missing_events=hook.missing_events, by_hand=hook.by_hand
    )


def _settings_files(host: Host, folder: str) -> dict[str, str]:
    """The files from which the host takes hooks, each with its level. Those that override come first."""
    project = project_of(folder)
    files = {file: "managed" for pattern in host.managed_files for file in sorted(glob(pattern))}
    files[os.path.join(project, host.project_file)] = "project"
    if not host.shared:  # no commit brings this file into a git worktree, so the host reads the original
        files[os.path.join(main_checkout(project), host.project_file)] = "project"
    if host.team_file:
        files[os.path.join(project, host.team_file)] = "project"
    with suppress(Unavailable):
        files[host.user_file()] = "user"  # where the project is the home folder, two levels are one file
    return {os.path.normpath(file): level for file, level in files.items()}


def _switched_off(files: Mapping[str, str], *, is_managed: bool) -> str | None:
    """Why a host's setting keeps the hook from firing, if one does. `files` is from `_settings_files`."""
    managed = [file for file, level in files.items() if level == "managed"]
    if not is_managed and (file := _file_that_sets("allowManagedHooksOnly", managed)):
        return (
            f"{file} sets allowManagedHooksOnly, so only hooks in the managed settings fire; "
            "ask your administrator to add unspin's hook or plugin there"
        )
    if file := _file_that_sets("disableAllHooks", managed if is_managed else list(files)):
        return f"{file} sets disableAllHooks, so unspin's hook does not fire; take that setting out"
    return None


def _file_that_sets(switch: str, files: list[str]) -> str | None:
    for file in files:
        if isinstance(value := read_object(file).get(switch), bool):
            return file if value else None
    return None


def _hook_file(host: Host, folder: str, user: bool, shared: bool) -> str:
    if user and shared:
        raise BadInput("--user is for your own settings and --shared for the project's; give one of them")
    name = (shared and host.team_file) or host.project_file
    return host.user_file() if user else os.path.join(project_of(folder), *name.split("/"))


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


def _way_to_remove(installation: Installation, folder: str) -> str:
    if installation.level == "plugin":
        return "that is the plugin, which the host itself removes"
    if installation.by_hand or installation.level == "managed":
        return "unspin did not write that entry, and leaves it alone"
    is_elsewhere = installation.level == "project" and not installation.file.startswith(
        project_of(folder) + os.sep
    )
    command = install_command_for(installation).replace(" install ", " uninstall ")
    return f"`{command}`{' in the main checkout' if is_elsewhere else ''} removes that"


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
    data = read_bytes(file)
    decode_text(data, file)  # refuses, with the line, what is not UTF-8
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
