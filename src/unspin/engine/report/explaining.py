"""Picking the one cause that fits the evidence best."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from unspin.engine.observe.obstacles import challenge_in, refusal_in
from unspin.engine.observe.tools import kind_of_tool
from unspin.engine.observe.transport import classify_failure
from unspin.engine.patterns import causes
from unspin.engine.patterns.causes import Cause
from unspin.engine.report.attempts import Attempt
from unspin.engine.text import counted

_CAPTURED = 3
_SPREAD_FILES = 6
_SPREAD_FOLDERS = 3


class Explanation(NamedTuple):
    cause: Cause
    subject: str
    confidence: str
    quoted: str


def explain(attempts: Sequence[Attempt], rule: str, edited: Sequence[str]) -> Explanation:
    last = attempts[-1]
    if rule == "limit":
        return Explanation(causes.LIMIT, "", "medium", "")
    if rule in ("endless-wait", "dead-wait"):
        return Explanation(causes.EXTERNAL["silent-job"], "", "medium", last.gist)
    failures = [attempt for attempt in attempts[-_CAPTURED:] if attempt.outcome in ("failure", "blocked")]
    if rule == "edit-revert":
        return Explanation(causes.SEESAW, "", "medium", failures[-1].gist if failures else "")
    if rule == "no-effect":
        return Explanation(causes.UNTOUCHED_OUTPUT, "", "medium", last.gist)
    if not failures:
        return _without_failure(attempts, rule)
    failure = failures[-1]
    is_alike = sum(attempt.fingerprint == failure.fingerprint for attempt in attempts) > 1
    is_alike = is_alike or rule == "repeated-refusal"
    if worded := _from_words(failure, "high" if is_alike else "medium"):
        return worded
    if spread := _spread(edited, failure.output):
        return Explanation(causes.SPREADING_EDITS, spread, "medium", failure.gist)
    confidence = "medium" if is_alike and failure.gist else "low"
    cause = causes.UNTOUCHED_FAILURE if rule == "thrash" or (edited and is_alike) else causes.SAME_FAILURE
    return Explanation(cause if is_alike else causes.CHANGING_FAILURE, "", confidence, failure.gist)


def _without_failure(attempts: Sequence[Attempt], rule: str) -> Explanation:
    last = attempts[-1]
    looks = sum(kind_of_tool(attempt.tool) in ("read", "delegate") for attempt in attempts)
    if looks == len(attempts) and (rule == "nothing-new" or kind_of_tool(last.tool) == "delegate"):
        return Explanation(causes.FRUITLESS_SEARCH, "", "medium", "")
    return Explanation(causes.SAME_ANSWER, "", "medium" if rule == "repeated-call" else "low", last.gist)


def _from_words(failure: Attempt, confidence: str) -> Explanation | None:
    if failure.outcome == "blocked":
        if challenge_in(failure.gist):
            return Explanation(causes.EXTERNAL["challenge"], "", confidence, failure.gist)
        if fault := classify_failure(f"{failure.output}\n{failure.gist}"):
            return Explanation(causes.EXTERNAL[fault.kind], "", confidence, failure.gist)
        return Explanation(causes.PERMISSION, "", confidence, refusal_in(failure.output) or failure.gist)
    # The telling line comes first, since the rest of a long output may mention anything.
    texts = (failure.gist, failure.output) if len(failure.output) < 600 else (failure.gist,)
    for text in texts:
        for row in causes.WORDED:
            if found := row.regex.search(text):
                name = next(filter(None, found.groups()), "")
                subject = f"`{name}`" if name else "what it names"
                return Explanation(row.means, subject, confidence, failure.gist)
    return None


def _spread(edited: Sequence[str], output: str) -> str:
    strangers = {path for path in edited if path.rpartition("/")[2].partition(".")[0] not in output}
    folders = {path.rpartition("/")[0] for path in strangers}
    is_spread = len(strangers) >= _SPREAD_FILES and len(folders) >= _SPREAD_FOLDERS
    return f"{counted(len(strangers), 'file')} in {counted(len(folders), 'folder')}" if is_spread else ""
