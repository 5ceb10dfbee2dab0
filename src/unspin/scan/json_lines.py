"""A run as `unspin scan --json` prints it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice

from unspin.engine.sessions.review import review_as_dict
from unspin.scan.results import RunResult
from unspin.scan.summary import verdict_of

_STEPS_PER_PIECE = 2000


def json_line(result: RunResult) -> Iterator[str]:
    """The line in pieces, since the timeline of a long run is too large to build at once."""
    report, halt, spent, after = (
        result.report,
        next(iter(result.halts), None),
        result.spent,
        result.after_halt,
    )
    is_loop = len(result.journal) > 1 or result.loop or result.members
    head = json.dumps(
        {
            "run": result.run,
            "file": result.file,
            "format": result.format,
            "steps": spent.steps,
            "failed_steps": result.failed_steps,
            "verdict": verdict_of(result),
            "warnings": result.warnings,
            "blocks": result.blocks,
            "halt": halt and halt.step,
            "halt_session": halt and halt.session,
            "ending": result.ending,
            "outcome": result.outcome,
            "rule": report and report.rule,
            "pattern": report and report.diagnosis.pattern,
            "after_halt": halt and {"steps": after.steps, "seconds": after.seconds, "tokens": after.tokens},
            "tokens": spent.tokens or None,
            "ended": result.ended,
            "project": result.project,
            "parent": result.parent,
            "sessions": spent.sessions,
            "chain": [{"run": run, "file": file} for run, file in result.members] or None,
            "loop": result.loop,
            "journal": [record.to_dict() for record in result.journal] if is_loop else None,
            "cost": None if result.unpriced else spent.dollars and round(spent.dollars, 6),
            "cost_after_halt": None if result.unpriced else after.dollars and round(after.dollars, 6),
            "cost_is_estimate": result.cost_is_estimate,
            "reviews": [review_as_dict(*each) for each in result.reviews],
        }
    )
    if result.timeline is None:
        yield head + "\n"
        return
    yield head[:-1] + ', "timeline": ['
    steps, comma = iter(result.timeline), ""
    while piece := list(islice(steps, _STEPS_PER_PIECE)):
        yield comma + json.dumps(piece)[1:-1]
        comma = ", "
    yield "]}\n"
