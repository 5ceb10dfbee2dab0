"""Words that look drawn at random, and are not plainly hashes, ids or paths."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from unspin.engine.text import LazyPattern

_LONG_WORD = LazyPattern(r"[A-Za-z0-9+/_-]{20,}+={0,2}")
_PARTS = LazyPattern(r"[A-Za-z0-9]+")
_TOKEN = LazyPattern(r"[\w+/=.:~%|$-]+")
_DIGITS = LazyPattern(r"\d+")
_SEGMENT = LazyPattern(r"[A-Za-z0-9+_-]{16,}")
_PIECE = LazyPattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# The letters that often follow each letter in English and in code. Names are made of such pairs.
_FOLLOWERS = (
    "a:bcdgiklmnprstuvy b:aeilorsu c:acehiklorstu d:adeiosu e:abcdefgilmnpqrstvwxy f:aefiloru "
    "g:aeghinorsu h:aeiortu i:abcdefglmnoprstvxz j:e k:eis l:adeilostuy m:abeimopsu n:acdefgiklnostuv "
    "o:abcdgiklmnoprstuvw p:aehiloprstuy q:u r:acdegiklmnorstuvy s:acehiklopstuy t:acehiloprstuy "
    "u:abcdegilmnprst v:aei w:aehinor x:eipt y:mps z:e "
)
_COMMON_PAIRS = frozenset((entry[0], second) for entry in _FOLLOWERS.split() for second in entry[2:])
_HEX = LazyPattern(
    r"(?i)(?<![a-z\d])(?:0x)?(?:[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}|[a-f\d]{7,}+)(?![a-z\d])"
)
_ID = LazyPattern(
    r"(?:toolu|srvtoolu|call|msg|req|resp|ses|chatcmpl|run|cus|ch|pi|evt|sha\d+)[_-]|_+Z|Qm|baf[yk]|0[0-7][A-Z\d]{24}$"
)
_NAMED_AS_ID = LazyPattern(
    r"(?<!session)(?<!secret)(?:[\W_]|^|(?<=[a-z])(?=[A-Z]))"
    r"(?i:(?:uu)?ids?|sha\d*|hash|digest|checksum|integrity|etag|h1|commit)\W{1,10}$"
)
_SPEAKS_OF_ID = LazyPattern(
    r"(?:(?i:(?<![a-z])(?<!secret_)(?:(?:[ug]u)?ids?|ref|rev|at|head|job|run))|I[dD]|(?i:sha\d*|md5|hash|digest|sum|commit"
    r"|etag|revision|version|fingerprint|request|trace|span|correlation|container|transaction|tenant|branch))"
    r"(?: is)?\W{1,10}$"
)
_EXTENSION = LazyPattern(r"\.[a-z]{1,5}\b")
_LEAST_RANDOM = 16
_LEAST_NAMED = 12
_ENOUGH = 100
_MOST_COMMON = 0.42
_MOST_COMMON_AMONG_DIGITS = 0.55


def random_words(text: str) -> Iterator[tuple[int, int]]:
    """Where each such word starts and ends."""
    for word in _LONG_WORD.regex.finditer(text):
        start, end = word.span()
        if (word[0].islower() and not _DIGITS.regex.search(word[0])) or _ID.regex.match(word[0]):
            continue
        before = text[max(0, start - 200) : start].rpartition(" ")[2]
        if "/" in word[0] and "://" in before + word[0][:2] and "?" not in before:
            # Whoever knows a webhook's address may use it.
            segments = _SEGMENT.regex.finditer(text, start, end)
            yield from (segment.span() for segment in segments if is_random(segment[0], _LEAST_RANDOM))
        elif (
            not _is_path(word[0], text, end)
            and is_random(word[0], _LEAST_RANDOM)
            and not _NAMED_AS_ID.regex.search(text[max(0, start - 30) : start])
        ):
            yield start, end


def is_machine_made(value: str) -> bool:
    """Whether the value of a suspicious name looks generated. Here a hash counts too."""
    value = value[:_ENOUGH]
    if not _TOKEN.regex.fullmatch(value) or len(value) < _LEAST_NAMED:
        return False
    hexadecimal = _HEX.regex.search(value)
    if hexadecimal and len(hexadecimal[0]) >= _LEAST_RANDOM and "/" not in value:
        return not hexadecimal[0].isdigit()
    return not _is_path(value, value, len(value)) and is_random(value, _LEAST_NAMED)


def is_named_as_id(text: str, start: int) -> bool:
    """Whether the words just before it say that it is a hash or an id."""
    return _SPEAKS_OF_ID.regex.search(text[max(0, start - 40) : start]) is not None


def is_random(word: str, least: int) -> bool:
    plain = _HEX.regex.sub("", word)
    parts = _PARTS.regex.findall(plain) if len(set(plain)) >= least // 2 else []
    size = sum(map(len, parts))
    if size < least or 2 * max(map(len, parts)) < least:
        return False
    pieces = [piece.lower() for piece in _PIECE.regex.findall(plain)]
    letters = sum(map(len, pieces))
    common = sum(pair in _COMMON_PAIRS for piece in pieces for pair in pairwise(piece))
    is_strewn = len(_DIGITS.regex.findall(max(parts, key=len))) > 2
    most = _MOST_COMMON_AMONG_DIGITS if is_strewn else _MOST_COMMON
    return 5 * letters >= 2 * size and common < most * (letters - len(parts) / 2)


def _is_path(word: str, text: str, end: int) -> bool:
    if _EXTENSION.regex.match(text, end):
        return True
    folders = [] if "+" in word or "=" in word else word.split("/")[:-1]
    return any(len(name) > 2 and name.isalpha() and name[1:].islower() for name in folders[:2])
