"""What a session of Codex has spent."""

from __future__ import annotations

import glob
import os
import time
from contextlib import suppress
from typing import Any

from unspin.support.json_values import field, json_object, object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, tokens_at


def usage_of(counts: object, model: str, *, is_fast: bool = False) -> Usage:
    """The usage in Codex's counts, whose input includes cached tokens and whose output includes reasoning."""
    read, written = tokens_at(counts, "cached_input_tokens"), tokens_at(counts, "cache_write_input_tokens")
    fresh = max(0, tokens_at(counts, "input_tokens") - read - written)
    return Usage(model, fresh, tokens_at(counts, "output_tokens"), read, written, is_fast=is_fast)


def is_fast_in(event: dict[str, Any]) -> bool:
    """Whether a `thread_settings_applied` event selects the fast or the priority tier."""
    return field(event, "thread_settings", "service_tier") in ("fast", "priority")


class _Thread:
    """One rollout file: the session's own, or a sub-agent's."""

    def __init__(self, header: dict[str, Any]) -> None:
        self.session = text_field(header, "session_id") or text_field(header, "parent_thread_id")
        self.first_own_line = tokens_at(header, "subagent_history_start_ordinal")
        self.model = ""
        self.is_fast = self.has_usage_records = False

    def usage_of(self, counts: object) -> Usage:
        return usage_of(counts, self.model, is_fast=self.is_fast)


class SessionMeter(Meter):
    marks = (b'"token_usage_record"', b'"token_count"', b'"turn_context"', b'"thread_settings"')

    def __init__(self, *arguments: Any, **times: Any) -> None:
        super().__init__(*arguments, **times)
        self._threads = {self.transcript: _Thread({})}
        self._days = {os.path.dirname(self.transcript)}

    @staticmethod
    def header_in(record: dict[str, Any]) -> tuple[str, str]:
        header = object_at(record, "payload")
        return _Thread(header).session or text_field(header, "id"), text_field(header, "cwd")

    def files(self) -> list[str]:
        """The transcript and its sub-agents' files, each in the folder of the day that it began."""
        if not self.transcript:
            return []
        today = time.strftime("%Y/%m/%d", time.localtime(min(self.until, time.time())))
        self._days.add(os.path.normpath(os.path.join(self.transcript, "../../../..", today)))
        for day in self._days:
            for path in glob.glob(os.path.join(glob.escape(day), "rollout-*.jsonl")):
                if path not in self._threads:
                    with suppress(OSError), open(path, "rb") as file:
                        if header := object_at(json_object(file.readline()), "payload"):
                            self._threads[path] = _Thread(header)
        own = (path for path, thread in self._threads.items() if thread.session == self.session)
        return [self.transcript, *own]

    def read(self, record: dict[str, Any], path: str) -> None:
        kind, payload, when = record.get("type"), object_at(record, "payload"), record.get("timestamp")
        thread = self._threads[path]
        if kind == "turn_context":
            thread.model = text_field(payload, "model") or thread.model
        elif payload.get("type") == "thread_settings_applied":
            thread.is_fast = is_fast_in(payload)
        elif tokens_at(record, "ordinal") < thread.first_own_line:
            return  # a copy of the parent's history
        elif kind == "token_usage_record":
            thread.has_usage_records = True
            self.count(payload.get("response_id"), when, thread.usage_of(payload.get("usage")))
        elif payload.get("type") == "token_count" and not thread.has_usage_records:
            # Older versions send each count twice, with the same running total.
            request = f"{path} {field(payload, 'info', 'total_token_usage', 'total_tokens')}"
            self.count(request, when, thread.usage_of(field(payload, "info", "last_token_usage")))
