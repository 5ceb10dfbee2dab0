"""What a session of Claude Code has spent."""

from __future__ import annotations

import glob
from typing import Any

from unspin.support.json_values import object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, dollars_at, tokens_at
from unspin.transcripts.values import seconds_of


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
    )


class SessionMeter(Meter):
    """Requests are priced as they come. When the host exits it writes its own total, which replaces that."""

    marks = (b'"usage"', b'"cost-state"')
    _earlier_cost = 0.0
    _settled = 0.0
    _latest_request = 0.0

    def files(self) -> list[str]:
        folder = glob.escape(self.transcript.removesuffix(".jsonl"))
        agents = glob.glob(f"{folder}/subagents/**/agent-*.jsonl", recursive=True) if folder else []
        return [*agents, self.transcript]  # the total comes last, since it covers the sub-agents

    def read(self, record: dict[str, Any], path: str) -> None:
        if usage := usage_in(record):
            self.count(record["message"].get("id"), record.get("timestamp"), usage)
            if path == self.transcript:
                self._latest_request = seconds_of(record.get("timestamp")) or self.since
        elif record.get("type") == "cost-state" and (total := dollars_at(record, "totalCostUSD")):
            if self._latest_request < self.since:
                self._earlier_cost = total
            elif self._latest_request <= self.until and not record.get("hasUnknownModelCost"):
                self._settle(total - self._earlier_cost)

    def _settle(self, cost: float) -> None:
        # A total that has not grown belongs to a host that began its count again.
        if cost > self._settled:
            self._settled = cost
            self.requests = {request: usage._replace(cost=0.0) for request, usage in self.requests.items()}
            self.requests[self.session] = Usage(cost=cost)
