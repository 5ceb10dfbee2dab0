"""What a host's `launch.py` provides. The host reads the prompt on stdin and answers on stdout."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from unspin.process.commands import Command
from unspin.support.json_values import status_at
from unspin.support.prices import Usage

OWN_RULES_GIVE_WAY = "the loop's rights take the place of the tool rules in your own settings for this agent"

_COMMAND_OF = {"push": "git push", "delete": "rm"}
# No one command stands for these.
_NEED_THE_SHELL = ("migrate", "deploy")
_KNOWN = ("edit", *_COMMAND_OF, *_NEED_THE_SHELL)


class Rights(NamedTuple):
    """What an agent may do besides reading. The names are a `.loop` file's own, and may be prose."""

    granted: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()

    @property
    def may_edit(self) -> bool:
        return "edit" in self.granted

    @property
    def whole_shell(self) -> bool:
        return any(right in self.granted for right in _NEED_THE_SHELL)

    @property
    def granted_commands(self) -> list[str]:
        return [command for right, command in _COMMAND_OF.items() if right in self.granted]

    @property
    def withheld_commands(self) -> list[str]:
        return [command for right, command in _COMMAND_OF.items() if right not in self.granted]

    def gaps(self) -> list[str]:
        """The rights that no host can enforce, as sentences."""
        gaps = []
        if self.whole_shell:
            gaps.append(
                "migrating and deploying take the whole shell, with which act can do anything else too"
            )
        if prose := sorted(f'"{right}"' for right in self.granted + self.withheld if right not in _KNOWN):
            gaps.append(f"no tool stands for {', '.join(prose)}, so only the prompt grants or forbids that")
        return gaps


class Launch(NamedTuple):
    command: Command
    env: dict[str, str]
    folder: str = ""
    """Where it must run, if that matters."""
    model: str = ""
    """The model that answers, for a host whose output does not name it."""


class Folders(NamedTuple):
    project: Path | None
    """The project, if the agent starts in one of its subfolders and may work in all of it."""
    scratch: Path
    """A temporary folder that lasts as long as the call."""

    def project_as(self, option: str) -> list[str]:
        return [option, str(self.project)] if self.project else []


class HostResult(NamedTuple):
    text: str
    """The agent's last words, or the host's error."""
    is_error: bool = False
    status: int | None = None
    """The HTTP status of the error, where the host gives it."""


def error_result(text: str, status: object = None) -> HostResult:
    return HostResult(text, True, status_at(status))


class Launcher(Protocol):
    def launch(self, rights: Rights, folders: Folders) -> Launch: ...

    def gaps(self, rights: Rights) -> Iterator[str]:
        """The rights that this host cannot enforce, as sentences."""

    def result_in(self, kind: str, record: dict[str, Any]) -> HostResult | None:
        """The answer or the error in a record of this `type`, if this host printed it as JSON."""


class Asking(NamedTuple):
    """One question to a host's model."""

    model: str
    """Empty for the person's default."""
    role: str
    """Replaces the host's system prompt."""
    scratch: Path
    """An empty folder, in which the host runs."""
    printed_by: Callable[[Launch], str]
    """Runs a read-only command in that folder, and returns its output."""

    @property
    def model_option(self) -> list[str]:
        return [f"--model={self.model}"] if self.model else []


class OneShot(Protocol):
    """What a host's `one_shot.py` provides."""

    def prepared(self, asking: Asking) -> AbstractContextManager[Launch]:
        """The command that answers with no tool, hook or MCP server, and leaves no session behind."""

    def usages_in(self, record: dict[str, Any], model: str) -> list[Usage]:
        """What was spent, as far as this record of its output tells."""
