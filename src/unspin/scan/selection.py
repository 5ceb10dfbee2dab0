"""Narrowing a scan by time and by project."""

from __future__ import annotations

import os
import re
import time
from datetime import datetime
from typing import NamedTuple

from unspin.engine.text import one_line
from unspin.errors import BadInput

_AGE = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+)")
_UNITS = {"minutes": 60, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


class Selection(NamedTuple):
    since: float | None = None
    folders: tuple[str, ...] = ()
    """The project's folder, as given and with its links resolved."""
    folder_name: str | None = None
    """Set instead, if the project was given as a bare name that is no folder here."""

    def wants(self, ended: float | None, project: str | None) -> bool:
        """Whether a run is selected. One without times counts as recent, since its file is."""
        if self.since is not None and ended is not None and ended < self.since:
            return False
        if not self.folders and not self.folder_name:
            return True
        place = os.path.join(os.path.normpath(project or "."), "")
        return place.startswith(self.folders) or self.folder_name in place.split(os.sep)


def parse_selection(since: str | None, project: str | None) -> Selection:
    moment = None if since is None else _moment(since)
    if not project:
        return Selection(moment)
    path = os.path.expanduser(project)
    folders = tuple(os.path.join(resolve(path), "") for resolve in (os.path.abspath, os.path.realpath))
    is_bare_name = os.sep not in path and not os.path.isdir(path)
    return Selection(moment, (), project) if is_bare_name else Selection(moment, folders)


def _moment(text: str) -> float:
    if age := _AGE.fullmatch(text.strip().lower()):
        for unit, seconds in _UNITS.items():
            if unit.startswith(age[2]):
                return time.time() - float(age[1]) * seconds
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(
            f"--since: {one_line(text, 60)!r} is no age or date; write it like 30m, 12h, 7d, 2w or 2026-12-01"
        ) from None
