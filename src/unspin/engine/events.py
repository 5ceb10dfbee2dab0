"""What an adapter tells the engine."""

from __future__ import annotations

from typing import Literal, NamedTuple

Outcome = Literal["success", "failure", "blocked", "waiting"]


class Step(NamedTuple):
    """One tool call with its result."""

    tool: str
    input: object
    """The arguments as JSON values: usually an object, on some hosts a string."""
    output: str
    """The text that the model was shown."""
    exit_code: int | None = None
    error: bool | None = None
    """The host's own error flag, where it has one."""
    time: float | None = None
    """Seconds since the epoch when the call ended."""
    tokens: int | None = None
    batch: str | int | None = None
    """Calls made in one model reply share a value."""
    rejected: bool = False
    """The host rejected the call before any hook could refuse it."""


class PersonMessage(NamedTuple):
    text: str
    time: float | None = None


class Compaction(NamedTuple):
    """The host has cut the model's memory."""

    time: float | None = None


class Disturbance(NamedTuple):
    """Something ended in the background, and may have changed any result."""

    time: float | None = None


Event = Step | PersonMessage | Compaction | Disturbance
