"""Whether a step worked, failed, was refused or is still running."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from unspin.engine.events import Step
from unspin.engine.observe.calls import Call
from unspin.engine.observe.tools import plans
from unspin.engine.observe.wrappers import Result, inner_text
from unspin.engine.patterns import signs
from unspin.engine.patterns.pattern import Pattern, Table
from unspin.engine.text import LazyPattern

# For these programs exit code 1 is an answer: no match, or a difference.
_ASKING_PROGRAMS = frozenset(
    {"[", "[[", "ack", "ag", "cmp", "diff", "egrep", "fgrep", "git", "grep", "lsof", "pgrep", "rg", "test"}
    | {"type", "which", "zgrep"}
)
_HEAD = 1000
_TAIL = 2000
_SHORT = 600
_LAST_LINES = 200
_LEAST_FINDING = 20
_MOST_LINES = 40
_LONGEST_LINE = 500
_LOGGED = ("exception", "error-line", "failed-line", "traceback")
_TALLIES = ("failed-test", "part-failed", "passed")
_SUMMARIES = (*_TALLIES, "counted-failures", "exit-status", "part-passed")
_ONLY_TESTS = LazyPattern(r"(?:cd \S+ && )?[^;&|\n]{0,60}?test\b[^;&\n]*+(?:&1[^;&\n]*+)?")
_RUNNING = Table([signs.RUNNING], "ing")
_SIGNS = Table(signs.SIGNS, "error|fail|not|no |fix|http|exit|code|status: |40|exception")


def has_failed(step: Step, call: Call, result: Result) -> bool:
    code = result.exit_code if step.exit_code is None else step.exit_code
    command = call.command
    if code == 1 and command and _is_an_answer(call, result.text):
        return False
    if code or step.error or result.rejected:
        return True
    if not result.text:
        return False
    if code == 0 and (command.exit_tells if command else call.kind == "edit"):
        return call.runs_code and _is_http_error(result.text)
    if call.runs_code:
        return _run_failed(call, result.text)
    if command:
        return (code != 0 or len(result.text) < _SHORT) and _has_own_error(
            result.text, command.last == "git" or call.text.startswith("git ")
        )
    return _tool_failed(call, result.text)


def is_running(step: Step, call: Call, result: Result) -> bool:
    if result.running:
        return True
    text = result.text
    if call.kind == "edit" or plans(call.tool) or (call.path and not call.pauses):
        return False
    if step.exit_code not in (None, 0, -1) or result.exit_code not in (None, 0, -1):
        return False
    if len(text) > _SHORT:
        # A deployment's state stands at the start of its JSON, and an agent may rightly poll it for long.
        if text[0] == "{" and signs.BUSY_STATE.regex.search(text[:_SHORT].lower()):
            return True
        if call.kind == "read" or (step.exit_code == 0 and not call.pauses):
            return False
        text = f"{text[:150]}\n{text[-450:]}"
        return "still running" in text or "no new output" in text  # As OpenHands and OpenClaw say it.
    lowered = text.lower()
    hints = _RUNNING.hints_in(lowered)
    return bool(hints) and any(
        hint in line and signs.RUNNING.regex.search(line) for line in lowered.split("\n") for hint in hints
    )


def has_ended(result: Result) -> bool:
    """Whether the result of a poll says that the job has ended."""
    return signs.ENDED.found(result.text[-_SHORT:].lower())


def fails_as_pending(result: Result) -> bool:
    """Whether a failure only says that a job is not finished, as that of `gh pr checks` does."""
    return signs.PENDING.found(result.text[-_HEAD:].lower())


def claims_no_success(text: str) -> bool:
    """Whether a script that did not fail printed findings, rather than word that all is well.

    A benchmark is neither: its findings are timings, which the fingerprint drops.
    """
    tail = text[-_HEAD:].lower()
    if signs.BAD_NEWS.regex.search(tail):
        return True
    is_silent = len(text) < _LEAST_FINDING
    return not (is_silent or signs.GOOD_NEWS.regex.search(tail) or signs.MEASUREMENT.regex.search(tail))


def telling_lines(text: str) -> Iterator[tuple[Pattern[bool], str]]:
    """The lines near both ends that show a failure or a success, last first, each with its row of `SIGNS`."""
    ends = text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n{text[-_TAIL:]}"
    for line, hints in islice(_hinted_lines(ends), _MOST_LINES):
        if sign := sign_on(line, hints):
            yield sign, line


def hints_in(lowered: str) -> list[str]:
    return _SIGNS.hints_in(lowered)


def sign_on(line: str, hints: list[str]) -> Pattern[bool] | None:
    """The first row of `SIGNS` that matches a stripped line. `hints` are those found in the whole text."""
    said = line[:_LONGEST_LINE].lower()
    held = [hint for hint in hints if hint in said]
    return _first_sign(said, *held) if held else None


@lru_cache(maxsize=128)
def _first_sign(said: str, *hints: str) -> Pattern[bool] | None:
    return next((sign for sign in _SIGNS.rows_with(hints) if sign.regex.search(said)), None)


def _hinted_lines(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each line that holds a hint, last first. The last few usually decide, so the rest is searched later."""
    cut = max(text.rfind("\n", 0, -_LAST_LINES), 0) if len(text) > 3 * _LAST_LINES else 0
    for part in (text[cut:], text[:cut]):
        if part and (hints := hints_in(lowered := part.lower())):
            lines = part.split("\n")
            for number in _lines_holding(hints, lowered):
                yield lines[number].strip(), hints


