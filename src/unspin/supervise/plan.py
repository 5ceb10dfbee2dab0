"""What is settled before a supervised command starts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from unspin.engine.policy import Policy
from unspin.live.journal import Supervised
from unspin.live.overrule import paused_until
from unspin.live.watch import Watch
from unspin.supervise.budgets import Budgets
from unspin.supervise.descendants import Descendants
from unspin.supervise.options import SuperviseOptions


class Plan(NamedTuple):
    command: Sequence[str]
    is_wrapper: bool
    """False if the command is the host itself."""
    options: SuperviseOptions
    budgets: Budgets
    descendants: Descendants
    policy: Policy
    review_seconds: float | None
    watch: Watch
    night: Supervised

    @property
    def may_step_in(self) -> bool:
        """Whether a host's error may hold or halt the loop."""
        is_asked_for = self.policy.mode == "enforce" or self.options.max_wait is not None
        return is_asked_for and not paused_until(self.night.project)
