"""Reading nights. A night is a run of `supervise`, or a loop that only the hooks have seen."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple

from unspin.engine.report.diagnosis import quotation
from unspin.engine.report.report import Report
from unspin.engine.sessions.record import SessionRecord, total, with_review
from unspin.engine.sessions.review import TOO_LATE, Question, Review, review_as_dict
from unspin.engine.text import counted
from unspin.errors import BadInput, Unavailable
from unspin.hosts.table import HOSTS
from unspin.live import database, journal, reviews, store
from unspin.live.journal import Entry, Supervised
from unspin.reports.halts import BAD_ENDINGS, resume_command, run_id, unhalted
from unspin.reports.spending import shared_out
from unspin.support.units import dollars, duration, local_time

# A host writes its transcript late, and its own total only when it exits.
_SETTLED_SECONDS = 30
_LONGEST_SILENCE_SECONDS = 3600
"""A session that has fired no hook for this long is taken to have been killed."""
_WAITED_FOR = {"limit": "a usage limit to reset", "outage": "an outage to pass", "answer": "your answer"}


class Night(NamedTuple):
    name: str
    project: str
    host: str
    outcome: str | None
    """None while it is still running."""
    journal: list[SessionRecord]
    sessions: int
    seconds: float | None
    cost: float | None
    report: Report | None = None
    """The report of its halt; or else of a bad ending, or of a halt that the mode did not enforce."""
    resume: str = ""
    """The command that reopens its last session."""
    supervised: Supervised | None = None
    halt: store.Halt | None = None
    """The stored halt that `report` comes from."""
    later: Sequence[SessionRecord] = ()
    """In a replay, the sessions that came after the halt."""
    reviews: Sequence[tuple[Question, Review | None]] = ()
    """What its reviewer was asked, and has answered so far."""
    runs: Sequence[store.RunRecord | None] = ()
    """For each record of a stored night, the session that made it. Then the latest, which may have none."""
    halts: Sequence[store.Halt] = ()
    """Every halt of a stored night, oldest first, including those that were lifted or not enforced."""

    @property
    def answers(self) -> list[Review]:
        return [review for _, review in self.reviews if review]

    @property
    def has_failed(self) -> bool:
        """Whether its last session ended on an error. One that made progress before a cap does not count."""
        return any(each.result == "error" or each.was_turned_away for each in self.journal[-1:])

    @property
    def wait(self) -> Supervised | None:
        """The record of its `supervise` while that keeps the loop suspended, or else None."""
        return self.supervised if self.supervised and self.supervised.waits_for and not self.outcome else None

    @property
    def state(self) -> str:
        """Its outcome; or else `running`, `waiting` or `asking`."""
        if self.wait:
            return "asking" if self.wait.waits_for == "answer" else "waiting"
        return self.outcome or "running"

    @property
    def waiting(self) -> dict[str, object] | None:
        return self.wait and {"for": self.wait.waits_for, "until": self.wait.waits_until}

    def to_dict(self) -> dict[str, Any]:
        return {
            "night": self.name,
            "outcome": self.outcome,
            "waiting": self.waiting,
            "sessions": self.sessions,
            "seconds": self.seconds,
            "cost": self.cost,
            "supervise": self.supervised and self.supervised.command,
            "journal": [record.to_dict() for record in self.journal],
            "reviews": [review_as_dict(question, review or Review()) for question, review in self.reviews],
        }


class Listing(NamedTuple):
    """What is known of a night without reading its journal."""

    name: str
    project: str
    started: float
    updated: float
    chains: list[store.ChainRecord]
    """Its loop in each project that it reached, the latest first."""
    supervised: Supervised | None
    is_loop: bool
    """False for a lone session that nobody supervised."""


class Nights:
    """The stored nights, as they are at one moment."""

    def __init__(self) -> None:
        chains: dict[str, list[store.ChainRecord]] = defaultdict(list)
        for chain in store.chains():
            chains[chain.night].append(chain)
        supervised, lengths = {each.name: each for each in journal.supervised()}, journal.lengths()
        self.runs = {run.name: run for run in store.runs()}
        self._halts = store.halts()
        self._night_of_chain = {chain.name: name for name, own in chains.items() for chain in own}
        listings = (
            _listing(name, chains[name], supervised.get(name), lengths.get(name, 0))
            for name in {*chains, *supervised}
        )
        self.listings = {each.name: each for each in sorted(listings, key=lambda each: -each.updated)}
        """The nights by name, the latest first."""

    def of_run(self, name: str) -> Listing | None:
        run = self.runs.get(name)
        return run and self.listings.get(self._night_of_chain.get(run.chain) or run.nearest_tag)

    def starting_with(self, start: str) -> Listing | None:
        found = [each for name, each in self.listings.items() if name.startswith(start)]
        if len(found) > 1:
            raise BadInput(f"{start!r} fits several runs: {', '.join(each.name for each in found[:5])}")
        return found[0] if found else None

    def outcome(self, listing: Listing) -> str | None:
        supervised = listing.supervised
        if supervised and not supervised.ended and _is_alive(supervised.process):
            return None
        if outcome := (supervised and supervised.outcome) or next(
            (each.outcome for each in listing.chains if each.outcome), ""
        ):
            return outcome
        latest = self.latest_run(listing)
        is_at_work = latest and not supervised and listing.chains[0].open and not latest.ending
        return None if is_at_work and time.time() - listing.updated < _LONGEST_SILENCE_SECONDS else "finished"

    def is_asking(self, listing: Listing) -> bool:
        return bool(
            listing.supervised and listing.supervised.waits_for == "answer" and not self.outcome(listing)
        )

    def outcome_of_run(self, run: store.RunRecord) -> str | None:
        """The outcome of the run's night, or else of its own halt."""
        if (listing := self.of_run(run.name)) and listing.is_loop and not run.agent:
            return self.outcome(listing)
        halts = (
            halt for halt in self._halts if halt.run == run.name and halt.enforced and run.ending == "halted"
        )
        return next((halt.report.outcome for halt in halts), None)

    def read(self, listing: Listing) -> Night:
        supervised, latest, outcome = listing.supervised, self.latest_run(listing), self.outcome(listing)
        entries = self._priced(journal.entries(listing.name), is_over=bool(supervised and supervised.ended))
        asked = reviews.of_night(listing.name, latest.name if latest else "", time.time())
        answers = {(each.place.chain, each.question.number): each.review for each in asked if each.review}
        records = [
            with_review(entry.record, answers.get((entry.chain, entry.record.number)))._replace(number=number)
            for number, entry in enumerate(entries, 1)
        ]
        if supervised and supervised.ended:
            cost = supervised.cost
        else:
            has_gaps = any(record.tokens and record.cost is None for record in records)
            cost = None if has_gaps else total(record.cost for record in records)
            cost = cost and cost + sum(each.review.cost for each in asked if each.review)
        halt, host = self._halt(listing, outcome), HOSTS.get(latest.host if latest else "")
        # The prompts that a halted loop goes on sending are no part of it.
        ended = (supervised and supervised.ended) or (
            halt.time if halt and halt.enforced else listing.updated
        )
        return Night(
            listing.name,
            listing.project,
            latest.host if latest else "",
            outcome,
            records,
            sum(not each.continued for each in records)
            if supervised
            else sum(each.sessions for each in listing.chains),
            max(ended - listing.started, 0),
            cost,
            halt.report if halt else None,
            resume_command(host, latest.session) if latest else "",
            supervised,
            halt,
            reviews=[(each.question, each.review) for each in asked],
            runs=[*(self.runs.get(entry.run) for entry in entries), latest],
            halts=self._halts_of(listing)[::-1],
        )

    def read_session(self, run: store.RunRecord) -> Night:
        """A single session that has no journal, as when a person is present, as a `Night`."""
        halts = [halt for halt in self._halts if halt.run == run.name]
        halt = halts[0] if halts else unhalted(run) if run.ending in BAD_ENDINGS else None
        return Night(
            run_id(run),
            run.project,
            run.host,
            self.outcome_of_run(run) or ("finished" if run.ending else None),
            [],
            1,
            run.updated - run.started,
            None,
            halt.report if halt else None,
            resume_command(HOSTS.get(run.host), run.session),
            halt=halt,
            runs=[run],
            halts=halts[::-1],
        )

    def bad_ending(self, listing: Listing) -> store.Halt | None:
        """The last session that bypassed a check, or else the night's last if it ended stuck."""
        sessions = [run for run in self.runs.values() if not run.agent and self.of_run(run.name) is listing]
        sessions.sort(key=lambda run: run.started)
        bad = [run for run in sessions if run.ending == "bypassed"] or [
            run for run in sessions[-1:] if run.ending == "stuck"
        ]
        return unhalted(bad[-1]) if bad else None

    def _halts_of(self, listing: Listing) -> list[store.Halt]:
        return [halt for halt in self._halts if halt.night == listing.name and not halt.agent]

    def _halt(self, listing: Listing, outcome: str | None) -> store.Halt | None:
        halts = self._halts_of(listing)
        outcome = "blocked" if self.is_asking(listing) else outcome
        in_force = (halt for halt in halts if halt.enforced and outcome not in ("finished", None))
        return (
            next(in_force, None)
            or next((halt for halt in halts if not halt.enforced), None)
            or self.bad_ending(listing)
        )

    def latest_run(self, listing: Listing) -> store.RunRecord | None:
        return self.runs.get(listing.chains[0].latest) if listing.chains else None

    def _priced(self, entries: list[Entry], *, is_over: bool) -> list[Entry]:
        """The entries with their costs. Reading transcripts is slow, so a final cost is stored."""
        places: dict[str, list[int]] = defaultdict(list)
        for place, entry in enumerate(entries):
            places[entry.run].append(place)
        settled, can_price = [], find_spec("genai_prices") is not None
        for name, own in places.items():
            if name not in self.runs or all(entries[place].is_priced for place in own):
                continue
            run = self.runs[name]
            is_final = is_over or own[-1] < len(entries) - 1 or time.time() - run.updated > _SETTLED_SECONDS
            for place, record in zip(
                own, shared_out(run, [entries[place].record for place in own]), strict=True
            ):
                entries[place] = entries[place]._replace(record=record)
                settled += [entries[place]] * (is_final and (can_price or record.cost is not None))
        if settled:
            with suppress(Unavailable), database.writing() as connection:
                journal.save_prices(connection, settled)
        return entries


