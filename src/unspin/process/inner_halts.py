"""How a halt inside a command, such as a loop in a job, reaches the unspin that runs the command.

It goes through a file, because a pipe or `make` in between would lose the exit code.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from unspin.engine.report.report import Report
from unspin.errors import Exit, Unavailable
from unspin.support.files import append_entry
from unspin.support.paths import project_folder

VARIABLE = "UNSPIN_HALT_FILE"
STOP_CODES = (Exit.HALTED, Exit.PERSON_MUST_DECIDE)

_OWN_WORDS = re.compile(
    r"(?m)^(?:# Halted: |(?:# )?A person must decide(?::|$)|STOP AND REPORT: |Interrupted: (?:loop|stage) )"
    r"|\bunspin (?:has )?halted this run"
)


def pass_up(report: Report, folder: str | os.PathLike[str]) -> bool:
    """Report a halt in `folder` to the enclosing unspin, which then notifies. Return whether there is one."""
    path = os.environ.get(VARIABLE, "")
    # The folder is gone once that unspin has stopped listening.
    if not os.path.isdir(os.path.dirname(path)):
        return False
    try:
        append_entry(path, json.dumps([_project(folder), report.to_dict()]) + "\n")
    except Unavailable:
        return False
    return True


def inner_halt(passed_up: str, folder: str | os.PathLike[str], exit_code: int) -> Report | None:
    """The last halt that a command in `folder` passed up.

    One in another project counts only if the command ends with it: tests provoke halts in scratch folders.
    """
    project = os.path.join(_project(folder), "")
    for place, report in reversed(list(_halts_in(passed_up))):
        if exit_code in STOP_CODES or os.path.join(place, "").startswith(project):
            # Whoever reports it next has a way on of its own, which comes after this one.
            return report._replace(needed=f"{report.needed} {report.way_on}", way_on="")
    return None


def tells_of_a_stop(output: str) -> bool:
    """Whether the output holds unspin's message of a halt, for when no file can carry it, as over ssh."""
    return _OWN_WORDS.search(output) is not None


def _halts_in(text: str) -> Iterator[tuple[str, Report]]:
    for line in text.splitlines():
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            place, report = json.loads(line)
            yield str(place), Report.from_dict(report)


def _project(folder: str | os.PathLike[str]) -> str:
    return project_folder(os.path.realpath(folder))
