"""One loop's calls of its agent and its checks, and the time that they take."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from unspin.dispatch.agent import run_agent
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import build_report
from unspin.engine.secrets import excerpt
from unspin.errors import Halted, Unavailable
from unspin.hosts.launching import Folders, Rights
from unspin.loops.agents import Agent
from unspin.loops.failures import FailedTry, failure_of_check
from unspin.loops.model import Check
from unspin.process.commands import run_command
from unspin.process.inner_halts import STOP_CODES, inner_halt, tells_of_a_stop
from unspin.retry.causes import CAUSES
from unspin.strikes.evasion import find_evasion
from unspin.strikes.ledger import Ledger
from unspin.strikes.reports import report_of_stop
from unspin.support.paths import holds_home, project_folder

_ANSWER_LIMIT = 20_000
_WAY_ON = "Once the stop is lifted, run the loop again."


class LoopOptions(NamedTuple):
    agent: Agent | None
    """None for a file whose loops only run checks."""
    agent_timeout: float
    check_timeout: float
    stop_early: bool
    command_line: str
    """The command that starts this run again, from any folder."""


class LoopCalls:
    def __init__(self, folder: Path, options: LoopOptions, tell: Callable[[str], None]) -> None:
        self._folder = folder
        self._options = options
        self._tell = tell
        self.seconds = 0.0
        """The time spent so far. Waiting for a person is not counted."""

    def agent(self, phase: str, prompt: str, rights: Rights) -> str:
        """Run the agent and return its answer. Raises Halted if it fails, or Interrupted."""
        agent = self._options.agent
        assert agent, "a file that needs an agent is refused without one"
        with (
            tempfile.TemporaryDirectory(prefix="unspin-") as scratch,
            _deferring_ctrl_c(self._tell) as pressed,
        ):
            launch = agent.launch(rights, Folders(_project_around(self._folder), Path(scratch)))
            delivered = run_agent(
                launch.command,
                name=f"The agent's {phase} step",
                way_on=f"The agent ran in {self._folder}, and any edits are still there. "
                "Once the cause is fixed, run the loop again.",
                cwd=self._folder,
                timeout=self._options.agent_timeout,
                stdin=prompt,
                # OpenCode takes its folder from PWD.
                env={**launch.env, "UNSPIN_PHASE": phase, "PWD": str(self._folder)},
                tell=self._tell,
                halting=pressed,
            )
        self.seconds += delivered.seconds
        if delivered.note:
            self._tell(f"{phase} {delivered.note}")
        return excerpt(delivered.text, _ANSWER_LIMIT)

    def check(self, check: Check) -> FailedTry | None:
        """Run a command check as many times as it asks for, up to its first failure."""
        command = _command_of(check)
        for run in range(1, check.times + 1):
            with _deferring_ctrl_c(self._tell):
                finished = run_command(command, cwd=self._folder, timeout=self._options.check_timeout)
            self.seconds += finished.seconds
            if report := inner_halt(finished.passed_up, self._folder, finished.exit_code):
                raise Halted(
                    report._replace(reason=f"The check was halted by unspin. {report.reason}", way_on=_WAY_ON)
                )
            if finished.exit_code in STOP_CODES and tells_of_a_stop(finished.output):
                raise _halt_of_check(command, finished.output, finished.exit_code)
            if failure := failure_of_check(check, command, finished, run):
                return failure
        return None

    def refuse_stopped(self, checks: Iterable[Check]) -> None:
        """Raise Halted if two strikes has stopped one of the checks, which no work could then make pass."""
        for command in (_command_of(check) for check in checks if check.kind != "human"):
            # `unspin run` itself says what is wrong with a damaged ledger.
            with contextlib.suppress(Unavailable):
                if found := find_evasion(command, str(self._folder)):
                    ledger = Ledger(
                        found.ledger if found.is_chosen else None, around=os.path.dirname(found.ledger)
                    )
                    report = report_of_stop(found.check, found.check.strikes, ledger)
                    raise Halted(
                        report._replace(reason=f"Two strikes has stopped the check. {report.reason}")
                    )


def _command_of(check: Check) -> str:
    return f"npm test -- {shlex.quote(check.text)}" if check.kind == "test" else check.text


def _halt_of_check(command: str, output: str, exit_code: int) -> Halted:
    tries = [failed_attempt(command, output, exit_code)]
    reason = "unspin has stopped this check, and only a person can lift that."
    return Halted(
        build_report(
            "halted", reason, tries, way_on=_WAY_ON, diagnosis=diagnose(tries, known=CAUSES["halted"])
        )
    )


def _project_around(folder: Path) -> Path | None:
    """The project above this folder, if any. Never the home folder: an agent must not get all of that."""
    here = folder.resolve()
    project = Path(project_folder(str(here)))
    return None if project == here or holds_home(str(project)) else project


class Interrupted(Exception):
    """The person pressed Ctrl-C, and the step under way has since finished."""


@contextlib.contextmanager
def _deferring_ctrl_c(tell: Callable[[str], None]) -> Iterator[threading.Event]:
    """Make the first Ctrl-C only set an event, so that no file is left half written. The second raises."""
    pressed = threading.Event()
    usual = signal.getsignal(signal.SIGINT)

    def defer(number: int, frame: object) -> None:
        signal.signal(signal.SIGINT, usual)
        pressed.set()
        tell("nothing new starts once this step has finished; press Ctrl-C again to end it now")

    if usual is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, defer)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed.is_set():
        raise Interrupted
