"""`unspin answer`."""

from __future__ import annotations

import sys
import time

from unspin.engine.report.diagnosis import quotation
from unspin.engine.sessions.outcomes import first_to_ask
from unspin.engine.text import one_line, printable
from unspin.errors import BadInput
from unspin.live import answers, database, store
from unspin.live.lifting import forgive, lift
from unspin.reports.nights import Listing, Nights
from unspin.support.output import complain, say
from unspin.support.paths import working_folder


def store_answer(given: str | None, name: str | None) -> None:
    nights = Nights()
    listing = _listing(nights, name)
    night, run = nights.read(listing), nights.latest_run(listing)
    if run is None:
        raise BadInput(f"run {night.name} has had no session, so there is nobody to answer")
    asker = first_to_ask(night.journal)
    if question := asker.question if asker else "":
        say(f"Run {night.name} asked: {quotation(question, 520)}")
    answer = answers.Answer(run.project, run.name, run.task, question, _text(given), time.time())
    with database.writing() as connection:
        answers.save(connection, answer)
        # The loop may have been halted while the person typed. If not, no halt may come before it is told.
        chain = store.find_chains(connection, "night = ?", night.name)[0]
        if not chain.halted:
            forgive(connection, chain.latest)
    halted = chain.latest if chain.halted else night.halt.run if night.halt and night.halt.enforced else ""
    if is_halted := bool(halted):
        lift(halted)
    say(f"Your answer is stored{', and the halt is lifted' * is_halted}.")
    say(f"The next sessions in {run.project} will be told it.")
    if night.outcome is None:
        say("The loop goes on." if night.state == "asking" else "The run has not ended yet.")
    elif night.supervised:
        say(f"To go on: {night.supervised.command}")
    else:
        say("If the loop has ended, start it again.")


def _listing(nights: Nights, name: str | None) -> Listing:
    if name:
        if listing := nights.starting_with(name) or nights.of_run(name):
            return listing
        raise BadInput(
            f"no loop or supervised run has the id {one_line(name, 40)!r}; `unspin status` lists them"
        )
    is_here, project = store.family_of(working_folder()), store.project_key(working_folder())
    here = [each for each in nights.listings.values() if is_here(each.project)]
    if not here:
        raise BadInput(
            "no loop has run in this project; for another's, give --run with its id from `unspin status`"
        )
    if len(asking := [each.name for each in here if nights.is_asking(each)]) > 1:
        raise BadInput(f"several runs wait for an answer; give --run with one of {', '.join(asking)}")
    # A quiet session in the morning does not hide the night.
    return max(here, key=lambda each: (each.name in asking, each.project == project, each.is_loop))


def _text(given: str | None) -> str:
    if given in (None, "-") and sys.stdin:
        if sys.stdin.isatty():
            complain("Type your answer, and end it with Ctrl-D.")
        given = sys.stdin.buffer.read(8 * answers.LONGEST).decode("utf-8-sig", "replace")
    text = printable((given or "").replace("\r\n", "\n")).strip()
    if not text:
        raise BadInput('the answer is empty; give it as `unspin answer "TEXT"`, or on stdin')
    if len(text) > answers.LONGEST:
        raise BadInput(
            f"an answer has at most {answers.LONGEST:,} characters; put the rest in a file, and name that"
        )
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise BadInput("the answer is not plain text in UTF-8")
    return text
