"""Claude Code: the transcripts that it saves, and the `stream-json` and `json` that it prints."""

from __future__ import annotations

from typing import Any

from unspin.hosts.claude import steps
from unspin.hosts.claude.usage import usage_in
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import amount, api_tokens, blocks_of, seconds_of, token_sum, whole_number

_TURNS = ("user", "assistant")
# A session in which nothing was said yet holds only these.
_NOTES = (
    "agent-name", "agent-setting", "ai-title", "cost-state", "custom-title", "file-history-snapshot",
    "last-prompt", "permission-mode", "queue-operation",
)  # fmt: skip
_NOT_TYPED = ("isMeta", "isCompactSummary", "isSynthetic", "isReplay")
_STOP_HOOK = "Stop hook feedback:"
_MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class ClaudeCode(Reader):
    name = "claude-code"

    @staticmethod
    def recognises(record: Any) -> bool:
        kind = record["type"]
        return (
            (
                kind in _TURNS
                and field(record, "message", "content") is not None
                and "session_id" not in record
            )
            or kind in _NOTES
            or (kind == "summary" and "leafUuid" in record)
        )

    def read(self, record: Any) -> None:
        kind = record.get("type")
        if kind == "cost-state":
            self._read_cost(record)
        if kind not in (*_TURNS, "system", "attachment") or self.is_copy(record.get("uuid")):
            return
        self._choose_run(record)
        time = seconds_of(record.get("timestamp"))
        if kind == "assistant":
            self._read_reply(record, time)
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
        if entrypoint := record.get("entrypoint"):
            self.run.unattended = entrypoint.startswith("sdk")

    def _read_cost(self, record: dict[str, Any]) -> None:
        """The session's total so far, sub-agents included. It is the turn's own only in the first turn."""
        self.switch_run(record.get("sessionId"))
        if not self.run.turns and not record.get("hasUnknownModelCost"):
            self.run.turn.cost = amount(record.get("totalCostUSD"))

    def _read_reply(self, record: dict[str, Any], time: float | None) -> None:
        message = record["message"]
        self.start_reply(message.get("id"), api_tokens(message.get("usage")))
        self.add_usage(usage_in(record), message.get("id"))
        content = message["content"]
        words = text_of(content if isinstance(content, str) else blocks_of(content, "text"))
        self.add_words(words, time, error=bool(record.get("isApiErrorMessage") or record.get("error")))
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
        elif record.get("turnOrigin") == "scheduled":
            self.add_program(text, time, scheduled=True)
        elif text.startswith(_STOP_HOOK):
            self.add_program(text, time)
        elif (
            steps.is_from_person(text)
            and not any(map(record.get, _NOT_TYPED))
            and field(record, "origin", "kind") in (None, "human")
            and not text.lstrip().startswith("<command-name>")
        ):
            self.add_person(text, time)


class ClaudeCodeStream(ClaudeCode):
    name = "claude-code-stream-json"
    is_printed = True
    _last_totals: tuple[object, float, int] = (None, 0, 0)
    """The session, dollars and tokens of the latest result."""

    @staticmethod
    def recognises(record: Any) -> bool:
        return "session_id" in record and (
            (record["type"] in _TURNS and "message" in record) or record["type"] == "system"
        )

    def read(self, record: Any) -> None:
        kind = record.get("type")
        if kind != "result" and (kind, record.get("subtype")) != ("system", "init"):
            super().read(record)
        elif not self.is_copy(record.get("uuid")):
            self._choose_run(record)
            if self.run.turns and not self.run.turn.is_open:
                self.add_person("")  # The output leaves prompts out.
            if kind == "result":
                self._read_result(record)
            elif not self.run.turn.is_open:
                self.add_words("", error=True)  # Unless a reply follows.

    def _read_result(self, result: dict[str, Any]) -> None:
        turn, replies = self.run.turn, whole_number(result.get("num_turns"))
        unlisted = not turn.is_open
        if unlisted:
            self.spend(api_tokens(result.get("usage")))
        failure = result.get("errors") or (
            [] if result.get("subtype") == "success" else result.get("subtype")
        )
        self.add_words(text_of(result.get("result") or failure), error=bool(result.get("is_error")))
        turn.cost = self._own_cost(result)
        milliseconds = amount(result.get("duration_ms"))
        self.end_turn(
            seconds=milliseconds and milliseconds / 1000,
            unlisted=unlisted,
            calls=max(replies - 1, 0) if unlisted and replies is not None else None,
        )

    def _own_cost(self, result: dict[str, Any]) -> float | None:
        """One process may print several results. Their cost and `modelUsage` then run on, unlike `usage`."""
        total = amount(result.get("total_cost_usd", result.get("cost_usd")))
        if total is None:
            return None
        tokens = sum(
            token_sum(used, *_MODEL_TOKENS) or 0 for used in (result.get("modelUsage") or {}).values()
        )
        session, earlier, earlier_tokens = self._last_totals
        self._last_totals = result.get("session_id"), total, tokens
        runs_on = session == result.get("session_id") and tokens >= earlier_tokens + (
            api_tokens(result.get("usage")) or 1
        )
        return total - earlier if runs_on and total >= earlier else total

    def _choose_run(self, record: dict[str, Any]) -> None:
        session = record.get("session_id")
        self.switch_run(session, None, record.get("cwd"))
        if call_id := record.get("parent_tool_use_id"):
            self.switch_run(f"{session}/{call_id}", session, self.run.project)


class ClaudeCodeResult(ClaudeCodeStream):
    """`--output-format json`: the stream's last record alone, with the last words and cost but no call."""

    name = "claude-code-json"

    @staticmethod
    def recognises(record: Any) -> bool:
        return record["type"] == "result" and "session_id" in record and "is_error" in record
