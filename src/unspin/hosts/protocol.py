"""What a host's `hook.py` provides. It translates; the session behind it decides."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from unspin.engine.events import HostError
from unspin.live.session import Origin, Session
from unspin.live.store import RunRecord
from unspin.live.turns import Ruling

Payload = dict[str, Any]


class Reply(NamedTuple):
    stdout: Mapping[str, object] | None = None
    stderr: str = ""
    """For the person. The hook then exits 3, and a host that sees a failure shows the text."""
    interim: Mapping[str, object] | None = None
    """A line to print before `stdout`, for a host that takes what it shows the person in that way."""
    delay: float = 0.0
    """Seconds from the hook's start before the host gets it."""


class HookModule(Protocol):
    def origin(self, payload: Payload) -> Origin | None:
        """`None` for a payload that is none of unspin's business."""

    def answer(self, payload: Payload, session: Session) -> Reply | None:
        """Tell the session what happened, and put its verdict in the host's words."""

    def last_error(self, run: RunRecord) -> HostError | None:
        """The error on which the run's latest turn ended, if the host's own files hold one."""


def with_notices(reply: Reply | None, session: Session, key: str = "systemMessage") -> Reply | None:
    """Add the person's lines about this event, under the key that the host shows."""
    if not (notices := session.notices()):
        return reply
    reply = reply or Reply()
    return reply._replace(stdout={key: notices, **(reply.stdout or {})})


def stop(reason: str) -> dict[str, object]:
    """Ends a turn, in the words that Claude Code, Codex and Gemini CLI share."""
    return {"continue": False, "stopReason": reason}


def for_model(payload: Payload, **fields: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **fields}}


def reply_to(payload: Payload, ruling: Ruling, *, at_end: bool = False) -> Reply | None:
    """A ruling on a prompt or on a turn's end, in the same shared words."""
    if ruling.stop:
        return Reply(stop(ruling.stop))
    if not ruling.tell:
        return None
    if at_end:
        return Reply({"decision": "block", "reason": ruling.tell})
    return Reply(for_model(payload, additionalContext=ruling.tell))
