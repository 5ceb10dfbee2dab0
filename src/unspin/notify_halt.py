"""Telling the person of a halt. A hook starts this in the background, with a run and a command."""

import site
import sys

from unspin.live import store
from unspin.live.faults import note_fault
from unspin.live.notify import Subject, notify
from unspin.reports.halts import located
from unspin.reports.nights import Nights
from unspin.reports.summary import notification_of


def main(run: str, command: str) -> None:
    try:
        site.main()  # it was started without the installed packages, and the prices are in one
        halt = next(halt for halt in store.halts() if halt.run == run)
        nights = Nights()
        listing = None if halt.agent else nights.listings.get(halt.night)
        if listing and listing.is_loop:
            text, name = notification_of(nights.read(listing)), listing.name
        else:
            text, name = located(halt).markdown(), halt.run
        if problem := notify(command, text, Subject(halt.report.outcome, halt.project, name), at_home=True):
            note_fault("notify", problem)
    except Exception as error:  # nobody reads this process's stderr
        note_fault("notify", error)


if __name__ == "__main__":
    main(*sys.argv[1:])
