"""mini-swe-agent. Version 1 writes each command in the reply's text; version 2 lists it under `extra`."""

from __future__ import annotations

import re
from typing import Any

from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import api_tokens, label, seconds_of, whole_number

_FENCES = ("```bash", "```mswea_bash_command")
_RETURN_CODE = re.compile(r"<returncode>(-?\d{1,9})</returncode>")
_FROM_THE_PERSON = ("UserInterruption", "UserNewTask", "UserRejection")


class MiniSweAgent(Reader):
    name = "mini-swe-agent"

    @staticmethod
    def recognises(record: Any) -> bool:
        if isinstance(record, dict) and str(record.get("trajectory_format")).startswith("mini-swe-agent"):
            return True
        return any(
            label(message["role"]) == "user" and _RETURN_CODE.match(text_of(message.get("content")))
            for message in _messages_in(record)[:10]
        )

    def read(self, record: Any) -> None:
        messages = _messages_in(record)
        self.start_run(field(record, "instance_id"))
        self.each(messages, self._read_message)

    def _read_message(self, message: dict[str, Any]) -> None:
        role, extra = label(message.get("role")), message.get("extra")
        text = text_of(message.get("content", message.get("output")))
        time = seconds_of(field(extra, "timestamp") or message.get("timestamp"))
        interruption = field(extra, "interrupt_type")
        if role == "assistant" or message.get("object") == "response":
            self._read_reply(message, text)
        elif interruption in _FROM_THE_PERSON or (role == "user" and not (self.run.reply or interruption)):
            self.add_person(text, time)
        elif self.run.calls:
            code = field(extra, "returncode")
            if code is None and (match := _RETURN_CODE.match(text)):
                code = match[1]
            call_id = message.get("tool_call_id") or message.get("call_id")
            self.add_result(call_id, text, exit_code=whole_number(code), time=time)

    def _read_reply(self, message: dict[str, Any], text: str) -> None:
        self.start_reply(
            tokens=api_tokens(field(message, "extra", "response", "usage") or message.get("usage"))
        )
        self.run.calls.clear()
        actions = field(message, "extra", "actions")
        for action in _actions_in(text) if actions is None else actions:
            self.open_call(action.get("tool_call_id"), "bash", {"command": action["command"]})


def _messages_in(record: Any) -> Any:
    return record if isinstance(record, list) else record["messages"]


def _actions_in(text: str) -> list[dict[str, str]]:
    """The commands of a reply. The agent runs one only if there is exactly one."""
    commands: list[dict[str, str]] = []
    for fence in _FENCES:
        rest = text
        while len(commands) < 2 and fence in rest:
            command, closed, rest = rest.partition(fence)[2].partition("\n```")
            if closed:
                commands.append({"command": command.strip()})
    return commands if len(commands) == 1 else []
