"""What Gemini CLI leaves out of a hook's payload, and its transcript has."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from unspin.engine.text import LazyPattern
from unspin.support.content_blocks import text_of
from unspin.support.tail import records_from_end

_LOOP_NOTICE = LazyPattern(
    r"System: Potential loop detected\. Details: Repeated tool call: (\S+) with arguments "
)


class FailedCall(NamedTuple):
    tool: str
    arguments: object
    error: str


class RecentHistory(NamedTuple):
    reply: str | None
    """The id of the model's latest reply."""
    failed_calls: Sequence[FailedCall] = ()
    """Those of the reply that was known before."""
    compacted: bool = False


def recent_history(path: object, known_reply: str | None) -> RecentHistory:
    """What was written since the reply with this id."""
    latest, compacted = None, False
    for record in records_from_end(path, b'"gemini"', b'"messages"'):
        if record.get("type") != "gemini":
            compacted |= "$set" in record
            continue
        reply = str(record.get("id"))[:100]
        latest = latest or reply
        if reply == known_reply:
            return RecentHistory(latest, list(_failed_calls(record.get("toolCalls"))), compacted)
        if known_reply is None:
            return RecentHistory(latest)
    # The known reply is out of reach, and what is not known must not lead to a block.
    return RecentHistory(latest, compacted=True)


def call_that_ended_run(path: object) -> tuple[str, object] | None:
    """The tool and arguments of a repeated call, if the host's notice of it is the last message."""
    messages = (record for record in records_from_end(path, b'"user"', b'"gemini"') if "type" in record)
    last = next(messages, {})
    text = text_of(last.get("content")) if last.get("type") == "user" else ""
    if notice := _LOOP_NOTICE.regex.match(text):
        with suppress(ValueError, RecursionError):
            return notice[1], json.JSONDecoder().raw_decode(text, notice.end())[0]
    return None


def last_words(path: object) -> str:
    messages = (record for record in records_from_end(path, b'"user"', b'"gemini"') if "type" in record)
    last = next(messages, {})
    return text_of(last.get("content")) if last.get("type") == "gemini" else ""


def last_typed(transcript: str, session: str) -> str:
    """When the person last typed a prompt in this session, as ISO text. Only the terminal UI logs that."""
    log = os.path.join(os.path.dirname(os.path.dirname(transcript)), "logs.json")
    if not transcript or not os.path.isfile(log):
        return ""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError), open(log, "rb") as file:
        return max(str(entry["timestamp"]) for entry in json.load(file) if entry["sessionId"] == session)
    return ""


def _failed_calls(calls: object) -> Iterator[FailedCall]:
    for call in calls if isinstance(calls, list) else ():
        with suppress(LookupError, TypeError):
            error = call["result"][0]["functionResponse"]["response"]["error"]
            yield FailedCall(str(call["name"]), call["args"], str(error))
