"""The page of a stored night. The journal says how each session counted, and transcripts add the steps."""

from __future__ import annotations

import bisect
import functools
import math
import os
from collections import defaultdict
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from unspin.engine.events import AutoPrompt, Restart, Step
from unspin.engine.policy import Policy
from unspin.engine.replay import HALTS_KEPT, SESSIONS_BEFORE_A_HALT, ReplayedHalt, Span
from unspin.engine.report.report import BYPASSED, LIMIT_RULES, is_about_steps
from unspin.engine.secrets import hide_values
from unspin.engine.sessions.record import SessionRecord, total
from unspin.engine.text import one_line
from unspin.hosts.table import HOSTS
from unspin.live import store
from unspin.reports.halts import located, run_id
from unspin.reports.nights import Night, reviews_in_words
from unspin.reports.spending import STAMP_SECONDS
from unspin.reports.summary import spent_in
from unspin.scan.formats import Transcript
from unspin.scan.page import gists_of, render
from unspin.scan.page_card import card_of, short_digest
from unspin.scan.page_night import PageNight, Session, totals_sentence
from unspin.scan.recording import Recording
from unspin.scan.reports import may_hold
from unspin.scan.results import Request
from unspin.scan.run_replay import RunReplay
from unspin.scan.spending import Cost
from unspin.support.units import local_time
from unspin.transcripts.reader import LoggedRun
from unspin.transcripts.skips import Unreadable


class _Made(NamedTuple):
    """By which session a step was made, and when."""

    run: str
    time: float


def page_of_night(night: Night) -> str:
    # The replay only labels steps. It lacks the work tree, so its verdicts could differ from those that held.
    replay = RunReplay(Request(Policy(mode="log"), page_steps=True))
    spans, made = _feed_steps(night, replay)
    run = replay.result(LoggedRun(night.name), "", night.host)
    steps, sessions = run.page_steps, [*map(Session, night.journal, spans)]
    assert steps is not None
    halts = [_placed(halt, night, sessions, made) for halt in _worth_showing(night)]
    ending = located(night.halt, spent_in(night)) if night.halt and night.halt not in night.halts else None
    held_back = halts[0].records if halts and not night.halts[0].enforced else None
    later = night.journal[held_back:] if held_back else []
    run = run._replace(
        project=night.project,
        journal=night.journal,
        spans=spans,
        halts=halts,
        outcome=night.outcome,
        ending="bypassed" if ending and ending.heading == BYPASSED else "stuck" if ending else "clean",
        ending_report=ending,
        spent=run.spent._replace(sessions=night.sessions),
        after_halt=Cost(dollars=total(each.cost for each in later), sessions=len(later)),
        cost_is_estimate=True,
    )
    shown, key = PageNight(night, sessions, held_back), short_digest(night.name)
    card = card_of(run, steps, shown, "live")
    card.facts.update(key=key, task=gists_of({steps.task})[steps.task])
    began = next((f", from {local_time(each.start)}" for each in night.journal if each.start), "")
    reviewer = f" The reviewer: {reviews_in_words(night.answers)}" if night.answers else ""
    subject = "night" if sessions or night.supervised else "session"
    project = one_line(os.path.basename(night.project), 80)
    return render(
        [card],
        command="report",
        headline=f"{night.state.capitalize()}: the {subject} in {project}",
        totals=totals_sentence([shown], run.after_halt, is_estimate=True),
        lead=f"{spent_in(night)}{began}.{reviewer}",
        summary=None,
    )


def _worth_showing(night: Night) -> list[store.Halt]:
    """The night's halts without repeats: one that is not enforced recurs until there is progress."""
    work = sorted(each.start or 0 for each in night.journal if each.result == "progress")

    def likeness(halt: store.Halt) -> object:
        return (
            halt if halt.enforced else (halt.report.rule, halt.report.finding, bisect.bisect(work, halt.time))
        )

    shown = [next(group) for _, group in groupby(night.halts, likeness)]
    return [*shown[:1], *shown[1:][1 - HALTS_KEPT :]]


def _placed(halt: store.Halt, night: Night, sessions: list[Session], steps: list[_Made]) -> ReplayedHalt:
    """The halt with its place among the sessions and steps. A turn that is still running has no record."""
    report = located(halt, spent_in(night))._replace(run=night.name)
    begun = [at for at, record in enumerate(night.journal, 1) if (record.start or 0) <= halt.time]
    own = [at for at in begun if (run := night.runs[at - 1]) and run.name == halt.run]
    number = max(own or begun, default=0)
    is_of_steps = is_about_steps(report) and not report.rule.startswith(LIMIT_RULES)
    has_record = bool(own and halt.time <= _end_of(night.journal[number - 1]) if is_of_steps else number)
    made = (
        at
        for at, step in enumerate(steps, 1)
        if step.run == halt.run and step.time <= halt.time + STAMP_SECONDS
    )
    session = sum(not record.continued for record in night.journal[:number]) + (is_of_steps and not own)
    before = [] if is_of_steps else sessions[:number][-SESSIONS_BEFORE_A_HALT:]
    return ReplayedHalt(
        max(made, default=0), session, report, number, has_record, tuple(each[:2] for each in before)
    )


def _feed_steps(night: Night, replay: RunReplay) -> tuple[list[Span], list[_Made]]:
    """Replay the night's transcripts. Returns each record's range of steps, and every step's origin."""
    records: dict[store.RunRecord, list[SessionRecord]] = {run: [] for run in night.runs if run}
    for run, record in zip(night.runs, night.journal, strict=False):
        if run:
            records[run].append(record)
    spans, steps, recordings = [Span()] * len(night.journal), list[_Made](), _recordings(list(records))
    for run, own in records.items():
        # A session may have begun before the night, and been resumed after it.
        starts = [record.start or run.started for record in own]
        since = starts[0] if own and run.started < starts[0] - STAMP_SECONDS else 0
        until = _end_of(own[-1]) if own and night.outcome else math.inf
        replay.feed(Restart(clock := max(since, run.started)))
        if not recordings[run_id(run)].prompt:
            replay.feed(AutoPrompt(run.task))
        for event in recordings[run_id(run)].events():
            if not since <= (event.time or clock) <= until:
                continue
            replay.feed(event)
            if not isinstance(event, Step):
                continue
            steps.append(_Made(run.name, clock := max(event.time or 0, clock)))
            if own and clock <= _end_of(own[-1]):
                place = own[max(bisect.bisect(starts, clock) - 1, 0)].number - 1
                spans[place] = Span(spans[place].first if spans[place].last else len(steps), len(steps))
    return spans, steps


def _end_of(record: SessionRecord) -> float:
    return (
        record.start + record.seconds + STAMP_SECONDS
        if record.start and record.seconds is not None
        else math.inf
    )


def _recordings(runs: list[store.RunRecord]) -> dict[str, Recording]:
    """The events of each session, by its id. They are empty if its transcript is gone."""
    hide_values(os.environ)
    history = functools.cache(lambda host: HOSTS[host].history_files() if host in HOSTS else [])
    sought: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        known = [run.transcript] if os.path.isfile(run.transcript) else []
        for path in known or [path for path in history(run.host) if may_hold(path, run.session)]:
            sought[path].add(run_id(run))
    recordings: dict[str, Recording] = defaultdict(Recording)
    for path, sessions in sought.items():
        wanted = sessions - set(recordings)
        with suppress(Unreadable):
            for logged, event in Transcript(path).events():
                if logged.name in wanted:
                    recordings[logged.name].add(event)
    return recordings
