"""Running a whole file: its loops and pipelines in order."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from unspin.dispatch.setbacks import agentic_folder, log_setback, make_run_folder, new_run_id, placed
from unspin.engine.secrets import masked
from unspin.errors import Exit, Unavailable
from unspin.live.notify import Subject, notify_all
from unspin.loops.calls import LoopOptions
from unspin.loops.endings import LoopEnding, not_started
from unspin.loops.model import Loop, LoopFile
from unspin.loops.person import Person
from unspin.loops.preflight import notices, refuse_unrunnable
from unspin.loops.runner import LoopRun
from unspin.process.inner_halts import pass_up
from unspin.process.stopping import termination_as_exit
from unspin.settings import load_settings
from unspin.support.files import write_atomically

Printer = Callable[[str], None]
Sayer = Callable[[Loop, LoopEnding, str | None], None]


def run_file(file: LoopFile, options: LoopOptions, *, say: Sayer, tell: Printer) -> Exit:
    """Run the file. `say` gets each loop's ending and its report's file, and `tell` the progress."""
    refuse_unrunnable(file, options)
    folder = Path(file.path).absolute().parent
    recorder = _StopRecorder(folder, options.command_line, tell)
    person = Person(tell)
    for notice in notices(file, options.agent, attended=person.present):
        tell(masked(f"Note: {notice}."))
    worst, is_over = Exit.FINE, False
    for definition in file.definitions:
        is_broken_off = is_over
        for loop in definition.loops:
            if is_broken_off:
                say(loop, not_started(loop), None)
                continue
            tell(masked(f"Starting {loop.title}"))
            started = time.monotonic()
            with termination_as_exit():
                ending = LoopRun(loop, folder, options, person, tell).run()
            if ending.report or ending.outcome == "escalated":
                ending, kept = recorder.keep(loop, ending, time.monotonic() - started)
                say(loop, ending, kept)
                recorder.announce(ending)
            else:
                say(loop, ending, None)
            worst = max(worst, ending.code)
            is_over, is_broken_off = ending.ends_run, ending.code != Exit.FINE
    return worst


class _StopRecorder:
    """Saves the report of a loop that stopped, and notifies the user. Its own failures are only printed."""

    def __init__(self, folder: Path, command_line: str, tell: Printer) -> None:
        self._folder, self._command_line, self._tell = folder, command_line, tell
        self._notify_command = load_settings(str(folder)).notify

    def keep(self, loop: Loop, ending: LoopEnding, seconds: float) -> tuple[LoopEnding, str | None]:
        """Save the ending. Returns it with its place and time, and the file that holds it."""
        agentic = agentic_folder(self._folder)
        file = agentic / "loops" / new_run_id() / "report.md"
        report = ending.report and placed(
            ending.report, self._folder, file.parent.name, seconds, self._command_line
        )
        ending = ending._replace(report=report)
        try:
            make_run_folder(file.parent)
            write_atomically(file, ending.text(), private=True)
            if report:
                log_setback(self._folder, "loop", loop.title, report, str(file.relative_to(agentic.parent)))
        except Unavailable as error:
            self._tell(f"Note: the setback was not logged: {error}")
        return ending, str(file) if file.exists() else None

    def announce(self, ending: LoopEnding) -> None:
        if not (ending.report and pass_up(ending.report, self._folder)):
            subject = Subject(ending.outcome, str(self._folder))
            for problem in notify_all(ending.text(), subject, self._notify_command):
                self._tell(f"Note: {problem}")
