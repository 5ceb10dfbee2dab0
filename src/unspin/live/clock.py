"""A run's own clock, which follows the machine's except where that jumps."""

from __future__ import annotations

import time
from typing import NamedTuple

SLACK_SECONDS = 60


class Clock(NamedTuple):
    seconds: float
    """What the breaker is told."""
    wall: float
    uptime: float

    @classmethod
    def started(cls, now: float) -> Clock:
        return cls(now, now, _uptime())

    def advanced(self, now: float) -> Clock:
        """By the smaller of two measures, since too much time can halt a healthy run."""
        uptime = _uptime()
        measures = [passed for passed in (now - self.wall, uptime - self.uptime) if passed >= 0]
        return Clock(self.seconds + min(measures, default=0.0), now, uptime)

    def jump_since(self, earlier: Clock) -> float:
        """How far the machine's clock jumped, if at all. A restart can look like a jump ahead."""
        jump = (self.wall - earlier.wall) - (self.seconds - earlier.seconds)
        return jump if abs(jump) > SLACK_SECONDS else 0.0


def _uptime() -> float:
    """The same in every process. Unlike `time.monotonic`, it goes on while the machine sleeps."""
    source = getattr(time, "CLOCK_BOOTTIME", getattr(time, "CLOCK_MONOTONIC", None))
    return time.monotonic() if source is None else time.clock_gettime(source)
