"""Whether what a job returned is a delivery, and what it says of itself."""

from __future__ import annotations

import json
import re
from typing import Any, Literal

from unspin.engine.text import unknown_name
from unspin.process.commands import Finished
from unspin.process.keeper import MAX_OUTPUT_BYTES
from unspin.retry.failures import Failure, failure_of_command
from unspin.support.json_values import field, is_nested_deeper

Expect = Literal["text", "json"]
STATUSES = ("done", "could-not", "finding")
MAX_DEPTH = 200

_FENCE = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)\n```", re.DOTALL | re.IGNORECASE)


def failure_of_run(finished: Finished, expect: Expect) -> Failure | None:
    """Why a finished command has not delivered."""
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
    if expect == "json":
        try:
            status = field(parsed(text), "status")
        except ValueError as error:
            return Failure("malformed-return", f"returned something that is not JSON ({error})", text)
        if isinstance(status, str) and _status_in(status) is None:
            return Failure(
                "malformed-return", f"returned an {unknown_name('status', status, STATUSES)}", text
            )
    return None


def parsed(text: str) -> Any:
    """The JSON value of a delivery. Models like to put it in a code fence, which is allowed."""
    text = text.removeprefix("\ufeff").strip()
    fenced = _FENCE.fullmatch(text)
    try:
        value = json.loads(fenced[1] if fenced else text)
        if not is_nested_deeper(value, MAX_DEPTH):
            return value
    except RecursionError:
        pass
    raise ValueError(f"nested more than {MAX_DEPTH} deep")


def value_of(text: str, is_json: bool) -> Any:
    return parsed(text) if is_json else text


def status_of(text: str) -> str:
    return _status_in(str(field(parsed_or_none(text), "status"))) or "done"


def vote_of(text: str) -> str | None:
    """Votes are compared without regard to letter case and surrounding space."""
    vote = field(parsed_or_none(text), "vote")
    if vote is None or isinstance(vote, list | dict):
        return None
    return " ".join(str(vote).casefold().split()) or None


def is_own_account(value: object) -> bool:
    """Whether a JSON value has a status or a vote, as only a job's own words do."""
    return _status_in(str(field(value, "status"))) is not None or field(value, "vote") is not None


def _status_in(word: str) -> str | None:
    status = re.sub(r"[ _]", "-", word.strip().lower())
    return status if status in STATUSES else None


def parsed_or_none(text: str) -> object:
    try:
        return parsed(text)
    except ValueError:
        return None
