"""SWE-agent's `.traj` files."""

from __future__ import annotations

from typing import Any

from unspin.engine.events import Step
from unspin.support.content_blocks import text_of
from unspin.transcripts.reader import Reader

# An action is a line of shell. These words are the agent's own commands; any other goes to bash.
_COMMANDS = frozenset({
    "append", "create", "edit", "exit_forfeit", "filemap", "find_file", "goto", "insert", "open",
    "scroll_down", "scroll_up", "search_dir", "search_file", "set_cursors", "str_replace_editor", "submit",
})  # fmt: skip


class SweAgent(Reader):
    name = "swe-agent"

    @staticmethod
    def recognises(record: Any) -> bool:
        entries = record["trajectory"]
        return isinstance(entries, list) and ("environment" in record or "observation" in entries[0])

    def read(self, record: Any) -> None:
        entries = record["trajectory"]
        self.start_run(record.get("instance_id"))
        self.each(entries, self._read_entry)

    def _read_entry(self, entry: dict[str, Any]) -> None:
        action = text_of(entry["action"])
        word = "".join(action.split(maxsplit=1)[:1])
        self.start_reply()
        self.add_step(Step(word if word in _COMMANDS else "bash", action, text_of(entry.get("observation"))))
