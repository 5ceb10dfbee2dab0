"""Looking at the project's files and comparing them with the last look, before the database is locked.

It reads the files themselves, so work outside git, in ignored files and through the shell shows alike.
"""

from __future__ import annotations

import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from unspin.engine.observe.writes import is_notes
from unspin.engine.policy import Policy
from unspin.engine.text import digest

MAX_SECONDS = 1.0
"""A tree that takes longer to list is not judged."""
ABSENT = 0
"""The version of a file that is not there."""

_READING_SECONDS = 0.3
_MOST_READ = 1 << 22
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")
_MOST_OF_THE_LOG = 1 << 16
# Histories, hosts' own files, dependencies and caches: they change without any work being done.
_SKIPPED = frozenset((
    ".git", ".hg", ".jj", ".claude", ".codex", ".gemini", ".opencode", ".pi", "node_modules", "__pycache__",
    ".cache", ".tox", ".next", ".gradle", ".hypothesis", ".coverage", ".idea", ".DS_Store", "nohup.out",
))  # fmt: skip
_MARKS_OF_A_CACHE = ("CACHEDIR.TAG", "pyvenv.cfg")


class Touched(NamedTuple):
    """A file that was written, made or removed since the last look."""

    path: str
    mark: int
    """A hash of the path without its digits, so that `log-7` and `log-8` match."""
    before: int
    after: int
    """The file's versions before and after, which are equal for equal content."""
    time: float
    """0 for a file that is gone."""
    is_empty: bool = False
    is_ignored: bool = False
    """Whether it was rewritten, and git ignores it."""


class Look(NamedTuple):
    files: dict[str, list[int]]
    """By path: when each last changed, its size and its version."""
    touched: list[Touched]
    is_first: bool
    """Whether there is no earlier listing, so that every file counts as touched."""
    commits: tuple[str, ...] | None
    stored: str
    """The listing to store for the next comparison. Empty if the stored one is still right."""
    work_by_notes: dict[tuple[str, ...], list[Touched]]

    def work(self, policy: Policy) -> list[Touched]:
        """The touched files other than notes. The first call is slow in a large tree."""
        if (notes := (*policy.notes, *policy.extra_notes)) not in self.work_by_notes:
            files = () if self.is_first else self.touched
            self.work_by_notes[notes] = [file for file in files if not is_notes(file.path, policy)]
        return self.work_by_notes[notes]

    def version(self, path: str) -> int:
        return self.files[path][2] if path in self.files else ABSENT


def look_at(root: str, stored: str) -> Look | None:
    """List the project's files, and compare them with `stored`. None if the tree is too large."""
    if (listing := _listing(root)) is None:
        return None
    earlier, log_size = _parsed(stored)
    files, touched, deadline = {}, [], time.monotonic() + _READING_SECONDS
    for path, facts in listing.items():
        # Unlike mtime, ctime cannot be set. On Windows it is the time of creation.
        when = facts.st_mtime_ns if os.name == "nt" else facts.st_ctime_ns
        known = earlier.get(path)
        if known and known[:2] == [when, facts.st_size]:
            files[path] = known
            continue
        version = _version(os.path.join(root, path), facts, may_read=time.monotonic() < deadline)
        files[path] = [when, facts.st_size, version]
        before = known[2] if known else ABSENT
        touched.append(Touched(path, _mark(path), before, version, when / 1e9, not facts.st_size))
    touched += [
        Touched(path, _mark(path), earlier[path][2], ABSENT, 0) for path in earlier.keys() - files.keys()
    ]
    commits, new_size = _commits(root, log_size)
    is_same = stored and not touched and new_size == log_size
    text = "" if is_same else json.dumps([files, new_size], separators=(",", ":"))
    return Look(files, sorted(_with_ignored(root, touched)), not stored, commits, text, {})


def _mark(path: str) -> int:
    return digest(path.translate(_WITHOUT_DIGITS))


def _parsed(stored: str) -> tuple[dict[str, list[int]], int | None]:
    try:
        files, log_size = json.loads(stored)
        return dict(files), int(log_size)
    except (ValueError, TypeError):
        return {}, None


