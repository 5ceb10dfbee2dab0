"""Replaying a scan's runs again, with a reviewer. Runs go side by side; a run's questions go in order."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

from unspin.engine.replay import Replay
from unspin.engine.sessions.review import Question, Review, no_opinion
from unspin.engine.text import counted
from unspin.reports.nights import reviews_in_words
from unspin.review.reviewer import Reviewer
from unspin.scan.results import Request, RunResult
from unspin.scan.run_replay import RunReplay

AT_ONCE = 4

_MOST_FAILURES = 10
"""Failures in a row after which a reviewer is given up: one that hangs costs minutes a question."""
_TICK_SECONDS = 0.2


class Reviews:
    def __init__(
        self, reviewer: Reviewer, request: Request, jobs: int | None, on_progress: Callable[..., None]
    ) -> None:
        self._reviewer, self._request, self._jobs = reviewer, request, jobs or AT_ONCE
        self._on_progress = on_progress
        self._reviews: list[Review] = []
        self._is_over = threading.Event()
        self._has_given_up = False

    def of(self, runs: Iterator[RunResult]) -> Iterator[RunResult]:
        """The reviewed runs, in order. All files are read first, since any may add a session to a loop."""
        found = list(runs)
        executor = ThreadPoolExecutor(self._jobs)
        try:
            futures = [executor.submit(self._replayed, run) for run in found]
            for future in futures:
                while not wait([future], _TICK_SECONDS).done:
                    done = sum(each.done() for each in futures)
                    self._on_progress(
                        done, len(found), f"Reviewing: {counted(len(self._reviews), 'question')}"
                    )
                yield future.result()
        finally:
            self._is_over.set()
            executor.shutdown(cancel_futures=True)

    def sentence(self) -> str:
        rest = f" After {_MOST_FAILURES} failures in a row it was asked no more." * self._has_given_up
        return f"The reviewer: {reviews_in_words(self._reviews)}{rest}"

    def _replayed(self, run: RunResult) -> RunResult:
        if run.source is None:
            return run
        logged, recording = run.source
        # Where the log does not say who started the host, a second prompt shows that somebody is there.
        is_unattended = recording.prompts < 2 if logged.unattended is None else logged.unattended
        replay = Replay(self._request.policy, self._ask, is_unattended=is_unattended)
        again = RunReplay(self._request, replay=replay)
        for event in recording.events():
            again.feed(event)
        result = again.result(logged, run.file, run.format)
        return result._replace(
            members=run.members, is_given_as_chain=run.is_given_as_chain, reviews=replay.reviews
        )

    def _ask(self, question: Question) -> Review:
        if self._has_given_up or self._is_over.is_set():
            return no_opinion("it was not asked, since it kept failing")
        self._reviews.append(review := self._reviewer.ask(question.text, self._is_over.is_set))
        latest = self._reviews[-_MOST_FAILURES:]
        self._has_given_up |= len(latest) == _MOST_FAILURES and not any(each.word for each in latest)
        return review
