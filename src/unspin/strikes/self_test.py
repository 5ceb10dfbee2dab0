"""A self-test of the counting of failures, run once for each version of this code and of Python."""

from __future__ import annotations

import contextlib
import hashlib
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from unspin.errors import Unavailable
from unspin.strikes.ledger import Ledger

_STRIKE = b'{"kind": "strike", "check": "a", "note": "", "at": "2026-01-01T00:00:00+00:00"}'
_REFUSED = "a refusal to count"


class _Case(NamedTuple):
    name: str
    records: str
    """Entries to append, each as `kind name`, with commas between."""
    expected: str
    """Each check as `name=failures in a row`, with `!` if it is stopped."""
    start: bytes = b""
    """What the ledger holds at first."""


_CASES = (
    _Case("an empty ledger has no checks", "", ""),
    _Case("one failure is no stop", "strike a", "a=1"),
    _Case("the second failure in a row is a stop", "strike a,strike a", "a=2!"),
    _Case("a third failure leaves it stopped", "strike a,strike a,strike a", "a=3!"),
    _Case("a pass ends the count", "strike a,pass a,strike a", "a=1"),
    _Case("a reset lifts a stop", "strike a,strike a,reset a", "a=0"),
    _Case("a check can be stopped again", "strike a,strike a,reset a,strike a,strike a", "a=2!"),
    _Case("each check has its own count", "strike a,strike b", "a=1 b=1"),
    _Case("another check's pass changes nothing", "strike a,pass b,strike a", "a=2! b=0"),
    _Case("letter case is ignored in names", "strike Lint,strike LINT", "Lint=2!"),
    _Case("whitespace is ignored in names", "strike a:b,strike  a :\tb ", "a:b=2!"),
    _Case("entries of an earlier process count", "strike a", "a=2!", _STRIKE + b"\n"),
    _Case("a byte-order mark is read past", "strike a", "a=2!", b"\xef\xbb\xbf" + _STRIKE + b"\n"),
    _Case("CRLF and blank lines are read past", "strike a", "a=2!", b"\r\n" + _STRIKE + b"\r\n\r\n"),
    _Case("a missing last newline joins no entries", "strike a", "a=2!", _STRIKE),
    _Case("a torn line is refused", "strike a", _REFUSED, _STRIKE[:30] + b"\n"),
    _Case("a merge marker is refused", "", _REFUSED, b"<<<<<<< HEAD\n" + _STRIKE + b"\n"),
    _Case("an unknown kind is refused", "", _REFUSED, _STRIKE.replace(b"strike", b"skip") + b"\n"),
)


class CaseResult(NamedTuple):
    name: str
    fault: str | None


def run_self_test() -> list[CaseResult]:
    """Run every case on a scratch ledger. A marker file records that all have passed."""
    try:
        with tempfile.TemporaryDirectory(prefix="unspin-scratch-", ignore_cleanup_errors=True) as folder:
            results = [
                CaseResult(case.name, _fault(case, Path(folder, f"{number}.jsonl")))
                for number, case in enumerate(_CASES)
            ]
    except OSError as error:
        raise Unavailable(f"the self-test cannot write in the temp folder: {error.strerror}") from None
    with contextlib.suppress(OSError):  # Without its marker the test only runs again.
        if any(result.fault for result in results):
            _marker().unlink()
        else:
            _marker().touch(exist_ok=False)
    return results


def require_passed(results: list[CaseResult]) -> None:
    if failed := [result for result in results if result.fault]:
        raise Unavailable(
            f"counting is broken, so nothing is counted. The self-test failed {len(failed)} of its "
            f'{len(results)} cases, first "{failed[0].name}" ({failed[0].fault}). '
            "Install unspin again, then run `unspin self-test`."
        )


def tested_ledger(path: str | None) -> Ledger:
    """The ledger for a command, once the self-test has passed on this machine."""
    try:
        tested = _marker().exists()
    except OSError:
        tested = False
    if not tested:
        require_passed(run_self_test())
    return Ledger(path)


def _fault(case: _Case, path: Path) -> str | None:
    path.write_bytes(case.start)
    try:
        found = _counts(case, Ledger(str(path)))
    except Unavailable as error:
        found = _REFUSED if case.expected == _REFUSED and path.read_bytes() == case.start else str(error)
    except Exception as error:  # Broken code can raise anything, and the answer must still come in words.
        found = repr(error)
    if not path.read_bytes().startswith(case.start):
        return "earlier entries were changed"
    return None if found == case.expected else f"expected {case.expected or 'none'}, got {found or 'none'}"


def _counts(case: _Case, ledger: Ledger) -> str:
    for number, record in enumerate(filter(None, case.records.split(","))):
        kind, _, name = record.partition(" ")
        ledger.append(kind, name, f"cause {number}")
    tally = Ledger(ledger.path).read()  # As the next process would find it.
    return " ".join(f"{check.name}={len(check.strikes)}{'!' * check.stopped}" for check in tally)


def _marker() -> Path:
    digest = hashlib.sha256(sys.version.encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return Path(tempfile.gettempdir(), f"unspin-self-test-{digest.hexdigest()[:16]}.ok")
