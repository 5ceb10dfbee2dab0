"""Lengths of time in words: how long a call sleeps, and how long a refusal asks the caller to wait."""

from __future__ import annotations

from unspin.engine.observe.calls import LENGTHS_OF_TIME, Call
from unspin.engine.patterns import cues
from unspin.engine.text import LazyPattern

# Scripts and tools count in milliseconds without saying so.
_SURELY_MILLISECONDS = 1000
NUMBER = r"\d{1,12}(?:\.\d{1,12})?"
_SECONDS_IN = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hr": 3600}
_SECONDS_IN |= {"hrs": 3600, "hou": 3600, "d": 86400, "day": 86400}
_PART = rf"({NUMBER}) ?((?:milli)?seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|ms|[smhd])(?![a-z])"
_PARTS, _SPAN = LazyPattern(_PART), LazyPattern(rf"(?:{_PART}(?:,? (?:and )?)?){{1,4}}")
_ASKED = LazyPattern(
    r"(?:(?:try again|retry|retrying|resets?).?(?:in|after)_?(ms|seconds|s)?|retrydelay|wait)"
    rf"""[\s:=~"'\\]{{1,8}}({_SPAN.source}|{NUMBER}(?!\.?\w| [a-z]))"""
)


def pause_of(call: Call) -> float:
    """How many seconds the call sleeps, or 0 if it does not say."""
    if not call.pauses:
        return 0
    if call.command:
        return sum(_sleep_of(each.arguments) for each in call.command.programs if "sleep" in each.name)
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    given = [arguments.get(name) for name in sorted(LENGTHS_OF_TIME)]
    stated = [float(value) for value in given if isinstance(value, int | float) and 0 < value < 1e9]
    stated += [float(n) for n in cues.SLEEP.regex.findall(str(call.arguments)[:2000].lower())]
    length = stated[0] if stated else 0
    return length / 1000 if length >= _SURELY_MILLISECONDS else length


def pause_asked_for(text: str) -> float | None:
    """The seconds of the last "try again in 1m30s" or `"retry_after_ms": 700` in the text."""
    lowered = text.lower()
    if not any(hint in lowered for hint in ("again", "retry", "wait", "reset")):
        return None
    if not (found := _ASKED.regex.findall(lowered)):
        return None
    unit, span, *_ = found[-1]
    return _seconds(span, unit) if span[-1].isdigit() else seconds_in(span)


def seconds_in(span: str) -> float | None:
    """The seconds in a length of time such as `1m30s` or `2 hours 5 minutes`. None for any other text."""
    if not _SPAN.regex.fullmatch(span := span.strip().lower()):
        return None
    return sum(_seconds(*each) for each in _PARTS.regex.findall(span))


def _sleep_of(arguments: list[str]) -> float:
    """The seconds of `sleep 90`, `sleep 1m 30s` or `Start-Sleep -Milliseconds 500`."""
    unit = "ms" if any(word.lower().startswith("-m") for word in arguments) else "s"
    return sum(seconds_in(word) or seconds_in(word + unit) or 0 for word in arguments)


def _seconds(number: str, unit: str) -> float:
    return float(number) * _SECONDS_IN[unit[:3] or "s"]
