"""What an adapter tells the engine."""

from __future__ import annotations

from typing import Literal, NamedTuple

Outcome = Literal["success", "failure", "blocked", "waiting"]
Ending = Literal["clean", "stuck", "bypassed", "halted"]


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


class AutoPrompt(NamedTuple):
    """A prompt that a program sent: a stop hook, a scheduler or an outer loop."""

    text: str
    time: float | None = None
    scheduled: bool = False
    """The host says that it is a check-in at a set time."""


class Restart(NamedTuple):
    """An outer loop has begun a fresh session on the same job."""

    time: float | None = None


class TreeChange(NamedTuple):
    """What became of the project's files during a session, the notes and the runner's own files apart."""

    changed: tuple[str, ...] = ()
    """The changed files. Empty if the tree is in a state that the loop has seen before."""
    rewritten: tuple[str, ...] = ()
    """Files that git ignores, and that were there before."""
    unchanged: tuple[str, ...] = ()
    """Files that were written to no net effect."""
    went_back: bool = False
    """Files changed, but only back to an earlier state."""
    commits: tuple[str, ...] | None = None
    """The subjects of the session's commits, if the project keeps a log of them."""


class TurnEnd(NamedTuple):
    """The agent has stopped with these last words. The figures are of the whole turn."""

    text: str
    time: float | None = None
    cost: float | None = None
    """The cost in dollars."""
    tokens: int | None = None
    seconds: float | None = None
    error: bool = False
    """The host ended on an error, which is then the text."""
    unlisted: bool = False
    """Whether the turn's steps were left out of the log."""
    calls: int | None = None
    """How many steps were left out, if that is known."""
    tree: TreeChange | None = None
    """What became of the work tree, if it was read."""
    continued: bool = False
    """If no prompt was seen since the last turn, a program began this one."""
    denied: tuple[str, ...] = ()
    """The calls that the host refused for lack of a permission, where it lists them: `Bash: npm test`."""
    delegated: tuple[str, ...] = ()
    """The files that the turn's sub-agents wrote, notes included."""
    status: int | None = None
    """The HTTP status of the error, where the host gives it."""


class HostError(NamedTuple):
    """What a host says when it gives up on its model."""

    words: str
    status: int | None = None
    resets: float | None = None
    """When a usage limit ends, in seconds since the epoch."""


class Compaction(NamedTuple):
    """The host has cut the model's memory."""

    time: float | None = None


class Disturbance(NamedTuple):
    """Something ended in the background, and may have changed any result."""

    time: float | None = None


Event = Step | PersonMessage | AutoPrompt | Restart | TurnEnd | Compaction | Disturbance
