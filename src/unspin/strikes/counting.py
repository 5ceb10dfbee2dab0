"""The rule: the second failure in a row of the same check is a stop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from unspin.strikes.entries import Entry
from unspin.support.json_values import text_field

STOP_AT = 2


def check_key(name: str) -> str:
    """The name without its whitespace and letter case. Names with the same key are the same check."""
    key = "".join(name.split()).casefold()
    if key.isascii():
        return key
    from unicodedata import normalize

    return normalize("NFC", key)


class NamedCheck:
    __slots__ = ("latest", "name", "strikes")

    def __init__(self, first: Entry) -> None:
        self.name: str = first["check"]
        self.latest = first
        self.strikes: list[Entry] = []
        """The strikes since the last pass or reset."""

    @property
    def stopped(self) -> bool:
        return len(self.strikes) >= STOP_AT


class StrikeCounts:
    """Every check of a ledger. The order of the lines decides, never their times."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._by_key: dict[str, NamedCheck] = {}
        self._by_spelling: dict[str, NamedCheck] = {}
        self.stops: list[list[Entry]] = []
        """The strikes of each stop there has been, oldest first."""
        for entry in entries:
            self.add(entry)

    def __iter__(self) -> Iterator[NamedCheck]:
        return iter(self._by_key.values())

    def add(self, entry: Entry) -> NamedCheck:
        name = entry["check"]
        if (check := self._by_spelling.get(name)) is None:
            check = self._by_spelling[name] = self._by_key.setdefault(check_key(name), NamedCheck(entry))
        check.latest = entry
        if entry["kind"] == "strike":
            check.strikes.append(entry)
            if len(check.strikes) == STOP_AT:
                self.stops.append(check.strikes)
        elif check.strikes:
            check.strikes = []
        return check

    def find(self, name: str) -> NamedCheck | None:
        return self._by_key.get(check_key(name))

    def stopped(self) -> list[NamedCheck]:
        return [check for check in self if check.stopped]

    def stopped_running(self, command_ids: set[str]) -> NamedCheck | None:
        """A stopped check that failed with one of these commands."""
        for check in self.stopped():
            if any(text_field(strike, "command_id") in command_ids for strike in check.strikes):
                return check
        return None
