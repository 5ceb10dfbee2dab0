"""What a host's `hook.py` provides. It translates; the session behind it decides."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from unspin.live.session import Origin, Session

Payload = dict[str, Any]


class Reply(NamedTuple):
    stdout: Mapping[str, object] | None = None
    stderr: str = ""
    """For the person. The hook then exits 3, and a host that sees a failure shows the text."""


class HookModule(Protocol):
    def origin(self, payload: Payload) -> Origin | None:
        """`None` for a payload that is none of unspin's business."""

    def answer(self, payload: Payload, session: Session) -> Reply | None:
        """Tell the session what happened, and put its verdict in the host's words."""
