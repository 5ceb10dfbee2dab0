"""The HTML page: one file, which needs nothing else."""

from __future__ import annotations

import base64
import hashlib
import heapq
import json
import os
import zlib
from typing import Any

from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.errors import BadInput
from unspin.scan.results import RunResult
from unspin.scan.summary import Summary, cause_key, duration, severity, stuck_on, verdict_of

MAX_RUNS = 10_000

# A small page keeps its texts readable, so that whoever sends it can search it first.
_PLAIN_UP_TO = 300_000
_CAUSES = 6


class Page:
    def __init__(self) -> None:
        self._kept: list[tuple[tuple[int, ...], int, RunResult]] = []
        self._count = 0

    def add(self, run: RunResult) -> None:
        self._count += 1
        heapq.heappush(self._kept, (severity(run), -self._count, run._replace(timeline=None)))
        if len(self._kept) > MAX_RUNS:
            heapq.heappop(self._kept)

    def html(self, summary: Summary) -> str:
        from jinja2 import Environment, StrictUndefined
        from markupsafe import Markup

        runs = [run for *_, run in sorted(self._kept, reverse=True)]
        packs = [run.page_steps.packs if run.page_steps else [] for run in runs]
        plain = sum(len(pack) for run_packs in packs for pack in run_packs) <= _PLAIN_UP_TO
        causes = summary.recurring_causes(_CAUSES)
        cause_numbers = {key: number for number, (key, _) in enumerate(causes)}
        style, script = _asset("page.css"), _asset("page.js")
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        environment.filters.update(number="{:,}".format, duration=duration, short=_short)
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        return environment.from_string(_asset("page.html")).render(
            summary=summary,
            causes=[cause for _, cause in causes],
            runs=[_row(run, cause_numbers) for run in runs],
            texts=(_texts(run, run_packs, plain) for run, run_packs in zip(runs, packs, strict=True)),
            style=Markup(style),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )


def check_page_path(path: str) -> None:
    """Before the scan, so that a long one is not lost. `--html *.jsonl` must not overwrite a transcript."""
    if not path or os.path.isdir(path):
        raise BadInput(f"--html needs the name of a file to write, such as {os.path.join(path, 'runs.html')}")
    if os.path.isfile(path) and os.path.getsize(path) and not path.lower().endswith((".html", ".htm")):
        raise BadInput(f"--html would overwrite {path}, which is no page; give a name that ends in .html")


def _asset(name: str) -> str:
    from importlib.resources import files

    return (files(__package__) / "assets" / name).read_text("utf-8")


def _row(run: RunResult, cause_numbers: dict[str, int]) -> dict[str, Any]:
    row = {
        "name": excerpt(run.run, 300),
        "file": excerpt(run.file, 500),
        "format": run.format,
        "project": excerpt(run.project or "", 300),
        "subAgent": run.parent is not None,
        "ended": run.ended,
        "verdict": verdict_of(run),
        "failed": run.failed_steps,
        "halt": run.halt,
        "after": run.after_halt._asdict(),
    }
    if run.page_steps:
        row |= {
            "kinds": run.page_steps.kinds,
            "marks": run.page_steps.marks,
            "task": one_line(run.page_steps.task, 140),
        }
    if report := run.report:
        row |= {
            "rule": report.rule,
            "pattern": report.diagnosis.pattern,
            "stuckOn": stuck_on(report),
            "cause": cause_numbers.get(cause_key(report)),
        }
    return row


def _texts(run: RunResult, packs: list[bytes], plain: bool) -> dict[str, Any]:
    """What the browser reads only once a run is opened."""
    return {
        "report": run.report.markdown() if run.report else None,
        "packs": [
            json.loads(zlib.decompress(pack)) if plain else base64.b64encode(pack).decode() for pack in packs
        ],
    }


def _short(number: int) -> str:
    for size, unit in ((10**9, "B"), (10**6, "M")):
        if number >= size:
            return f"{number / size:,.1f} {unit}"
    return f"{number:,}"
