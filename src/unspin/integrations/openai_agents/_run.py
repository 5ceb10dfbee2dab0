"""One run of the OpenAI Agents SDK: its items as steps, and verdicts as the answers of tool guardrails."""

from __future__ import annotations

import copy
import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from agents import (
    AgentsException,
    FunctionTool,
    ItemHelpers,
    ModelResponse,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    ToolOutputText,
)
from agents.run_config import ToolErrorFormatter, ToolErrorFormatterArgs

from unspin.engine.policy import Policy
from unspin.engine.verdict import ALLOW, Verdict
from unspin.errors import Halted
from unspin.guard.announcer import FailingOpen, OnVerdict
from unspin.guard.guard import Guard
from unspin.guard.values import as_json, as_text
from unspin.guard.watching import with_warning
from unspin.support.content_blocks import text_of

_BOOKKEEPING = ("id", "call_id", "type", "status", "caller")
_HANDOFF_RESULT = '{"assistant": '
_RESULT_FIELDS = ("output", "outputs", "result", "results", "error")


class _RunHalted(Halted, AgentsException):
    """The SDK wraps any other kind of exception that passes through a tool."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the `run_data` that the SDK adds, which cannot be pickled."""
        return type(self), (self.report,)


class _Call(NamedTuple):
    tool: str
    arguments: object
    verdict: Verdict = ALLOW


class OpenAIRun:
    def __init__(self, policy: Policy | None, on_verdict: OnVerdict | None) -> None:
        self._new_guard = partial(Guard, policy, on_verdict=on_verdict)
        self._guard = self._new_guard()
        self._replies = 0
        self._awaits_results = False
        self._unanswered: dict[str, _Call] = {}
        self._handoffs_since_work: set[str] = set()

    def model_asked(self, items: Sequence[Any]) -> None:
        """A halt is raised here, when no tool is in mid-call and every call has its answer."""
        follows_calls, self._awaits_results = self._awaits_results, False
        # A caller may hand one context wrapper, which is all that tells runs apart, to several of them.
        if not follows_calls and items and items[-1].get("role") == "user":
            self._guard, self._unanswered = self._new_guard(), {}
            self._guard.user_message(text_of(as_json(items[-1].get("content"))))
        # No guardrail sees the result of a shell, patch or computer call, or of a call that the SDK refused.
        results = {item.get("call_id"): item["output"] for item in items if "output" in item}
        for call_id, call in self._unanswered.items():
            if call.verdict.action == "allow" and call_id in results:
                self._after_unless_passing_on(call, text_of(as_json(results[call_id])))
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
        """Our guardrails come last, so that they cannot keep the user's own from running."""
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

    def _after_unless_passing_on(self, call: _Call, output: str) -> None:
        """A team goes through the same handoffs for each piece of work. One counts if none came between."""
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
    """The SDK shows every exception of a tool as one fixed sentence. Only its formatter gets the real one."""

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
