"""Copilot CLI: the `events.jsonl` of a session, and the same events from `--output-format json`."""

from __future__ import annotations

from typing import Any

from unspin.engine.observe.own_text import WARNING
from unspin.hosts.copilot import steps
from unspin.hosts.copilot.usage import usage_in
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field, text_field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import arguments_of, seconds_of

_TELLTALE_TYPES = ("session.start", "user.message", "assistant.message", "tool.execution_complete")
_WITHOUT_PERSON = "You are running in non-interactive mode"


class Copilot(Reader):
    name = "copilot"
    _session: object = None
    _project: object = None
    _hook_prompt: object = None

    @staticmethod
    def recognises(record: Any) -> bool:
        return record["type"] in _TELLTALE_TYPES and isinstance(record["data"], dict) and "parentId" in record

    def read(self, record: Any) -> None:
        kind, data, time = record.get("type"), record.get("data"), seconds_of(record.get("timestamp"))
        if not isinstance(data, dict) or record.get("ephemeral") or self.is_copy(record.get("id")):
            return
        if kind == "session.start":
            self._session, self._project = data["sessionId"], field(data, "context", "cwd")
        self._choose_run(record.get("agentId") or data.get("parentToolCallId"))
        if kind == "user.message":
            self._read_prompt(data, time)
        elif kind == "assistant.message":
            self._read_reply(data, time)
        elif kind == "tool.execution_complete":
            self._read_result(data, time)
        elif usage := usage_in(record):
            self.start_reply(field(data, "usage", "apiCallId"), usage.tokens)
            self.add_usage(usage)
        else:
            self._read_other_event(kind, data, time)

    def _read_other_event(self, kind: object, data: dict[str, Any], time: float | None) -> None:
        if kind in ("session.task_complete", "session.error"):
            words = text_field(data, "summary") or text_field(data, "message")
            self.add_words(words, time, error=kind == "session.error")
        elif kind == "session.compaction_complete" and data.get("success"):
            self.add_compaction(time)
        elif kind == "system.notification":
            self.add_disturbance(time)
        elif kind == "system.message" and _WITHOUT_PERSON in text_field(data, "content")[:1000]:
            self.run.unattended = True
        elif kind == "hook.end" and data.get("hookType") == "agentStop":
            self._hook_prompt = field(data, "output", "reason")

    def _choose_run(self, agent: object) -> None:
        """Switch to this agent's run. A printed stream names its session last, so it gets the file's name."""
        session = self._session or self.stem
        self.switch_run(f"{session}/{agent}" if agent else session, session if agent else None, self._project)

    def _read_prompt(self, data: dict[str, Any], time: float | None) -> None:
        text, source = text_of(data.get("content")), text_field(data, "source")
        if steps.is_notification(text):
            self.add_disturbance(time)
        elif source.startswith(("skill", "system")) or WARNING in text:
            return  # The turn goes on.
        elif source.startswith("schedule"):
            self.add_program(text, time, scheduled=True)
        elif data.get("isAutopilotContinuation") or text == self._hook_prompt:
            self.add_program(text, time)
        else:
            self.add_person(text, time)

    def _read_reply(self, data: dict[str, Any], time: float | None) -> None:
        self.start_reply(data.get("apiCallId"))
        self.add_words(text_of(data.get("content")), time)
        for call in data.get("toolRequests") or ():
            self.open_call(call.get("toolCallId"), call["name"], arguments_of(call.get("arguments")))

    def _read_result(self, data: dict[str, Any], time: float | None) -> None:
        if call := self.close_call(data["toolCallId"]):
            failed = data.get("success") is False
            text = text_of(field(data, "error", "message") or field(data, "result", "content"))
            self.add_step(steps.step_of(call.tool, call.arguments, text, is_error=failed, time=time), call)
