"""What `loop run` refuses, and what it says, before any work starts."""

from __future__ import annotations

import shutil

from unspin.errors import BadInput, Unavailable
from unspin.loops.agents import AGENTS, READ_ONLY, Agent, rights_to_act
from unspin.loops.calls import LoopOptions
from unspin.loops.lint import lint
from unspin.loops.model import Loop, LoopFile
from unspin.process.commands import require_posix
from unspin.support.validation import check_seconds

_SAID_BY_RUN = ("cut-text", "no-guard", "implicit-retry", "guard-never-stops")


def refuse_unrunnable(file: LoopFile, options: LoopOptions) -> None:
    if file.extensions:
        uses = (f"{file.path}:{use.line}: `{use.name}` is not supported" for use in file.extensions)
        raise BadInput("\n".join(["the file uses unsupported constructs, so nothing was started", *uses]))
    if not file.loops:
        raise BadInput(f"{file.path}: defines no loop or pipeline")
    for loop in file.loops:
        if (guard := loop.stopping_guard) and guard.tries == 0:
            raise BadInput(f"{file.path}:{guard.line}: `after 0 tries` leaves no try to make")
    for line, code, message in lint(file):
        if code == "cut-command":
            raise BadInput(f"{file.path}:{line}: {message}")
    require_posix()
    check_seconds("--agent-timeout", options.agent_timeout, zero=False)
    check_seconds("--check-timeout", options.check_timeout, zero=False)
    if any(loop.needs_agent for loop in file.loops):
        _require(options.agent)


def _require(agent: Agent | None) -> None:
    if agent is None:
        raise BadInput(f"say who does the work: --agent {'|'.join(AGENTS)}, or --agent-command COMMAND")
    if agent.program and not shutil.which(agent.program):
        raise Unavailable(f"`{agent.program}` is not on the PATH; install it, or choose another agent")


def notices(file: LoopFile, agent: Agent | None, *, attended: bool) -> list[str]:
    """The warnings to print before the start. `attended` is whether there is a terminal to ask on."""
    found = [f"{file.path}:{line}: {message}" for line, code, message in lint(file) if code in _SAID_BY_RUN]
    for loop in file.loops:
        if agent and loop.needs_agent:
            for approved in ((), loop.ask_before) if attended else ((),):
                rights = rights_to_act(loop, approved) if loop.acts else READ_ONLY
                found += [*rights.gaps(), *agent.gaps(rights)]
        if not attended:
            found += _without_terminal(loop)
    return list(dict.fromkeys(found))


def _without_terminal(loop: Loop) -> list[str]:
    found = []
    if loop.acts and loop.ask_before:
        found.append(f"there is no terminal to ask on, so the agent may not: {', '.join(loop.ask_before)}")
    confirms = any(check.kind == "human" for check in loop.checks)
    if loop.gate or loop.human_plan or loop.ends_in_review or confirms:
        found.append(f"there is no terminal, so the run will end when {loop.title} needs a person")
    return found
