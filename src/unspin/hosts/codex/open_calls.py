"""Codex's calls that have no result yet. A rejected call and a failed MCP call fire no hook afterwards."""

from __future__ import annotations

import json
from itertools import islice
from typing import Any, NamedTuple

from unspin.engine.events import Step
from unspin.engine.secrets import MASK, excerpt, short_mark
from unspin.hosts.codex import steps
from unspin.hosts.codex.lookups import finished_item, model_replies
from unspin.hosts.codex.steps import PATCH, SHELL
from unspin.support.content_blocks import text_of
from unspin.support.json_values import object_at, text_field

_PATCH_FAILED = "apply_patch failed: the patch was not applied."
_MOST_BEGUN = 16
_LONGEST_KEPT_TEXT = 4000
_REPLIES_SEARCHED = 8


class CodexCall(NamedTuple):
    reply: str | None
    tool: str
    text: str
    """The command, the patch, or the arguments as JSON."""
    folder: str | None = ""
    escalated: bool = False

    def arguments(self, cwd: str) -> object:
        if self.tool == PATCH:
            return steps.patch_input(self.text)
        if self.tool == SHELL:
            return steps.shell_input(self.text, self.folder, cwd, escalated=self.escalated)
        try:
            return json.loads(self.text)
        except ValueError:  # it was cut or masked to be stored
            return self.text


class OpenCalls:
    """The calls that have no result yet, kept by id in a run's notes."""

    def __init__(self, notes: dict[str, Any]) -> None:
        self._calls: dict[str, Any] = notes.setdefault("begun", {})

    def add(self, call_id: str, call: CodexCall) -> None:
        kept = excerpt(call.text, _LONGEST_KEPT_TEXT)
        if MASK in kept:  # Calls that differ only under the mask are still two calls.
            kept += f" # {short_mark(call.text)}"
        self._calls[call_id] = call._replace(text=kept)
        if len(self._calls) > _MOST_BEGUN:
            del self._calls[next(iter(self._calls))]

    def take(self, call_id: str) -> CodexCall | None:
        return CodexCall(*self._calls.pop(call_id)) if call_id in self._calls else None

    def clear(self) -> None:
        self._calls.clear()

    def take_failed(
        self, current_id: str, reply: str | None, transcript: object, cwd: str
    ) -> dict[str, Step]:
        """Remove the calls of earlier replies, and return as steps those that failed with no hook."""
        overdue = self._take_overdue(current_id, reply)
        replies = islice(model_replies(transcript), _REPLIES_SEARCHED) if overdue else ()
        rejections = {reply.name: reply.rejections() for reply in replies}
        steps = {}
        for call_id, call in overdue.items():
            if call.tool in (SHELL, PATCH):
                words = _take_rejection(rejections.get(call.reply or "", []), call)
            else:
                words = _failure_in(finished_item(transcript, call_id))
            if words is not None:
                steps[call_id] = Step(call.tool, call.arguments(cwd), words, error=True, batch=call.reply)
        return steps

    def _take_overdue(self, current_id: str, reply: str | None) -> dict[str, CodexCall]:
        """Take the calls of earlier replies. Without a transcript, only patches, which always run alone."""
        calls = {
            call_id: CodexCall(*fields) for call_id, fields in self._calls.items() if call_id != current_id
        }
        overdue = {
            call_id: call
            for call_id, call in calls.items()
            if (call.reply != reply if reply else call.tool == PATCH)
        }
        for call_id in overdue:
            del self._calls[call_id]
        return overdue


def _take_rejection(rejections: list[str], call: CodexCall) -> str | None:
    is_patch = call.tool == PATCH or call.text.startswith(PATCH)
    for text in rejections:
        if text.startswith((PATCH, "patch")) == is_patch:
            rejections.remove(text)
            return text
    return _PATCH_FAILED if call.tool == PATCH else None


def _failure_in(item: dict[str, Any]) -> str | None:
    if item.get("status") != "failed":
        return None
    return text_field(item.get("error"), "message") or text_of(object_at(item, "result").get("content"))
