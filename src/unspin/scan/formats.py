"""The table of formats, and reading a file in whichever one it proves to be."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

from unspin.engine.events import Event
from unspin.engine.text import unknown_name
from unspin.errors import BadInput
from unspin.hosts.table import HOSTS
from unspin.scan.log_names import log_name
from unspin.transcripts.atif import Atif
from unspin.transcripts.json_records import Record
from unspin.transcripts.messages import AnthropicMessages, OpenAIMessages
from unspin.transcripts.mini_swe_agent import MiniSweAgent
from unspin.transcripts.openhands import OpenHands
from unspin.transcripts.plain_text import PlainText
from unspin.transcripts.qwen import QwenCode
from unspin.transcripts.reader import WRONG_SHAPE, LoggedRun, Reader
from unspin.transcripts.runner_text import (
    Header,
    RunnerLog,
    header_in,
    is_runner_log,
    iteration_in,
    runner_log,
)
from unspin.transcripts.skips import NO_TRANSCRIPT, PLAIN_LINE, Skips, Unreadable
from unspin.transcripts.source import STDIN, open_file, read_lines, read_records, text_head
from unspin.transcripts.step_log import StepLog
from unspin.transcripts.swe_agent import SweAgent

_HOSTS_READERS = tuple(reader for host in HOSTS.values() for reader in host.readers)
# The first reader that recognises a record gets the file, so the loosest formats come last.
READERS: tuple[type[Reader], ...] = (
    *_HOSTS_READERS,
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
        self.runner_log: RunnerLog | None = None
        """Set if a loop's runner wrote its own lines into the file."""
        self._header: Header | None = None
        self._may_be_text = may_be_text

    def events(self, on_progress: Callable[[int], None] | None = None) -> Iterator[tuple[LoggedRun, Event]]:
        """Raises `Unreadable`. `on_progress` is told now and then how many bytes have been read."""
        head, is_asked_for = text_head(self.path), bool(self.format)
        self._header = header_in(head or "")
        if head and not is_asked_for:
            self._read_head(head)
        try:
            yield from self._events(on_progress)
        except Unreadable:
            if is_asked_for or head is None or not (self._header or self._may_be_words(head)):
                raise
            self.format, self.skips = PlainText.name, Skips()
            yield from self._events(on_progress)

    def _read_head(self, head: str) -> None:
        is_runners = is_runner_log(head)
        if is_runners or runner_log(head.splitlines()).starts:
            with open_file(self.path) as file:
                self.runner_log = runner_log(line for _, line in read_lines(file, Skips()))
        if is_runners:
            raise Unreadable(f"{NO_TRANSCRIPT}: it is a program's own log")
        self.format = next((reader.name for reader in READERS if reader.recognises_text(head)), None)

    def _may_be_words(self, head: str) -> bool:
        """Whether the file is worth reading as plain text. It counts only if it is part of a loop."""
        name = log_name(self.path)
        has_place = name.suggests_loop and (name.time or name.number is not None)
        lines = pairwise(["", *filter(None, head.splitlines())])
        iterations = (iteration_in(line, before) is not None for before, line in lines)
        return self._may_be_text or (name.may_be_words and bool(has_place or any(iterations)))

    def _events(self, on_progress: Callable[[int], None] | None) -> Iterator[tuple[LoggedRun, Event]]:
        is_text = self.format is not None and FORMATS[self.format].is_text
        read = read_lines if is_text else read_records
        with open_file(self.path) as file, contextlib.closing(read(file, self.skips)) as source:
            reader, records = self._choose_reader(source)
            for count, (reader.line, record) in enumerate(records, 1):
                _read(reader, record)
                if reader.found:
                    yield from self._taken_from(reader)
                if on_progress and count % _RECORDS_PER_TICK == 0:
                    on_progress(file.tell() if not file.closed and file.seekable() else 0)
            reader.finish()
            self.format = reader.name
            yield from self._taken_from(reader)

    def _taken_from(self, reader: Reader) -> list[tuple[LoggedRun, Event]]:
        found, reader.found = reader.found, []
        for run, _ in found if self._header else ():
            run.header = self._header
        return found

    def _choose_reader(self, records: Iterator[Record]) -> tuple[Reader, Iterator[Record]]:
        if self.format and FORMATS[self.format].is_text:
            return FORMATS[self.format](self.path, _stem(self.path), self.skips), records
        # Below a runner's header stands a host's output, in which other JSON is only quoted.
        readers = [FORMATS[self.format]] if self.format else _HOSTS_READERS if self._header else READERS
        for record in islice(records, MAX_RECORDS_BEFORE_KNOWN):
            if kind := _reader_for(record[1], readers):
                self.format = kind.name
                if kind.is_printed or self._header:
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
    if reader.is_printed and not reader.is_text and not isinstance(record, dict):
        return  # A line of other output that happens to be JSON, such as a number.
    try:
        reader.read(record)
    except WRONG_SHAPE as error:
        reader.skip(error)


def _reader_for(record: Any, readers: Sequence[type[Reader]]) -> type[Reader] | None:
    """The reader that recognises a record. A list may be one run, or a list of records."""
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
