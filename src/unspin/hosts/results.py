"""The answer or the error in what a host prints, as with `claude -p --output-format json`."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from unspin.engine.observe.transport import classify_failure
from unspin.engine.text import without_terminal_codes
from unspin.hosts.launching import HostResult
from unspin.hosts.table import HOSTS
from unspin.support.json_values import text_field

_LAST_RECORDS = 20
_MAX_RECORD_CHARACTERS = 1 << 20
_LAST_LINES = 8
_FRAME = re.compile(r"\s+at |\s*$|\s*\d+: ")
_ERROR = re.compile(r"(?i)error\b|\b(?:fatal|panic|segmentation fault|killed|aborted|not found|please set)")


def host_result(printed: str) -> HostResult | None:
    """The last result in a host's JSON output, or None. Earlier ones may be errors that it retried."""
    return next(filter(None, map(_result_in, reversed(last_records(printed.strip())))), None)


def last_error_in(printed: str) -> str:
    """The error among the last lines of a host that has died, if any. A runner's lines may follow."""
    lines = [
        line for line in without_terminal_codes(printed[-20_000:]).splitlines() if not _FRAME.match(line)
    ]
    ends = range(len(lines), max(len(lines) - _LAST_LINES, 0), -1)
    if result := next(filter(None, (host_result("\n".join(lines[:end])) for end in ends)), None):
        return result.text if result.is_error else ""
    own = [line.strip() for line in lines[-_LAST_LINES:] if not line.startswith(("{", "unspin"))]
    return next((line for line in own if _ERROR.search(line) or classify_failure(line)), "")


def last_records(text: str) -> list[Any]:
    """The last JSON records of an output: one document, which may follow a log, or one on each line."""
    if not text.endswith(("}", "]")):
        return []
    records: list[Any] = []
    lines = text.rsplit("\n", _LAST_RECORDS)[-_LAST_RECORDS:]
    for part in [text[text.rfind("\n{\n") + 1 :]] if lines[-1] == "}" else lines:
        with suppress(ValueError, RecursionError):
            value = json.loads(part[:_MAX_RECORD_CHARACTERS] if len(lines) > 1 else part)
            records += value[-_LAST_RECORDS:] if isinstance(value, list) else [value]
    return records


def _result_in(record: Any) -> HostResult | None:
    launchers = (host.launcher for host in HOSTS.values() if isinstance(record, dict))
    return next(
        filter(None, (each.result_in(text_field(record, "type"), record) for each in launchers)), None
    )
