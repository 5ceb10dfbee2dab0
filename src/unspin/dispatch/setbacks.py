"""The project's log of halts: `.agentic/setbacks.jsonl`, one JSON object a line, only ever added to."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import NamedTuple

from unspin.engine.report.report import Report
from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.errors import Unavailable
from unspin.support.files import StrPath, append_entry
from unspin.support.paths import project_folder

VERSION = 1
_KEYS = ("time", "source", "place", "cause", "error", "details")
_READ_BYTES = 16 << 20
_LAST_TIME = 32_000_000_000


class Setback(NamedTuple):
    time: float | None
    """Seconds since the epoch."""
    source: str
    """`dispatch`, `loop`, `strikes` or `hook`."""
    place: str
    """The job, loop, check or call."""
    cause: str
    error: str
    """The line of the error that says most."""
    details: str = ""
    """The file or command that shows the whole report."""


def agentic_folder(folder: StrPath) -> Path:
    return Path(project_folder(os.fspath(folder)), ".agentic")


def setback_of(source: str, place: str, report: Report, when: float | None, details: str = "") -> Setback:
    error = report.tries[-1].gist or report.reason
    return Setback(when, source, one_line(excerpt(place, 1000)), report.rule, one_line(error, 300), details)


def log_setback(folder: StrPath, source: str, place: str, report: Report, details: str = "") -> None:
    """Log a halt in the project that holds `folder`."""
    setback = setback_of(source, place, report, round(time.time(), 3), details)
    append_entry(
        _log_file(folder), json.dumps({"version": VERSION, **dict(zip(_KEYS, setback, strict=True))}) + "\n"
    )


def logged_setbacks(folder: StrPath) -> tuple[list[Setback], list[str]]:
    """The entries in the log's last 16 MiB, oldest first, and what could not be read."""
    path = _log_file(folder)
    try:
        with open(path, "rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _READ_BYTES))
            lines = file.read(_READ_BYTES).splitlines()[1 if start else 0 :]
    except FileNotFoundError:
        return [], []
    except OSError as error:
        raise Unavailable(f"{path}: cannot be read: {error.strerror}") from None
    entries = [(number, _setback_in(line)) for number, line in enumerate(lines, 1) if line.strip()]
    bad = [number for number, setback in entries if setback is None]
    place = f"{path}:{bad[0]}" if bad and not start else path
    problems = [f"{place}: damaged or from a newer unspin; lines left out: {len(bad)}"] if bad else []
    return [setback for _, setback in entries if setback], problems


def _log_file(folder: StrPath) -> Path:
    return agentic_folder(folder) / "setbacks.jsonl"


def _setback_in(line: bytes) -> Setback | None:
    try:
        entry = json.loads(line)
        setback = Setback(*(entry[name] for name in _KEYS))
        is_whole = 0 <= entry["time"] < _LAST_TIME and all(isinstance(text, str) for text in setback[1:])
        return setback if entry["version"] == VERSION and is_whole else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
