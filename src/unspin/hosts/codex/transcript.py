"""Codex's rollout files.

A direct call and its output are a step. In code mode the model's one tool runs a script, and the steps
are the calls inside it. Where Codex recorded an item for a call, the item has the result that the hook got.
"""

from __future__ import annotations

from typing import Any

from unspin.engine.events import Step
from unspin.hosts.codex import traces
from unspin.hosts.codex.steps import OUTPUT_TYPES
from unspin.hosts.codex.usage import is_fast_in, usage_of
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import LoggedCall, Reader
from unspin.transcripts.values import arguments_of, seconds_of, token_sum, whole_number

_LINES = ("session_meta", "response_item", "event_msg", "turn_context")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_SCRIPT = "exec"


class Codex(Reader):
    name = "codex"
    _first_own_line: int | None = None
    _reply_is_over = True
    _has_usage_records = False
    _total_tokens: int | None = None
    _script_steps = 0
    _model = ""
    _is_fast = False

    @staticmethod
    def recognises(record: Any) -> bool:
        return record["type"] in _LINES and isinstance(record["payload"], dict)

    def read(self, record: Any) -> None:
        kind, payload, time = record["type"], record.get("payload"), seconds_of(record.get("timestamp"))
        ordinal = whole_number(record.get("ordinal"))
        if kind == "session_meta" and (self._first_own_line is None or ordinal == 0):
            self.start_run(payload.get("id"), payload.get("parent_thread_id"), payload.get("cwd"))
            self.run.unattended = payload["source"] == "exec" if "source" in payload else None
            self._first_own_line = whole_number(payload.get("subagent_history_start_ordinal")) or 0
        elif ordinal is not None and ordinal < (self._first_own_line or 0):
            return  # A sub-agent's file starts with a copy of its parent's history.
        elif kind == "response_item":
            self._read_response(payload, time)
        elif kind == "event_msg":
            self._read_event(payload, time)
        elif kind == "token_usage_record":
            self._has_usage_records = True
            self._spend(payload.get("usage"))
        elif kind == "turn_context":
            self._model = str(payload.get("model") or self._model)
        elif kind == "compacted":
            self.add_compaction(time)

    def _read_response(self, item: dict[str, Any], time: float | None) -> None:
        kind = item["type"]
        if kind in OUTPUT_TYPES:
            self._reply_is_over = True
            if call := self.close_call(item["call_id"]):
                self._read_output(call, item.get("output"), time)
        elif kind in (*_CALLS, "reasoning") or item.get("role") == "assistant":
            if self._reply_is_over:
                self._reply_is_over = False
                self.start_reply()
            self.add_words(text_of(item.get("content")) if kind == "message" else "", time)
            if kind in _CALLS:
                arguments = arguments_of(item.get("arguments") or item.get("action"))
                self.open_call(item["call_id"], item.get("name", "shell"), item.get("input", arguments))

    def _read_output(self, call: LoggedCall, output: Any, time: float | None) -> None:
        cwd = self.run.project or ""
        if call.tool == _SCRIPT and isinstance(call.arguments, str):
            steps = traces.unrecorded_steps(call.arguments, output, self._script_steps, cwd)
            self._script_steps = 0
            for step in steps:
                self.add_step(step._replace(time=time))
        else:
            self.add_step(traces.direct_step(call, text_of(output), cwd)._replace(time=time), call)

    def _read_event(self, event: dict[str, Any], time: float | None) -> None:
        kind = event["type"]
        if kind == "item_completed":
            self._read_item(event["item"], time)
        elif kind == "thread_settings_applied":
            self._is_fast = is_fast_in(event)
        elif kind == "user_message":
            self.add_person(text_of(event.get("message")), time)
        elif kind == "error":
            self.add_words(text_of(event.get("message")), time, error=True)
        elif kind == "task_complete":
            if failure := field(event, "error", "message"):
                self.add_words(text_of(failure), time, error=True)
            self.end_turn()
        elif kind == "token_count" and not self._has_usage_records:
            # Older versions send each count twice.
            total = field(event, "info", "total_token_usage", "total_tokens")
            if total is not None and total != self._total_tokens:
                self._total_tokens = total
                self._spend(field(event, "info", "last_token_usage"))

    def _spend(self, counts: object) -> None:
        self.spend(token_sum(counts, "input_tokens", "output_tokens"))
        self.add_usage(usage_of(counts, self._model, is_fast=self._is_fast))

    def _read_item(self, item: dict[str, Any], time: float | None) -> None:
        if item["type"] == "UserMessage":
            self.add_person(text_of(item.get("content")), time)
        elif item["type"] == "HookPrompt":
            self.add_program(text_of(item.get("fragments")), time)
        elif step := traces.item_step(item, self.run.project or ""):
            if call := self.close_call(item["id"]):
                self.add_step(self._as_called(step, call)._replace(time=time), call)
            elif script := self._running_script():
                self._script_steps += 1
                self.add_step(traces.as_scripted(step, script)._replace(time=time))

    def _as_called(self, step: Step, call: LoggedCall) -> Step:
        called = traces.direct_step(call, "", self.run.project or "")
        return step._replace(tool=called.tool, input=called.input)

    def _running_script(self) -> str | None:
        scripts = (call.arguments for call in self.run.calls.values() if call.tool == _SCRIPT)
        return next((script for script in scripts if isinstance(script, str)), None)
