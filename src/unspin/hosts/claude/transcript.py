"""Claude Code: the transcripts that it saves, and the `stream-json` and `json` that it prints."""

from __future__ import annotations

from typing import Any

from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.hosts.claude import steps
from unspin.hosts.claude.usage import MODEL_TOKENS, usage_in
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import WRONG_SHAPE, LoggedRun, Reader
from unspin.transcripts.skips import Skips
from unspin.transcripts.values import amount, api_tokens, blocks_of, seconds_of, token_sum, whole_number

_TURNS = ("user", "assistant")
# A session in which nothing was said yet holds only these.
_NOTES = (
    "agent-name", "agent-setting", "ai-title", "cost-state", "custom-title", "file-history-snapshot",
    "last-prompt", "permission-mode", "queue-operation",
)  # fmt: skip
_NOT_TYPED = ("isMeta", "isCompactSummary", "isSynthetic", "isReplay")
_STOP_HOOK = "Stop hook feedback:"
_MOST_DENIED = 20
_SUBJECTS = ("command", "file_path", "notebook_path", "url", "pattern", "query")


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
        """Read the session's total cost, sub-agents included. It is a turn's cost only in the first turn."""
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


class _Process:
    """One start of the host, which is one session of a loop even if it resumes an earlier id."""

    def __init__(self, run: LoggedRun) -> None:
        self.run = run
        self.totals: tuple[float, int] | None = None
        """The dollars and tokens of its latest result. Unlike `usage`, they run on from result to result."""
        self.is_notified = False
        """Whether a background task has ended since the agent last replied."""
        self.held: list[tuple[int | None, Any]] = []
        """The records since a further `init`, until a result shows whose they are."""

    def goes_on_with(self, result: dict[str, Any] | None) -> bool:
        """Whether this result is from the same process, which prints `init` again when a task wakes it."""
        if result is None or self.totals is None:
            return self.is_notified
        growth = _model_tokens(result) - self.totals[1]
        return growth >= (0 if self.is_notified else api_tokens(result.get("usage")) or 1)


class ClaudeCodeStream(ClaudeCode):
    name = "claude-code-stream-json"
    is_printed = True

    def __init__(self, path: str, stem: str, skips: Skips) -> None:
        super().__init__(path, stem, skips)
        self._processes: dict[object, _Process] = {}
        """The latest process of each session id."""
        self._resting: _Process | None = None
        """The process that printed the latest result. Its turn stays open, since it may be woken."""

    @staticmethod
    def recognises(record: Any) -> bool:
        return "session_id" in record and (
            (record["type"] in _TURNS and "message" in record) or record["type"] == "system"
        )

    def read(self, record: Any) -> None:
        kind, subtype = record.get("type"), record.get("subtype")
        process = self._processes.get(record.get("session_id"))
        is_init = (kind, subtype) == ("system", "init")
        if (is_init or kind == "result") and self.is_copy(record.get("uuid")):
            return
        if process and process.held and is_init:
            self._release(process, None)
            process = self._processes[record.get("session_id")]
        if process and (process.held or (is_init and (process.totals or process.run.turn.is_open))):
            process.held.append((self.line, record))
            if kind == "result":
                self._release(process, record)
        elif process and kind == "result" and process.totals:
            process.held.append((self.line, record))
            self._release(process, record)
        else:
            self._read(record)

    def finish(self) -> None:
        for process in list(self._processes.values()):
            if process.held:
                self._release(process, None)
        super().finish()

    def add_person(self, text: str, time: float | None = None) -> None:
        if not self.run.reply:
            self.run.turn.is_open = False  # The prompt is printed after `init`, and ends nothing.
        super().add_person(text, time)

    def _release(self, process: _Process, result: dict[str, Any] | None) -> None:
        held, process.held = process.held, []
        if not process.goes_on_with(result):
            self._end(process)
            del self._processes[held[0][1].get("session_id")]
        for self.line, record in held:
            try:
                self._read(record)
            except WRONG_SHAPE as error:
                self.skip(error)

    def _read(self, record: dict[str, Any]) -> None:
        kind, subtype = record.get("type"), record.get("subtype")
        if kind == "result":
            self._read_result(record, self._process_of(record))
        elif (kind, subtype) == ("system", "init"):
            self._choose_run(record)
            if not self.run.turn.is_open:
                self.add_words("", error=True)  # Unless a reply follows.
        else:
            super().read(record)
        if subtype == "task_notification" or (kind == "assistant" and not record.get("parent_tool_use_id")):
            self._process_of(record).is_notified = kind == "system"

    def _read_result(self, result: dict[str, Any], process: _Process) -> None:
        self.run = process.run
        turn, replies = self.run.turn, whole_number(result.get("num_turns"))
        turn.unlisted |= not turn.is_open
        if turn.unlisted:
            self.spend(api_tokens(result.get("usage")))
            turn.calls = turn.calls if replies is None else (turn.calls or 0) + max(replies - 1, 0)
        failure = result.get("errors") or (
            [] if result.get("subtype") == "success" else result.get("subtype")
        )
        self.add_words(text_of(result.get("result") or failure), error=bool(result.get("is_error")))
        earlier = process.totals[0] if process.totals else 0
        total = amount(result.get("total_cost_usd", result.get("cost_usd")))
        if total is not None:
            turn.cost = (turn.cost or 0) + (total - earlier if total >= earlier else total)
        if (milliseconds := amount(result.get("duration_ms"))) is not None:
            turn.seconds = (turn.seconds or 0) + milliseconds / 1000
        process.totals, self._resting = (total or earlier, _model_tokens(result)), process
        denied = map(_denied_call, result.get("permission_denials") or ())
        turn.denied = tuple(dict.fromkeys([*turn.denied, *denied]))[:_MOST_DENIED]

    def _process_of(self, record: dict[str, Any]) -> _Process:
        session = record.get("session_id")
        if session not in self._processes:
            if self._resting:
                self._end(self._resting)
            self.switch_run(self.numbered(session))
            self._processes[session] = _Process(self.run)
        return self._processes[session]

    def _end(self, process: _Process) -> None:
        self.run, self._resting = process.run, None
        self.end_turn()

    def _choose_run(self, record: dict[str, Any]) -> None:
        session = self._process_of(record).run.name
        self.switch_run(session, None, record.get("cwd"))
        if call_id := record.get("parent_tool_use_id"):
            self.switch_run(f"{session}/{call_id}", session, self.run.project)


def _model_tokens(result: dict[str, Any]) -> int:
    usages = result.get("modelUsage")
    return (
        sum(token_sum(used, *MODEL_TOKENS) or 0 for used in usages.values())
        if isinstance(usages, dict)
        else 0
    )


def _denied_call(denial: dict[str, Any]) -> str:
    subject = next(filter(None, (field(denial, "tool_input", key) for key in _SUBJECTS)), "")
    return f"{denial['tool_name']}: {one_line(excerpt(str(subject), 1000), 120)}"


class ClaudeCodeResult(ClaudeCodeStream):
    """`--output-format json`: the stream's last record alone, with the last words and cost but no call."""

    name = "claude-code-json"

    @staticmethod
    def recognises(record: Any) -> bool:
        return record["type"] == "result" and "session_id" in record and "is_error" in record
