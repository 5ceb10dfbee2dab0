"""The options of `supervise`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import NamedTuple


class SuperviseOptions(NamedTuple):
    """Each is named as its flag is."""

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

    def command_line(self, command: Sequence[str], folder: str) -> str:
        """The line that runs the same night again, from anywhere."""
        words = ["unspin", "supervise"]
        for name, value in self._asdict().items():
            if value:
                text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
                words += [f"--{name.replace('_', '-')}", *[text] * (value is not True)]
        return f"cd {shlex.quote(folder)} && {shlex.join([*words, '--', *command])}"
