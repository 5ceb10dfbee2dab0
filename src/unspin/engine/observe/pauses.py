"""How long a call says that it sleeps, and how long a refusal asks the caller to wait."""

from __future__ import annotations

from unspin.engine.observe.calls import LENGTHS_OF_TIME, Call
from unspin.engine.patterns import cues

_UNITS = {"ms": 0.001, "milli": 0.001, "": 1, "m": 60, "h": 3600}
# Scripts and tools count in milliseconds without saying so.
_SURELY_MILLISECONDS = 1000


def pause_of(call: Call) -> float:
    """In seconds, or 0 if the call does not say."""
    if not call.pauses:
        return 0
    if call.command:
        return sum(float(n) * _UNITS[unit] for n, unit in cues.SLEEP.regex.findall(call.text[:2000].lower()))
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    given = [arguments.get(name) for name in sorted(LENGTHS_OF_TIME)]
    stated = [float(value) for value in given if isinstance(value, int | float) and 0 < value < 1e9]
    stated += [float(n) for n, _ in cues.SLEEP.regex.findall(str(call.arguments)[:2000].lower())]
    length = stated[0] if stated else 0
    return length / 1000 if length >= _SURELY_MILLISECONDS else length


def pause_asked_for(text: str) -> float:
    """The seconds of a "try again in 7s", or 0."""
    tail = text[-600:].lower()
    found = cues.TRY_AGAIN.regex.search(tail) if cues.TRY_AGAIN.hinted(tail) else None
    return float(found[1]) * _UNITS[found[2]] if found else 0
