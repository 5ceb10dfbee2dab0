"""A guard that can catch up on a run from the framework's own messages."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from unspin.guard.guard import Guard


class RecallingGuard(Guard):
    @contextmanager
    def recalling(self, time: float | None = None) -> Iterator[None]:
        """Takes in past steps, made at `time` if that is known, without announcing them again."""
        clock = self._clock
        self._clock = clock if time is None else lambda: time
        try:
            with self._announcer.muted():
                yield
        finally:
            self._clock = clock

    def went_on(self) -> None:
        """The model replied again, so a halt that was recalled by then never happened."""
        if self._breaker.halted:
            self.user_message("")
