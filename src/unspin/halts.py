"""Finding the halt that a person means."""

from __future__ import annotations

from unspin.engine.text import one_line
from unspin.errors import BadInput
from unspin.live import store


def latest_halt(folder: str) -> store.Halt | None:
    """In the project around `folder`; if that has none, anywhere."""
    halts = store.halts(project=store.project_key(folder)) or store.halts()
    return halts[0] if halts else None


def halt_of_run(name: str) -> store.Halt:
    """The latest halt of the run whose name, or whose host's session id, starts with `name`."""
    halts = store.halts()
    matches = [halt for halt in halts if halt.run.startswith(name.lower())]
    matches = matches or [halt for halt in halts if halt.session.startswith(name)]
    if not matches:
        raise BadInput(
            f"{one_line(name, 80)!r} is neither a file nor a run with a halt "
            f"in the last {store.KEEP_DAYS} days; `unspin status` lists recent runs"
        )
    matches = [halt for halt in matches if name in (halt.run, halt.session)] or matches
    if len({halt.session for halt in matches}) > 1:
        runs = list(dict.fromkeys(halt.run for halt in matches))
        raise BadInput(f"{name!r} fits several runs: {', '.join(runs[:5])}")
    return next((halt for halt in matches if not halt.agent), matches[0])
