"""ATIF, the Agent Trajectory Interchange Format, which Harbor writes for any agent."""

from __future__ import annotations

from typing import Any

from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import api_tokens, arguments_of, flag, role_in, seconds_of

_SOURCES = ("system", "user", "agent")


class Atif(Reader):
    name = "atif"

    @staticmethod
    def recognises(record: Any) -> bool:
        return "schema_version" in record and "agent" in record and isinstance(record["steps"], list)

    def read(self, record: Any, parent: str | None = None) -> None:
        steps = record["steps"]
        name = record.get("trajectory_id") or record.get("session_id")
        self.start_run(name, parent, field(record, "agent", "extra", "cwd"))
        main = self.run
        self.each((step for step in steps if not field(step, "extra", "is_sidechain")), self._read_step)
        if side_steps := [step for step in steps if field(step, "extra", "is_sidechain")]:
            self.start_run(f"{main.name}/sub-agents", main.name, main.project)
            self.each(side_steps, self._read_step)
        self.each(record.get("subagent_trajectories") or (), lambda child: self.read(child, main.name))

    def _read_step(self, step: dict[str, Any]) -> None:
        if step.get("is_copied_context"):
            return
        source, time = role_in(step["source"], _SOURCES), seconds_of(step.get("timestamp"))
        if source == "user":
            self.add_person(text_of(step.get("message")), time)
        elif field(step, "extra", "context_management"):
            self.add_compaction(time)
        elif source == "agent":
            self.start_reply(tokens=api_tokens(step.get("metrics")))
            self.run.calls.clear()
            self._open_calls(step.get("tool_calls") or [], field(step, "observation", "results") or [])
        for result in field(step, "observation", "results") or ():
            error = flag(field(result, "extra", "tool_result_is_error"))
            self.add_result(
                result.get("source_call_id"), text_of(result.get("content")), error=error, time=time
            )

    def _open_calls(self, calls: list[Any], results: list[Any]) -> None:
        if len(calls) > 1 and len(results) == 1 and not results[0].get("source_call_id"):
            # A terminal agent types several commands and then reads the screen once.
            self.open_call(
                None, calls[0]["function_name"], {"calls": [call.get("arguments") for call in calls]}
            )
            return
        for call in calls:
            self.open_call(
                call.get("tool_call_id"), call["function_name"], arguments_of(call.get("arguments"))
            )
