"""How a process that starts an agent learns what the hooks made of that agent's runs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from unspin.errors import BadInput, Unavailable
from unspin.live import ended, store

_TAGS = "UNSPIN_TAGS"
_NIGHTS = "UNSPIN_NIGHTS"
_ONE_SESSION = "UNSPIN_ONE_SESSION"
_REVIEWED = "UNSPIN_REVIEWED"
_REVIEWER = "UNSPIN_IS_REVIEWER"
_MAX_SESSIONS = "UNSPIN_MAX_SESSIONS"
_LIMITS = {"max_steps": ("UNSPIN_MAX_STEPS", int), "max_minutes": ("UNSPIN_MAX_MINUTES", float)}
_NEEDED_BY_HOOKS = ("UNSPIN_", "XDG_STATE_HOME", "XDG_CONFIG_HOME")
# Under GitHub Actions, Gemini CLI passes on to a hook only the variables with this prefix.
_SPARED = "GEMINI_CLI_"
REVIEWERS_ENVIRONMENT = {_REVIEWER: "1", _SPARED + _REVIEWER: "1"}
"""Tells the hooks of a host that a reviewer starts that it is no session of the loop."""


class Watchers(NamedTuple):
    """The processes above a hook that will learn of a halt, and tell the person. The nearest is last."""

    tags: tuple[str, ...]
    nights: tuple[str, ...]
    """The tags of those that are a `supervise`."""
    of_one_session: tuple[str, ...]
    """The tags of those whose child is the host itself, so that any later session is a nested agent."""
    reviewed: tuple[str, ...]
    """The tags of those that have a reviewer."""
    max_sessions: int | None
    ended: tuple[str, ...] = ()
    """The tags of each `supervise` that has ended its run. These are in no other field."""

    @classmethod
    def inherited(cls, environment: Mapping[str, str] = os.environ) -> Watchers:
        tags, nights, of_one_session, reviewed = (
            tuple(store.storable(environment.get(name, "")[-500:]).split())
            for name in (_TAGS, _NIGHTS, _ONE_SESSION, _REVIEWED)
        )
        # A terminal that a run has opened, as with tmux, hands its variables on to the person.
        if over := tuple(filter(ended.has_ended, nights)):
            tags, nights = (tuple(tag for tag in each if tag not in over) for each in (tags, nights))
        most = environment.get(_MAX_SESSIONS, "") * (not over)
        return cls(tags, nights, of_one_session, reviewed, int(most) if most.isdecimal() else None, over)

    @property
    def night(self) -> str:
        """The tag of the nearest, if that is a `supervise`."""
        return self.tags[-1] if self.tags and self.tags[-1] in self.nights else ""

    @property
    def is_one_session(self) -> bool:
        return self.night in self.of_one_session


class Watch:
    """Finds the runs and halts of a child process that was given `environment`.

    If the database cannot be read, it reports that no hook has fired.
    """

    def __init__(
        self,
        *,
        tag: str | None = None,
        is_night: bool = False,
        is_one_session: bool = False,
        is_reviewed: bool = False,
        max_steps: int | None = None,
        max_minutes: float | None = None,
        max_sessions: int | None = None,
    ) -> None:
        """In a night the child's sessions are one chain, and all agents below it count for the budgets."""
        self.tag = tag or os.urandom(6).hex()
        """The id by which any process can find the child's runs."""
        above = Watchers.inherited()
        self.environment = {
            _TAGS: " ".join([*above.tags, self.tag]),
            _NIGHTS: " ".join([*above.nights, *[self.tag] * is_night]),
            _ONE_SESSION: " ".join([*above.of_one_session, *[self.tag] * is_one_session]),
            _REVIEWED: " ".join([*above.reviewed, *[self.tag] * is_reviewed]),
        }
        if above.ended:
            self.environment |= dict.fromkeys([_MAX_SESSIONS, *(name for name, _ in _LIMITS.values())], "")
        if max_sessions is not None:
            self.environment[_MAX_SESSIONS] = str(max_sessions)
        for name, limit in (("max_steps", max_steps), ("max_minutes", max_minutes)):
            if limit is not None:
                self.environment[_LIMITS[name][0]] = str(limit)
        for variable, value in {**os.environ, **self.environment}.items():
            if variable.startswith(_NEEDED_BY_HOOKS):
                self.environment[_SPARED + variable] = value

    def is_above(self, environment: Mapping[str, str]) -> bool:
        """Whether a process with these variables has come from the child, wherever it is now."""
        return self.tag in environment.get(_TAGS, "").split()

    def fired(self) -> bool:
        try:
            return store.last_fired(tag=self.tag) is not None
        except Unavailable:
            return False

    def runs(self) -> list[store.RunRecord]:
        """The child's own sessions and their sub-agents, oldest first."""
        return _runs(tag=self.tag)

    def counted_runs(self) -> list[store.RunRecord]:
        """The runs that count towards a night's budgets: also the agents that its agents started."""
        return _runs(below=self.tag)

    def halt(self, after: float = 0) -> store.Halt | None:
        """The latest halt of the child's own run. Not that of a sub-agent, or of an agent that it started."""
        try:
            own = (halt for halt in store.halts(tag=self.tag) if halt.enforced and not halt.agent)
            return next((halt for halt in own if halt.time > after), None)
        except Unavailable:
            return None


def _runs(*, tag: str = "", below: str = "") -> list[store.RunRecord]:
    try:
        return sorted(store.runs(tag=tag, below=below), key=lambda run: run.started)
    except Unavailable:
        return []


def is_reviewer(environment: Mapping[str, str] = os.environ) -> bool:
    return bool(environment.get(_REVIEWER))


def restore_environment() -> None:
    for variable in [name for name in os.environ if name.startswith(_SPARED)]:
        if (original := variable.removeprefix(_SPARED)).startswith(_NEEDED_BY_HOOKS):
            os.environ.setdefault(original, os.environ[variable])


def inherited_limits() -> dict[str, object]:
    limits: dict[str, object] = {}
    for name, (variable, number) in _LIMITS.items():
        if (text := os.environ.get(variable)) and not Watchers.inherited().ended:
            try:
                limits[name] = number(text)
            except ValueError:
                raise BadInput(f"{variable} must be a number") from None
    return limits
