"""The session log of pi, which OpenClaw also writes, and the events that `pi --mode json` prints."""

from __future__ import annotations

from typing import Any

from unspin.engine.observe.own_text import without_warning
from unspin.hosts.pi import steps
from unspin.hosts.pi.usage import usage_in
from unspin.support.content_blocks import text_of
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import arguments_of, blocks_of, seconds_of


class Pi(Reader):
    name = "pi"

    @staticmethod
    def recognises(record: Any) -> bool:
        if record["type"] == "session":
            return "id" in record and "cwd" in record
        return record["type"] == "message" and "role" in record["message"]

    def read(self, record: Any) -> None:
        kind, time = record.get("type"), seconds_of(record.get("timestamp"))
        if kind == "session":
            self.start_run(record.get("id"), project=record.get("cwd"))
        elif kind == "compaction" or (kind == "compaction_end" and record.get("result")):
            self.add_compaction(time)
        elif kind == "message":
            self._read_message(record["message"], time)
        elif kind == "message_end":
            self.run.unattended = True
            self._read_message(record["message"], seconds_of(record["message"].get("timestamp")))

    def _read_message(self, message: dict[str, Any], time: float | None) -> None:
        role, content = message["role"], message.get("content")
        if role == "user":
            self.add_person(without_warning(text_of(content)), time)
        elif role == "assistant":
            usage, error = usage_in(message), steps.error_in(message)
            self.start_reply(tokens=usage.tokens if usage else None)
            self.add_usage(usage)
            self.add_words(error or steps.words_in(message), time, error=bool(error))
            for block in blocks_of(content, "toolCall"):
                self.open_call(block.get("id"), block["name"], arguments_of(block.get("arguments")))
        elif role == "toolResult" and (call := self.close_call(message.get("toolCallId"))):
            self.add_step(steps.step_of(call.tool, call.arguments, message, time=time), call)
