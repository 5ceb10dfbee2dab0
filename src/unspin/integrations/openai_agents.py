"""The OpenAI Agents SDK: `Runner.run(guarded(agent), prompt)`.

The SDK has no run-wide hook that can refuse a call. `get_all_tools` is the one place that every function
tool passes on every turn, those of MCP servers too, so `guarded` copies the agent into a subclass that
overrides it.
"""

from __future__ import annotations

import copy
import json
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

from agents import (
    Agent,
    AgentHooks,
    AgentsException,
    FunctionTool,
    Handoff,
    ItemHelpers,
    ModelResponse,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    ToolOutputText,
    TResponseInputItem,
    default_tool_error_function,
)
from agents.run_config import ToolErrorFormatter, ToolErrorFormatterArgs

from unspin.engine.policy import Policy
from unspin.engine.verdict import ALLOW, Verdict
from unspin.errors import Halted
from unspin.guard.announcer import FailingOpen, OnVerdict
from unspin.guard.guard import Guard, check_settings
from unspin.guard.values import as_json, as_text
from unspin.guard.watching import with_warning
from unspin.support.content_blocks import text_of

__all__ = ["guarded"]

_BOOKKEEPING = ("id", "call_id", "type", "status", "caller")
_HANDOFF_RESULT = '{"assistant": '
_RESULT_FIELDS = ("output", "outputs", "result", "results", "error")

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
        self._runs: weakref.WeakKeyDictionary[RunContextWrapper[Any], _Run] = weakref.WeakKeyDictionary()

    def run(self, context: RunContextWrapper[Any]) -> _Run:
        if context not in self._runs:
            self._runs[context] = _Run(self._policy, self._on_verdict)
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
    """A mixin for an agent's class that adds the guard to its tools and hooks."""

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
        """The agent as a tool whose halt is raised. The SDK would turn it into text for the calling agent."""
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


class _RunHalted(Halted, AgentsException):
    """A halt that the SDK lets through a tool. It wraps any other kind of exception."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the halt without the `run_data` that the SDK adds, which cannot be pickled."""
        return type(self), (self.report,)


class _Call(NamedTuple):
    tool: str
    arguments: object
    verdict: Verdict = ALLOW


