"""The failed tests and error lines in an output, which identify a failure in users' `expected` entries."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.observe.outcomes import hints_in, sign_on
from unspin.engine.patterns.errors import AFTERWORD, FINDING
from unspin.engine.patterns.failed_tests import FAILED_TESTS
from unspin.engine.text import LazyPattern

_LONGEST_LINE = 500
_MOST_LINES = 200
_MOST_LINES_OF_TESTS = 10_000
# These count failures or pass one on, and read the same whatever failed.
_SUMMING_UP = ("counted-failures", "part-failed", "exit-status", "make", "summary", "node-crash", "fixable")
_GENERAL_WORDS = frozenset(
    "assert assertionerror bash call code command critical e err error errors exception exit exited fail "  # noqa: SIM905
    "failed failure failures fatal last line most not npm ok panic recent sh status test tests traceback "
    "warning with zsh bin usr".split()
)
# `KeyError` may be all that a person has to say. `KeyError:` has lost what followed.
_WORD = LazyPattern(r"(?i)\b\w*(?:error|exception):|\b\d\d?\b|(\w+)")


class FailedTest(NamedTuple):
    id: str
    name: str
    """The part of the id that is a name in code, if any is."""
    line: str
    is_error: bool
    """Whether the runner reports an error, such as in a fixture, rather than a failed assertion."""


def failed_tests(text: str) -> list[FailedTest]:
    """Each failed test once, in the order of the output. Empty if too many lines would have to be read."""
    lowered = text.lower()
    rows = [row for row in FAILED_TESTS if row.hinted(lowered)]
    hints = {hint for row in rows for hint in row.hints}
    numbers = _lines_with(hints, lowered, _MOST_LINES_OF_TESTS)
    lines = text.split("\n") if numbers else []
    tests: dict[tuple[str, bool], FailedTest] = {}
    for number in numbers:
        line = lines[number].strip()[:_LONGEST_LINE]
        for row in rows:
            if row.hinted(line.lower()) and (found := row.regex.match(line)):
                name, is_error = found.groupdict().get("name") or "", bool(found.groupdict().get("error"))
                tests[found["id"], is_error] = FailedTest(found["id"], name, line, is_error)
                break
    return list(tests.values())


def error_lines(text: str) -> list[str]:
    """The lines that say what went wrong. Empty if there are too many, or if they name no cause."""
    hints = hints_in(lowered := text.lower())
    if not (numbers := _lines_with(set(hints), lowered, _MOST_LINES)):
        return []
    lines = text.split("\n")
    signs = {number: sign_on(lines[number].strip(), hints) for number in numbers}
    named = [
        " ".join(lines[number : number + 1 + lines[number].rstrip().endswith(":")])
        for number, sign in signs.items()
        if sign and sign.means and sign.name not in _SUMMING_UP and not _is_afterword(lines[number])
    ]
    if not any(map(names_something, named)):
        return []
    findings = (line for line in lines[-_MOST_LINES:] if FINDING.found(line.strip()[:_LONGEST_LINE].lower()))
    return [line.strip()[:_LONGEST_LINE] for line in dict.fromkeys([*named, *findings])]


def names_something(text: str) -> bool:
    """Whether the text has a word other than those common to all failures, such as `error`."""
    words = filter(None, (found[1] for found in _WORD.regex.finditer(text)))
    return any(word.strip("_") and word.lower() not in _GENERAL_WORDS for word in words)


def _is_afterword(line: str) -> bool:
    return AFTERWORD.found(line.strip()[:_LONGEST_LINE].lower())


def _lines_with(hints: set[str], lowered: str, most: int) -> list[int]:
    """The numbers of the lines that hold a hint. Empty if there are more than `most`."""
    numbers = set()
    for hint in hints:
        number = end = 0
        while (start := lowered.find(hint, end)) >= 0:
            number += lowered.count("\n", end, start)
            numbers.add(number)
            if len(numbers) > most:
                return []
            if (end := lowered.find("\n", start)) < 0:
                break
    return sorted(numbers)
