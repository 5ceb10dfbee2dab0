"""What a host's module provides. It translates; the session behind it decides."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from unspin.live.session import Session

Payload = dict[str, Any]


class Origin(NamedTuple):
    session: str
    """The host's name for the conversation. Sub-agents share their parent's."""
    folder: str
    """Any folder of the project."""


class Reply(NamedTuple):
    stdout: Mapping[str, object] | None = None
    stderr: str = ""
    """For the person. The hook then exits 3, and a host that sees a failure shows the text."""


class HookEntries(NamedTuple):
    """Hooks that are entries under `hooks` in a JSON settings file."""

    events: Sequence[str]
    options: Mapping[str, object]
    """More keys for each entry, such as the timeout."""
    comments: bool = False
    """Whether the host allows comments in the file."""


class Plugin(NamedTuple):
    """A hook that is a whole file of unspin's own."""

    source: Callable[[str], str]
    """The file's text for a shell command, which must stand in it as a JSON string."""


class Setup(NamedTuple):
    title: str
    program: str
    project_file: str
    """Relative to the project, with `/`."""
    user_file: Callable[[], str]
    hooks: HookEntries | Plugin
    shared: bool = False
    """Whether teams commit the project's file, which must then name no path of this machine."""
    next_steps: str = ""
    """What the person must still do."""


class Host(Protocol):
    SETUP: Setup

    def origin(self, payload: Payload) -> Origin | None:
        """`None` for a payload that is none of unspin's business."""

    def answer(self, payload: Payload, session: Session) -> Reply | None:
        """Tell the session what happened, and put its verdict in the host's words."""
