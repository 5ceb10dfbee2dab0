"""Finding hexadecimal keys. They look like hashes and ids, so only their context gives them away."""

from __future__ import annotations

from collections.abc import Iterator

from unspin.engine.secrets.named_values import Span
from unspin.engine.secrets.random_words import is_named_as_id
from unspin.engine.text import LazyPattern

_HEX = LazyPattern(
    r"(?ai)(?<![\w.-])(?:0x)?([\da-f]{8}(?:(?:-[\da-f]{4}){4}[\da-f]{8}|[\da-f]{12,}+))(?![\w-])"
)
_ADDRESS = LazyPattern(r"""(?:://|\b(?:GET|POST|PUT|PATCH|DELETE|HEAD|url:) /|/api/|/v\d+/)[^\s"'<>]*$""")
_FOR_A_KEY = LazyPattern(
    r"(?i)key|token|secret|hook|auth|ping|push|trigger|reset|invit|verif|confirm|private|ingest|heartbeat|feed"
    r"|^(?:v?\d[\d.]*|api)$"
)
_FOR_A_HASH = LazyPattern(
    r"(?i)/(?:commits?|blobs?|tree|raw|blame|compare|archive|tarball|resolve|objects|packages|sha\d*|\+|-)/"
    r"|^://$|github|gitlab|bitbucket|gravatar|notion|(?:id|[/.][\da-f]{2})/$"
)
_NEXT_TO_A_FILE = LazyPattern(r"\.(?!json|xml|ics|git)\w|/[\w./-]{0,200}\.(?:png|jpe?g|gif|svg|js|css)\b")
_ABOUT_HASHES = LazyPattern(r"(?i)md5|hash|sum\b|digest|etag|trace|expected|assert|cache|\bids?\b|_id")
_ABOUT_ACCESS = LazyPattern(
    r"(?i)\b(?:40[13]|auth|unauthori[sz]ed|forbidden|credentials?|login|secret_id|wallet)\b"
)
_HASH_LENGTHS = (40, 64)
_USUAL_KEY = 32
_LEAST_DIGITS = 8
"""A key has at least this many different digits."""
_LEAD = 300


def hex_keys(text: str) -> Iterator[Span]:
    """The spans of the hexadecimal keys in the text."""
    for found in _HEX.regex.finditer(text):
        word, (start, end) = found[1], found.span(1)
        if word.isdigit() or len(set(word)) < _LEAST_DIGITS:
            continue
        lead = text[max(0, start - _LEAD) : start]
        if not lead.endswith("/"):
            is_key = _is_key_in_text(text, start, end)
        elif address := _ADDRESS.regex.search(lead):
            is_key = _is_key_in_path(address[0], word) and not _NEXT_TO_A_FILE.regex.match(text, end)
        else:
            is_key = False
        if is_key:
            yield start, end


def _is_key_in_text(text: str, start: int, end: int) -> bool:
    """A UUID, or a word as long as a commit or a digest, needs words about access on its line."""
    lead = text[max(0, start - 80) : start].rpartition("\n")[2]
    # A list of checksums has two spaces or a star before each file.
    if lead.endswith(("@", "#")) or text.startswith(("  ", " *", "/"), end) or is_named_as_id(text, start):
        return False
    line = lead + text[end : end + 60].partition("\n")[0]
    if "-" in text[start:end] or end - start in _HASH_LENGTHS or lead.endswith("0x"):
        return _ABOUT_ACCESS.regex.search(line) is not None
    return not _ABOUT_HASHES.regex.search(line)


def _is_key_in_path(address: str, word: str) -> bool:
    folder = address[:-1].rpartition("/")[2]
    # A commit stands deep in a path, below its owner and its repository. An id follows a plural.
    is_commit = len(word) == _HASH_LENGTHS[0] and address.count("/") > 4
    may_be_id = "-" in word or is_commit or (len(word) != _USUAL_KEY and folder.endswith("s"))
    return bool(_FOR_A_KEY.regex.search(folder)) or not (may_be_id or _FOR_A_HASH.regex.search(address))
