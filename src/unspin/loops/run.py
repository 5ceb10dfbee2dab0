"""Running a whole file: its loops and pipelines in order."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from unspin.dispatch.setbacks import log_setback
from unspin.engine.secrets import masked
from unspin.errors import Exit, Unavailable
from unspin.live.notify import notify_all
from unspin.loops.calls import LoopOptions
from unspin.loops.endings import LoopEnding
from unspin.loops.model import Loop, LoopFile
from unspin.loops.person import Person
from unspin.loops.preflight import notices, refuse_unrunnable
from unspin.loops.runner import LoopRun
from unspin.settings import load_settings

Printer = Callable[[str], None]


def run_file(file: LoopFile, options: LoopOptions, *, say: Printer, tell: Printer) -> Exit:
    """`say` gets how each loop ended, and `tell` the progress and the questions."""
    refuse_unrunnable(file, options)
    folder = Path(file.path).absolute().parent
    notify_command = load_settings(str(folder)).notify
    person = Person(tell)
    for notice in notices(file, options.agent, attended=person.present):
        tell(masked(f"Note: {notice}."))
    worst, is_over = Exit.FINE, False
    for definition in file.definitions:
        is_broken_off = is_over
        for loop in definition.loops:
            if is_broken_off:
                say(masked(f"Not started: {loop.title}"))
                continue
            tell(masked(f"Starting {loop.title}"))
            ending = LoopRun(loop, folder, options, person, tell).run()
            say(ending.text())
            for problem in _record_halt(ending, loop, folder, notify_command):
                tell(f"Note: {problem}")
            worst = max(worst, ending.code)
            is_over, is_broken_off = ending.ends_run, ending.code != Exit.FINE
    return worst


def _record_halt(ending: LoopEnding, loop: Loop, folder: Path, notify_command: str | None) -> list[str]:
    """Returns what went wrong, which must not hide the halt itself."""
    if ending.code != Exit.HALTED or ending.report is None:
        return []
    problems = []
    try:
        log_setback(folder, "loop", loop.title, ending.report)
    except Unavailable as error:
        problems.append(f"the setback was not logged: {error}")
    return problems + notify_all(ending.text(), notify_command)
