"""OpenHands: saved event lists, the `output.jsonl` of its evaluations, and the events of its SDK."""

from __future__ import annotations

from typing import Any

from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import api_tokens, arguments_of, flag, label, role_in, seconds_of, whole_number

_SOURCES = ("user", "agent", "environment")
_NOT_CALLS = ("message", "finish", "system", "recall", "change_agent_state", "null")
_SDK_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_SDK_EVENTS = ("SystemPromptEvent", "MessageEvent", "ActionEvent", *_SDK_RESULTS)
_STILL_RUNNING = -1


class OpenHands(Reader):
    name = "openhands"

    @staticmethod
    def recognises(record: Any) -> bool:
        if "history" in record:
            return any(map(_is_event, _events_in(record["history"][:10])))
        return _is_event(record)

    def read(self, record: Any) -> None:
        if "history" in record:
            self.start_run(record.get("instance_id"))
            self.each(_events_in(record["history"] or []), self._read_event)
        else:
            self._read_event(record)

    def _read_event(self, event: dict[str, Any]) -> None:
        time = seconds_of(event.get("timestamp"))
        if "kind" in event:
            self._read_sdk_event(event, time)
        elif "action" in event:
            self._read_action(event, time)
        elif event["observation"] != "null" and event.get("cause") is not None:
            extras = event.get("extras")
            metadata = field(extras, "metadata")
            parts = (field(metadata, "prefix"), event.get("content"), field(metadata, "suffix"))
            self.add_result(
                event["cause"],
                "".join(map(text_of, parts)),
                exit_code=_exit_code(metadata if metadata else extras),
                error=event["observation"] == "error" or field(extras, "error") is True or None,
                time=time,
            )

    def _read_action(self, event: dict[str, Any], time: float | None) -> None:
        action, source = event["action"], role_in(event["source"], _SOURCES)
        if action == "message" and source == "user":
            self.add_person(text_of(field(event, "args", "content")), time)
        elif action == "condensation":
            self.add_compaction(time)
        elif source == "agent":
            metadata = event.get("tool_call_metadata")
            response = field(metadata, "model_response")
            self.start_reply(field(response, "id"), api_tokens(field(response, "usage")))
            if action not in _NOT_CALLS:
                tool = field(metadata, "function_name") or action
                self.open_call(event["id"], tool, _written_arguments(metadata) or event.get("args") or {})

    def _read_sdk_event(self, event: dict[str, Any], time: float | None) -> None:
        kind = event["kind"]
        if kind == "MessageEvent" and label(event.get("source")) == "user":
            self.add_person(text_of(field(event, "llm_message", "content")), time)
        elif kind == "Condensation":
            self.add_compaction(time)
        elif kind == "ActionEvent" and event["tool_name"] != "finish":
            self.start_reply(event.get("llm_response_id"))
            arguments = field(event, "tool_call", "arguments") or event.get("action")
            self.open_call(event["tool_call_id"], event["tool_name"], arguments_of(arguments))
        elif kind == "ObservationEvent":
            seen = event["observation"]
            output = text_of(seen.get("content") or seen.get("output"))
            error = flag(seen.get("is_error"))
            self.add_result(event["tool_call_id"], output, exit_code=_exit_code(seen), error=error, time=time)
        elif kind in _SDK_RESULTS:
            output = text_of(event.get("error") or event.get("rejection_reason"))
            self.add_result(event["tool_call_id"], output, error=True, time=time)


def _is_event(event: Any) -> bool:
    return "source" in event and (
        event.get("kind") in _SDK_EVENTS
        or ("action" in event and "args" in event)
        or ("observation" in event and "extras" in event)
    )


def _events_in(history: list[Any]) -> list[Any]:
    """The events in a list. Old versions keep an action and its observation as a pair."""
    return [event for entry in history for event in (entry if isinstance(entry, list) else [entry])]


def _written_arguments(metadata: Any) -> object:
    """The arguments as the model wrote them. The action's own `args` mix in the runtime's defaults."""
    for choice in field(metadata, "model_response", "choices") or ():
        for call in field(choice, "message", "tool_calls") or ():
            if field(call, "id") == metadata.get("tool_call_id"):
                return arguments_of(field(call, "function", "arguments"))
    return None


def _exit_code(holder: Any) -> int | None:
    code = whole_number(field(holder, "exit_code"))
    return None if code == _STILL_RUNNING else code
