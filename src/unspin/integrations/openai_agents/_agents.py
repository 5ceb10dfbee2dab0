"""Copies of an agent, and of those that it hands off to, that report to a guard.

The SDK has no run-wide hook that can refuse a call. `get_all_tools` is the one place that every function
tool passes on every turn, those of MCP servers too, so the copy is of a subclass that overrides it.
"""

from __future__ import annotations

import copy
import weakref
from typing import Any, ClassVar, TypeVar, cast

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    Handoff,
    ModelResponse,
    RunContextWrapper,
    Tool,
    TResponseInputItem,
    default_tool_error_function,
)

from unspin.engine.policy import Policy
from unspin.errors import Halted
from unspin.guard.announcer import FailingOpen, OnVerdict
from unspin.guard.guard import check_settings
from unspin.integrations.openai_agents._run import OpenAIRun

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])


def guarded(
    agent: AnyAgent, policy: Policy | None = None, *, on_verdict: OnVerdict | None = None
) -> AnyAgent:
    """A copy of the agent that is warned, blocked and halted when stuck. Each run has a guard of its own.

    Call it once the agent has its handoffs. For an agent used as a tool, write `guarded(agent).as_tool(…)`.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"guarded takes an agents.Agent, not a {type(agent).__name__}")
    return _Team(policy, on_verdict).copy_of(agent, {})


class _Team:
    """An agent and those that it hands off to: within one run they share a guard."""

    def __init__(self, policy: Policy | None, on_verdict: OnVerdict | None) -> None:
        check_settings(policy, on_verdict)
        self._policy, self._on_verdict = policy, on_verdict
        self._runs: weakref.WeakKeyDictionary[RunContextWrapper[Any], OpenAIRun] = weakref.WeakKeyDictionary()

    def run(self, context: RunContextWrapper[Any]) -> OpenAIRun:
        if context not in self._runs:
            self._runs[context] = OpenAIRun(self._policy, self._on_verdict)
        return self._runs[context]

    def copy_of(self, agent: AnyAgent, copies: dict[int, Any]) -> AnyAgent:
        if id(agent) not in copies:
            base = type(agent).__bases__[-1] if isinstance(agent, _GuardedAgent) else type(agent)
            kind: Any = type(base.__name__, (_GuardedAgent, base), {"_team": self})
            clone = copies[id(agent)] = object.__new__(kind)
            vars(clone).update(vars(agent))
            clone.hooks, clone.tools = agent.hooks, list(agent.tools)
            clone.handoffs = [self._handoff(target, copies) for target in agent.handoffs]
        return cast(AnyAgent, copies[id(agent)])

    def _handoff(self, original: Agent[Any] | Handoff[Any, Any], copies: dict[int, Any]) -> Any:
        if isinstance(original, Agent):
            return self.copy_of(original, copies)
        handoff = copy.copy(original)
        # A saved run finds its agents again through this reference, so it must lead to the copy.
        reference = getattr(original, "_agent_ref", None)
        target = reference and reference()
        guarded_target = self.copy_of(target, copies) if target else None
        if guarded_target:
            handoff._agent_ref = weakref.ref(guarded_target)

        async def invoke(context: RunContextWrapper[Any], arguments: str) -> Any:
            agent = await original.on_invoke_handoff(context, arguments)
            return guarded_target if agent is target else self.copy_of(agent, {})

        handoff.on_invoke_handoff = invoke
        return handoff


class _GuardedAgent:
    """Goes before the agent's own class."""

    _team: ClassVar[_Team]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "hooks":  # so that `clone(hooks=…)` adds to the guard and does not replace it
            value = _Hooks(self._team, value.own if isinstance(value, _Hooks) else value)
        super().__setattr__(name, value)

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        run = self._team.run(run_context)
        tools = await cast(Any, super()).get_all_tools(run_context)
        return [run.watched(tool) if isinstance(tool, FunctionTool) else tool for tool in tools]

    def as_tool(self, *args: Any, **kwargs: Any) -> FunctionTool:
        """The SDK would turn this agent's halt into a line of text for the agent that called it."""
        if describe := kwargs.get("failure_error_function", default_tool_error_function):

            def describe_unless_halted(context: RunContextWrapper[Any], error: Exception) -> Any:
                if isinstance(error, Halted):
                    raise error
                return describe(context, error)

            kwargs["failure_error_function"] = describe_unless_halted
        return cast(FunctionTool, cast(Any, super()).as_tool(*args, **kwargs))


class _Hooks(AgentHooks[Any]):
    """Tells the run of each model request and reply, and passes every event on to the agent's own hooks."""

    def __init__(self, team: _Team, own: AgentHooks[Any] | None) -> None:
        self._team, self.own = team, own or AgentHooks()

    def __getattribute__(self, name: str) -> Any:
        is_ours = name in ("own", "_team", "on_llm_start", "on_llm_end") or name.startswith("__")
        return super().__getattribute__(name) if is_ours else getattr(self.own, name)

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        with FailingOpen():
            self._team.run(context).model_asked(input_items)
        await self.own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        with FailingOpen():
            self._team.run(context).model_replied(response)
        await self.own.on_llm_end(context, agent, response)
