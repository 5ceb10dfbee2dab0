"""Checking the values that a plan, a flag or a program gives."""

from __future__ import annotations

import math

from unspin.engine.observe.pauses import seconds_in
from unspin.engine.text import one_line
from unspin.errors import BadInput

MAX_SECONDS = 366 * 24 * 3600


class BadValue(BadInput):
    """A refused value, with its key and the index of its job, so that a plan's reader can name the line."""

    def __init__(self, message: str, key: str = "", job: int | None = None) -> None:
        super().__init__(message)
        self.key = key
        self.job = job


LONGEST_DAYS = 30


def check_seconds(name: str, value: object, *, zero: bool = True) -> None:
    seconds = value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
    if not 0 <= seconds <= MAX_SECONDS or not (seconds or zero):
        least = "from" if zero else "above"
        raise BadValue(f"{name} must be a number of seconds, {least} 0 and up to a year, unquoted", name)


def duration_in(text: str, place: str = "", *, may_be_zero: bool = False) -> float:
    """The seconds of a duration that a person has typed."""
    seconds = 0 if text.strip() == "0" else seconds_in(text[:100])
    if seconds is None or not (seconds or may_be_zero):
        raise BadInput(
            f"{place}{one_line(text, 40)!r} is not a duration; give one with its unit: 90s, 20m, 2h or 1d"
        )
    if seconds > LONGEST_DAYS * 86400:
        raise BadInput(
            f"{place}{one_line(text, 40)!r} is too long; a duration is at most {LONGEST_DAYS} days"
        )
    return seconds
