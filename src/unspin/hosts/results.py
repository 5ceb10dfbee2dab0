"""The answer or the error in what a host prints as JSON, as with `claude -p --output-format json`."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from unspin.hosts.launching import HostResult
from unspin.hosts.table import HOSTS
from unspin.support.json_values import text_field

_LAST_RECORDS = 20
_MAX_RECORD_CHARACTERS = 1 << 20


def host_result(printed: str) -> HostResult | None:
    """None if this is no host's JSON. The last result decides, since hosts retry by themselves."""
    return next(filter(None, map(_result_in, reversed(last_records(printed.strip())))), None)


def last_records(text: str) -> list[Any]:
    """One document, which may follow a log, or else a record on each line."""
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
