"""Checking what a job returned, and reading its status and its vote."""

from __future__ import annotations

import json
import math
import re
from typing import Any, Literal

from unspin.dispatch.council import as_vote
from unspin.engine.text import unknown_name
from unspin.hosts.results import host_result
from unspin.process.commands import Finished
from unspin.process.keeper import MAX_OUTPUT_BYTES
from unspin.retry.failures import Failure, failure_of_command
from unspin.support.json_values import field, is_nested_deeper

Expect = Literal["text", "json"]
STATUSES = ("done", "could-not", "finding")
MAX_DEPTH = 200

_FAILED = ("failed", "failure", "error", "blocked", "couldn't", "cannot", "unable")
"""What models write for `could-not`."""
# More prose than this around a block makes it a quotation, unless JSON is expected.
_SENTENCE_CHARACTERS = 400
_FENCE = re.compile(r"(?is)```(?:json)?[ \t]*+\r?\n(.*)\n[ \t]*+```")
_COULD_NOT = re.compile(
    r"(?i)[\W_]{0,12}(?:(?:(?:i'm |i am )?sorry|unfortunately|i'm afraid)\W{1,3}(?:but )?)?"
    r"(?:(?:i|we)(?: (?:could|can) ?(?:not|n?'t)|(?:'m|'re| am| are| was| were) (?:unable|not able) to"
    r"| failed to| w(?:as|ere)n't able to|(?:'m| am) blocked)\b"
    r"|(?:could ?(?:not|n't)|cannot|unable to) (?:do|complete|finish|proceed|continue)\b"
    r"|(?:could[ -]not|blocked)[*_]{0,2}:)"
)
# "I could not find any bug" is a result, and after "I could not use pip, so…" the work went on.
_YET_DONE = re.compile(
    r"(?i)\s*+(?:(?:find|see|spot|detect|identify|think of) (?:any|a single|much|fault|an? (?:\w+ )?"
    r"(?:bug|problem|issue|flaw|error))|reproduce|fault|break|approve|recommend|agree|help but|resist|be )"
    r"|(?:[^.!?:\n]|\.\w){0,300}?(?:, (?:but|so (?:i|we) (?!c(?:ould|an)|stop|did not|didn't|made no))"
    r"|\bat first\b|\binstead\b)"
)


def failure_of_run(finished: Finished, expect: Expect) -> Failure | None:
    """Why a finished command's output cannot be used, or None if it can."""
    if failure := failure_of_command(finished):
        return failure
    if finished.cut:
        what = f"printed more than the limit of {MAX_OUTPUT_BYTES >> 20} MiB"
        return Failure("malformed-return", what, finished.output)
    if failure := failure_of_delivery(finished.stdout, expect):
        return failure._replace(error=finished.output)
    return None


def failure_of_delivery(text: str, expect: Expect) -> Failure | None:
    if not text.strip():
        return Failure("empty-return", "returned nothing", "")
    if expect == "json" and not _opens_with_could_not(text):
        try:
            status = field(parsed(text), "status")
        except ValueError as error:
            return Failure("malformed-return", f"returned something that is not JSON ({error})", text)
        if isinstance(status, str) and _status_in(status) is None:
            return Failure(
                "malformed-return", f"returned an {unknown_name('status', status, STATUSES)}", text
            )
    return None


def parsed(text: str, around: float = math.inf) -> Any:
    """Parse a job's output as JSON. It may be in one code fence, with at most `around` other characters."""
    text = text.removeprefix("\ufeff").strip()
    fenced = _FENCE.match(text, max(0, text.find("```")))
    if fenced and (len(text) - len(fenced[0]) > around or "\n```" in fenced[1]):
        fenced = None
    try:
        value = json.loads(fenced[1] if fenced else text)
        if not is_nested_deeper(value, MAX_DEPTH):
            return value
    except RecursionError:
        pass
    raise ValueError(f"nested more than {MAX_DEPTH} deep")


def value_of(text: str, is_json: bool) -> Any:
    return parsed(text) if is_json and not _opens_with_could_not(text) else text


def status_of(text: str, is_json: bool = False) -> str:
    words = _agent_text(text)
    stated = _stated_status(words, is_json)
    return _status_in(stated) or ("could-not" if _opens_with_could_not(words) else "done")


def is_unplanned(text: str) -> bool:
    """Whether a job that gave up said so in other words than the status `could-not`, which plans expect."""
    return _stated_status(_agent_text(text), is_json=True) != "could-not"


def vote_of(text: str) -> str | None:
    vote = field(parsed_or_none(_agent_text(text)), "vote")
    return None if vote is None or isinstance(vote, list | dict) else as_vote(str(vote)) or None


def has_status_or_vote(value: object) -> bool:
    """Whether a JSON value has a job's status or a vote, and so is no service's error body."""
    return _normalised(str(field(value, "status"))) in STATUSES or field(value, "vote") is not None


def parsed_or_none(text: str, around: float = math.inf) -> object:
    try:
        return parsed(text, around)
    except ValueError:
        return None


def _agent_text(text: str) -> str:
    result = host_result(text)
    return result.text if result else text


def _opens_with_could_not(text: str) -> bool:
    start = text.lstrip()[:1000].replace("\u2019", "'")
    opening = None if start.startswith(("{", "[", '"', "`")) else _COULD_NOT.match(start)
    return opening is not None and (opening[0].endswith(":") or not _YET_DONE.match(start, opening.end()))


def _stated_status(text: str, is_json: bool) -> str:
    value = parsed_or_none(text, math.inf if is_json else _SENTENCE_CHARACTERS)
    return _normalised(str(field(value, "status")))


def _status_in(word: str) -> str | None:
    status = _normalised(word)
    return status if status in STATUSES else "could-not" if status in _FAILED else None


def _normalised(word: str) -> str:
    return re.sub(r"[ _]", "-", word.strip().lower())
