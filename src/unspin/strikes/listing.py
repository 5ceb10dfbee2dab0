"""Every check of a ledger, as `unspin ledger` shows it."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.strikes.counting import Check
from unspin.strikes.ledger import Ledger
from unspin.strikes.wording import safe_name
from unspin.support.json_values import text_field


class Standing(NamedTuple):
    check: str
    failures: int
    """In a row."""
    stopped: bool
    kind: str
    """Of the latest entry, like the two fields after it."""
    at: str
    note: str


def list_checks(ledger: Ledger) -> list[Standing]:
    """Stopped checks last, where a long listing leaves them on the screen."""
    return [_standing(check) for check in sorted(ledger.read(), key=lambda check: len(check.strikes))]


def _standing(check: Check) -> Standing:
    at, note = (one_line(excerpt(text_field(check.latest, key), 1000), 200) for key in ("at", "note"))
    return Standing(safe_name(check.name), len(check.strikes), check.stopped, check.latest["kind"], at, note)
