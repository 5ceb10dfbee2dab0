"""The table of formats, and reading a file in whichever one it proves to be."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from unspin.engine.events import Event
from unspin.engine.text import unknown_name
from unspin.errors import BadInput
from unspin.hosts.table import HOSTS
from unspin.transcripts.atif import Atif
from unspin.transcripts.json_records import Record
from unspin.transcripts.messages import AnthropicMessages, OpenAIMessages
from unspin.transcripts.mini_swe_agent import MiniSweAgent
from unspin.transcripts.openhands import OpenHands
from unspin.transcripts.plain_text import PlainText
from unspin.transcripts.qwen import QwenCode
from unspin.transcripts.reader import WRONG_SHAPE, LoggedRun, Reader
from unspin.transcripts.skips import NO_TRANSCRIPT, PLAIN_LINE, Skips, Unreadable
from unspin.transcripts.source import STDIN, last_text, open_file, read_records
from unspin.transcripts.step_log import StepLog
from unspin.transcripts.swe_agent import SweAgent

# The first reader that recognises a record gets the file, so the loosest formats come last.
READERS: tuple[type[Reader], ...] = (
    *(reader for host in HOSTS.values() for reader in host.readers),
    QwenCode,
    Atif,
    SweAgent,
    MiniSweAgent,
    OpenHands,
    OpenAIMessages,
    AnthropicMessages,
    StepLog,
    PlainText,
)
FORMATS = {reader.name: reader for reader in READERS}

MAX_RECORDS_BEFORE_KNOWN = 1000

_RECORDS_PER_TICK = 200
_SUFFIXES = (".gz", ".zst", ".jsonl", ".ndjson", ".json", ".traj", ".txt", ".log")


class Transcript:
    """One file. `format` and `skips` are known once `events` has ended."""

    def __init__(self, path: str, format_name: str | None = None, may_be_text: bool = False) -> None:
        self.path = path
        self.format = format_name
        self.skips = Skips()
        self._may_be_text = may_be_text and not format_name

    def events(self, on_progress: Callable[[int], None] | None = None) -> Iterator[tuple[LoggedRun, Event]]:
        """Raises `Unreadable`. `on_progress` is told now and then how many bytes have been read."""
        if self.format != PlainText.name:
            try:
                yield from self._events_in_records(on_progress)
                return
            except Unreadable:
                # Only a file that is no JSON at all, and can be read a second time.
                faults = {skip.cause for skip in self.skips.named}
                if not self._may_be_text or faults != {PLAIN_LINE} or not os.path.isfile(self.path):
                    raise
        self.format, self.skips = PlainText.name, Skips()
        reader = PlainText(self.path, _stem(self.path), self.skips)
        with open_file(self.path) as file:
            reader.read(last_text(file))
        yield from reader.found

    def _events_in_records(
        self, on_progress: Callable[[int], None] | None
    ) -> Iterator[tuple[LoggedRun, Event]]:
        with open_file(self.path) as file, contextlib.closing(read_records(file, self.skips)) as source:
            reader, records = self._choose_reader(source)
            for count, (reader.line, record) in enumerate(records, 1):
                _read(reader, record)
                yield from reader.found
                reader.found.clear()
                if on_progress and count % _RECORDS_PER_TICK == 0:
                    on_progress(file.tell() if not file.closed and file.seekable() else 0)
            reader.finish()
            self.format = reader.name
            yield from reader.found

    def _choose_reader(self, records: Iterator[Record]) -> tuple[Reader, Iterator[Record]]:
        for record in islice(records, MAX_RECORDS_BEFORE_KNOWN):
            if kind := _reader_for(record[1], [FORMATS[self.format]] if self.format else READERS):
                self.format = kind.name
                if kind.is_printed:
                    self.skips.expect_plain_lines()
                return kind(self.path, _stem(self.path), self.skips), chain([record], records)
        fault = self.skips.named[0] if self.skips.named else self.skips.cut_short
        if fault and fault.cause != PLAIN_LINE:
            raise Unreadable(fault.cause, fault.line)
        wanted = f"the format {self.format}" if self.format else "any known format"
        raise Unreadable(f"{NO_TRANSCRIPT} in {wanted}")


def format_named(name: str) -> str:
    plain = name.strip().lower().replace("_", "-")
    if plain not in FORMATS:
        raise BadInput(f"--format: {unknown_name('format', name, FORMATS)}")
    return plain


def _read(reader: Reader, record: Any) -> None:
    if isinstance(record, list) and not _recognises(type(reader), record):
        reader.each(record, reader.read)
        return
    try:
        reader.read(record)
    except WRONG_SHAPE as error:
        reader.skip(error)


def _reader_for(record: Any, readers: Sequence[type[Reader]]) -> type[Reader] | None:
    """A list is a run, as a list of messages is, or else a list of records."""
    candidates = [record, *record[:MAX_RECORDS_BEFORE_KNOWN]] if isinstance(record, list) else [record]
    return next((reader for value in candidates for reader in readers if _recognises(reader, value)), None)


def _recognises(reader: type[Reader], record: Any) -> bool:
    try:
        return reader.recognises(record)
    except WRONG_SHAPE:
        return False


def _stem(path: str) -> str:
    name = "stdin" if path == STDIN else os.path.basename(path)
    for suffix in _SUFFIXES:
        if name.lower().endswith(suffix) and len(name) > len(suffix):
            name = name[: -len(suffix)]
    return name
