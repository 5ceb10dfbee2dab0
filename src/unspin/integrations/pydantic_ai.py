"""Pydantic AI: `Agent(model, capabilities=[GuardCapability()])`."""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import takewhile
from typing import Any, Self

from pydantic import ValidationError
from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import (
    ModelRetry,
    SkipToolExecution,
    ToolFailed,
    ToolFailedError,
    ToolRetryError,
)
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    NativeToolCallPart,
    NativeToolReturnPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import ToolDefinition

from unspin.engine.observe.own_text import is_refusal, without_warning
from unspin.engine.policy import Policy
from unspin.engine.verdict import Verdict
from unspin.guard.announcer import FailingOpen, OnVerdict
from unspin.guard.recalling import RecallingGuard
from unspin.guard.values import as_json, as_text
from unspin.guard.watching import with_warning
from unspin.support.content_blocks import text_of

__all__ = ["GuardCapability"]

_FOR_THE_MODEL = (ModelRetry, ToolFailed, ToolFailedError, ToolRetryError, ValidationError)


@dataclass
class GuardCapability(AbstractCapability[Any]):
    """Warns, blocks and halts a stuck agent. Each run gets a guard of its own."""

    policy: Policy | None = None
    _: KW_ONLY
    on_verdict: OnVerdict | None = None

    def __post_init__(self) -> None:
        self._run = _Run(RecallingGuard(self.policy, on_verdict=self.on_verdict))

    def get_ordering(self) -> CapabilityOrdering:
        """Run outermost, so as to see each result as the model will."""
        return CapabilityOrdering(position="outermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        fresh = copy.copy(self)
        fresh.__post_init__()
        with FailingOpen():
            if ctx.prompt is None:
                fresh._run.recall(ctx.messages)
            else:
                fresh._run.guard.user_message(text_of(as_json(ctx.prompt)))
        return fresh

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Add any warnings to the request. A halt is raised here, when every call has its answer."""
        with FailingOpen():
            verdicts = self._run.model_asked(request_context.messages)
            self._run.guard.raise_if_halted()
            if warnings := [verdict.message for verdict in verdicts if verdict.action == "warn"]:
                advice = ModelRequest([UserPromptPart("\n\n".join(warnings))])
                return replace(request_context, messages=[*request_context.messages, advice])
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        with FailingOpen():
            self._run.model_replied(response)
        return response

    async def on_tool_validate_error(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: str | dict[str, Any],
        error: ValidationError | ModelRetry,
    ) -> dict[str, Any]:
        verdict = self._run.after(call, str(error), error=True)
        raise _error_with_warning(error, verdict) if verdict.action == "warn" else error

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        verdict = self._run.before(call)
        if verdict.action != "allow":
            raise ToolFailed(verdict.message)  # ModelRetry would use up the tool's retries
        try:
            result = await handler(args)
        except SkipToolExecution as skipped:
            self._run.after(call, _shown(skipped.result))
            raise
        except _FOR_THE_MODEL as error:
            verdict = self._run.after(call, str(error), error=True)
            if verdict.action == "warn":
                raise _error_with_warning(error, verdict) from error
            raise
        verdict = self._run.after(call, _shown(result))
        return _result_with_warning(result, verdict) if verdict.action == "warn" else result


def _shown(result: object) -> object:
    if not isinstance(result, ToolReturn):
        return result
    return [result.return_value, result.content] if result.content else result.return_value


def _result_with_warning(result: Any, warning: Verdict) -> object:
    """The result with the warning added. A value that is not text stays as it is."""
    if isinstance(result, str):
        return with_warning(result, warning)
    if not isinstance(result, ToolReturn):
        return ToolReturn(result, content=warning.message)
    content = [result.content] if isinstance(result.content, str) else list(result.content or ())
    return replace(result, content=[*content, warning.message])


def _error_with_warning(error: Exception, warning: Verdict) -> Exception:
    """An error of the same kind, so that the tool's retries are counted as they would have been."""
    text = with_warning(str(error), warning)
    if isinstance(error, ToolRetryError):
        return ToolRetryError(replace(error.tool_retry, content=text))
    return ToolFailed(text) if isinstance(error, ToolFailed | ToolFailedError) else ModelRetry(text)


class _Run:
    """One run of an agent. It also tells the guard what only the messages show, and no tool hook."""

    def __init__(self, guard: RecallingGuard) -> None:
        self.guard = guard
        self._replies = 0
        self._history_length = 0
        self._unanswered: dict[str, ToolCallPart] = {}

    def before(self, call: ToolCallPart) -> Verdict:
        verdict = self.guard.before(call.tool_name, call.args_as_dict(), batch=self._replies)
        if verdict.action != "allow":
            self._unanswered.pop(call.tool_call_id, None)
        return verdict

    def after(self, call: ToolCallPart, output: object, *, error: bool | None = None) -> Verdict:
        self._unanswered.pop(call.tool_call_id, None)
        return self.guard.after(call.tool_name, call.args_as_dict(), output, error=error, batch=self._replies)

    def model_asked(self, messages: Sequence[ModelMessage]) -> list[Verdict]:
        """Reads the results that passed no hook, such as those of deferred calls and of unknown tools."""
        if len(messages) < self._history_length:
            self.guard.compacted()
        self._history_length = len(messages)
        latest = takewhile(lambda message: isinstance(message, ModelRequest), reversed(messages))
        return [verdict for request in reversed(list(latest)) for verdict in self._results_in(request)]

    def model_replied(self, reply: ModelResponse) -> None:
        self._replies += 1
        self._unanswered = {call.tool_call_id: call for call in reply.tool_calls}
        # The provider has run these itself. They count, since they may have changed what other tools find.
        calls = {part.tool_call_id: part for part in reply.parts if isinstance(part, NativeToolCallPart)}
        for part in reply.parts:
            if isinstance(part, NativeToolReturnPart) and (call := calls.get(part.tool_call_id)):
                self.guard.after(call.tool_name, call.args, part.content, batch=self._replies)

    def recall(self, history: Sequence[ModelMessage]) -> None:
        """Replay the messages since the user's last prompt, for a run that continues an earlier one."""
        prompts = [place for place, message in enumerate(history) if _prompt_in(message)]
        for message in history[prompts[-1] if prompts else 0 :]:
            with self.guard.recalling(message.timestamp.timestamp() if message.timestamp else None):
                if isinstance(message, ModelResponse):
                    self.guard.went_on()
                    self.model_replied(message)
                elif prompt := _prompt_in(message):
                    self.guard.user_message(prompt)
                else:
                    self._results_in(message)

    def _results_in(self, request: ModelMessage) -> list[Verdict]:
        verdicts = []
        for part in request.parts:
            if isinstance(part, ToolReturnPart) and (call := self._unanswered.get(part.tool_call_id)):
                output = without_warning(as_text(part.content))
                if is_refusal(output):
                    self.before(call)
                verdicts.append(self.after(call, output, error=None if part.outcome == "success" else True))
        return verdicts


def _prompt_in(message: ModelMessage) -> str:
    """The user's prompt in a message. Empty beside a tool's result, where such a part is no prompt."""
    if any(isinstance(part, ToolReturnPart) for part in message.parts):
        return ""
    return "\n".join(
        text_of(as_json(part.content)) for part in message.parts if isinstance(part, UserPromptPart)
    )
