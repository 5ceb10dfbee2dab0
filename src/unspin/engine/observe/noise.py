"""Taking out of a result what differs between two runs of one thing."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from unspin.engine.patterns import noise
from unspin.engine.patterns.pattern import Pattern

Kinds = tuple[Pattern[str], ...]

_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_FOLDED = _ZEROED.lower()
_HEX_AS_ZERO = bytes.maketrans(b"123456789abcdef", b"000000000000000")
# With more of them than this, the ids and times in a result that did not fail are its data.
_HANDFUL = 6
_SHORT = 700
_HEX_RUN = b"0" * 7

# On a line that compares values, what looks like a time or an id is the very thing that matters.
IN_COMPARISONS = (*noise.HANDLES, noise.SET_ORDER)


def without_noise(data: bytes, failed: bool) -> bytes:
    folded = data.translate(_FOLDED)
    if not failed and ord("0") not in folded:
        return data
    kinds: Kinds = noise.ALWAYS
    if failed or folded.count(b"0:00:0") + folded.count(b"0000000000") <= _HANDFUL:
        kinds = noise.TIMES + kinds
    if failed or len(data) < _SHORT:
        kinds += (noise.PREFIXED_ID,)
        data = _without_at(_starts_of_measures(folded), noise.NAMED_MEASURE, data)
    data = without(kinds + noise.IN_FAILURES if failed else kinds, data, folded)
    hex_zeroed = data.translate(_HEX_AS_ZERO)
    runs = hex_zeroed.count(_HEX_RUN)
    if not runs or (not failed and runs > 2 * _HANDFUL):
        return data
    return _without_at([run.start() for run in re.finditer(_HEX_RUN + b"+", hex_zeroed)], noise.HEX_ID, data)


def without_clocks(data: bytes) -> bytes:
    """Without what tells only when and how long, but with its ids."""
    data = _without_at(_starts_of_measures(data.translate(_FOLDED)), noise.NAMED_MEASURE, data)
    return without((noise.TIMES[0], *noise.ALWAYS), data)


def without(kinds: Kinds, data: bytes, folded: bytes = b"") -> bytes:
    hinting = (folded or data.translate(_FOLDED)).decode("latin-1")
    for kind, hints in _with_hints(kinds):
        for hint in hints:
            if hint in hinting:
                if kind.means == noise.FIGURE:
                    data = _cut_out(_compiled(kind).finditer(data.translate(_ZEROED)), data)
                elif kind.means == noise.SORTED:
                    data = _compiled(kind).sub(lambda found: b",".join(sorted(found[1].split(b", "))), data)
                else:
                    data = _compiled(kind).sub(kind.means.encode(), data)
                break
    return data


def _starts_of_measures(folded: bytes) -> list[int]:
    text, starts = folded.decode("latin-1"), []
    for stem in noise.NAMED_MEASURE.hints:
        if stem in text:
            start = -1
            while (start := text.find(stem, start + 1)) >= 0:
                starts.append(start)
    return sorted(starts)


def _without_at(starts: list[int], kind: Pattern[str], data: bytes) -> bytes:
    found, end = [], 0
    for start in starts:
        if start >= end and (each := _compiled(kind).match(data, start)):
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
def _with_hints(kinds: Kinds) -> list[tuple[Pattern[str], list[str]]]:
    """Hints are looked for in text that is folded in the same way."""
    return [
        (kind, [hint.encode().translate(_FOLDED).decode("latin-1") for hint in kind.hints]) for kind in kinds
    ]


@cache
def _compiled(kind: Pattern[str]) -> re.Pattern[bytes]:
    return re.compile(
        (kind.source.replace(r"\d", "0") if kind.means == noise.FIGURE else kind.source).encode()
    )
