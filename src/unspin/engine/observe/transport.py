"""Whether a failure is one of the network, a quota or a login, and whether a retry could help.

A number counts only in the wording of an HTTP status, and nothing counts on a line that merely quotes it,
such as source code or the title of a test.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from unspin.engine.patterns.pattern import Pattern, Table
from unspin.engine.patterns.transport_signs import (
    DECISIVE_SIGNS,
    HOST_OUTAGE,
    MONEY_SIGN,
    NAMES_A_RESET,
    QUOTA_SIGNS,
    REFUSALS,
    SIGNS,
    FaultKind,
    Meaning,
)
from unspin.engine.text import LazyPattern, without_terminal_codes

TAIL = 8000
"""Only this many characters at the end of a text are read."""


class Fault(NamedTuple):
    kind: FaultKind
    name: str
    """Such as `rate-limit` or `http-503`."""
    line: str = ""
    """The line that shows it, not yet masked."""

    @property
    def worth_a_retry(self) -> bool:
        return self.kind in ("passing", "unreachable")

    @property
    def passes_with_time(self) -> bool:
        """Whether it is an outage or a usage limit, unlike a refused login or an empty balance."""
        return self.worth_a_retry or self.name in ("usage-limit", "daily-quota")


_DECISIVE = Table(DECISIVE_SIGNS, "limit|cert|credit|usage|api|quota|auth|your|login|day")
_SIGNS = Table(SIGNS, "connect|rate|request|time|resol|enotfound|close|unable to")
_STATUS_KINDS: dict[int, FaultKind] = {
    401: "login",
    402: "quota",
    **dict.fromkeys((408, 429, 500, 502, 503, 504, *range(520, 525), 529), "passing"),
}
_TELLING_STATUS = LazyPattern("|".join(map(str, [*_STATUS_KINDS, 403])))
_ANY_STATUS = LazyPattern(r"[45]\d\d")
_STATUS = LazyPattern(
    r"(?:\bhttp(?:/[\d.]{1,3})?(?: error| status)?:? |returned error: |\berror code:? |\bapi error:? \(?"
    r"|\brequest rejected \(|^ {2}status: (?=\d{3},?$)|\bapi_error_status\W{1,4}"
    r"|\blast error: |^(?=\d{3} \{\"(?:type|error)\")"
    r"|(?:client|server) error '|npm (?:error|err!) code e|\btoo many (?=\d{3} error)"
    r"|\b(?:unexpected|last|returned|with|got|response) status(?: code)?:? |\bstatus[ _]?code\W{1,4}"
    r"|[\"']status\\?[\"']: ?|\berror\W{1,12}code\W{1,4}"
    r"|\b(?:anthropic|openai)\.\w{1,30}error: )([45]\d\d)(?!\w|[.,:]\d)"
    r"|(?<![\w.:/-])([45]\d\d)(?:[ :]{1,2}\(?(?:too many requests|service (?:temporarily )?unavailable"
    r"|bad gateway|gateway time-?out|internal server error|request time-?out|unauthori[sz]ed|forbidden"
    r"|payment required|bad request|(?:client|server) error:|unavailable\.|overloaded)"
    r"| [^\n]{0,400}\(path: /)"
)
_ERROR_CODE = LazyPattern(r"""(?:error|code|type|reason|status)\\?["']: ?\\?["']([\w./:#-]{1,200}+)\\?["']""")

_ASSERTION_LINES = 8
_FAILED_ASSERTION_HINTS = ("assert", "expect")
_FAILED_ASSERTION = LazyPattern(
    r"(?m)assertion(?:failed)?error|assertion (?:`[^\n]{0,80}` )?failed|^e {1,12}assert | - assert "
    r"|expect\(received\)|^[ \t]{0,40}expected ?:"
)
_QUOTING_LINE = LazyPattern(
    r"[\s>]*+(?:\d++ ?[|→\t]|[\w./-]+\.[a-z]{1,4}:\d++:\s{2}|[✓✔✗✘\xd7✕●↓#]|//"
    r"|(?:not )?ok \d|--- (?:fail|pass)"
    r"|(?:pass|fail)(?:ed)? ++\S+ >|(?:assert|raise|except|def|class|import|return|throw|elif|if)\b"
    r"|(?:self\.assert|expect\(|it\(|test\(|describe\())"
)
_TEST_NAME = LazyPattern(r"\btest_\w++(?:\[[^\]]{0,200}\])?")


def classify_failure(text: str, *, status: int | None = None, presumed: Fault | None = None) -> Fault | None:
    """The fault that the end of a failure's text shows, if any.

    Whoever holds the exception can pass its HTTP `status`, and the fault `presumed` if the text is silent.
    """
    tail = without_terminal_codes(text[-TAIL:])
    lowered = tail.lower()
    found = _decisive(lowered)
    if found is None:
        found = _last(lowered) if status is None else _of_status(status, lowered.rstrip().count("\n"))
        is_refusal = (shown := found or presumed) is not None and shown.name in REFUSALS
        found = _spent_quota(lowered, is_refusal) or found
    if found is None:
        return presumed
    if found.kind is None or (status is None and _ends_in_failed_assertion(lowered, found.line)):
        return None
    return Fault(found.kind, found.name, tail.split("\n")[found.line].strip())


def classify_host_error(text: str, status: int | None = None) -> Fault | None:
    """`classify_failure` for the words with which an agent's host gave up on its model."""
    lowered = text[-TAIL:].lower()
    fault = classify_failure(text, status=status)
    if fault and fault.kind == "quota" and NAMES_A_RESET.regex.search(lowered):
        return fault if fault.passes_with_time else fault._replace(name="usage-limit")
    if fault or status or _decisive(lowered) or _STATUS.regex.search(lowered):
        return fault
    return Fault("passing", "outage") if HOST_OUTAGE.regex.search(lowered) else None


