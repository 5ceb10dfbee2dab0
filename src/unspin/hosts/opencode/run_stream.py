"""What `opencode run --format json` prints: the parts of each reply, one a line."""

from __future__ import annotations

from typing import Any

from unspin.hosts.opencode.steps import error_in
from unspin.hosts.opencode.transcript import OpenCode
from unspin.hosts.opencode.usage import usage_in
from unspin.support.content_blocks import text_of
from unspin.transcripts.values import seconds_of

_KINDS = ("step_start", "step_finish", "text", "tool_use", "error")


class OpenCodeRun(OpenCode):
    name = "opencode-run-json"
    is_printed = True
    _session: object = None
    _started: float | None = None
    _has_stopped = True

    @staticmethod
    def recognises(record: Any) -> bool:
        return record["type"] in _KINDS and "sessionID" in record and "timestamp" in record

    def read(self, record: Any) -> None:
        kind, time = record.get("type"), seconds_of(record.get("timestamp"))
        if kind not in _KINDS:
            return
        # The process ends with the agent's last reply, so what follows is another, even under the same id.
        if record["sessionID"] != self._session or (self._has_stopped and kind in ("step_start", "error")):
            self.start_run(record["sessionID"])
            self._session, self._started, self._has_stopped = record["sessionID"], time, False
        turn = self.run.turn
        turn.seconds = time - self._started if time and self._started else None
        if kind == "error":
            self.add_words(error_in(record), time, error=True)
            self._has_stopped = True
            return
        part = record["part"]
        self.start_reply(part.get("messageID"))
        self.add_words(text_of(part.get("text")), time, error=turn.error and kind == "step_finish")
        if kind == "tool_use":
            self._read_call(part)
        elif kind == "step_finish":
            self._has_stopped |= part.get("reason") == "stop"
            if usage := usage_in(part):
                self.spend(usage.tokens)
                turn.cost = (turn.cost or 0) + usage.cost if usage.cost else turn.cost
