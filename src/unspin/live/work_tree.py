"""The project's files as the witness of whether a session changed anything.

It asks no version control, so work outside git, in ignored files and through the shell shows alike.
"""

from __future__ import annotations

import os
import time
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

MAX_SECONDS = 1.0
"""A tree that takes longer to list is no witness."""

_MOST_KNOWN = 200
_MOST_READ = 1 << 18
# Histories, hosts' own files, dependencies and caches: they change without any work being done.
_SKIPPED = frozenset((
    ".git", ".hg", ".jj", ".claude", ".codex", ".gemini", ".opencode", ".pi", "node_modules", "__pycache__",
    ".cache", ".tox", ".next", ".gradle", ".hypothesis", ".coverage", ".idea", ".DS_Store", "nohup.out",
))  # fmt: skip
_MARKS_OF_A_CACHE = ("CACHEDIR.TAG", "pyvenv.cfg")
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


class Listing(NamedTuple):
    root: str
    touched: dict[str, int]
    """When each file last changed, in nanoseconds, by its path under the root."""


def list_files(root: str) -> Listing | None:
    """The slow part, to be done before the database is locked. None if the tree is too large."""
    deadline, folders, touched = time.monotonic() + MAX_SECONDS, [""], {}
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
                return None
            try:
                if entry.name in _SKIPPED:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}/")
                elif entry.is_file(follow_symlinks=False):
                    facts = entry.stat(follow_symlinks=False)
                    # Unlike mtime, ctime cannot be set. On Windows it is the time of creation.
                    touched[folder + entry.name] = facts.st_mtime_ns if os.name == "nt" else facts.st_ctime_ns
            except OSError:
                continue
    return Listing(root, touched)


class WorkTree:
    """Compares each listing with the last. `state` is JSON of bounded size, and names no file.

    The loop that starts the sessions writes files too, such as `log-7.json`. They are known by changing
    between sessions.
    """

    def __init__(self, state: dict[str, Any], is_notes: Callable[[str], bool]) -> None:
        self._state, self._is_notes = state, is_notes

    def changed_between_sessions(self, listing: Listing | None) -> bool:
        """Whether anything changed that had not also changed in the pause before."""
        changes, earlier = self._changes(listing) or set(), self._state.get("between", [])
        self._state["between"] = sorted(changes)[:_MOST_KNOWN]
        return not changes.issubset(earlier)

    def changed_in_session(self, listing: Listing | None, ended: float | None = None) -> bool | None:
        """None if that is unknown, or if the changes may be the loop's own. `ended` is when, if not now."""
        changes = self._changes(listing, ended)
        if changes is None or (changes and changes.issubset(self._state.get("between", []))):
            return None
        return bool(changes)

    def _changes(self, listing: Listing | None, until: float | None = None) -> set[int] | None:
        """A number for each changed file, which is the same for names that differ only in digits."""
        newest, names = self._state.pop("newest", None), self._state.pop("names", None)
        if listing is None:
            return None
        files = {path: when for path, when in listing.touched.items() if not self._is_notes(path)}
        self._state["names"] = sum(map(_number, files))
        if late := [path for path, when in files.items() if until and when > until * 1e9]:
            files, names = {path: files[path] for path in files.keys() - late}, self._state["names"]
        self._state["newest"] = max([newest or 0, *files.values()])
        if newest is None:
            return None
        touched = sorted(path for path, when in files.items() if when > newest)
        changed = [path for path in touched[:_MOST_KNOWN] if self._is_new_content(listing.root, path)]
        changes = {_number(path.translate(_WITHOUT_DIGITS)) for path in changed + touched[_MOST_KNOWN:]}
        has_lost_a_file = not changes and names != self._state["names"]
        return {self._state["names"]} if has_lost_a_file else changes

    def _is_new_content(self, root: str, path: str) -> bool:
        """A file that is written again as it was is no change."""
        try:
            with open(os.path.join(root, path), "rb") as file:
                content = file.read(_MOST_READ + 1)
        except OSError:
            return True
        known, name, checksum = self._state.setdefault("known", {}), str(_number(path)), zlib.crc32(content)
        earlier, known[name] = known.pop(name, None), checksum
        if len(known) > _MOST_KNOWN:
            del known[next(iter(known))]
        return earlier != checksum or len(content) > _MOST_READ


def _number(path: str) -> int:
    return zlib.crc32(path.encode("utf-8", "surrogatepass"))
