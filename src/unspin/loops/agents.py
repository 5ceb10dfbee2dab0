"""The agent that does a loop's work, and its permissions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from unspin.engine.text import unknown_name
from unspin.errors import BadInput
from unspin.hosts.launching import Folders, Launch, Rights
from unspin.hosts.table import HOSTS
from unspin.loops.model import Loop

READ_ONLY = Rights()


class Agent(NamedTuple):
    launch: Callable[[Rights, Folders], Launch]
    gaps: Callable[[Rights], Iterator[str]]
    """Describes the limits that cannot be enforced on this agent, when it has these rights."""
    program: str = ""
    """What must be on the PATH."""


AGENTS = {name: Agent(host.launcher.launch, host.launcher.gaps, host.program) for name, host in HOSTS.items()}


def _own_program(command: str) -> Agent:
    def gaps(rights: Rights) -> Iterator[str]:
        yield "unspin cannot enforce rights or read-only steps on your program; the prompt only states them"

    return Agent(lambda rights, folders: Launch(command, {}), gaps)


def chosen_agent(host: str | None, command: str | None) -> Agent | None:
    if host is not None and command is not None:
        raise BadInput("give --agent or --agent-command, not both")
    if command is not None:
        if not command.strip():
            raise BadInput("--agent-command is empty")
        return _own_program(command)
    if host is not None and host.lower() not in AGENTS:
        raise BadInput(f"--agent: {unknown_name('agent', host, AGENTS)}")
    return AGENTS[host.lower()] if host else None


def rights_to_act(loop: Loop, approved: Collection[str]) -> Rights:
    """The rights of the act step. One under `ask me before` must be in `approved`, even if `allow` has it."""
    withheld = dict.fromkeys(right for right in loop.ask_before if right not in approved)
    granted = dict.fromkeys(right for right in ("edit", *loop.allow, *approved) if right not in withheld)
    return Rights(tuple(granted), tuple(withheld))
