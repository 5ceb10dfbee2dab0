"""Gemini CLI's sessions: a log of updates, or in older versions one document."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from unspin.errors import BadInput
from unspin.hosts.gemini import steps
from unspin.hosts.gemini.usage import usage_in
from unspin.support.content_blocks import text_of
from unspin.support.files import read_text
from unspin.support.json_values import field
from unspin.transcripts.reader import Reader
from unspin.transcripts.values import label, seconds_of, token_sum


class Gemini(Reader):
    name = "gemini-cli"

    @staticmethod
    def recognises(record: Any) -> bool:
        return ("sessionId" in record and "projectHash" in record) or record["type"] == "gemini"

    def read(self, record: Any) -> None:
        if "sessionId" in record:
            folder = Path(self.path).absolute().parent
            parent = folder.name if record.get("kind") == "subagent" else None
            self.switch_run(record["sessionId"], parent, _project_of(folder.parent if parent else folder))
            self.each(record.get("messages") or (), self._read_message)
        elif "id" in record:
            self._read_message(record)
        elif self.run.reply and field(record, "$set", "messages") is not None:
            # The history is also replaced on resuming, which the hook cannot tell from a compaction.
            self.add_compaction()

    def _read_message(self, message: dict[str, Any]) -> None:
        # A message is written again under its id whenever it changes.
        is_new = not self.is_copy(message.get("id"))
        kind = label(message["type"])
        if kind == "gemini":
            if is_new or message["id"] == self.run.reply_id:
                self.start_reply(message.get("id"), token_sum(message.get("tokens"), "total"))
                self.add_usage(usage_in(message), message.get("id"))
                self.add_words(_words_in(message), seconds_of(message.get("timestamp")))
            for position, call in enumerate(message.get("toolCalls") or ()):
                if call.get("result") and not self.is_copy((message.get("id"), position)):
                    self._read_call(call)
        elif kind == "error" and is_new:
            self.add_words(_words_in(message), seconds_of(message.get("timestamp")), error=True)
        elif kind == "user" and is_new:
            text = steps.own_words(_words_in(message))
            if text and steps.is_from_person(text):
                self.add_person(text, seconds_of(message.get("timestamp")))

    def _read_call(self, call: dict[str, Any]) -> None:
        first, *attachments = call["result"]
        response = field(first, "functionResponse", "response") or {"output": field(first, "text")}
        text = text_of(response.get("error") or response.get("output"))
        if attachments:
            text += "\n" + text_of([{"type": "image", **part} for part in attachments])
        failed = "error" in response or call.get("status") in ("error", "cancelled")
        time = seconds_of(call.get("timestamp"))
        self.add_step(steps.step_of(str(call["name"]), call.get("args"), text, is_error=failed, time=time))


def _words_in(message: dict[str, Any]) -> str:
    """The text of a message. Empty for tool results that are sent back in the user's role."""
    content = message.get("content")
    if not isinstance(content, list):
        return text_of(content)
    if any(field(part, "functionResponse") for part in content):
        return ""
    return "\n".join(text_of(field(part, "text")) for part in content)


def _project_of(chats: Path) -> str | None:
    try:
        return read_text(chats.parent / ".project_root").strip()
    except BadInput:
        return None
