"""Putting the questions of a supervised night to its reviewer, while the night goes on."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

from unspin.engine.policy import Policy
from unspin.engine.report.report import Report
from unspin.errors import Unavailable
from unspin.live import database, reviews, store
from unspin.live.run import reviewed_breaker_of
from unspin.review.answering import FAILED, answer
from unspin.review.reviewer import Reviewer

_POLL_SECONDS = 0.05
_LAST_SECONDS = 5.0
"""How long to wait for an answer that is still due when the command ends. It only informs the summary."""


class NightReviews:
    def __init__(self, reviewer: Reviewer, night: str, tell: Callable[[str], None]) -> None:
        self._reviewer, self._night, self._tell = reviewer, night, tell
        self._is_ending, self._is_over = threading.Event(), threading.Event()
        self._has_told = False

    @contextmanager
    def answering(self) -> Iterator[None]:
        with ThreadPoolExecutor() as executor:
            polling = executor.submit(self._poll, executor)
            try:
                yield
                self._is_ending.set()
                wait([polling], _LAST_SECONDS)
            finally:
                self._is_ending.set()
                self.call_off()
                polling.result()

    def call_off(self) -> None:
        self._is_over.set()

    def on_the_ending(self, run: store.RunRecord, policy: Policy) -> Report | None:
        """Ask about the last session. Returns a report if the reviewer says that it ended stuck."""
        with suppress(Unavailable, KeyboardInterrupt):  # The summary is still wanted.
            with database.writing() as connection:
                breaker = reviewed_breaker_of(store.load_run(connection, run.name) or run, policy)
                if not (question := breaker.last_question()):
                    return None
                place = reviews.Place(self._night, run.chain, run.name, run.nights)
                name = reviews.save_question(connection, place, question, time.time(), self._reviewer.seconds)
            self._tell("unspin: asking the reviewer about the last session, for --fail-if-stuck")
            return breaker.last_report(answer(reviews.Asked(name, place, question, None), self._reviewer))
        return None

    def _poll(self, executor: ThreadPoolExecutor) -> None:
        """Collect answers and put new questions, one at a time for each project of the run."""
        futures, is_last = {}, False
        while not is_last:
            is_last = self._is_ending.wait(_POLL_SECONDS)
            with suppress(Unavailable):
                for asked in reviews.unanswered(self._night, time.time()):
                    if asked.name not in futures:
                        futures[asked.name] = executor.submit(self._answer, asked)
        wait(futures.values())

    def _answer(self, asked: reviews.Asked) -> None:
        review = answer(asked, self._reviewer, self._is_over.is_set)
        if not (review.word or self._has_told or self._is_ending.is_set() or self._is_over.is_set()):
            self._has_told = True
            self._tell(f"unspin: {FAILED}: {review.reason}")
