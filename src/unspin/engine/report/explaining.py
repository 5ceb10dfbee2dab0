"""Picking the one cause that fits the evidence best."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from unspin.engine.observe.obstacles import challenge_in, refusal_in
from unspin.engine.observe.tools import kind_of_tool
from unspin.engine.observe.transport import classify_failure
from unspin.engine.patterns import causes, gates
from unspin.engine.patterns.causes import Cause
from unspin.engine.patterns.errors import COMPARISON, NO_NAME, PLAIN_NAME
from unspin.engine.report.attempts import Attempt, failure_among
from unspin.engine.text import counted

_SHORT = 600
_SPREAD_FILES = 6
_SPREAD_FOLDERS = 3
_NO_DIGITS = str.maketrans("", "", "0123456789")


class Explanation(NamedTuple):
    cause: Cause
    subject: str = ""
    confidence: str = "medium"
    quoted: str = ""


def explain(attempts: Sequence[Attempt], rule: str, edited: Sequence[str]) -> Explanation:
    last, failure = attempts[-1], failure_among(attempts)
    if rule == "limit":
        return Explanation(causes.LIMIT)
    if rule in ("endless-wait", "dead-wait"):
        return Explanation(causes.EXTERNAL["silent-job"], quoted=last.gist)
    if rule == "edit-revert":
        return Explanation(causes.SEESAW, quoted=failure.gist if failure else "")
    if rule == "no-effect":
        return Explanation(causes.UNTOUCHED_OUTPUT if edited else causes.SAME_ANSWER, quoted=last.gist)
    if failure is None:
        return _without_failure(attempts, rule)
    alike = [attempt for attempt in attempts if _fail_alike(attempt, failure)]
    is_repeated = len(alike) > 1 or rule in ("repeated-refusal", "alike-failures")
    if worded := _from_obstacle(failure) or _from_words(failure):
        return worded._replace(confidence="high" if is_repeated else "medium")
    if spread := _spread(edited, failure.output):
        return Explanation(causes.SPREADING_EDITS, spread, quoted=failure.gist)
    if not is_repeated:
        return Explanation(causes.CHANGING_FAILURE, "", "low", failure.gist)
    if edited or rule == "thrash":
        cause = causes.UNTOUCHED_FAILURE if edited else causes.UNMOVED_FAILURE
    else:
        is_one_call = len(alike) > 1 and all(attempt.call == failure.call for attempt in alike)
        cause = causes.SAME_FAILURE if is_one_call else causes.VARIED_CALL
    return Explanation(cause, "", "medium" if failure.gist else "low", failure.gist)


def _fail_alike(attempt: Attempt, failure: Attempt) -> bool:
    if attempt.fingerprint == failure.fingerprint:
        return True
    return bool(failure.gist) and attempt.gist.translate(_NO_DIGITS) == failure.gist.translate(_NO_DIGITS)


def _without_failure(attempts: Sequence[Attempt], rule: str) -> Explanation:
    last = attempts[-1]
    if challenge_in(last.output):
        return Explanation(causes.EXTERNAL["challenge"], quoted=challenge_in(last.output))
    kinds = {kind_of_tool(attempt.tool) for attempt in attempts}
    if kinds == {"edit"}:
        return Explanation(causes.ENDLESS_DRAFT)
    is_search = rule in ("nothing-new", "alike-results") or kind_of_tool(last.tool) == "delegate"
    if is_search and kinds <= {"read", "delegate"}:
        return Explanation(causes.SEARCH_FINDS_NOTHING)
    return Explanation(causes.SAME_ANSWER, "", "medium" if rule == "repeated-call" else "low", last.gist)


def _from_obstacle(failure: Attempt) -> Explanation | None:
    if failure.outcome != "blocked":
        return None
    said, gist = failure.output.lower(), failure.gist
    if gates.HOOK_REFUSAL.found(said):
        return Explanation(causes.PERMISSION, quoted=gist)
    if gates.SIGNER.found(said):
        return Explanation(causes.EXTERNAL["signer"], quoted=gist)
    if failure.tool.startswith("mcp") and gates.LOST_SERVER.found(said):
        return Explanation(causes.EXTERNAL["server"], quoted=gist)
    if challenge_in(gist):
        return Explanation(causes.EXTERNAL["challenge"], quoted=gist)
    if fault := classify_failure(f"{failure.output}\n{gist}"):
        return Explanation(causes.EXTERNAL[fault.kind], quoted=gist)
    return Explanation(causes.PERMISSION, quoted=refusal_in(failure.output) or gist)


def _from_words(failure: Attempt) -> Explanation | None:
    """The cause that the error line names. Other lines count only in a short output."""
    if COMPARISON.found(failure.gist.lower()):
        return None
    is_open = len(failure.output) < _SHORT and not re.search(r"\w[:(]\d", failure.gist)
    for line in (failure.gist, *(failure.output.split("\n") if is_open else ())):
        for row in causes.WORDED:
            if found := row.regex.search(line.strip()):
                name = _name_in(found, failure.call)
                cause = row.means if name else causes.UNNAMED.get(row.name, row.means)
                return Explanation(cause, f"`{name}`", quoted=line)
    return None


def _name_in(found: re.Match[str], call: str) -> str:
    """What the pattern caught, if that is plainly a name or stands in the call too."""
    name = (found[found.lastindex] if found.lastindex else "").rstrip(".:")
    if not name or NO_NAME.regex.fullmatch(name):
        return ""
    is_quoted = re.search(rf"[\"'`\u2018]{re.escape(name)}\W", found.string) is not None
    is_named = is_quoted or (found.lastgroup or "").startswith("sure") or PLAIN_NAME.regex.search(name)
    return name if is_named or re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", call) else ""


def _spread(edited: Sequence[str], output: str) -> str:
    strangers = {path for path in edited if path.rpartition("/")[2].partition(".")[0] not in output}
    folders = {path.rpartition("/")[0] for path in strangers}
    is_spread = len(strangers) >= _SPREAD_FILES and len(folders) >= _SPREAD_FOLDERS
    return f"{counted(len(strangers), 'file')} in {counted(len(folders), 'folder')}" if is_spread else ""
