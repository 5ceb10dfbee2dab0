"""Qwen Code's sessions: records like Claude Code's, around messages in the parts of Gemini's API."""

from __future__ import annotations

from typing import Any

from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import seconds_of, token_sum, whole_number


class QwenCode(Reader):
    name = "qwen-code"

    @staticmethod
    def recognises(record: Any) -> bool:
        return "sessionId" in record and isinstance(record["message"]["parts"], list)

    def read(self, record: Any) -> None:
        kind, time = record["type"], seconds_of(record.get("timestamp"))
        if self.is_copy(record.get("uuid")):
            return
        self.switch_run(record.get("sessionId"), None, record.get("cwd"))
        if kind == "assistant":
            self._read_reply(record, time)
        elif kind == "tool_result":
            self._read_result(record, time)
        elif kind == "user" and record.get("provenance") in (None, "real_user"):
            self.add_person(_words_in(record), time)
        elif record.get("subtype") == "chat_compression":
            self.add_compaction(time)

    def _read_reply(self, record: dict[str, Any], time: float | None) -> None:
        self.start_reply(tokens=token_sum(record.get("usageMetadata"), "totalTokenCount"))
        self.add_words(_words_in(record), time)
        for part in record["message"]["parts"]:
            if call := field(part, "functionCall"):
                self.open_call(call.get("id"), call["name"], call.get("args", {}))

    def _read_result(self, record: dict[str, Any], time: float | None) -> None:
        exit_code = whole_number(field(record, "toolCallResult", "resultDisplay", "exitCode"))
        for part in record["message"]["parts"]:
            if result := field(part, "functionResponse"):
                response = result["response"]
                output = text_of(response.get("error") or response.get("output"))
                self.add_result(
                    result.get("id"), output, exit_code=exit_code, error="error" in response, time=time
                )


def _words_in(record: dict[str, Any]) -> str:
    parts = record["message"]["parts"]
    return text_of([part for part in parts if field(part, "text") and not part.get("thought")])
