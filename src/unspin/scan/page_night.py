"""A night as the page shows it: the start of its summary, a bar for each session, and the records."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from unspin.engine.replay import ReplayedHalt, Span
from unspin.engine.sessions.record import SessionRecord, total
from unspin.engine.sessions.review import SESSIONS, Review
from unspin.engine.text import counted
from unspin.reports.nights import Night
from unspin.reports.summary import folded, opening_of, result_and_why
from unspin.scan.spending import Cost
from unspin.scan.summary import and_list, counts_of
from unspin.support.units import dollars

Kind = Literal["work", "waste", "wait", "busy"]
KIND_NAMES: dict[Kind, str] = {"work": "Work", "waste": "Waste", "wait": "Waiting", "busy": "Busy but stuck"}

_SHORTEST_PAUSE_SECONDS = 300
_MEASURES = ("cost", "tokens", "seconds", "calls")


class Session(NamedTuple):
    record: SessionRecord
    span: Span
    run: str = ""
    """The key of the run that holds its steps, if that is not the night's own."""


@dataclass
class PageNight:
    night: Night
    sessions: list[Session]
    """All its sessions, including those after a halt."""
    halted_after: int | None = None
    """How many of them came before a halt that would have kept the others from running."""

    @property
    def records(self) -> list[SessionRecord]:
        return [each.record for each in self.sessions]

    @cached_property
    def shares(self) -> dict[Kind, Cost]:
        """What the sessions of each kind took. The pauses between them are waiting too."""
        shares = dict.fromkeys(KIND_NAMES, Cost())
        for record, kind in zip(self.records, self._kinds, strict=True):
            shares[kind] = shares[kind].plus(Cost(0, record.seconds, None, record.cost, 1))
        shares["wait"] = shares["wait"].plus(Cost(seconds=total(_pauses(self.records))))
        return shares

    def chart(self, halts: Sequence[ReplayedHalt]) -> dict[str, Any]:
        records = self.records
        known = {
            name: [getattr(each, name) for each in records if getattr(each, name) is not None]
            for name in _MEASURES
        }
        # Sessions that the host turned away may name no cost, however many they are.
        paid = sum(not each.was_turned_away for each in records)
        measure = next(
            (name for name in _MEASURES if any(known[name]) and 2 * len(known[name]) >= paid), None
        )
        halted = {halt.records for halt in halts if halt.is_in_journal}
        bars = [
            {
                "kind": kind,
                "result": record.result,
                "value": measure and getattr(record, measure),
                "mark": "h" if number in halted else self._mark(number, span),
                "opinion": _opinion(record).word,
                "objects": _opinion(record).is_bad,
                "pause": pause,
            }
            for number, ((record, span, _), kind, pause) in enumerate(
                zip(self.sessions, self._kinds, _pauses(records), strict=True), 1
            )
        ]
        return {
            "opening": opening_of(self.night),
            "steps": [self.sessions[0].span.first, max(each.span.last for each in self.sessions)]
            if records
            else None,
            "measure": measure,
            "bars": [{name: value for name, value in bar.items() if value} for bar in bars],
            "shares": [
                {"kind": kind, "name": KIND_NAMES[kind], **cost._asdict()}
                for kind, cost in self.shares.items()
                if kind != "busy" or cost.sessions
            ],
            "groups": [
                [group[0].number, group[-1].number, *result_and_why(group)] for group in folded(records)
            ],
        }

    def texts(self) -> list[dict[str, Any]]:
        sent = {(question.number, str(review)): question.text for question, review in self.night.reviews}
        return [
            session_text(each) | {"sent": sent.get((each.record.number, each.record.review))}
            for each in self.sessions
        ]

    def _mark(self, number: int, span: Span) -> str:
        if self.halted_after and number > self.halted_after:
            return "a"
        return "w" if span.is_warned else ""

    @cached_property
    def _kinds(self) -> list[Kind]:
        """Each session's kind, from its result and the reviewer's verdict on it or on one soon after it."""
        of_steps = {
            (each.number, str(review)) for each, review in self.night.reviews if each.subject == "steps"
        }
        kinds: list[Kind] = []
        is_waiting, circling = False, 0
        for record in reversed(self.records):
            word = "" if (record.number, record.review) in of_steps else _opinion(record).word
            is_waiting = record.result == "idle" and (word == "waiting" if word else is_waiting)
            circling = SESSIONS * (word == "circling") if word else max(circling - 1, 0)
            if record.result == "progress":
                kinds.append("busy" if circling else "work")
            elif is_waiting or record.was_turned_away:
                kinds.append("wait")
            else:
                kinds.append("busy" if record.result == "halted" and record.files else "waste")
        return kinds[::-1]


def totals_sentence(nights: Sequence[PageNight], saved: Cost, is_estimate: bool) -> str:
    """What was wasted, and what a halt would have saved."""
    shares, records = shares_of(nights), [record for night in nights for record in night.records]
    waste, busy, whole = shares["waste"], shares["busy"], sum(each.cost or 0 for each in records)
    noun = "turn" if any(each.continued for each in records) else "session"
    where = f" in {len(nights):,} loops" * (len(nights) > 1)
    spared = [f"{'about ' * is_estimate}{dollars(saved.dollars)}"] if saved.dollars else []
    spared += counts_of(session=saved.sessions, step=saved.steps)
    sentences = []
    if waste.sessions:
        cost = f": {dollars(waste.dollars or 0)} of {dollars(whole)}" * bool(whole)
        sentences.append(f"{waste.sessions:,} of {counted(len(records), noun)}{where} went to waste{cost}.")
    if busy.sessions:
        cost = f": {dollars(busy.dollars)}" if busy.dollars else ""
        sentences.append(f"{counted(busy.sessions, noun)} kept busy but got nowhere{cost}.")
    if spared:
        sentences.append(f"A halt would have saved {and_list(spared)}.")
    return " ".join(sentences) or f"No {noun}{where} went to waste." * bool(records)


def shares_of(nights: Sequence[PageNight]) -> dict[Kind, Cost]:
    return {kind: reduce(Cost.plus, (night.shares[kind] for night in nights), Cost()) for kind in KIND_NAMES}


def session_text(session: Session) -> dict[str, Any]:
    record, span, run = session
    return {"is": "session", "n": record.number, **record.to_dict(), **span._asdict(), "run": run}


def _opinion(record: SessionRecord) -> Review:
    return Review(record.review.partition(":")[0])


def _pauses(records: Sequence[SessionRecord]) -> list[float | None]:
    """For each session, how long nothing ran before it, if that was long."""
    gaps = (
        later.start - earlier.start - earlier.seconds
        if later.start and earlier.start and earlier.seconds is not None
        else 0
        for earlier, later in pairwise(records)
    )
    return [None, *(gap if gap >= _SHORTEST_PAUSE_SECONDS else None for gap in gaps)][: len(records)]
