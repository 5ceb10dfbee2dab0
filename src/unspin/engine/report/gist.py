"""The line of a failure that says most: the first real error, not the summary after it."""

from __future__ import annotations

from unspin.engine.observe.outcomes import hints_in, sign_on
from unspin.engine.patterns.errors import AFTERWORD, FAILED_TEST, FINDING
from unspin.engine.patterns.signs import JSON_FAILURE

# The signs that name an error, those that name what failed, and those that count. Any other says least.
_RANKS = (
    ("exception", "error-line", "system-error", "go-compiler", "curl", "crash", "apt", "http", "git"),
    ("traceback", "failed-line", "failed-test", "tap", "make"),
    ("counted-failures", "part-failed"),
)
_LEAST = len(_RANKS)
_LONGEST_LINE = 500


def first_error(text: str) -> str:
    """The line that names the error, if any. An exception that ended the program outranks its log."""
    lines, hints = [line.strip() for line in text.split("\n") if line.strip()], hints_in(text.lower())
    ranks = [_rank(line, hints) for line in lines]
    best = min(ranks, default=_LEAST + 1)
    if best > _LEAST:
        return ""
    if ranks[-1] == 0 and "Traceback (most recent call last):" in lines:
        return lines[-1]
    place = ranks.index(best)
    goes_on = lines[place].endswith(":") or "expect(received)" in lines[place]
    return " ".join(lines[place : place + (3 if goes_on else 1)])


def _rank(line: str, hints: list[str]) -> int:
    said, sign = line[:_LONGEST_LINE].lower(), sign_on(line, hints)
    if sign is None:
        is_error = JSON_FAILURE.found(said) if said.startswith("{") else FINDING.found(said)
        return 0 if is_error else _LEAST + 1
    if not sign.means:
        return _LEAST + 1
    if AFTERWORD.found(said):
        return _LEAST
    if FAILED_TEST.found(said):
        return 1
    return next((rank for rank, names in enumerate(_RANKS) if sign.name in names), _LEAST)
