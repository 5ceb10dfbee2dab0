"""The hooks of Pydantic AI, and verdicts as their answers."""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass, replace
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
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart, ToolReturn, UserPromptPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import ToolDefinition

from unspin.engine.policy import Policy
from unspin.engine.verdict import Verdict
from unspin.guard.announcer import FailingOpen, OnVerdict
from unspin.guard.recalling import RecallingGuard
from unspin.guard.values import as_json
from unspin.guard.watching import with_warning
from unspin.integrations.pydantic_ai._run import PydanticRun
from unspin.support.content_blocks import text_of

_FOR_THE_MODEL = (ModelRetry, ToolFailed, ToolFailedError, ToolRetryError, ValidationError)


@dataclass
class GuardCapability(AbstractCapability[Any]):
    """Warns, blocks and halts a stuck agent. Each run gets a guard of its own."""

    policy: Policy | None = None
    _: KW_ONLY
    on_verdict: OnVerdict | None = None

    def __post_init__(self) -> None:
        self._run = PydanticRun(RecallingGuard(self.policy, on_verdict=self.on_verdict))

    def get_ordering(self) -> CapabilityOrdering:
        """Outermost, so that it sees each result as the model will."""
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
        """A halt is raised here, when no tool is in mid-call and every call has its answer."""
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
    """A value that is not text stays as it is, and the warning follows it."""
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