def _lines_holding(hints: list[str], lowered: str) -> list[int]:
    starts = set()
    for hint in hints:
        end = len(lowered)
        for _ in range(_MOST_LINES):
            if (found := lowered.rfind(hint, 0, end)) < 0:
                break
            end = lowered.rfind("\n", 0, found) + 1
            starts.add(end)
    return [lowered.count("\n", 0, start) for start in sorted(starts, reverse=True)[:_MOST_LINES]]


def _is_an_answer(call: Call, text: str) -> bool:
    command = call.command
    if not command or command.last not in _ASKING_PROGRAMS:
        return False
    if command.runs:
        # After a program of the agent's own, only silence through a filter is surely no failure.
        return not text and command.last != "git" and "|" in call.text
    return call.kind == "read" and not _has_own_error(text, command.last == "git")


def _run_failed(call: Call, text: str) -> bool:
    if _ends_with_ok(text):
        return False
    # `git diff --stat` ends like a commit, and says nothing of what ran before it.
    lines = (each for each in telling_lines(text) if each[0].name != "committed" or "commit" in call.text)
    sign, _ = next(lines, (None, ""))
    last = text[text.rfind("\n") + 1 :]
    if sign is None:
        return _json_failed(text if text[0] == "{" and last[:1] != "{" else last)
    if sign.name == "part-passed":
        # Some runners count what failed on a line of its own, or sum up each package by itself.
        return next((each.means for each, _ in lines if each.name in _TALLIES), False)
    if sign.name in _LOGGED and _runs_only_tests(call):
        return next((each.means for each, _ in lines if each.name in _SUMMARIES), True)
    return sign.means


def _runs_only_tests(call: Call) -> bool:
    """Whether the command only runs tests. Then an error after the summary is one that a test logged."""
    return "test" in call.text[:_HEAD] and _ONLY_TESTS.regex.fullmatch(call.text, 0, _HEAD) is not None


def _ends_with_ok(text: str) -> bool:
    """Whether unittest or PHPUnit ends with `OK`, whatever errors the tests logged before."""
    return text[-3:] == "\nOK" or text[-40:].rpartition("\n")[2].startswith("OK (")


def _is_http_error(text: str) -> bool:
    """Whether the text is an HTTP error, which many clients print and then exit with 0."""
    is_hinted = len(text) < _SHORT and ("40" in text or "50" in text or "42" in text)
    sign, _ = next(telling_lines(text), (None, "")) if is_hinted else (None, "")
    return sign is not None and sign.name in ("http", "http-status")


def _has_own_error(text: str, is_git: bool) -> bool:
    """Whether the first or last line is an error. In between, `cat` and the like print others' errors."""
    ends = f"{text[:300].partition(chr(10))[0]}\n{text[-300:].rpartition(chr(10))[2]}"
    return ": " in ends and any(
        sign.name == "system-error" or (is_git and sign.name in ("error-line", "exception"))
        for sign, _ in telling_lines(ends)
    )


def _tool_failed(call: Call, text: str) -> bool:
    if text[0] in "{[":
        # A JSON file that is read, such as a fixture, may describe an error.
        if not (call.kind == "read" and call.path) and _json_failed(text):
            return True
        if (inner := inner_text(text)) is text:
            return False
        text = inner
    if call.kind == "read" and call.path and len(text) > _SHORT:  # A log may begin with "Error:".
        return False
    first = text[:200].lower().partition("\n")[0]
    if call.kind == "edit" and signs.EDIT_FAILURE.regex.search(first):
        return True
    return signs.TOOL_FAILURE.hinted(first) and bool(signs.TOOL_FAILURE.regex.match(first))


def _json_failed(text: str) -> bool:
    return text[:1] in ("{", "[") and signs.JSON_FAILURE.found(text[:250].lower())
