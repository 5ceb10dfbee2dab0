"""Counting a session's model requests from its transcript, while the host is still writing it."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import Any

from unspin.support.json_values import field, json_object
from unspin.support.prices import Usage
from unspin.transcripts.growing_file import GrowingFile
from unspin.transcripts.values import seconds_of, whole_number

_LINES_TO_A_HEADER = 50


class Meter:
    """The requests of one run between two times. A host's `usage.py` says where they stand, and how."""

    marks: tuple[bytes, ...] = ()
    """Only a line that holds one of these is parsed."""

    def __init__(self, session: str, transcript: str, since: float = 0, until: float = math.inf) -> None:
        self.session, self.transcript, self.since, self.until = session, transcript, since, until
        self.requests: dict[str, Usage] = {}
        """By the host's id for each, so that one which is written twice counts once."""
        self.last_read = 0.0
        """When the host was last found to have written anything."""
        self._files: dict[str, GrowingFile] = {}

    def update(self, *, is_live: bool = False) -> None:
        """Read what the host has written since the last call. What cannot be read is left for the next.

        While it `is_live`, the transcript is held open, so that nothing is lost if it is moved or deleted.
        """
        for path in self.files():
            file = self._files.setdefault(path, GrowingFile(path))
            for line in file.new_lines(hold=is_live and path == self.transcript):
                self.last_read = time.time()
                if any(mark in line for mark in self.marks) and (record := json_object(line)):
                    self.read(record, path)

    def files(self) -> list[str]:
        """The run's transcript, and those of its sub-agents."""
        return [self.transcript]

    def read(self, record: dict[str, Any], path: str) -> None:
        raise NotImplementedError

    def count(self, request: object, when: object, usage: Usage | None) -> None:
        """Count a request, unless it is from before `since`, as in a session that was resumed."""
        seconds = seconds_of(when)
        if (
            usage
            and (usage.tokens or usage.cost)
            and (seconds is None or self.since <= seconds <= self.until)
        ):
            name = str(request or f"{self.session} {len(self.requests)}")
            self.requests[name] = usage._replace(time=seconds)

    def count_compaction(self, name: object, last: Usage | None, written: int = 0) -> None:
        """Estimate an unrecorded compaction: it reads at least what the `last` request did."""
        if last:
            self.count(f"compaction {name}", last.time, last._replace(output=written or last.output))

    @classmethod
    def sessions_in(cls, path: str, folders: Collection[str], since: float) -> dict[str, float]:
        """The sessions in a history file that ran in these folders after `since`, with their starts."""
        with suppress(OSError):
            if os.path.getmtime(path) >= since:
                with open(path, "rb") as file:
                    for record in map(json_object, islice(file, _LINES_TO_A_HEADER)):
                        if all(header := cls.header_in(record)):
                            began = (
                                seconds_of(record.get("timestamp", record.get("startTime"))) or time.time()
                            )
                            return {header[0]: began} if header[1] in map(cls.as_in_header, folders) else {}
        return {}

    @staticmethod
    def header_in(record: dict[str, Any]) -> tuple[str, str]:
        """The session and its folder, if this record names them."""
        raise NotImplementedError

    @staticmethod
    def as_in_header(folder: str) -> str:
        return folder


def tokens_at(record: object, *path: str) -> int:
    return max(0, whole_number(field(record, *path)) or 0)


def dollars_at(record: object, *path: str) -> float | None:
    """The cost that a host gives. Hosts write 0 for a model whose price they do not know, so that is None."""
    value = field(record, *path)
    return float(value) if isinstance(value, int | float) and 0 < value < 1e9 else None
