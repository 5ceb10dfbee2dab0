"""Plain lists of messages, as OpenAI's and Anthropic's APIs take them."""

from __future__ import annotations

from typing import Any

from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import api_tokens, arguments_of, blocks_of, flag, label, role_in, seconds_of

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_LIST_KEYS = ("messages", "input", "trajectory", "traj", "history", "conversation")
_NAME_KEYS = ("run", "instance_id", "task_id", "id")
_CALL_ITEMS = ("function_call", "custom_tool_call")
_RESULT_ITEMS = ("function_call_output", "custom_tool_call_output")


class OpenAIMessages(Reader):
    """A record is a whole conversation, or one message of the file's only conversation."""

    name = "openai-messages"

    @staticmethod
    def recognises(record: Any) -> bool:
        return _is_message(record) or _messages_in(record) is not None

    def read(self, record: Any) -> None:
        messages = _messages_in(record)
        if messages is None:
            self._read_message(record)
        else:
            names = (field(record, key) for key in _NAME_KEYS)
            self.start_run(next((name for name in names if name is not None), None))
            self.each(messages, self._read_message)

    def _read_message(self, message: dict[str, Any]) -> None:
        kind, time = message.get("type"), seconds_of(message.get("timestamp"))
        if kind in _CALL_ITEMS:
            if self.run.answered:
                self.start_reply()
            arguments = arguments_of(message.get("arguments", message.get("input")))
            self.open_call(message.get("call_id"), message["name"], arguments)
        elif kind in _RESULT_ITEMS:
            self.add_result(message.get("call_id"), text_of(message["output"]), time=time)
        elif kind is None or "role" in message:
            self._read_turn(message, time)

    def _read_turn(self, message: dict[str, Any], time: float | None) -> None:
        role, content = role_in(message["role"], _ROLES), message.get("content")
        if role == "assistant":
            self._read_reply(message)
        elif role in ("tool", "function"):
            self.add_result(message.get("tool_call_id"), text_of(content), time=time)
        elif results := blocks_of(content, "tool_result"):
            for block in results:
                output, error = text_of(block.get("content")), flag(block.get("is_error"))
                self.add_result(block.get("tool_use_id"), output, error=error, time=time)
        # A tool's picture can reach the model only in a user message, which no person wrote.
        elif role == "user" and not (self.run.answered and blocks_of(content, "image_url", "input_image")):
            self.add_person(text_of(content), time)

    def _read_reply(self, message: dict[str, Any]) -> None:
        self.start_reply(tokens=api_tokens(message.get("usage")))
        legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
        for call in message.get("tool_calls") or legacy:
            function = call.get("function") or call.get("custom") or call
            arguments = arguments_of(function.get("arguments", function.get("input")))
            self.open_call(call.get("id"), function["name"], arguments)
        for block in blocks_of(message.get("content"), "tool_use"):
            self.name = AnthropicMessages.name
            self.open_call(block.get("id"), block["name"], arguments_of(block.get("input")))


class AnthropicMessages(OpenAIMessages):
    """Anthropic's messages. They look like OpenAI's until the first call, so one reader takes both."""

    name = "anthropic-messages"


def _is_message(value: Any) -> bool:
    return (label(field(value, "role")) in _ROLES and ("content" in value or "tool_calls" in value)) or (
        field(value, "type") in _CALL_ITEMS and "call_id" in value
    )


def _messages_in(record: Any) -> list[Any] | None:
    for value in (record, *(field(record, key) for key in _LIST_KEYS)):
        if isinstance(value, list) and any(map(_is_message, value[:10])):
            return value
    return None
