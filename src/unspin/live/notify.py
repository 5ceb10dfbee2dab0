"""Handing the report of a halt to the person's own command."""

from __future__ import annotations

import os
import subprocess
import tempfile
from typing import IO, NamedTuple

from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.live.faults import note_fault
from unspin.live.store import Halt
from unspin.process.stopping import ProcessTree
from unspin.support.paths import own_python

TIMEOUT_SECONDS = 60

_SHOWN_BYTES = 100_000
# What `start_new_session` is elsewhere: a Ctrl-C that is meant for the host does not reach the command.
_OWN_GROUP: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


class Subject(NamedTuple):
    """What a notification is about. The command gets each as a variable, such as `UNSPIN_OUTCOME`."""

    outcome: str
    project: str
    id: str = ""

    @property
    def environment(self) -> dict[str, str]:
        return {f"UNSPIN_{name.upper()}": value for name, value in self._asdict().items()}


def notify(
    command: str, text: str, subject: Subject, *, at_home: bool = False, timeout: float = TIMEOUT_SECONDS
) -> str | None:
    """Run the shell command with `text` on its stdin. Returns what went wrong, if anything.

    `at_home` runs it away from the agent's folder, where a relative name could run what the agent wrote.
    """
    try:
        with _file_holding(text) as given, _file_holding("") as printed:
            process = subprocess.Popen(
                command,
                shell=True,
                stdin=given,
                stdout=printed,
                stderr=printed,
                cwd=_home() if at_home else None,
                env={**os.environ, **subject.environment},
                start_new_session=True,
                creationflags=_OWN_GROUP,
            )
            try:
                exit_code = process.wait(timeout)
            except subprocess.TimeoutExpired:
                ProcessTree(process.pid, lambda: process.poll() is None).stop(grace=1)
                return f"the notify command was ended after {timeout:g} seconds"
            printed.seek(0)
            words = one_line(excerpt(printed.read(_SHOWN_BYTES).decode(errors="replace"), 300), 400)
    except (OSError, ValueError) as error:
        return f"the notify command cannot be started: {error}"
    return f"the notify command exited {exit_code}: {words}".removesuffix(": ") if exit_code else None


def notify_all(
    text: str, subject: Subject, own_command: str | None, given_command: str | None = None
) -> list[str]:
    """Tell the command given for this run, then the one in the person's settings. Returns what went wrong."""
    commands = filter(None, dict.fromkeys((given_command, own_command)))
    problems = [notify(command, text, subject, at_home=command != given_command) for command in commands]
    return list(filter(None, problems))


def notify_in_background(command: str, halt: Halt) -> None:
    """Notify without waiting, as a hook must. `unspin status` shows a failure."""
    # A watcher does it itself: a command that the hook started would die with the agent, or with a CI job.
    if halt.tags and not halt.agent:
        return
    # Finding out what the run has spent is slow, so the other process completes the report.
    leave_behind("notify", "unspin.notify_halt", halt.run, command)


def leave_behind(job: str, module: str, *arguments: str) -> None:
    """Start a module of unspin in the background, to outlive the hook."""
    try:
        subprocess.Popen(
            own_python(module, *arguments),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=_OWN_GROUP,
        )
    except (OSError, ValueError) as error:
        note_fault(job, f"the {job} command cannot be started: {error}")


def _home() -> str:
    home = os.path.expanduser("~")
    return home if os.path.isdir(home) else os.sep


def _file_holding(text: str) -> IO[bytes]:
    """A file with this text: unlike a pipe, it never blocks. On Linux it is in memory, for a full disk."""
    if hasattr(os, "memfd_create"):
        file: IO[bytes] = open(os.memfd_create("unspin"), "w+b")  # noqa: SIM115
    else:
        file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(text.encode(errors="replace"))
    file.seek(0)
    return file
