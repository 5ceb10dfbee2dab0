"""What sessions have spent together, from their hosts' transcripts. Never on the hook's path."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable

from unspin.engine.sessions.record import SessionRecord
from unspin.hosts.table import HOSTS
from unspin.live.store import RunRecord
from unspin.support.prices import Spent, Usage, spent_on
from unspin.transcripts.meter import Meter

STAMP_SECONDS = 2
"""A host may stamp a reply a moment after the hook that the reply set off."""


class Spending:
    """The running total of the requests that meters have read. One that several read counts once."""

    def __init__(self) -> None:
        self._counted: dict[str, Usage] = {}
        self.spent = Spent()

    def add(self, meters: Iterable[Meter]) -> Spent:
        """Add these meters' requests to those counted so far, and return the total."""
        requests = {name: usage for meter in meters for name, usage in meter.requests.items()}
        if not requests.items() <= self._counted.items():
            self._counted |= requests
            self.spent = spent_on(self._counted.values())
        return self.spent


def spent_by(runs: Iterable[RunRecord], until: float) -> Spent:
    """What these sessions and their sub-agents spent up to that time."""
    own = (run for run in runs if not run.agent and run.host in HOSTS)
    meters = [HOSTS[run.host].meter(run.session, run.transcript, until=until) for run in own]
    for meter in meters:
        meter.update()
    return Spending().add(meters)


def shared_out(run: RunRecord, records: list[SessionRecord]) -> list[SessionRecord]:
    """The records of one session's turns, each with its share of the cost, by the tokens used in its time."""
    if run.host not in HOSTS:
        return records
    starts, last = [record.start or run.started for record in records], records[-1]
    until = (
        last.start + last.seconds + STAMP_SECONDS
        if last.start and last.seconds and last.result != "error"
        else math.inf
    )
    is_resumed = run.started < starts[0] - STAMP_SECONDS
    meter = HOSTS[run.host].meter(
        run.session, run.transcript, starts[0] - STAMP_SECONDS * (not is_resumed), until
    )
    meter.update()
    spent, tokens = spent_on(meter.requests.values()), [0] * len(records)
    if not spent.tokens:
        return records
    for usage in meter.requests.values():
        tokens[max(bisect.bisect(starts, usage.time or math.inf) - 1, 0)] += usage.tokens
    return [
        record._replace(
            tokens=own, cost=None if spent.unpriced else round(spent.cost * own / spent.tokens, 6)
        )
        for record, own in zip(records, tokens, strict=True)
    ]
