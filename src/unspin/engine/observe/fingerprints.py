"""A result as a set of line checksums, without times, ids and other noise, and ignoring order and spacing."""

from __future__ import annotations

from zlib import crc32

from unspin.engine.observe import noise
from unspin.engine.observe.calls import Call
from unspin.engine.text import LazyPattern

Lines = set[int]

_SPACING = b" \t\r"
_QUESTION_FIELDS = ("query", "q", "pattern", "search", "search_term", "keywords")
_MOST_LINES = 2000
_LONG_FILE = 2000
_EDIT_ERROR = LazyPattern(r"(?:[^\n]{0,12}\n)?[^\n`]*")

# What a build prints on its way depends on its caches, so it is no part of the failure.
_BUILD_PROGRESS = (
    *(b"Building", b"Checking", b"Collecting", b"Compiling", b"Downloaded", b"Downloading", b"Fetching"),
    *(b"Finished", b"Installing", b"Processing", b"Requirementalready", b"Running", b"Usingcached"),
    *(b"--Check", b"--Detecting", b"--The", b"cc-", b"clang-", b"g++-", b"gcc-", b"Time:", b"Start"),
)
_COMPARISON_HINTS = ("ssert", "xpected", "eceived", "ctual", "left", "want")
_COMPARISON = LazyPattern(
    r"\n(?:E )?[ \t]{0,20}+(?:assert |AssertionError: |Failed asserting "
    r"|(?:[Ee]xpected|[Rr]eceived|[Aa]ctual|left|right|want|got)(?: \w{1,10})? {0,4}:)[^\n]*"
)
_COMPARISON_IN_A_LINE = LazyPattern(r" (?:but was|but got|want):? [^\n]*| got [^\n]{1,80}?(?=,? want )")


def lines_of_success(call: Call, text: str) -> tuple[Lines, bytes | None]:
    """The line checksums, and the text without noise. Nothing in a file is noise; a long one gives None."""
    if call.kind == "read" and (call.path or call.command) and not _shows_live_state(call):
        data = _encoded(text)
        return _hashed(_split(data)), data if len(data) < _LONG_FILE else None
    if isinstance(call.arguments, dict) and not call.command:
        text = _without_echo(call.arguments, text)
    data = _encoded(text)
    plain = noise.without_noise(data, failed=False)
    lines = _hashed(_split(plain))
    # A tool that creates one thing after another may answer with nothing but the new id.
    return lines if lines or call.command else _hashed(_split(data)), plain


def lines_of_failure(call: Call, text: str) -> tuple[Lines, Lines, bytes]:
    """The lines that make up the failure, all lines, and the text without noise."""
    if call.kind == "edit" and not call.command:
        # The rest repeats the text that was not found, which differs with each guess.
        text = f"{call.path} {_EDIT_ERROR.regex.findall(text, 0, 300)[0]}"
    plain = noise.without_noise(_encoded(text), failed=True)
    lines = _split(plain)
    if any(hint in text for hint in _COMPARISON_HINTS):
        # A test of times or ids that gets nearer to its expected value is making progress.
        found = _COMPARISON.regex.findall(f"\n{text}")
        if " but " in text or " want" in text:
            found += _COMPARISON_IN_A_LINE.regex.findall(text)
        compared = "\n".join(found)
        lines += _split(noise.without(noise.IN_COMPARISONS, _encoded(compared)))
    return _hashed([line for line in lines if not line.startswith(_BUILD_PROGRESS)]), _hashed(lines), plain


def fingerprint_of(lines: Lines) -> int:
    return sum(lines) & 0xFFFFFFFFFF


def _shows_live_state(call: Call) -> bool:
    """Whether the command prints times and process ids, not a file. Stored fingerprints rely on this."""
    return call.command is not None and call.text.startswith(("date", "ps ", "free", "df"))


def _without_echo(arguments: dict[str, object], text: str) -> str:
    for name in _QUESTION_FIELDS:
        question = arguments.get(name)
        if isinstance(question, str) and question and (start := text.find(question, 0, 400)) >= 0:
            return text[:start] + text[start + len(question) :]
    return text


def _encoded(text: str) -> bytes:
    return b"\n" + text.encode("utf-8", "replace")


def _split(data: bytes) -> list[bytes]:
    if data.startswith((b"{", b"["), 1):
        data = data.replace(b"{", b"\n").replace(b"}", b"\n")
    return data.translate(None, _SPACING).split(b"\n")


def _hashed(lines: list[bytes]) -> Lines:
    hashes = set(map(crc32, lines))
    hashes.discard(0)
    return hashes if len(hashes) <= _MOST_LINES else {*sorted(hashes)[:_MOST_LINES], sum(hashes) & 0xFFFFFFFF}
