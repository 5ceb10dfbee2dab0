"""The project's log of halts: `.agentic/setbacks.jsonl`, one JSON object a line, only ever added to."""

from __future__ import annotations

import contextlib
import json
import os
import time
from pathlib import Path
from typing import NamedTuple

from unspin.engine.report.report import Report
from unspin.engine.report.safe_names import name_of_failure
from unspin.engine.secrets import excerpt
from unspin.engine.secrets.stored import remasked
from unspin.engine.text import one_line
from unspin.errors import BadInput, Unavailable
from unspin.support.files import StrPath, append_entry, read_text, write_atomically
from unspin.support.paths import project_folder
from unspin.support.units import duration

VERSION = 1
_KEYS = ("time", "source", "place", "cause", "error", "details")
# Clients word one error differently: with or without its status, or by where a broken connection met them.
_SAME_CAUSE = {
    "rate-limit": "http-429",
    "overloaded": "http-529",
    "bad-key": "http-401",
    "http-402": "no-credit",
    "connection-reset": "connection-dropped",
    "cut-short": "connection-dropped",
}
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
    """The error's most telling line, from the report. The log itself holds only a name for it."""
    details: str = ""
    """The file or command that shows the whole report."""
    report: Report | None = None
    """The whole report, which is kept beside `details` because the log may be committed."""


def agentic_folder(folder: StrPath) -> Path:
    return Path(project_folder(os.fspath(folder)), ".agentic")


def ignored_folder(folder: Path) -> Path:
    """Make the folder, and have git ignore all that is in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (ignore := folder / ".gitignore").exists() or not ignore.stat().st_size:
            ignore.write_text("*\n")
    except OSError as error:
        raise Unavailable(f"{folder}: cannot be made: {error.strerror}") from None
    return folder


def new_run_id() -> str:
    """A name for a dispatch, or a loop's stop, that sorts by time."""
    seconds, microseconds = divmod(time.time_ns() // 1000, 1_000_000)
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(seconds))}-{microseconds:06}"


def make_run_folder(folder: Path) -> Path:
    """Make a folder that only its owner can read and that git ignores."""
    ignored_folder(folder.parent)
    try:
        folder.mkdir(mode=0o700)
    except OSError as error:
        raise Unavailable(f"{folder}: cannot be made: {error.strerror}") from None
    return folder


def placed(report: Report, folder: StrPath, run: str, seconds: float, resume: str) -> Report:
    """The report with where and when it halted, and the command that goes on."""
    spent = duration(seconds)
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
    return report._replace(
        project=project_folder(os.fspath(folder)), when=when, run=run, spent=spent, resume=resume
    )


def setback_of(source: str, place: str, report: Report, when: float | None, details: str = "") -> Setback:
    place, error = one_line(excerpt(place, 1000)), _error_in(report)
    return Setback(when, source, place, _one_cause(report.rule, error), error, details)


def log_setback(folder: StrPath, source: str, place: str, report: Report, details: str) -> None:
    """Log a halt in the project that holds `folder`. `details` is its report's file, from that project."""
    write_atomically(_report_file(folder, details), json.dumps(report.to_dict()), private=True)
    setback = setback_of(source, place, report, round(time.time(), 3), details)
    # Git does not ignore the log, and masking can miss a secret.
    setback = setback._replace(error=name_of_failure(report.tries[-1].output))
    append_entry(
        _log_file(folder), json.dumps({"version": VERSION, **dict(zip(_KEYS, setback, strict=False))}) + "\n"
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
    return [_with_report(setback, folder) for _, setback in entries if setback], problems


def _one_cause(cause: str, error: str) -> str:
    return "http-401" if cause == "not-logged-in" and "401" in error else _SAME_CAUSE.get(cause, cause)


def _report_file(folder: StrPath, details: str) -> Path:
    return agentic_folder(folder).parent / f"{details.removesuffix('.md')}.json"


def _with_report(setback: Setback, folder: StrPath) -> Setback:
    report = None
    with contextlib.suppress(BadInput, ValueError, LookupError, TypeError, RecursionError):
        if (
            setback.details.startswith(".agentic")
            and (path := _report_file(folder, setback.details)).is_file()
        ):
            report = Report.from_dict(remasked(json.loads(read_text(path))))
    error = _error_in(report) if report else setback.error
    return setback._replace(cause=_one_cause(setback.cause, error), error=error, report=report)


def _error_in(report: Report) -> str:
    return one_line(report.tries[-1].gist or report.reason, 300)


def _log_file(folder: StrPath) -> Path:
    return agentic_folder(folder) / "setbacks.jsonl"


def _setback_in(line: bytes) -> Setback | None:
    try:
        entry = remasked(json.loads(line))
        setback = Setback(*(entry[name] for name in _KEYS))
        is_whole = 0 <= entry["time"] < _LAST_TIME and all(isinstance(text, str) for text in setback[1:-1])
        return setback if entry["version"] == VERSION and is_whole else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
