"""A run's own clock, which follows the machine's except where that jumps."""

from __future__ import annotations

import time
from typing import NamedTuple

SLACK_SECONDS = 60


class Clock(NamedTuple):
    seconds: float
    """The time that the breaker is given."""
    wall: float
    uptime: float

    @classmethod
    def started(cls, now: float) -> Clock:
        return cls(now, now, _uptime())

    def advanced(self, now: float) -> Clock:
        """The clock moved on by the lesser of wall time and uptime, since too much can halt a healthy run."""
        uptime = _uptime()
        measures = [passed for passed in (now - self.wall, uptime - self.uptime) if passed >= 0]
        return Clock(self.seconds + min(measures, default=0.0), now, uptime)

    def jump_since(self, earlier: Clock) -> float:
        """How far the machine's clock jumped, if at all. A restart can look like a jump ahead."""
        jump = (self.wall - earlier.wall) - (self.seconds - earlier.seconds)
        return jump if abs(jump) > SLACK_SECONDS else 0.0


def _uptime() -> float:
    """Seconds since boot. Unlike `time.monotonic`, they go on while the machine sleeps."""
    source = getattr(time, "CLOCK_BOOTTIME", getattr(time, "CLOCK_MONOTONIC", None))
    return time.monotonic() if source is None else time.clock_gettime(source)
