"""The HTML page: one file, which needs nothing else."""

from __future__ import annotations

import base64
import hashlib
import heapq
import json
import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from unspin.engine.policy import Policy
from unspin.engine.text import counted, one_line
from unspin.errors import BadInput
from unspin.scan.page_card import Card, card_of_replay, key_of, sentence_case, short_digest
from unspin.scan.page_night import KIND_NAMES, PageNight, Session, shares_of, totals_sentence
from unspin.scan.page_steps import PageSteps
from unspin.scan.reports import night_of, placed
from unspin.scan.results import RunResult
from unspin.scan.summary import Summary, severity
from unspin.support.units import dollars, duration

MAX_RUNS = 10_000
VERDICTS = {"halted": "Halted", "blocked": "Only blocked", "warned": "Only warned", "clear": "Clear"}

# A small page keeps its texts readable, so that whoever sends it can search it first.
_PLAIN_UP_TO = 300_000
_CAUSES = 6
_FILTERS = ("verdict", "outcome", "rule", "cause", "ending", "agent", "project", "file")
_SCRIPTS = "common differences markdown strip steps night halts panel search list address"
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) |</?\w{1,40}>|\[… [\d,]+ characters left out …\]")

_Loop = tuple[str, str | None]


class _Kept(NamedTuple):
    rank: tuple[float, ...]
    key: str
    run: RunResult
    steps: PageSteps


class Page:
    """The page of a scan. It has a card for each line of the JSON."""

    def __init__(self) -> None:
        self._kept: list[_Kept] = []
        self._count = 0
        self._nights: dict[str, PageNight] = {}
        """The nights, by the key of the run whose card shows each."""
        self._loops: dict[_Loop, list[tuple[str, RunResult]]] = defaultdict(list)
        """The sessions, with their keys, of each loop that is listed session by session."""

    def add(self, run: RunResult) -> None:
        if not (steps := run.page_steps):
            return
        self._count += 1
        run, key = run._replace(timeline=None, page_steps=None, source=None), key_of(run, steps)
        if run.loop:
            self._loops[run.loop, run.project].append((key, run))
        elif _is_night(run):
            self._nights[key] = _page_night(run)
        rank = (bool(run.halts), _is_night(run), *severity(run), -self._count)
        heapq.heappush(self._kept, _Kept(rank, key, run, steps))
        if len(self._kept) > MAX_RUNS:
            heapq.heappop(self._kept)

    def html(self, summary: Summary, reviewer: str = "") -> str:
        """The whole page. `reviewer` is a sentence on what the reviewer was asked, and what failed."""
        loops = {loop: _joined(parts) for loop, parts in self._loops.items()}
        nights = self._nights | dict(loops.values())
        kept = sorted(self._kept, reverse=True)
        gists = gists_of({each.steps.task for each in kept})
        cards = []
        for _, key, run, steps in kept:
            first, _ = loops.get((run.loop or "", run.project), (None, None))
            card = card_of_replay(run, steps, nights.get(key))
            part = first and run.journal and {"night": first, "session": run.journal[0].number}
            card.facts.update(key=key, task=gists[steps.task], part=part or None)
            cards.append(card)
        return render(
            cards,
            command="scan",
            headline=summary.headline(),
            totals=totals_sentence([*nights.values()], summary.after_halt, summary.estimated),
            lead=f"{summary.scanned()}, replayed with the preset {summary.policy.preset}. "
            + " ".join([*summary.notes(), reviewer]),
            summary=summary,
            counts={verdict: summary.verdicts[verdict] for verdict in VERDICTS},
            nights=len(nights),
            shares=shares_of([*nights.values()]),
            causes={short_digest(key): cause for key, cause in summary.recurring_causes(_CAUSES)},
        )


def page_of_runs(runs: Iterable[RunResult], policy: Policy) -> str:
    """The page that a scan of just these runs would write."""
    page, summary = Page(), Summary(policy)
    for run in runs:
        page.add(run)
        summary.add_run(run)
    return page.html(summary)


