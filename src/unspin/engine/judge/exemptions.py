"""Calls that the policy ignores and findings that it expects."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from unspin.engine.judge.entries import (
    VERSION,
    fingerprint_in,
    fingerprint_of_call,
    fingerprint_of_test,
    fingerprints_of,
)
from unspin.engine.observe.calls import Call
from unspin.engine.observe.failure_lines import failed_tests, names_something
from unspin.engine.observe.noise import without_noise
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.outcomes import telling_lines
from unspin.engine.policy import Policy
from unspin.engine.text import LazyPattern

_CALL = "$ "
_NAMING_SIGNS = ("failed-test", "failed-line", "tap", "error-line", "exception", "system-error")
_LONGEST_LINE = 10_000
_NO_PROGRAM = LazyPattern(r"(?:export |env )?(?>(?:\w+=\S*+ *)*)[\s*]*")
_SPACE_BESIDE_A_SIGN = LazyPattern(r"(?<!\w) | (?!\w)")


class _Expected(NamedTuple):
    fingerprints: set[str]
    texts: list[str]
    calls: list[str]


def is_ignored(call: Call, policy: Policy) -> bool:
    if policy.ignore_tools and any(_matches(name.lower(), call.tool.lower()) for name in policy.ignore_tools):
        return True
    patterns = policy.ignore_commands if call.command else ()
    return bool(patterns) and any(
        fingerprint == fingerprint_of_call(call)
        if (fingerprint := fingerprint_in(pattern))
        else _matches(pattern.strip(), call.text.strip())
        for pattern in patterns
    )


def is_expected(seen: Observation, policy: Policy) -> bool:
    """Whether the step is expected as a whole, or every failure that it names is."""
    call, expected = seen.call, _by_kind(tuple(policy.expected))
    tests = failed_tests(seen.result.text) if seen.failed else []
    if expected.fingerprints and not expected.fingerprints.isdisjoint(fingerprints_of(seen, tests)):
        return True
    others = (test for test in tests if fingerprint_of_test(test) not in expected.fingerprints)
    if tests and _are_named((test.line for test in others), expected.texts):
        return True
    if seen.failed and (lines := _failure_lines(seen.result.text)):
        # These are only the lines near both ends, so they may leave out some of the tests.
        return set(lines).isdisjoint(test.line for test in tests) and _are_named(lines, expected.texts)
    named = (call.text if call.command else call.tool).strip()
    return any(_matches(pattern, named) for pattern in expected.calls)


def fault_of(entry: str) -> str:
    """Why this entry of `expected` exempts nothing, if it does not."""
    if fingerprint := fingerprint_in(entry):
        return "" if fingerprint.startswith(f"{VERSION}:") else "is from another release of unspin"
    if entry.startswith(_CALL):
        is_general = bool(_NO_PROGRAM.regex.fullmatch(entry[len(_CALL) :].strip()))
    else:
        is_general = not names_something(_plain(entry))
    return "is too general to name a failure" * is_general


@lru_cache(maxsize=8)
def _by_kind(entries: tuple[str, ...]) -> _Expected:
    texts = [entry for entry in entries if not (fingerprint_in(entry) or fault_of(entry))]
    return _Expected(
        set(filter(None, map(fingerprint_in, entries))),
        [_plain(text) for text in texts if not text.startswith(_CALL)],
        [text[len(_CALL) :].strip() for text in texts if text.startswith(_CALL)],
    )


def _failure_lines(text: str) -> list[str]:
    """The lines that a person would take to name what failed."""
    signed = [(sign.name, line) for sign, line in telling_lines(text) if sign.means]
    for name in _NAMING_SIGNS:
        if lines := [line for sign, line in signed if sign == name]:
            return lines
    return [line for _, line in signed] or text.strip().splitlines()[-1:]


def _plain(line: str) -> str:
    """Without noise, and with a space only where it parts two words."""
    # Runners cut the reason after a test's name to the width of the terminal.
    line = line.partition(" - ")[0] if line.startswith("FAILED ") else line
    data = without_noise(f"\n{line[:_LONGEST_LINE]}".encode("utf-8", "replace"), failed=True)
    return _SPACE_BESIDE_A_SIGN.regex.sub("", " ".join(data.decode("utf-8", "replace").split()))


def _are_named(lines: Iterable[str], texts: list[str]) -> bool:
    return all(any(_is_part_of(text, line) for text in texts) for line in map(_plain, lines))


def _is_part_of(text: str, line: str) -> bool:
    if "*" in text:
        return _matches(f"*{text}*".replace(" ", ""), line.replace(" ", ""))
    # Neither end of the text may fall between two characters of one word.
    whole = r"(?:(?<!\w)|(?!\w))"
    return text in line and re.search(f"{whole}{re.escape(text)}{whole}", line) is not None


def _matches(pattern: str, text: str) -> bool:
    first, *rest = pattern.split("*")
    if not rest or not text.startswith(first):
        return text == pattern
    position = len(first)
    for part in rest[:-1]:
        position = text.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return text.endswith(rest[-1], position)
