"""A session's events, kept so that it can be replayed again as a part of a chain."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Iterator

from unspin.engine.events import Event, PersonMessage, TurnEnd
from unspin.transcripts.runner_text import Header

_EVENTS_PER_PACK = 200


class Recording:
    def __init__(self) -> None:
        self.prompts = 0
        """How many prompts came in the user's role."""
        self.prompt = ""
        """The first prompt."""
        self.started: float | None = None
        self.end: TurnEnd | None = None
        """The end of the last turn."""
        self.header: Header | None = None
        self.first_reply_id: object = None
        self._packs: list[bytes] = []
        self._open: list[Event] = []

    def add(self, event: Event) -> None:
        self.started = self.started or event.time
        if isinstance(event, PersonMessage):
            self.prompts += 1
            self.prompt = self.prompt or event.text.strip()
        elif isinstance(event, TurnEnd):
            self.end = event
        self._open.append(event)
        if len(self._open) == _EVENTS_PER_PACK:
            self.pack()

    def pack(self) -> None:
        if self._open:
            self._packs.append(zlib.compress(pickle.dumps(self._open), 1))
            self._open = []

    def events(self) -> Iterator[Event]:
        for pack in self._packs:
            yield from pickle.loads(zlib.decompress(pack))
        yield from self._open
