"""The HTML page: one file, which needs nothing else."""

from __future__ import annotations

import base64
import hashlib
import heapq
import json
import os
import re
import zlib
from collections import Counter
from typing import Any

from unspin.engine.replay import ReplayedHalt
from unspin.engine.report.report import CHAIN_RULE, REVIEW_RULE
from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.errors import BadInput
from unspin.scan.page_steps import PageSteps
from unspin.scan.reports import handle_of, placed
from unspin.scan.results import RunResult
from unspin.scan.summary import Summary, cause_key, dollars, duration, severity, stuck_on, verdict_of

MAX_RUNS = 10_000

# A small page keeps its texts readable, so that whoever sends it can search it first.
_PLAIN_UP_TO = 300_000
_CAUSES = 6
_SCRIPTS = ("common.js", "differences.js", "strip.js", "panel.js", "list.js")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) |</?\w{1,40}>|\[… [\d,]+ characters left out …\]")


class Page:
    def __init__(self) -> None:
        self._kept: list[tuple[tuple[float, ...], int, RunResult, PageSteps]] = []
        self._count = 0

    def add(self, run: RunResult) -> None:
        self._count += 1
        if run.page_steps:
            heapq.heappush(
                self._kept, (severity(run), -self._count, run._replace(timeline=None), run.page_steps)
            )
        if len(self._kept) > MAX_RUNS:
            heapq.heappop(self._kept)

    def html(self, summary: Summary) -> str:
        from jinja2 import Environment, StrictUndefined
        from markupsafe import Markup

        runs = [(run, steps) for *_, run, steps in sorted(self._kept, reverse=True)]
        plain = sum(len(pack) for _, steps in runs for pack in steps.packs) <= _PLAIN_UP_TO
        gists = _gists_of({steps.task for _, steps in runs})
        rows = [_row(run, steps, gists[steps.task]) for run, steps in runs]
        style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        environment.filters.update(number="{:,}".format, duration=duration, short=_short, dollars=dollars)
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        return environment.from_string(_asset("page.html")).render(
            summary=summary,
            causes={_digest(key): cause for key, cause in summary.recurring_causes(_CAUSES)},
            choices=_choices(rows),
            runs=rows,
            texts=(_texts(run, steps.packs, plain) for run, steps in runs),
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


def _row(run: RunResult, steps: PageSteps, task: str) -> dict[str, Any]:
    return {
        "key": f"{_digest(run.run)}.{_digest(run.file)[:4]}",
        "name": excerpt(run.run, 300),
        "file": excerpt(run.file, 500),
        "format": run.format,
        "project": excerpt(run.project or "", 300),
        "subAgent": run.parent is not None,
        "ended": run.ended,
        "verdict": verdict_of(run),
        "ending": run.ending,
        "failed": run.failed_steps,
        "after": run.after_halt._asdict(),
        "estimated": run.cost_is_estimate,
        "task": task,
        "step": steps.steps._asdict(),
        "turn": steps.turns._asdict(),
        "sessions": run.spent.sessions,
        "rules": steps.rules,
        "halts": [_halt(halt, run) for halt in run.halts],
        "result": run.report and _digest(cause_key(run.report)),
        "allow": run.halts and (handle := handle_of(run)) and f"unspin allow {handle}",
        "endingReport": run.ending_report is not None,
        "endedOn": run.ending_report and stuck_on(run.ending_report),
    }


def _halt(halt: ReplayedHalt, run: RunResult) -> dict[str, Any]:
    return {
        "step": halt.step,
        "session": halt.session if run.spent.sessions > 1 else None,
        "ofChain": halt.report.rule in (CHAIN_RULE, REVIEW_RULE) and not halt.report.tries[-1].fingerprint,
        "canAllow": bool(halt.report.finding) and halt.report.rule != REVIEW_RULE,
        "rule": halt.report.rule,
        "pattern": halt.report.diagnosis.pattern,
        "stuckOn": stuck_on(halt.report),
    }


def _texts(run: RunResult, packs: list[bytes], plain: bool) -> dict[str, Any]:
    """What the browser reads only once a run is opened."""
    halts = [
        {"report": placed(report, run).markdown(), "reason": report.reason, "needed": report.needed}
        | {"exemption": report.exemption, "proof": [attempt.number for attempt in report.tries]}
        for report in (halt.report for halt in run.halts)
    ]
    return {
        "halts": halts,
        "endingReport": run.ending_report and placed(run.ending_report, run).markdown(),
        "packs": [
            json.loads(zlib.decompress(pack)) if plain else base64.b64encode(pack).decode() for pack in packs
        ],
    }


def _choices(rows: list[dict[str, Any]]) -> dict[str, dict[str, str]]:
    """For each filter, the values that some run has, with their labels."""
    causes = sorted({halt["pattern"] for row in rows for halt in row["halts"]})
    projects = sorted({row["project"] for row in rows} - {""})
    names = Counter(map(os.path.basename, projects))
    return {
        "rule": {rule: rule for rule in sorted({rule for row in rows for rule in row["rules"]})},
        "cause": {cause: cause.replace("_", " ").capitalize() for cause in causes},
        "ending": {ending: f"Ended {ending}" for ending in sorted({row["ending"] for row in rows})},
        "project": {
            path: name if (name := os.path.basename(path)) and names[name] == 1 else path for path in projects
        },
    }


def _gists_of(tasks: set[str]) -> dict[str, str]:
    """A line for each task, made of its own sentences: what several tasks share is their harness's."""
    sentences = {task: [*filter(None, map(str.strip, _SENTENCE_END.split(task)))] for task in tasks}
    spread = Counter(sentence for own in sentences.values() for sentence in set(own))
    gists = {}
    for task, own in sentences.items():
        prose = [sentence for sentence in own if " " in sentence] or own
        rarest = min((spread[sentence] for sentence in prose), default=0)
        gists[task] = one_line(" ".join(sentence for sentence in prose if spread[sentence] == rarest), 200)
    return gists


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:10]


def _short(number: int) -> str:
    for size, unit in ((10**9, "B"), (10**6, "M")):
        if number >= size:
            return f"{number / size:,.1f} {unit}"
    return f"{number:,}"
