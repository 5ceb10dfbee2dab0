"""Refusing a value that a plan, a flag or a program has given."""

from __future__ import annotations

import math

from unspin.errors import BadInput

MAX_SECONDS = 366 * 24 * 3600


class BadValue(BadInput):
    """A refused value, with its key and the index of its job, so that a plan's reader can name the line."""

    def __init__(self, message: str, key: str = "", job: int | None = None) -> None:
        super().__init__(message)
        self.key = key
        self.job = job


def check_seconds(name: str, value: object, *, zero: bool = True) -> None:
    seconds = value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
    if not 0 <= seconds <= MAX_SECONDS or not (seconds or zero):
        least = "from" if zero else "above"
        raise BadValue(f"{name} must be a number of seconds, {least} 0 and up to a year, unquoted", name)