def _listing(root: str) -> dict[str, os.stat_result] | None:
    """Every file, or None if time runs out. Linked folders come last, and a huge one is just left out."""
    deadline = time.monotonic() + MAX_SECONDS
    links: list[str] = []
    visited = [os.path.join(os.path.realpath(root), "")]
    try:
        files = dict(_walk(root, "", links, deadline))
    except TimeoutError:
        return None
    with suppress(TimeoutError):
        while links:
            link = links.pop(links.index(min(links)))
            target = os.path.join(os.path.realpath(os.path.join(root, link)), "")
            if not any(target.startswith(each) or each.startswith(target) for each in visited):
                visited.append(target)
                files |= dict(_walk(root, link, links, deadline))
    return files


def _walk(root: str, start: str, links: list[str], deadline: float) -> Iterator[tuple[str, os.stat_result]]:
    folders = [start]
    while folders:
        folder = folders.pop()
        try:
            entries = list(os.scandir(os.path.join(root, folder)))
        except OSError:
            continue
        if folder and any(entry.name in _MARKS_OF_A_CACHE for entry in entries):
            continue
        for entry in entries:
            if time.monotonic() > deadline:
                raise TimeoutError
            try:
                if entry.name in _SKIPPED:
                    continue
                if entry.is_dir():
                    (links if entry.is_symlink() else folders).append(f"{folder}{entry.name}/")
                elif entry.is_file():
                    yield folder + entry.name, entry.stat()
            except OSError:
                continue


def _version(path: str, facts: os.stat_result, *, may_read: bool) -> int:
    """A checksum of the file, or of its time and size if it is too large or there is no time to read it."""
    if may_read and facts.st_size <= _MOST_READ:
        with suppress(OSError), open(path, "rb") as file:
            return zlib.crc32(file.read(_MOST_READ), facts.st_mode) or 1
    return zlib.crc32(f"{facts.st_mtime_ns} {facts.st_size} {facts.st_mode}".encode()) or 1


def _with_ignored(root: str, touched: list[Touched]) -> list[Touched]:
    def is_rewritten(file: Touched) -> bool:
        return ABSENT not in (file.before, file.after) and file.before != file.after

    ignored = _ignored(root) if any(map(is_rewritten, touched)) else ()
    folders = tuple(path for path in ignored if path.endswith("/"))
    return [
        file._replace(is_ignored=True)
        if is_rewritten(file) and (file.path in ignored or file.path.startswith(folders))
        else file
        for file in touched
    ]


def _ignored(root: str) -> set[str]:
    """The files, and the folders with a `/`, that git ignores. Empty if git does not answer."""
    if not os.path.exists(os.path.join(root, ".git")):
        return set()
    import subprocess  # Most looks do without it.

    # The repository's own settings could name a program to run as a monitor.
    git = ["git", "-c", "core.fsmonitor=false"]
    try:
        done = subprocess.run(
            [*git, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"],
            cwd=root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=MAX_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return set()
    return set(os.fsdecode(done.stdout).split("\0"))


def _commits(root: str, since: int | None) -> tuple[tuple[str, ...] | None, int]:
    """The subjects of the commits after this place in git's log of HEAD, and the place of its end."""
    folder = os.path.join(root, ".git")
    try:
        if os.path.isfile(folder):  # as in a linked worktree
            with open(folder, "rb") as link:
                folder = os.path.join(root, os.fsdecode(link.read(4096)).removeprefix("gitdir:").strip())
        with open(os.path.join(folder, "logs", "HEAD"), "rb") as log:
            end = log.seek(0, os.SEEK_END)
            log.seek(end if since is None else max(since, end - _MOST_OF_THE_LOG))
            actions = [line.partition("\t")[2] for line in log.read().decode(errors="replace").splitlines()]
    except (OSError, ValueError):
        return None, 0
    return tuple(action.partition(": ")[2] for action in actions if action.startswith("commit")), end
