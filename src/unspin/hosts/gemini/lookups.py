"""What Gemini CLI leaves out of a hook's payload, and its own files have."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from unspin.engine.events import HostError
from unspin.engine.text import LazyPattern
from unspin.support.content_blocks import text_of
from unspin.support.json_values import object_at, text_field
from unspin.support.tail import records_from_end

_LOOP_NOTICE = LazyPattern(
    r"System: Potential loop detected\. Details: Repeated tool call: (\S+) with arguments "
)
_ERROR_REPORT = "gemini-client-error-Turn.run-sendMessageStream-"


class FailedCall(NamedTuple):
    tool: str
    arguments: object
    error: str


class RecentHistory(NamedTuple):
    reply: str | None
    """The id of the model's latest reply."""
    failed_calls: Sequence[FailedCall] = ()
    """The failed calls of the reply that was already known."""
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


def reported_error(project: str, since: float) -> HostError | None:
    """The error that ended a run. No hook or transcript has it, only a report in the temporary folder."""
    folder = next(filter(None, map(os.environ.get, ("TMPDIR", "TMP", "TEMP"))), "/tmp")
    with suppress(OSError, ValueError, RecursionError), os.scandir(folder) as entries:
        names = [
            each.path for each in entries if each.name.startswith(_ERROR_REPORT) and _is_own(each, since)
        ]
        for name in sorted(names, reverse=True):
            with open(name, encoding="utf-8", errors="replace") as file:
                text = file.read()
            if json.dumps(project, ensure_ascii=False)[1:-1] in text:
                error = object_at(json.loads(text), "error")
                # The report has no status, but the error's class stands for a 429.
                is_quota = text_field(error, "stack").partition(":")[0].endswith("QuotaError")
                return HostError(text_field(error, "message"), 429 if is_quota else None)
    return None


def _is_own(report: os.DirEntry[str], since: float) -> bool:
    """Whether this user wrote the file, since anyone may write to the temporary folder."""
    status = report.stat(follow_symlinks=False)
    return status.st_mtime >= since and (os.name != "posix" or status.st_uid == os.geteuid())


def _failed_calls(calls: object) -> Iterator[FailedCall]:
    for call in calls if isinstance(calls, list) else ():
        with suppress(LookupError, TypeError):
            error = call["result"][0]["functionResponse"]["response"]["error"]
            yield FailedCall(str(call["name"]), call["args"], str(error))