def wait_in_words(night: Supervised) -> str:
    until = night.waits_until or 0
    when = f"{local_time(until)} ({duration(until - time.time())} from now)"
    return f"for {_WAITED_FOR[night.waits_for]}, until {when}"


def reviews_in_words(answers: Sequence[Review]) -> str:
    """A sentence on how many questions the reviewer was asked, their cost, and how many failed."""
    cost, causes = sum(each.cost for each in answers), [each.reason for each in answers if not each.word]
    parts = [counted(len(answers), "question") + f", about {dollars(cost)}" * bool(cost) + "."]
    if late := causes.count(TOO_LATE):
        parts.append(f"It failed to answer {late:,} before the run ended.")
    if faults := [cause for cause in causes if cause != TOO_LATE]:
        parts.append(f"It failed on {len(faults):,}, where the rules decided: {quotation(faults[-1], 300)}")
    return " ".join(parts)


def _listing(
    name: str, chains: list[store.ChainRecord], supervised: Supervised | None, records: int
) -> Listing:
    first = supervised or chains[-1]
    updated = max(
        [(supervised.ended or supervised.started) if supervised else 0, *(each.updated for each in chains)]
    )
    is_loop = bool(supervised) or records > 1 or chains[0].sessions > 1
    return Listing(name, first.project, first.started, updated, chains, supervised, is_loop)


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)  # `supervise` does not run on Windows, where this would end the process
    except OSError:
        return False
    return True
