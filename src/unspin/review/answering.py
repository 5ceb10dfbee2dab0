"""Asking the reviewer a stored question. A hook starts this in the background, with its name."""

from __future__ import annotations

import os
import site
import sys
import time
from collections.abc import Callable

from unspin.engine.secrets import hide_values
from unspin.engine.sessions.review import TOO_LATE, Review
from unspin.live import reviews
from unspin.live.database import reading
from unspin.live.faults import note_fault
from unspin.review.reviewer import Reviewer
from unspin.settings import load_settings

FAILED = "the reviewer failed, so the rules decided"


def answer(asked: reviews.Asked, reviewer: Reviewer, unless: Callable[[], bool] = lambda: False) -> Review:
    """Ask the reviewer and store its answer. A failure is noted for `unspin status`."""
    review = reviewer.ask(asked.question.text, unless)
    if not review.word and review.reason != TOO_LATE:
        note_fault("review", f"{FAILED}: {review.reason}")
    reviews.save_answer(asked.name, review, time.time())
    return review


def main(name: str, project: str) -> None:
    try:
        site.main()  # it was started without the installed packages, and the prices are in one
        hide_values(os.environ)
        settings = load_settings(project)
        with reading() as database:
            asked = reviews.named(database, name, time.time())
        if asked and settings.review:
            answer(asked, Reviewer(settings.review, settings.review_seconds, at_home=True))
    except Exception as error:  # nobody reads this process's stderr
        note_fault("review", error)


if __name__ == "__main__":
    main(*sys.argv[1:])
