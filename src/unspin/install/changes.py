"""Changes to a person's files, worked out in full before any is made."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from unspin.errors import BadInput
from unspin.support.files import encoding_of, read_text, remove_file, write_atomically


class Change(NamedTuple):
    file: str
    old: str | None
    new: str | None
    """`None` where there is no file."""

    @property
    def needed(self) -> bool:
        return self.new != self.old

    def diff(self) -> list[str]:
        old, new = (self.old or "").splitlines(), (self.new or "").splitlines()
        # Without context, since a neighbouring setting may be a key.
        return list(difflib.unified_diff(old, new, self.file, self.file, lineterm="", n=0))


def current_text(file: str) -> str | None:
    """With its line ends and byte order mark as they are."""
    if not os.path.exists(file):
        return None
    read_text(file)  # refuses, with the reason, what is unreadable, too large or not text
    data = Path(file).read_bytes()
    if encoding_of(data) == "utf-16":
        raise BadInput(f"{file}: this is UTF-16, which hosts cannot read; save the file as UTF-8")
    return data.decode()


def apply(changes: Iterable[Change]) -> None:
    for change in changes:
        if change.needed and change.new is None:
            remove_file(change.file)
        elif change.needed and change.new is not None:
            write_atomically(change.file, change.new)
