"""How a process that starts an agent learns what the hooks made of that agent's runs."""

from __future__ import annotations

import os

from unspin.errors import BadInput, Unavailable
from unspin.live import store

_TAGS = "UNSPIN_TAGS"
_LIMITS = {"max_steps": ("UNSPIN_MAX_STEPS", int), "max_minutes": ("UNSPIN_MAX_MINUTES", float)}
_NEEDED_BY_HOOKS = ("UNSPIN_", "XDG_STATE_HOME", "XDG_CONFIG_HOME")
# Under GitHub Actions, Gemini CLI passes on to a hook only the variables with this prefix.
_SPARED = "GEMINI_CLI_"

ONE_SESSION = "+one"
"""In a tag: the child is the host itself, so any later session is that of an agent which it started."""
CHAIN = "+chain"
"""In a tag: the sessions of the child are one chain."""
COUNTS = "+counts"
"""In a tag: it stays on every agent below the child, whose spending counts too. It watches none."""
NOTIFIES = "+notifies"
"""In a tag: the watcher runs the person's notify command, so the hook need not."""


class Watch:
    """Add `environment` to a child's, then ask. If the database cannot be read, no hook has fired."""

    def __init__(
        self,
        *,
        tag: str | None = None,
        max_steps: int | None = None,
        max_minutes: float | None = None,
        max_sessions: int | None = None,
        counts: bool = False,
    ) -> None:
        self.tag = tag or os.urandom(8).hex()
        """With it, a later process can ask about the same child."""
        self._counting_tag = os.urandom(8).hex() + COUNTS if counts else ""
        self.environment = {_TAGS: " ".join(filter(None, (inherited_tags(), self._counting_tag, self.tag)))}
        if max_sessions is not None:
            self.environment["UNSPIN_MAX_SESSIONS"] = str(max_sessions)
        for name, limit in (("max_steps", max_steps), ("max_minutes", max_minutes)):
            if limit is not None:
                self.environment[_LIMITS[name][0]] = str(limit)
        for variable, value in {**os.environ, **self.environment}.items():
            if variable.startswith(_NEEDED_BY_HOOKS):
                self.environment[_SPARED + variable] = value

    def fired(self) -> bool:
        try:
            return store.last_fired(tag=self.tag) is not None
        except Unavailable:
            return False

    def runs(self) -> list[store.RunRecord]:
        """The child's own sessions and their sub-agents, oldest first."""
        return _runs_with(self.tag)

    def counted_runs(self) -> list[store.RunRecord]:
        """With `counts`, also those of the agents that they started."""
        return _runs_with(self._counting_tag or self.tag)

    def has_session_after(self, time: float) -> bool:
        """Whether the child has begun another, even one whose prompt was refused."""
        try:
            return any(run.started > time and not run.agent for run in store.runs(tag=self.tag))
        except Unavailable:
            return False

    def chained_sessions(self) -> int:
        """How often the child has started or resumed a session, if more than once."""
        try:
            return sum(chain.sessions for chain in store.chains(tag=self.tag))
        except Unavailable:
            return 0

    def halt(self) -> store.Halt | None:
        """The latest halt of the child's own run. Not that of a sub-agent, or of an agent that it started."""
        try:
            return next(
                (halt for halt in store.halts(tag=self.tag) if halt.enforced and not halt.agent), None
            )
        except Unavailable:
            return None


def _runs_with(tag: str) -> list[store.RunRecord]:
    try:
        return sorted(
            (run for run in store.runs(tag=tag) if run.task or run.steps), key=lambda run: run.started
        )
    except Unavailable:
        return []


def restore_environment() -> None:
    for variable in [name for name in os.environ if name.startswith(_SPARED)]:
        if (original := variable.removeprefix(_SPARED)).startswith(_NEEDED_BY_HOOKS):
            os.environ.setdefault(original, os.environ[variable])


def inherited_tags() -> str:
    return store.storable(os.environ.get(_TAGS, "")[-500:])


def inherited_limits() -> dict[str, object]:
    limits: dict[str, object] = {}
    for name, (variable, number) in _LIMITS.items():
        if text := os.environ.get(variable):
            try:
                limits[name] = number(text)
            except ValueError:
                raise BadInput(f"{variable} must be a number") from None
    return limits
