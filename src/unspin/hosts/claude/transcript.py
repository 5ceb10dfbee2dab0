"""Claude Code: the transcripts that it saves, and the `stream-json` that it prints."""

from __future__ import annotations

from typing import Any

from unspin.hosts.claude import steps
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import api_tokens, blocks_of, seconds_of

_TURNS = ("user", "assistant")
# A session in which nothing was said yet holds only these.
_NOTES = (
    "agent-name", "agent-setting", "ai-title", "cost-state", "custom-title", "file-history-snapshot",
    "last-prompt", "permission-mode", "queue-operation",
)  # fmt: skip
_NOT_TYPED = ("isMeta", "isCompactSummary", "isSynthetic", "isReplay")


class ClaudeCode(Reader):
    name = "claude-code"

    @staticmethod
    def recognises(record: Any) -> bool:
        kind = record["type"]
        return (
            (kind in _TURNS and isinstance(record["message"], dict) and "session_id" not in record)
            or kind in _NOTES
            or (kind == "summary" and "leafUuid" in record)
        )

    def read(self, record: Any) -> None:
        kind = record.get("type")
        if kind not in (*_TURNS, "system", "attachment") or self.is_copy(record.get("uuid")):
            return
        self._choose_run(record)
        time = seconds_of(record.get("timestamp"))
        if kind == "assistant":
            self._read_reply(record["message"])
        elif kind == "user":
            self._read_turn(record, record["message"]["content"], time)
        elif record.get("subtype") == "compact_boundary":
            self.add_compaction(time)
        elif field(record, "attachment", "type") == "queued_command":
            self._read_prompt(record["attachment"], record["attachment"].get("prompt"), time)

    def _choose_run(self, record: dict[str, Any]) -> None:
        session = record.get("sessionId")
        if record.get("isSidechain"):
            name = f"{session}/{record.get('agentId', 'sub-agent')}"
            self.switch_run(name, session, record.get("cwd"))
        else:
            self.switch_run(session, None, record.get("cwd"))

    def _read_reply(self, message: dict[str, Any]) -> None:
        self.start_reply(message.get("id"), api_tokens(message.get("usage")))
        for block in blocks_of(message["content"], "tool_use"):
            self.open_call(block["id"], block["name"], block.get("input", {}))

    def _read_turn(self, record: dict[str, Any], content: Any, time: float | None) -> None:
        results = blocks_of(content, "tool_result")
        for block in results:
            if call := self.close_call(block["tool_use_id"]):
                failed = bool(block.get("is_error"))
                step = steps.step_of(
                    call.tool, call.arguments, block.get("content"), is_error=failed, time=time
                )
                self.add_step(step, call)
        if not results:
            self._read_prompt(record, content, time)

    def _read_prompt(self, record: dict[str, Any], content: Any, time: float | None) -> None:
        text = text_of(content)
        if steps.is_notification(text):
            self.add_disturbance(time)
        elif (
            steps.is_from_person(text)
            and not any(map(record.get, _NOT_TYPED))
            and field(record, "origin", "kind") in (None, "human")
            and not text.lstrip().startswith("<command-name>")
        ):
            self.add_person(text, time)


class ClaudeCodeStream(ClaudeCode):
    name = "claude-code-stream-json"
    has_plain_lines = True

    @staticmethod
    def recognises(record: Any) -> bool:
        return "session_id" in record and (
            (record["type"] in _TURNS and "message" in record) or record["type"] == "system"
        )

    def _choose_run(self, record: dict[str, Any]) -> None:
        session = record.get("session_id")
        self.switch_run(session, None, record.get("cwd"))
        if call_id := record.get("parent_tool_use_id"):
            self.switch_run(f"{session}/{call_id}", session, self.run.project)
