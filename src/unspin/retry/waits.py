"""How long a service asks to wait before a retry: by a header, a duration or the time of a reset."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo

from unspin.engine.observe.pauses import NUMBER, pause_asked_for
from unspin.engine.observe.transport import TAIL

_HEADER = re.compile(r"(?im)^(?:< )?[ \t]{0,8}retry-after(-ms)?: ?(.{1,60})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"(?i)(?:resets?|try again|regain access)(?: at| on)? "
    rf"(?:(?:(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}} (?P<day>\d\d?)(?:st|nd|rd|th)?"
    r"(?:,? (?P<year>\d{4}))?|(?P<date>\d{4}-\d\d-\d\d))(?:,? at |,? |T))?"
    r"(?P<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?P<minute>\d\d)(?::\d\d)?)?\s?(?P<half>[ap]m)?"
    r"(?: ?\((?P<zone>[\w/+-]{1,50})\)"
    r"| ?(?:(?:UTC|GMT)?(?P<offset>[+-]\d\d:?\d\d)|(?-i:(?P<short>[A-Z]{2,4}T|UTC|Z)\b)))?"
)
_EPOCH = re.compile(r"(?i)limit reached\|(\d{10})\b")
_DROPPED_SECONDS = 60
"""Added to a time of reset, which messages give without its seconds."""
_JUST_PAST_SECONDS = 1800
"""A time of reset that passed this recently means now, and not tomorrow."""


def wait_in_headers(after: str | None, after_ms: str | None) -> float | None:
    """The seconds to wait, from the headers `Retry-After` and `retry-after-ms`. None if neither parses."""
    for value, unit in ((after_ms, 0.001), (after, 1)):
        if value and re.fullmatch(NUMBER, value.strip()):
            return float(value) * unit
    try:
        date = parsedate_to_datetime(after or "")
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def wait_in_text(text: str, now: float | None = None) -> float | None:
    """The seconds to wait that an error's text asks for, if any. `now` is when the error came."""
    tail, now = text[-TAIL:], time.time() if now is None else now
    headers = {suffix.lower(): value for suffix, value in _HEADER.findall(tail)}
    if (wait := wait_in_headers(headers.get(""), headers.get("-ms"))) is not None:
        return wait
    if epoch := _EPOCH.search(tail):
        return max(int(epoch[1]) - now, 0)
    for clock in reversed(list(_CLOCK.finditer(tail))):
        with suppress(ValueError, LookupError, OverflowError, OSError):  # There is no such day or zone.
            return max(_moment_of(clock, now) + _DROPPED_SECONDS - now, 0)
    return pause_asked_for(tail)


def _moment_of(clock: re.Match[str], now: float) -> float:
    """The next moment, in seconds since the epoch, that fits the matched date and time."""
    zone = _zone_of(clock)
    hour, today = int(clock["hour"]), datetime.fromtimestamp(now, zone)
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].lower() == "pm")
    days = [today + timedelta(offset) for offset in (-1, 0, 1)]
    if clock["date"]:
        days = [datetime.fromisoformat(clock["date"])]
    elif clock["month"]:
        month = _MONTHS.index(clock["month"].lower()) + 1
        nearest_year = today.year + round((today.month - month) / 12)
        days = [datetime(int(clock["year"] or nearest_year), month, int(clock["day"]))]
    # When the clocks go back, an hour comes twice.
    moments = sorted(
        datetime(
            day.year, day.month, day.day, hour, int(clock["minute"] or 0), tzinfo=zone, fold=fold
        ).timestamp()
        for day in days
        for fold in (0, 1)
    )
    return next((moment for moment in moments if moment > now - _JUST_PAST_SECONDS), moments[-1])


def _zone_of(clock: re.Match[str]) -> tzinfo | None:
    """The matched time zone, or None for the local one. A name such as `PST` is known only if local."""
    if clock["offset"]:
        return datetime.strptime(clock["offset"], "%z").tzinfo
    name = clock["zone"] or clock["short"]
    if name in ("UTC", "GMT", "Z"):
        return UTC
    return None if not name or name in time.tzname else ZoneInfo(name)
