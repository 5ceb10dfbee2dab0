"""The session log of pi, which OpenClaw also writes."""

from __future__ import annotations

from typing import Any

from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import arguments_of, blocks_of, seconds_of, token_sum, whole_number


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
        elif kind == "compaction":
            self.add_compaction(time)
        elif kind == "message":
            self._read_message(record["message"], time)

    def _read_message(self, message: dict[str, Any], time: float | None) -> None:
        role, content = message["role"], message.get("content")
        if role == "user":
            self.add_person(text_of(content), time)
        elif role == "assistant":
            self.start_reply(
                tokens=token_sum(message.get("usage"), "input", "output", "cacheRead", "cacheWrite")
            )
            for block in blocks_of(content, "toolCall"):
                self.open_call(block.get("id"), block["name"], arguments_of(block.get("arguments")))
        elif role == "toolResult":
            self.add_result(
                message.get("toolCallId"),
                text_of(content),
                exit_code=whole_number(field(message, "details", "exitCode")),
                error=bool(message.get("isError")) or field(message, "details", "status") == "error",
                time=time,
            )