class _Run:
    """One run of an agent. Its items become steps, and verdicts become the answers of tool guardrails."""

    def __init__(self, policy: Policy | None, on_verdict: OnVerdict | None) -> None:
        self._new_guard = partial(Guard, policy, on_verdict=on_verdict)
        self._guard = self._new_guard()
        self._replies = 0
        self._awaits_results = False
        self._unanswered: dict[str, _Call] = {}
        self._handoffs_since_work: set[str] = set()

    def model_asked(self, items: Sequence[Any]) -> None:
        """Record the latest results. A halt is raised here, when every call has its answer."""
        follows_calls, self._awaits_results = self._awaits_results, False
        # A caller may hand one context wrapper, which is all that tells runs apart, to several of them.
        if not follows_calls and items and items[-1].get("role") == "user":
            self._guard, self._unanswered = self._new_guard(), {}
            self._guard.user_message(text_of(as_json(items[-1].get("content"))))
        # No guardrail sees the result of a shell, patch or computer call, or of a call that the SDK refused.
        results = {item.get("call_id"): item["output"] for item in items if "output" in item}
        for call_id, call in self._unanswered.items():
            if call.verdict.action == "allow" and call_id in results:
                self._after_unless_first_handoff(call, text_of(as_json(results[call_id])))
        self._unanswered.clear()
        try:
            self._guard.raise_if_halted()
        except Halted as halt:
            raise _RunHalted(halt.report) from None

    def model_replied(self, response: ModelResponse) -> None:
        self._replies += 1
        items = [
            item.model_dump(exclude_none=True) for item in response.output if item.type.endswith("_call")
        ]
        self._awaits_results = bool(items)
        if any(item.type == "message" for item in response.output):
            self._handoffs_since_work.clear()
        for item in items:
            if "call_id" in item:
                self._unanswered[item["call_id"]] = _call_of(item)
            else:  # the provider has run it already
                self._after(_call_of(item), as_text([item[name] for name in _RESULT_FIELDS if name in item]))
        # Other kinds of call cannot be refused, and may change what the function calls beside them find.
        if all(item["type"] == "function_call" for item in items if "call_id" in item):
            for call_id, call in self._unanswered.items():
                verdict = self._guard.before(call.tool, call.arguments, batch=self._replies)
                self._unanswered[call_id] = call._replace(verdict=verdict)

    def watched(self, tool: FunctionTool) -> FunctionTool:
        """A copy of the tool with our guardrails, which come last so that the user's own always run."""
        tool = copy.copy(tool)
        refuse = ToolInputGuardrail[Any](self._refuse, name="unspin")
        advise = ToolOutputGuardrail[Any](self._advise, name="unspin")
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), refuse]
        tool.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), advise]
        return tool

    def _refuse(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        call = self._unanswered.get(context.tool_call_id)
        if call and call.verdict.action != "allow":
            return ToolGuardrailFunctionOutput.reject_content(call.verdict.message)
        if context.run_config:
            context.run_config = copy.copy(context.run_config)  # this context serves one call only
            context.run_config.tool_error_formatter = _ErrorCatcher(context.run_config.tool_error_formatter)
        return ToolGuardrailFunctionOutput.allow()

    def _advise(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        catcher = context.run_config and context.run_config.tool_error_formatter
        error = catcher.errors.get(context.tool_call_id) if isinstance(catcher, _ErrorCatcher) else None
        if isinstance(error, Halted):
            raise _RunHalted(error.report) from error
        with FailingOpen():
            return self._advised(data, error)
        return ToolGuardrailFunctionOutput.allow()

    def _advised(self, data: ToolOutputGuardrailData, error: Exception | None) -> ToolGuardrailFunctionOutput:
        context = data.context
        call = self._unanswered.pop(context.tool_call_id, None)
        if call is None or context.tool_call is None:
            return ToolGuardrailFunctionOutput.allow()
        shown = ItemHelpers.tool_call_output_item(context.tool_call, data.output)["output"]
        verdict = self._after(
            call, error or (data.output if isinstance(shown, str) else text_of(as_json(shown)))
        )
        is_read_by_a_program = getattr(getattr(context.tool_call, "caller", None), "type", None) == "program"
        if verdict.action != "warn" or is_read_by_a_program:
            return ToolGuardrailFunctionOutput.allow()
        if isinstance(shown, str):
            return ToolGuardrailFunctionOutput.reject_content(with_warning(shown, verdict))
        # The message takes the place of the tool's output, in any form that a tool may return.
        parts = data.output if isinstance(data.output, list | tuple) else [data.output]
        return ToolGuardrailFunctionOutput.reject_content(
            cast(str, [*parts, ToolOutputText(text=verdict.message)])
        )

    def _after_unless_first_handoff(self, call: _Call, output: str) -> None:
        """Record a result. A handoff counts only if it repeats with no work in between."""
        if not output.startswith(_HANDOFF_RESULT):
            self._after(call, output)
        elif call.tool in self._handoffs_since_work:
            self._guard.after(call.tool, call.arguments, output, batch=self._replies)
        else:
            self._handoffs_since_work.add(call.tool)

    def _after(self, call: _Call, output: object) -> Verdict:
        self._handoffs_since_work.clear()
        return self._guard.after(call.tool, call.arguments, output, batch=self._replies)


class _ErrorCatcher:
    """An error formatter that keeps each tool's exception, which the SDK shows as one fixed sentence."""

    def __init__(self, formatter: ToolErrorFormatter | None) -> None:
        self._formatter = formatter
        self.errors: dict[str, Exception | None] = {}

    def __call__(self, failure: ToolErrorFormatterArgs[Any]) -> Any:
        self.errors[failure.call_id] = failure.error
        return self._formatter(failure) if self._formatter else None


def _call_of(item: Mapping[str, Any]) -> _Call:
    full_name = ".".join(filter(None, (item.get("namespace"), item.get("name"))))
    tool = full_name or item["type"].removesuffix("_call")
    if not isinstance(item.get("arguments"), str):
        left_out = (*_BOOKKEEPING, *_RESULT_FIELDS)
        return _Call(tool, {name: value for name, value in item.items() if name not in left_out})
    try:
        return _Call(tool, json.loads(item["arguments"]))
    except (ValueError, RecursionError):
        return _Call(tool, item["arguments"])
