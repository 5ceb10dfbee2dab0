"""Removing noise from a result: the times, ids and addresses that differ between two runs of one command."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from unspin.engine.patterns import noise
from unspin.engine.patterns.pattern import Pattern, Table

Kinds = tuple[Pattern[str], ...]

_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_FOLDED = _ZEROED.lower()
_HEX_AS_ZERO = bytes.maketrans(b"123456789abcdef", b"000000000000000")
# With more of them than this, the ids and times in a result that did not fail are its data.
_HANDFUL = 6
_SHORT = 700
_HEX_RUN = b"0" * 7
_STEMS = "00000|000|temp|line"

_IN_LONG_RESULTS = (*noise.TIMES, *noise.ALWAYS)
_IN_SHORT_RESULTS = (*_IN_LONG_RESULTS, noise.PREFIXED_ID)
_IN_FAILURES = (*_IN_SHORT_RESULTS, *noise.IN_FAILURES)
# On a line that compares values, what looks like a time or an id is the very thing that matters.
IN_COMPARISONS = (*noise.HANDLES, noise.SET_ORDER)


def without_noise(data: bytes, failed: bool) -> bytes:
    # Short results, such as that of an edit, come again and again.
    return _remembered(data, failed) if len(data) < _SHORT else _without_noise(data, failed)


def _without_noise(data: bytes, failed: bool) -> bytes:
    folded = _folded(data)
    if not failed and "0" not in folded:
        return data
    is_short = len(data) < _SHORT
    kinds = _hinted(_IN_FAILURES if failed else _IN_SHORT_RESULTS if is_short else _IN_LONG_RESULTS, folded)
    if not failed and kinds[0] in noise.TIMES and folded.count("0:00:0") + folded.count("0" * 10) > _HANDFUL:
        kinds = [kind for kind in kinds if kind not in noise.TIMES]
    if failed or is_short:
        data = _without_measures(data, folded)
    data = _without(kinds, data)
    hex_zeroed = data.translate(_HEX_AS_ZERO)
    runs = hex_zeroed.count(_HEX_RUN)
    if not runs or (not failed and runs > 2 * _HANDFUL):
        return data
    return _without_at([run.start() for run in re.finditer(_HEX_RUN + b"+", hex_zeroed)], noise.HEX_ID, data)


_remembered = lru_cache(maxsize=256)(_without_noise)


def without_clocks(data: bytes) -> bytes:
    """The result without its times and durations, but with its ids."""
    data = _without_measures(data, _folded(data))
    return without((noise.TIMES[0], *noise.ALWAYS), data)


def without(kinds: Kinds, data: bytes) -> bytes:
    return _without(_hinted(kinds, _folded(data)), data)


def _folded(data: bytes) -> str:
    """In lower case and with every digit as 0, which is how hints are looked for. Offsets stay the same."""
    return data.translate(_FOLDED).decode("latin-1")


def _hinted(kinds: Kinds, folded: str) -> list[Pattern[str]]:
    table = _table(kinds)
    return table.rows_with(table.hints_in(folded))


def _without(kinds: list[Pattern[str]], data: bytes) -> bytes:
    for kind in kinds:
        if kind.means == noise.FIGURE:
            data = _cut_out(_compiled(kind).finditer(data.translate(_ZEROED)), data)
        elif kind.means == noise.SORTED:
            data = _compiled(kind).sub(lambda found: b",".join(sorted(found[1].split(b", "))), data)
        else:
            data = _compiled(kind).sub(kind.means.encode(), data)
    return data


def _without_measures(data: bytes, folded: str) -> bytes:
    starts = []
    for stem in noise.NAMED_MEASURE.hints:
        if stem in folded:
            start = -1
            while (start := folded.find(stem, start + 1)) >= 0:
                starts.append(start)
    return _without_at(sorted(starts), noise.NAMED_MEASURE, data) if starts else data


def _without_at(starts: list[int], kind: Pattern[str], data: bytes) -> bytes:
    found, end, match = [], 0, _compiled(kind).match
    for start in starts:
        if start >= end and (each := match(data, start)):
            found.append(each)
            end = each.end()
    return _cut_out(found, data)


def _cut_out(matches: Iterable[re.Match[bytes]], data: bytes) -> bytes:
    pieces, end = [], 0
    for found in matches:
        pieces.append(data[end : found.start()])
        end = found.end()
    return b"".join([*pieces, data[end:]]) if end else data


@cache
def _table(kinds: Kinds) -> Table[str]:
    return Table(kinds, _STEMS, lambda hint: _folded(hint.encode()))


@cache
def _compiled(kind: Pattern[str]) -> re.Pattern[bytes]:
    return re.compile(
        (kind.source.replace(r"\d", "0") if kind.means == noise.FIGURE else kind.source).encode()
    )
