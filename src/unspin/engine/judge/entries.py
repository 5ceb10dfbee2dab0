"""The entries that `allow` writes: a safe name for the person, and a fingerprint that does the matching.

Fingerprints stand in users' files. Whatever changes one, here or in the tables of noise and signs, needs a
new `VERSION`; tests/compatibility pins some.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from unspin.engine.observe.calls import SLEEP, Call
from unspin.engine.observe.edits import written_file
from unspin.engine.observe.failure_lines import FailedTest, error_lines, failed_tests, names_something
from unspin.engine.observe.noise import without_noise
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.shapes import asked_in
from unspin.engine.observe.tools import plans
from unspin.engine.report.safe_names import name_of_call, name_of_exception, name_of_test
from unspin.engine.secrets import masked
from unspin.engine.text import LazyPattern, blurred, digest

VERSION = "v1"
_MOST_TESTS = 40
"""More would swell the state of a run, so they share one entry."""
_READ = 2000
_ENTRY = LazyPattern(r"(?:^| )#(v\d{1,4}):([0-9a-f]{8})$")
_TOKEN = LazyPattern(r"\w+")
_VALUE = LazyPattern(r"\b[^\W\d]*+\d\w*+|'[^'\s]*+'|`[^`\s]*+`")


class Entries(NamedTuple):
    """The entries that would cover one step."""

    widening: list[str]
    """From the exact one to the widest: without the echo of the call, without values too, by subject.

    Where a step has no wider entry, the one before is repeated.
    """
    tests: list[str]
    """One entry for each test that failed. Together they say the same as the exact one."""
    call: str
    """The entry for `ignore_commands`."""

    @property
    def exact(self) -> list[str]:
        return self.tests or self.widening[:1]

    @property
    def is_damaged(self) -> bool:
        return len(self.widening) not in (0, 4)


NO_ENTRIES = Entries([], [], "")


def entries_for(seen: Observation) -> Entries:
    tests = failed_tests(seen.result.text) if seen.failed else []
    call = name_of_call(seen.call)
    if tests:
        names = [f"{len(tests):,} tests"] * 4
    elif seen.failed:
        failure = f"{name_of_exception(seen.result.text) or 'failure'} of {call}"
        names = [failure, f"{failure}, and alike", f"{failure}, and alike", f"refusal of {call}"]
    else:
        subject = "on one file" if _file_of(seen.call) else "with any result"
        names = [
            f"call of {call}",
            *[f"calls of {call} with alike results"] * 2,
            f"calls of {call} {subject}",
        ]
    widening: list[str] = []
    for name, mark in zip(names, fingerprints_of(seen, tests), strict=True):
        widening.append(_entry(name, mark) if mark else widening[-1])
    each = [_entry(name_of_test(test), fingerprint_of_test(test)) for test in tests[: _MOST_TESTS + 1]]
    command = _entry(call, fingerprint_of_call(seen.call)) if seen.call.command else ""
    return Entries(widening, each if len(each) <= _MOST_TESTS else [], command)


def without_secrets(entry: str) -> str:
    """The entry with its name masked, in case that holds a secret after all."""
    name, _, fingerprint = entry.rpartition(" ")
    return f"{masked(name)} {fingerprint}"


def fingerprint_in(entry: str) -> str:
    """The entry's fingerprint with its version, or nothing if the entry is plain text."""
    found = _ENTRY.regex.search(entry.strip()) if "#v" in entry else None
    return f"{found[1]}:{found[2]}" if found else ""


def fingerprints_of(seen: Observation, tests: list[FailedTest]) -> list[str]:
    """The step's fingerprints in the order of `Entries.widening`. One that it lacks is empty."""
    call = seen.call
    if tests:
        return [_fingerprint("tests", sorted(map(fingerprint_of_test, tests))), "", "", ""]
    if not seen.failed:
        file, text = _file_of(call), seen.result.text if seen.plain is None else _decoded(seen.plain)
        # All edits get much the same answer.
        is_edit_of_a_file = call.kind == "edit" and (file or not (call.command or plans(call.tool)))
        alike = ["", ""] if is_edit_of_a_file else _alike(call, text, "answer")
        # Of whole tools, only one that looks things up may be exempted.
        has_subject = file or (call.kind == "read" and not call.command)
        subject = _fingerprint("subject", [call.tool, call.kind, file]) if has_subject else ""
        return [fingerprint_of_call(call), *alike, subject]
    # All that a tool says is its error. A command prints much else.
    named = error_lines(seen.result.text) if call.runs_code or call.command else []
    plain = without_noise("\n".join(["", *named]).encode("utf-8", "replace"), True) if named else seen.plain
    text = _decoded(plain or b"")
    lines = sorted({" ".join(line.split()) for line in text.split("\n")})
    is_named = names_something(text[:_READ] + text[-_READ:])
    # A failure that says nothing is known only by its call.
    exact = _fingerprint("failure", lines if is_named else [*lines, fingerprint_of_call(call)])
    obstacle = _fingerprint(seen.obstacle, [str(seen.obstacle_marks()[0])]) if seen.obstacle else ""
    return [exact, *_alike(call, text, "failure"), obstacle]


def fingerprint_of_test(test: FailedTest) -> str:
    plain = without_noise(test.id.encode("utf-8", "replace"), False)
    return _fingerprint(f"{'error' if test.is_error else 'test'} {name_of_test(test)}", [_decoded(plain)])


def fingerprint_of_call(call: Call) -> str:
    """The call's fingerprint. That of a command is the same in every host's shell tool."""
    if call.command:
        return _fingerprint("command", [SLEEP.regex.sub("sleep", call.script)])
    arguments = call.arguments
    pairs = arguments.items() if isinstance(arguments, dict) else [("", arguments)]
    return _fingerprint("call", [call.tool, *sorted(f"{name} {value}" for name, value in pairs)])


def _file_of(call: Call) -> str:
    return call.path or (written_file(call) if call.kind == "edit" else "")


def _alike(call: Call, text: str, kind: str) -> list[str]:
    """Two fingerprints of the result's words: without those of the call, and also without values."""
    text = "\n".join(dict.fromkeys(text.split("\n")))
    text = text if len(text) <= 2 * _READ else f"{text[:_READ]}\n{text[-_READ:]}"
    asked = set(_TOKEN.regex.findall(_decoded(asked_in(call))))
    own = _TOKEN.regex.sub(lambda found: "" if found[0] in asked else found[0], text)
    source = call.command.last if call.command else call.tool
    fingerprints = []
    for each in (own, _VALUE.regex.sub("", own)):
        words = sorted({"".join(_TOKEN.regex.findall(word)) for word in each.split()} - {""})
        is_telling = kind != "failure" or names_something(" ".join(words))
        fingerprints.append(_fingerprint(f"alike {kind}", [source, " ".join(words)]) if is_telling else "")
    return fingerprints


def _fingerprint(public: str, lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return f"{VERSION}:{digest(blurred(text), digest(public)):08x}"


def _entry(name: str, fingerprint: str) -> str:
    return f"{name} #{fingerprint}"


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "replace")
