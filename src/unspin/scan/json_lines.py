"""A run as `unspin scan --json` prints it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice

from unspin.scan.results import RunResult

_STEPS_PER_PIECE = 2000


def json_line(result: RunResult) -> Iterator[str]:
    """The line in pieces, since the timeline of a long run is too large to build at once."""
    report = result.report
    head = json.dumps(
        {
            "run": result.run,
            "file": result.file,
            "format": result.format,
            "steps": result.steps,
            "failed_steps": result.failed_steps,
            "warnings": result.warnings,
            "blocks": result.blocks,
            "halt": result.halt,
            "halt_session": result.halt_session,
            "ending": result.ending,
            "rule": report.rule if report else None,
            "pattern": report.diagnosis.pattern if report else None,
            "after_halt": result.after_halt._asdict() if report else None,
            "tokens": result.tokens,
            "ended": result.ended,
            "project": result.project,
            "parent": result.parent,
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
