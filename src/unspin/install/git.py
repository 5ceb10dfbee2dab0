"""Keeping a file that names a path of this machine out of the project's commits."""

from __future__ import annotations

import os
import re
import subprocess

from unspin.errors import BadInput
from unspin.install.changes import Change, current_text


def is_tracked(project: str, name: str) -> bool:
    return bool(_ask_git(project, "ls-files", "--", name))


def exclusion(project: str, name: str, *, wanted: bool) -> list[Change]:
    """In git's private ignore list. Claude Code has its local settings ignored only if it made them."""
    answer = _ask_git(project, "rev-parse", "--git-path", "info/exclude", "--show-prefix").splitlines()
    if len(answer) != 2:
        return []
    file, prefix = os.path.abspath(os.path.join(project, answer[0])), answer[1]
    try:
        old = current_text(file)
    except BadInput:
        return []
    folder = os.path.dirname(file)
    if os.path.exists(folder) and not os.access(folder, os.W_OK):
        return []
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", prefix + name)
    # Work trees share the list, so each has lines of its own.
    lines = f"\n# Added by `unspin install` in {os.path.realpath(project)!a}\n/{pattern}\n"
    new = (old or "").replace(lines, "") + (lines if wanted else "")
    return [] if new == (old or "") else [Change(file, old, new)]


def _ask_git(folder: str, *arguments: str) -> str:
    """Empty without git, or outside a repository."""
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout)
