"""What a host's `hook.py` provides. It translates events and replies; the session decides."""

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
    """Text for the user. The hook then exits 3, since hosts show the stderr of a hook that fails."""
    interim: Mapping[str, object] | None = None
    """A line to print before `stdout`, for a host that takes what it shows the person in that way."""
    delay: float = 0.0
    """Seconds from the hook's start before the host gets it."""


class HookModule(Protocol):
    def origin(self, payload: Payload) -> Origin | None:
        """The session that a payload belongs to, or `None` if unspin should ignore it."""

    def answer(self, payload: Payload, session: Session) -> Reply | None:
        """Pass the event to the session, and return its verdict in the host's format."""

    def last_error(self, run: RunRecord) -> HostError | None:
        """The error on which the run's latest turn ended, if the host's own files hold one."""


def with_notices(reply: Reply | None, session: Session, key: str = "systemMessage") -> Reply | None:
    """Add this event's notices for the user to the reply, under the key that the host shows."""
    if not (notices := session.notices()):
        return reply
    reply = reply or Reply()
    return reply._replace(stdout={key: notices, **(reply.stdout or {})})


def stop(reason: str) -> dict[str, object]:
    """The reply that ends a turn, in the format that Claude Code, Codex and Gemini CLI share."""
    return {"continue": False, "stopReason": reason}


def for_model(payload: Payload, **fields: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **fields}}


def reply_to(payload: Payload, ruling: Ruling, *, at_end: bool = False) -> Reply | None:
    """The reply to a prompt or to a turn's end, in the format of Claude Code, Codex and Gemini CLI."""
    if ruling.stop:
        return Reply(stop(ruling.stop))
    if not ruling.tell:
        return None
    if at_end:
        return Reply({"decision": "block", "reason": ruling.tell})
    return Reply(for_model(payload, additionalContext=ruling.tell))