def kind_of_host_error(text: str, status: int | None = None) -> str:
    """The kind of a host's error: `limit` or `outage`, which pass with time, or else `other`."""
    fault = classify_host_error(text, status)
    return "other" if not (fault and fault.passes_with_time) else "outage" if fault.worth_a_retry else "limit"


class _Found(NamedTuple):
    line: int
    rank: int
    """Among finds on one line, the highest decides."""
    kind: FaultKind | None
    name: str


def _of_status(status: int, line: int) -> _Found:
    return _Found(line, 1, _STATUS_KINDS.get(status), f"http-{status}")


def _decisive(lowered: str) -> _Found | None:
    return _first_of(_DECISIVE.rows_with(_DECISIVE.hints_in(lowered)), lowered)


def _first_of(signs: Iterable[Pattern[Meaning]], lowered: str, *, codes_only: bool = False) -> _Found | None:
    for sign in signs:
        for number in _lines_with(sign, lowered, codes_only=codes_only):
            return _Found(number, 0, sign.means.kind, sign.name)
    return None


def _spent_quota(lowered: str, is_refusal: bool) -> _Found | None:
    if is_refusal:
        return _first_of((*QUOTA_SIGNS, MONEY_SIGN), lowered)
    has_keys = '":' in lowered or "':" in lowered
    return _first_of(QUOTA_SIGNS, lowered, codes_only=True) if has_keys else None


def _last(lowered: str) -> _Found | None:
    finds = [
        _Found(number, -order, sign.means.kind, sign.name)
        for order, sign in enumerate(_SIGNS.rows_with(_SIGNS.hints_in(lowered)))
        for number in _lines_with(sign, lowered)
    ]
    # Another status, such as 404, matters only where it overrules something.
    if finds or _TELLING_STATUS.regex.search(lowered):
        for number, line in enumerate(lowered.split("\n")):
            if _ANY_STATUS.regex.search(line) and (match := _STATUS.regex.search(line)) and not _quotes(line):
                finds.append(_of_status(int(match[1] or match[2]), number))
    finds.sort(key=lambda found: found[:2])
    # A client's "Connection error." only wraps the error before it, which has the telling name.
    if finds and finds[-1].name == "no-connection":
        wrapped = [found.name for found in finds if found.name.startswith(("connection-", "cut-", "name-"))]
        return finds[-1]._replace(name=wrapped[-1]) if wrapped else finds[-1]
    return finds[-1] if finds else None


def _lines_with(sign: Pattern[Meaning], lowered: str, *, codes_only: bool = False) -> Iterator[int]:
    hints = [hint for hint in sign.hints if hint in lowered]
    if not hints or (sign.means.unless and sign.means.unless.regex.search(lowered)):
        return
    for number, line in enumerate(lowered.split("\n")):
        if any(hint in line for hint in hints) and not _quotes(line):
            said = _TEST_NAME.regex.sub("", line).rstrip() if "test_" in line else line.rstrip()
            said = "|".join(_ERROR_CODE.regex.findall(said)) if codes_only else said
            if sign.found(said):
                yield number


def _quotes(line: str) -> bool:
    return _QUOTING_LINE.regex.match(line) is not None


def _ends_in_failed_assertion(lowered: str, line: int) -> bool:
    """Whether the fault on this line is part of a failed assertion, or comes before one."""
    rest = lowered.split("\n", max(0, line - _ASSERTION_LINES))[-1]
    hinted = any(hint in rest for hint in _FAILED_ASSERTION_HINTS)
    return hinted and _FAILED_ASSERTION.regex.search(rest) is not None
