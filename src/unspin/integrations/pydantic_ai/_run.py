"""One run of Pydantic AI: what its messages tell a guard that no tool hook does."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    NativeToolCallPart,
    NativeToolReturnPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from unspin.engine.observe.own_text import is_refusal, without_warning
from unspin.engine.verdict import Verdict
from unspin.guard.recalling import RecallingGuard
from unspin.guard.values import as_json, as_text
from unspin.support.content_blocks import text_of


class PydanticRun:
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
        """Catches up on all since the person last spoke, for a run that goes on where another ended."""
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
    """Beside a tool's result, such a part holds more of that result, or a warning."""
    if any(isinstance(part, ToolReturnPart) for part in message.parts):
        return ""
    return "\n".join(
        text_of(as_json(part.content)) for part in message.parts if isinstance(part, UserPromptPart)
    )
