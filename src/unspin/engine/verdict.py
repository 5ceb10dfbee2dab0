"""What the engine tells an adapter."""

from __future__ import annotations

from typing import Literal, NamedTuple

Action = Literal["allow", "warn", "block", "halt"]


class Verdict(NamedTuple):
    action: Action
    message: str = ""
    """For the model. Empty when the action is `allow`."""
    rule: str | None = None
    steps: tuple[int, ...] = ()
    """The numbers of the steps that prove the rule."""


ALLOW = Verdict("allow")
