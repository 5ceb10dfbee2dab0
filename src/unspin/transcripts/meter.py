"""Counting a session's model requests from its transcript, while the host is still writing it."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator
from typing import Any

from unspin.support.json_values import field
from unspin.support.prices import Usage
from unspin.transcripts.values import seconds_of, whole_number


class Meter:
    """The requests of one run between two times. A host's `usage.py` says where they stand, and how."""

    marks: tuple[bytes, ...] = ()
    """Only a line that holds one of these is parsed."""

    def __init__(self, session: str, transcript: str, since: float = 0, until: float = math.inf) -> None:
        self.session, self.transcript, self.since, self.until = session, transcript, since, until
        self.requests: dict[str, Usage] = {}
        """By the host's id for each, so that one which is written twice counts once."""
        self._offsets: dict[str, int] = {}

    def update(self) -> None:
        """Read what the host has written since the last call. What cannot be read is left for the next."""
        for path in self.files():
            for record in self._new_records(path):
                self.read(record, path)

    def files(self) -> list[str]:
        """The run's transcript, and those of its sub-agents."""
        return [self.transcript]

    def read(self, record: dict[str, Any], path: str) -> None:
        raise NotImplementedError

    def count(self, request: object, time: object, usage: Usage | None) -> None:
        """Count a request, unless it is from before `since`, as in a session that was resumed."""
        seconds = seconds_of(time)
        if (
            usage
            and (usage.tokens or usage.cost)
            and (seconds is None or self.since <= seconds <= self.until)
        ):
            name = str(request or f"{self.session} {len(self.requests)}")
            self.requests[name] = usage._replace(time=seconds)

    def _new_records(self, path: str) -> Iterator[dict[str, Any]]:
        try:
            offset = self._offsets.get(path, 0)
            if not os.path.isfile(path) or (size := os.path.getsize(path)) == offset:
                return
            with open(path, "rb") as file:
                file.seek(offset if offset < size else 0)  # a shorter file was written anew
                while (line := file.readline()).endswith(b"\n"):
                    self._offsets[path] = file.tell()
                    if any(mark in line for mark in self.marks) and (record := json_object(line)):
                        yield record
        except (OSError, ValueError):
            return


def json_object(text: str | bytes) -> dict[str, Any]:
    """The object in this JSON text, or an empty one."""
    try:
        record = json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def tokens_at(record: object, *path: str) -> int:
    return max(0, whole_number(field(record, *path)) or 0)


def dollars_at(record: object, *path: str) -> float | None:
    """A host's own cost. Hosts write 0 for a model whose price they do not know, so that is None."""
    value = field(record, *path)
    return float(value) if isinstance(value, int | float) and 0 < value < 1e9 else None
