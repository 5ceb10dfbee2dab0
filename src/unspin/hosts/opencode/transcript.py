"""OpenCode's sessions, from its database or from `opencode export`."""

from __future__ import annotations

from typing import Any

from unspin.hosts.opencode import steps
from unspin.hosts.opencode.usage import usage_in
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import blocks_of, role_in, seconds_of, token_sum

_NO_QUESTIONS = {"permission": "question", "pattern": "*", "action": "deny"}


class OpenCode(Reader):
    name = "opencode"

    @staticmethod
    def recognises(record: Any) -> bool:
        return "directory" in record["info"] and "messages" in record

    def read(self, record: Any) -> None:
        if "parts" in record:
            self._read_message(record)
        else:
            session = record["info"]
            self.start_run(session["id"], session.get("parentID"), session.get("directory"))
            # `opencode run` has nobody to ask, and says so in the session's rules.
            self.run.unattended = _NO_QUESTIONS in (session.get("permission") or ()) or None
            self.each(record["messages"], self._read_message)

    def _read_message(self, message: dict[str, Any]) -> None:
        info, parts = message["info"], message["parts"]
        time = seconds_of(field(info, "time", "created"))
        if role_in(info["role"], ("user", "assistant")) == "assistant":
            tokens = info.get("tokens")
            self.start_reply(
                tokens=token_sum(tokens, "total") or token_sum(tokens, "input", "output", "reasoning")
            )
            if not field(tokens, "total"):
                self.spend(token_sum(field(tokens, "cache"), "read", "write"))
            self.add_usage(usage_in(info))
            failure = steps.error_in(info)
            words = failure or text_of(blocks_of(parts, "text"))
            self.add_words(words, seconds_of(field(info, "time", "completed")) or time, error=bool(failure))
            self.each(blocks_of(parts, "tool"), self._read_call)
        elif blocks_of(parts, "compaction"):
            self.add_compaction(time)
        elif (text := steps.words_of_person(parts)) is not None:
            self.add_person(text, time)

    def _read_call(self, part: dict[str, Any]) -> None:
        state = part["state"]
        if state["status"] in ("completed", "error"):
            time = seconds_of(field(state, "time", "end"))
            self.add_step(steps.step_of(str(part["tool"]), state, time=time))
