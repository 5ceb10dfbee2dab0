"""One run on the page: the facts that its card shows, and the texts that open from it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from unspin.engine.replay import ReplayedHalt
from unspin.engine.report.report import (
    CHAIN_RULE,
    HALTED,
    Report,
    allow_command,
    higher_limit,
    id_of,
    safe_exemption,
)
from unspin.engine.secrets import excerpt
from unspin.engine.sessions.review import SESSIONS
from unspin.scan.page_night import PageNight, Session, session_text
from unspin.scan.page_steps import PageSteps, pack_of, without_blanks
from unspin.scan.reports import handle_of, placed
from unspin.scan.results import RunResult
from unspin.scan.summary import cause_key, stuck_on, verdict_of

Source = Literal["live", "replay", "gone"]
"""Where `unspin allow` finds a halt: in the database, in another replay, or not at all."""


class Card(NamedTuple):
    facts: dict[str, Any]
    reports: dict[str, Any]
    """The texts of its reports. Like the packs, the browser parses them only when the run is opened."""
    packs: list[bytes]


def key_of(run: RunResult, steps: PageSteps) -> str:
    """The run's id in links. The first half stays as the run grows, the second when its file is moved."""
    first = steps.opening or repr([(each.start, each.last_words) for each in run.journal[:1]])
    place = short_digest(run.run, os.path.abspath(run.file), steps.task, first)
    return f"{place}.{short_digest(run.run, repr(run.journal), *steps.packs)}"


def short_digest(*parts: str | bytes) -> str:
    data = (part if isinstance(part, bytes) else part.encode("utf-8", "replace") for part in parts)
    return hashlib.sha256(b"\0".join(data)).hexdigest()[:10]


def card_of_replay(run: RunResult, steps: PageSteps, night: PageNight | None) -> Card:
    # A command is run in the project, wherever the scan was.
    anywhere = run._replace(file=os.path.abspath(run.file))
    halts = [halt._replace(report=placed(halt.report, anywhere)) for halt in run.halts]
    ending = run.ending_report and placed(run.ending_report, anywhere)
    source: Source = "replay" if halts and handle_of(anywhere) else "gone"
    return card_of(run._replace(halts=halts, ending_report=ending), steps, night, source)


def card_of(run: RunResult, steps: PageSteps, night: PageNight | None, source: Source) -> Card:
    report, ending = run.report, run.ending_report
    word = "turn" if any(each.continued for each in (night.records if night else run.journal)) else "session"
    facts = {
        "name": excerpt(run.run, 300),
        "file": excerpt(run.file, 500),
        "agent": run.format,
        "project": excerpt(run.project or "", 300),
        "subAgent": run.parent is not None,
        "ended": run.ended,
        "verdict": None if source == "live" else verdict_of(run),
        "outcome": run.outcome,
        "ending": run.ending,
        "rule": report and report.rule,
        "cause": report and report.diagnosis.pattern,
        "result": report and short_digest(cause_key(report)),
        "failed": run.failed_steps,
        "after": run.after_halt._asdict(),
        "estimated": run.cost_is_estimate,
        "word": word,
        "kinds": _with_idle_sessions(run, steps.kinds) if night or run.loop else steps.kinds,
        "marks": _with_halts(run.halts, steps.marks),
        "night": night and night.chart(run.halts),
        "halts": [
            {
                "title": _title(halt, run, word, halt.report.heading if source == "live" else HALTED),
                "id": id_of(halt.report),
                "step": halt.step,
                "session": halt.records if night and halt.is_in_journal else None,
                "cause": sentence_case(halt.report.diagnosis.pattern),
                "stuckOn": stuck_on(halt.report),
            }
            for halt in run.halts
        ],
        "endedOn": ending and stuck_on(ending),
    }
    reports = {
        "halts": [_evidence(halt, source, is_last=halt is run.halts[-1]) for halt in run.halts],
        "endingReport": ending and ending.markdown(),
    }
    return Card(facts, reports, [*steps.packs, *([pack_of(night.texts())] if night else [])])


def _with_idle_sessions(run: RunResult, kinds: str) -> str:
    """The step kinds, with `i` for progress in an idle session: new to that session, but not to the loop."""
    letters = list(kinds)
    for record, (first, last, _) in zip(run.journal, run.spans, strict=True):
        if record.result == "idle":
            letters[first - 1 : last] = kinds[first - 1 : last].replace("p", "i")
    return "".join(letters)


def _with_halts(halts: Sequence[ReplayedHalt], marks: str) -> str:
    """The step marks, with `e` on the step before a halt that no step of the same reply is marked for."""
    for halt in halts:
        if 0 < halt.step <= len(marks) and (
            halt.sessions or not marks[: halt.step].rstrip("a").endswith("h")
        ):
            marks = marks[: halt.step - 1] + "e" + marks[halt.step :]
    return marks


def _title(halt: ReplayedHalt, run: RunResult, word: str, heading: str) -> str:
    if halt.sessions and not halt.is_in_journal:  # The chart numbers the turns of another loop.
        places = [f"after step {halt.step:,}"]
    elif halt.sessions:
        last, _ = halt.sessions[-1]
        places = [f"after {'turn' if last.continued else word} {last.number:,}"]
    else:
        places = [f"at step {halt.step:,}"] * bool(halt.step)
        places += [f"in session {halt.session:,}"] * (halt.session > 0 and run.spent.sessions > 1)
    return " ".join(filter(None, [heading, ", ".join(places), f"by {halt.report.rule}"]))


def _evidence(halt: ReplayedHalt, source: Source, *, is_last: bool) -> dict[str, Any]:
    report = halt.report._replace(halt=id_of(halt.report))
    numbers = [attempt.number for attempt in report.tries]
    proving = numbers[-1] - numbers[0] + 1 if report.rule == CHAIN_RULE else SESSIONS
    # The session before them shows what the loop did while it still got on.
    sessions = [without_blanks(session_text(Session(*each))) for each in halt.sessions[-proving - 1 :]]
    # A transcript may lack the steps that a hook saw.
    tries = [{"tool": each.tool, "call": each.call, "output": each.output} for each in report.tries]
    effect = _effect_of_allow(
        report, source, may_stand=source == "live" and is_last and report.heading == HALTED
    )
    return {
        "report": report.markdown(),
        "reason": report.reason,
        "needed": report.needed,
        "command": effect and allow_command(report),
        "effect": effect,
        "exemption": safe_exemption(report),
        "proof": [each["n"] for each in sessions[-proving:]] or numbers,
        "sessions": sessions,
        "tries": tries if source == "live" and not sessions else None,
    }


def _effect_of_allow(report: Report, source: Source, *, may_stand: bool) -> str:
    """A sentence on what `unspin allow` would do for this halt. Empty if it would do nothing."""
    start = (
        "It lifts the halt, and" if may_stand else "It" if source == "live" else "Run it in the project. It"
    )
    if report.finding:
        return f"{start} records this one finding as expected; any other still counts."
    if may_stand:
        return f"{start} changes no setting." * bool(report.exemption)
    limit = higher_limit(report)
    return f"{start} sets `{limit}` in `unspin.toml`." if limit and source != "gone" else ""


def sentence_case(name: str) -> str:
    return name.replace("_", " ").capitalize()
