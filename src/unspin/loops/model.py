"""What a `.loop` file says, once parsed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

HARD_CAP = 25
"""No loop gets more tries than this, whatever its file says."""

CheckKind = Literal["passes", "finds_nothing", "test", "human", "skill"]
Condition = Literal["pass", "pass_and_goal", "fail", "blocked", "tries"]
Verb = Literal["stop", "stop_warn", "reflect", "plan", "act", "observe", "ask_human"]
Phase = Literal["plan", "act", "observe"]

DEFAULT_CYCLE: tuple[Phase, ...] = ("plan", "act", "observe")


@dataclass(frozen=True)
class Check:
    line: int
    kind: CheckKind
    text: str
    """The command, or the name of the test or skill, or what a person is to confirm."""
    times: int = 1
    lacks_bar: bool = False
    """Whether this is a skill check `on the trajectory` with no `the bar:` line beneath it."""


@dataclass(frozen=True)
class LoopAction:
    verb: Verb
    text: str = ""
    """The warning, or what to reflect on."""


@dataclass(frozen=True)
class LoopRule:
    line: int
    on: Condition
    actions: tuple[LoopAction, ...]
    tries: int = 0
    implied: bool = False
    """Added by `rigor`, and not written in the loop."""

    def does(self, *verbs: Verb) -> bool:
        return any(action.verb in verbs for action in self.actions)

    @property
    def stops(self) -> bool:
        return self.does("stop", "stop_warn")

    @property
    def warning(self) -> str | None:
        return next((action.text for action in self.actions if action.verb == "stop_warn"), None)


@dataclass(frozen=True)
class Cut:
    """A `#` that seems to belong to a value, yet starts a comment."""

    line: int
    lost: str
    in_command: bool


@dataclass
class Loop:
    """A loop, or a stage of a pipeline."""

    line: int
    name: str | None
    cycle: tuple[Phase, ...]
    pipeline: str | None = None
    rigorous: bool = False
    last_line: int = 0
    goal: str = ""
    checks: list[Check] = field(default_factory=list)
    rules: list[LoopRule] = field(default_factory=list)
    look_at: tuple[str, ...] = ()
    last_failure: bool = False
    allow: list[str] = field(default_factory=list)
    ask_before: list[str] = field(default_factory=list)
    idle_allow_lines: list[int] = field(default_factory=list)
    """`allow` lines that parse, yet set nothing."""
    cuts: list[Cut] = field(default_factory=list)
    human_plan: bool = False
    human_review: bool = False
    gate: str | None = None

    @property
    def title(self) -> str:
        own = f'"{self.name}"' if self.name else f"at line {self.line}"
        return f"loop {own}" if self.pipeline is None else f'stage {own} of "{self.pipeline}"'

    @property
    def guards(self) -> list[LoopRule]:
        return [rule for rule in self.rules if rule.on == "tries"]

    @property
    def stopping_guard(self) -> LoopRule | None:
        """The `after N tries` line that would stop the loop first."""
        return min((rule for rule in self.guards if rule.stops), key=lambda rule: rule.tries, default=None)

    @property
    def ceiling(self) -> int:
        """The most tries that the loop can make."""
        guard = self.stopping_guard
        return min(guard.tries, HARD_CAP) if guard else HARD_CAP

    @property
    def ends_in_review(self) -> bool:
        """Whether a person must confirm the end: the loop says so, or has no check and no plan to approve."""
        return self.human_review or not (self.checks or self.human_plan)

    @property
    def acts(self) -> bool:
        return "act" in self.cycle

    @property
    def needs_agent(self) -> bool:
        reflects = any(rule.does("reflect") for rule in self.rules)
        return self.human_plan or reflects or set(self.cycle) != {"observe"}

    @property
    def has_back_edge(self) -> bool:
        return any(rule.on == "fail" and rule.does("reflect", "plan") for rule in self.rules)

    @property
    def reflects(self) -> bool:
        return any(rule.on == "fail" and rule.does("reflect") for rule in self.rules)

    def rule(self, *conditions: Condition) -> LoopRule | None:
        return next((rule for rule in self.rules if rule.on in conditions), None)


@dataclass(frozen=True)
class Definition:
    kind: Literal["loop", "pipeline", "flow"]
    loops: tuple[Loop, ...]


@dataclass(frozen=True)
class Extension:
    """One use of a construct that unspin parses but does not run."""

    line: int
    name: str
    value: str = ""


@dataclass(frozen=True)
class LoopFile:
    path: str
    definitions: tuple[Definition, ...]
    extensions: tuple[Extension, ...]

    @property
    def loops(self) -> list[Loop]:
        return [loop for definition in self.definitions for loop in definition.loops]