def render(cards: list[Card], **values: object) -> str:
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    is_plain = sum(len(pack) for card in cards for pack in card.packs) <= _PLAIN_UP_TO
    style = _asset("page.css") + _asset("night.css")
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split())
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(
        number="{:,}".format,
        duration=duration,
        short=_short,
        dollars=dollars,
        counted=counted,
        sentence_case=sentence_case,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_asset("page.html")).render(
        values,
        verdicts=VERDICTS,
        kind_names=KIND_NAMES,
        choices={name: _choices(name, (card.facts[name] for card in cards)) for name in _FILTERS},
        runs=[card.facts for card in cards],
        texts=(card.reports | {"packs": [_shown(pack, is_plain) for pack in card.packs]} for card in cards),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def check_page_path(path: str) -> None:
    """Raise unless a page may be written there: `--html *.jsonl` must not overwrite a transcript."""
    if not path or os.path.isdir(path):
        raise BadInput(f"--html needs the name of a file to write, such as {os.path.join(path, 'runs.html')}")
    if os.path.isfile(path) and os.path.getsize(path) and not path.lower().endswith((".html", ".htm")):
        raise BadInput(f"--html would overwrite {path}, which is no page; give a name that ends in .html")


def gists_of(tasks: set[str]) -> dict[str, str]:
    """One line for each task, without the sentences that it shares with other tasks."""
    sentences = {task: [*filter(None, map(str.strip, _SENTENCE_END.split(task)))] for task in tasks}
    spread = Counter(sentence for own in sentences.values() for sentence in set(own))
    gists = {}
    for task, own in sentences.items():
        prose = [sentence for sentence in own if " " in sentence] or own
        rarest = min((spread[sentence] for sentence in prose), default=0)
        gists[task] = one_line(" ".join(sentence for sentence in prose if spread[sentence] == rarest), 200)
    return gists


def _is_night(run: RunResult) -> bool:
    """Whether its card shows a loop. For one that is listed session by session, the first one's does."""
    return run.run == run.loop if run.loop else len(run.journal) > 1 or bool(run.members and run.journal)


def _page_night(run: RunResult, sessions: list[Session] | None = None) -> PageNight:
    report = run.report or run.ending_report
    night = night_of(run, report and placed(report, run))._replace(reviews=run.reviews)
    return PageNight(
        night,
        sessions or [*map(Session, run.journal, run.spans)],
        run.halts[0].records if run.halts else None,
    )


def _joined(parts: list[tuple[str, RunResult]]) -> tuple[str, PageNight]:
    """One night made of a loop's sessions, with the key of the first."""
    parts = sorted(
        parts, key=lambda part: (not _is_night(part[1]), [each.number for each in part[1].journal])
    )
    sessions = [
        Session(*each, key) for key, run in parts for each in zip(run.journal, run.spans, strict=True)
    ]
    whole = parts[0][1]._replace(
        journal=[each.record for each in sessions],
        members=tuple((run.run, run.file) for _, run in parts),
        ending_report=parts[-1][1].ending_report,
    )
    return parts[0][0], _page_night(whole, sessions)


def _asset(name: str) -> str:
    from importlib.resources import files

    return (files(__package__) / "assets" / name).read_text("utf-8")


def _shown(pack: bytes, is_plain: bool) -> Any:
    return json.loads(zlib.decompress(pack)) if is_plain else base64.b64encode(pack).decode()


def _choices(name: str, values: Iterable[str | None]) -> dict[str, str]:
    """Those values of a filter that some run has, each with its label and count."""
    counts = Counter(filter(None, values))
    tails = Counter(map(os.path.basename, counts))

    def label(value: str) -> str:
        if name in ("project", "file"):
            return tail if (tail := os.path.basename(value)) and tails[tail] == 1 else value
        if name in ("rule", "agent"):
            return value
        return {"verdict": VERDICTS.get(value), "ending": f"Ended {value}"}.get(name) or sentence_case(value)

    order = [*filter(counts.get, VERDICTS)] if name == "verdict" else sorted(counts, key=label)
    return {value: f"{label(value)} ({counts[value]:,})" for value in order}


def _short(number: int) -> str:
    for size, unit in ((10**9, "B"), (10**6, "M")):
        if number >= size:
            return f"{number / size:,.1f} {unit}"
    return f"{number:,}"
