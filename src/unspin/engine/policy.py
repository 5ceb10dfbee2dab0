"""Every setting of the breaker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, dataclass_transform

from unspin.engine.text import unknown_name

Preset = Literal["balanced", "strict"]
Mode = Literal["enforce", "warn", "log"]

_CHOICES = {"preset": ("balanced", "strict"), "mode": ("enforce", "warn", "log")}
_LISTS = ("ignore_tools", "ignore_commands", "expected", "notes", "extra_notes")
_LIMITS = ("max_steps", "max_minutes")
_NOTES = (
    ".ralph*/ .agent/ .agentic/ *.log sprint-status.yaml"
    " memory notes plan prd progress scratchpad session state status todo"
)
_LARGEST = 1_000_000_000
# The window's steps are stored with every call.
_LARGEST_WINDOW = 1000


@dataclass_transform(kw_only_default=True)
class _Fields:
    """What a frozen dataclass would give. Importing `dataclasses` takes a fifth of a hook call's time."""

    def __init__(self, **values: Any) -> None:
        for name, value in values.items():
            if name not in self.names():
                raise TypeError(unknown_name("setting", name, self.names()))
            vars(self)[name] = _checked(name, value)

    @classmethod
    def names(cls) -> list[str]:
        return list(cls.__annotations__)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()}

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Policy cannot be changed; make a new one")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Fields) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(tuple(self.to_dict().values()))

    def __repr__(self) -> str:
        return f"Policy({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class Policy(_Fields):
    """When to warn, block and halt. The defaults need no tuning."""

    preset: Preset = "balanced"
    """`strict` also halts at the second failure in a row of the same call, whatever the cause."""
    mode: Mode = "enforce"
    """`warn` never blocks or halts. `log` only records."""
    ignore_tools: Sequence[str] = ()
    """Tools that are never warned about, blocked or halted. `*` matches any text."""
    ignore_commands: Sequence[str] = ()
    """The same for shell commands, matched against the whole command."""
    expected: Sequence[str] = ()
    """Findings that are no loop: a failure's own line, or `$ COMMAND` for a call that does not fail."""
    max_steps: int | None = None
    """Halt after this many steps since the person last spoke, stuck or not."""
    max_minutes: float | None = None
    """Halt this long after the person last spoke, stuck or not."""
    window: int = 40
    """Repeats are counted within this many steps. Older ones are forgiven."""
    repeat_limit: int = 6
    """Halt when one call gets one result this often with no progress in between."""
    thrash_limit: int = 7
    """Halt when one failure comes back this often, whatever was done in between."""
    retry_limit: int = 12
    """The same, where the failure may pass: a network fault, or a check after a pause."""
    stale_limit: int = 6
    """Halt when this many steps, by weight, showed nothing new. Progress clears most of the count."""
    guess_limit: int = 15
    """Halt when this many calls fail alike, with no progress in between. One in new words counts half."""
    alike_limit: int = 20
    """Halt when this many steps, by weight, showed only other values. Progress halves the count."""
    backstop: int = 30
    """Halt after this many calls without progress, aside from live waits and requested repeats."""
    wait_limit: int = 60
    """Halt after this many polls of a running job that show nothing new. Quick polls count less."""
    wait_minutes: int = 180
    """Halt when a job that is being polled has shown nothing new for this long."""
    pause_seconds: int = 120
    """A gap this long earns a call a rerun, since the world may have changed."""
    chain_limit: int = 4
    """Halt after this many idle sessions or turns in a row."""
    chain_minutes: int = 5
    """A turn that begins this long after the last one is a scheduled check-in, and no chain."""
    notes: Sequence[str] = tuple(_NOTES.split())
    """Files whose change is no work. A bare word stands for prose with that word in its name."""
    extra_notes: Sequence[str] = ()
    """More such files, beside those in `notes`."""


def scale_of(policy: Policy, limit: str) -> float:
    """How many times its default a limit is."""
    return float(getattr(policy, limit) / getattr(Policy, limit))


def steps_kept(policy: Policy) -> int:
    """The window, or more if a raised limit could not be reached within it."""
    raised = max(
        scale_of(policy, limit) for limit in ("repeat_limit", "thrash_limit", "retry_limit", "guess_limit")
    )
    return max(policy.window, min(_LARGEST_WINDOW, round(Policy.window * raised) if raised > 1 else 0))


def _checked(name: str, value: object) -> object:
    if name in _CHOICES:
        choice = str(value).strip().lower()
        if choice not in _CHOICES[name]:
            raise ValueError(unknown_name(name, str(value), _CHOICES[name]))
        return choice
    if name in _LISTS:
        if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
            raise ValueError(f'{name} must be a list of texts, such as ["first", "second*"]')
        return tuple(value)
    if value is None and name in _LIMITS:
        return None
    whole = name != "max_minutes"
    if isinstance(value, bool) or not isinstance(value, int if whole else int | float) or not value > 0:
        raise ValueError(f"{name} must be a {'whole ' if whole else ''}number above 0, without quotes")
    if value > (most := _LARGEST_WINDOW if name == "window" else _LARGEST):
        raise ValueError(f"{name} must be at most {most:,}")
    return value
