"""Durations, dollars and dates as a person reads them. `scan/assets/common.js` mirrors the first two."""

from __future__ import annotations

import time
from decimal import Decimal

from unspin.engine.text import counted

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def duration(seconds: float) -> str:
    """The time in the largest unit of which there are at least two, such as `90 seconds` or `3 hours`."""
    unit, length = next((pair for pair in _UNITS if seconds >= 2 * pair[1]), _UNITS[-1])
    return counted(max(0, round(seconds / length)), unit)


def dollars(amount: float) -> str:
    """The amount to the cent, or to two digits if it is under ten cents, such as `$1.50` or `$0.0042`."""
    rounded = Decimal(f"{amount:.2g}")
    return f"${rounded:f}" if 0 < rounded < Decimal("0.1") else f"${amount:,.2f}"


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(moment))
