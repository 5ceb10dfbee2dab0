"""How long a service asks to be left alone."""

from __future__ import annotations

import re
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

from unspin.engine.observe.transport import TAIL

_NUMBER = r"\d{1,12}(?:\.\d{1,12})?"
_SECONDS_IN = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hou": 3600}
_PART = rf"({_NUMBER}) ?(milliseconds?|seconds?|secs?|minutes?|mins?|hours?|ms|s|m|h)(?![a-z])"
_HEADER = re.compile(r"(?im)^(?:< )?[ \t]{0,8}retry-after(-ms)?: ?(.{1,60})")
_FIELD = re.compile(rf"(?i)retry_?after_?(ms|seconds)?\\?[\"']: ?({_NUMBER})")
_PHRASE = re.compile(rf"(?i)(?:(?:retry|try again) (?:in|after) |retrydelay\W{{1,8}})((?:{_PART}){{1,3}})")


def wait_in_headers(after: str | None, after_ms: str | None) -> float | None:
    """From the values of `Retry-After` and `retry-after-ms`. Junk counts as no value."""
    for value, unit in ((after_ms, 0.001), (after, 1)):
        if value and re.fullmatch(_NUMBER, value.strip()):
            return float(value) * unit
    try:
        date = parsedate_to_datetime(after or "")
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def wait_in_text(text: str) -> float | None:
    """From a printed header, as `curl -i` shows it, a field of the body, or a provider's words."""
    tail = text[-TAIL:]
    headers = {suffix.lower(): value for suffix, value in _HEADER.findall(tail)}
    if (wait := wait_in_headers(headers.get(""), headers.get("-ms"))) is not None:
        return wait
    if fields := _FIELD.findall(tail):
        unit, number = fields[-1]
        return float(number) * _SECONDS_IN.get(unit.lower(), 1)
    if phrases := _PHRASE.findall(tail):
        parts = re.findall(_PART, phrases[-1][0].lower())
        return sum(float(number) * _SECONDS_IN.get(unit[:3], 1) for number, unit in parts)
    return None
