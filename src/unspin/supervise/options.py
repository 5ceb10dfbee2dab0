"""The options of `supervise`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from unspin.support.validation import duration_in

_LONGEST_WAIT_SECONDS = 6 * 3600
_LONGEST_WAIT_IN_CI_SECONDS = 600


class SuperviseOptions(NamedTuple):
    """The options, each named after its flag."""

    max_cost: float | None = None
    max_tokens: int | None = None
    max_sessions: int | None = None
    max_steps: int | None = None
    max_minutes: float | None = None
    done_when: str | None = None
    review: str | None = None
    fail_if_stuck: bool = False
    report: str | None = None
    notify: str | None = None
    max_wait: str | None = None
    max_silence: str | None = None
    wait_for_answer: str | None = None

    def seconds(self, name: str) -> float:
        """The value of a duration option in seconds, or 0 if it is not given."""
        given, flag = getattr(self, name), f"--{name.replace('_', '-')}"
        return 0 if given is None else duration_in(given, f"{flag}: ", may_be_zero=name == "max_wait")

    @property
    def longest_wait(self) -> float:
        if self.max_wait is not None:
            return self.seconds("max_wait")
        is_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
        return _LONGEST_WAIT_IN_CI_SECONDS if is_ci else _LONGEST_WAIT_SECONDS

    def command_line(self, command: Sequence[str], folder: str) -> str:
        """The line that runs the same night again, from anywhere."""
        words = ["unspin", "supervise"]
        for name, value in self._asdict().items():
            if value:
                text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
                words += [f"--{name.replace('_', '-')}", *[text] * (value is not True)]
        return f"cd {shlex.quote(folder)} && {shlex.join([*words, '--', *command])}"
