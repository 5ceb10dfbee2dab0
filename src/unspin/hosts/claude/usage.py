"""What a session of Claude Code has spent."""

from __future__ import annotations

import glob
from typing import Any

from unspin.support.json_values import object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, dollars_at, tokens_at
from unspin.transcripts.values import seconds_of

MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def usage_in(record: object) -> Usage | None:
    """The usage in a line of a transcript. The lines of one reply each repeat it."""
    message = object_at(record, "message")
    if text_field(record, "type") != "assistant" or not (usage := object_at(message, "usage")):
        return None
    return usage_of(usage, text_field(message, "model"))


def usage_of(usage: object, model: str) -> Usage:
    return Usage(
        model,
        tokens_at(usage, "input_tokens"),
        tokens_at(usage, "output_tokens"),
        tokens_at(usage, "cache_read_input_tokens"),
        tokens_at(usage, "cache_creation_input_tokens"),
        tokens_at(usage, "cache_creation", "ephemeral_1h_input_tokens"),
        is_fast=text_field(usage, "speed") == "fast",
    )


class SessionMeter(Meter):
    """Requests are priced as they come. When the host exits it writes its own total, which replaces that."""

    marks = (b'"usage"', b'"cost-state"', b'"compact_boundary"', b'"queue-operation"')

    def __init__(self, *arguments: Any, **times: Any) -> None:
        super().__init__(*arguments, **times)
        self._began: float | None = None
        """When the session began. Older requests in its transcript are a fork's copies."""
        self._last: dict[str, Usage] = {}
        """The latest request in each file."""
        self._before: tuple[float, int] | None = (0.0, 0)
        """The total with which this process began. A fork's is that of another transcript."""
        self._closed: set[str] = set()
        """The requests and totals of processes that have exited."""

    @staticmethod
    def header_in(record: dict[str, Any]) -> tuple[str, str]:
        return text_field(record, "sessionId"), text_field(record, "cwd")

    def files(self) -> list[str]:
        folder = glob.escape(self.transcript.removesuffix(".jsonl"))
        agents = glob.glob(f"{folder}/subagents/**/agent-*.jsonl", recursive=True) if folder else []
        return [*agents, self.transcript]  # the total comes last, since it covers the sub-agents

    def read(self, record: dict[str, Any], path: str) -> None:
        time = seconds_of(record.get("timestamp"))
        if usage := usage_in(record):
            if time and self._began and time < self._began and path == self.transcript:
                self._before = None
            elif usage.tokens and (request := record["message"].get("id")) not in self._closed:
                self._last[path] = usage._replace(time=time)
                self.count(request, time, usage)
        elif record.get("type") == "queue-operation" and self.transcript not in self._last:
            self._began = self._began or time
        elif record.get("subtype") == "compact_boundary" and f"compaction {time}" not in self._closed:
            written = tokens_at(record, "compactMetadata", "postTokens")
            self.count_compaction(time, self._last.get(path), written)
        elif record.get("type") == "cost-state" and (cost := dollars_at(record, "totalCostUSD")):
            self._close(f"{self.session} {cost}", cost, record)

    def _close(self, name: str, cost: float, record: dict[str, Any]) -> None:
        if name in self._closed:
            return
        models = object_at(record, "modelUsage").values()
        tokens = sum(tokens_at(model, kind) for model in models for kind in MODEL_TOKENS)
        last = self._last.get(self.transcript)
        end = (last and last.time) or self.since
        own = [
            request
            for request, usage in self.requests.items()
            if request not in self._closed and (usage.time or 0) <= end
        ]
        if self._before and self.since <= end <= self.until and not record.get("hasUnknownModelCost"):
            spent = Usage(input=tokens - self._before[1], cost=cost - self._before[0], time=end)
            self._apply_total(name, own, spent)
        self._before = cost, tokens
        self._closed |= {name, *own}

    def _apply_total(self, name: str, own: list[str], spent: Usage) -> None:
        """Replace these requests' prices with the host's total, which also covers requests it did not log."""
        recorded = [request for request in own if not request.startswith("compaction ")]
        rest = spent.input - sum(self.requests[request].tokens for request in recorded)
        # A total that falls short began again at zero, or lacks a process that was killed.
        if (spent.cost or 0) > 0 and (rest >= 0 or not spent.input):
            for request in own:
                kept = self.requests[request] if request in recorded else Usage()
                self.requests[request] = kept._replace(cost=0.0)
            self.requests[name] = spent._replace(input=max(rest, 0))
