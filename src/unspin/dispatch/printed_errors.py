"""Failures that a command's output or exit code hides, as curl's do without `--fail` or under `-s`."""

from __future__ import annotations

import re

from unspin.dispatch.deliveries import is_own_account, parsed_or_none
from unspin.engine.observe.transport import TAIL, Fault, classify_failure
from unspin.process.commands import Finished
from unspin.retry.failures import Failure, failure_of_fault

_CURL = re.compile(r"(?:\S*/)?curl ")
_CURL_HTTP_ERROR = 22
_CURL_FAULTS = {
    6: Fault("unreachable", "name-lookup", ""),
    7: Fault("unreachable", "connection-refused", ""),
    18: Fault("passing", "cut-short", ""),
    28: Fault("passing", "timeout", ""),
    52: Fault("passing", "connection-dropped", ""),
    56: Fault("passing", "connection-reset", ""),
}
# Heads before the last are those of a proxy, a redirect or `100 Continue`.
_ERROR_HEAD = re.compile(
    r"(?>(?:HTTP/[\d.]++ [123]\d\d.*+\n(?>(?:[^\r\n].*+\n)*)\r?\n)*)HTTP/[\d.]++ ([45]\d\d)\b"
)
_ERROR_PAGE = re.compile(r"<title>\s{0,20}(?:error )?([45]\d\d)\b", re.IGNORECASE)
_ERROR_KEYS = {"error", "type", "code", "requestid", "retryafter"}


def hidden_failure(call: str, finished: Finished) -> Failure | None:
    is_curl = _CURL.match(call) is not None
    if finished.ok:
        return _printed_error(finished, is_curl)
    is_silent = is_curl and finished.ending == "exited" and not finished.stderr.strip()
    return _failure_of_silent_curl(finished) if is_silent else None


def _failure_of_silent_curl(finished: Finished) -> Failure | None:
    if fault := _CURL_FAULTS.get(finished.exit_code):
        error = f"{finished.output}\ncurl exited with code {finished.exit_code}"
        return failure_of_fault(fault, error.lstrip())
    if finished.exit_code == _CURL_HTTP_ERROR and not classify_failure(finished.stdout):
        what = "got an HTTP error whose status curl hides; give it -sS in place of -s"
        return Failure("error", what, finished.output)
    return None


def _printed_error(finished: Finished, is_curl: bool) -> Failure | None:
    """A service's error must not pass for a delivery, and a delivery that speaks of errors must."""
    start = finished.stdout[:TAIL]
    status = _ERROR_HEAD.match(start) or (is_curl and start.lstrip()[:1] == "<" and _ERROR_PAGE.search(start))
    if not status and not _is_error_body(parsed_or_none(start), is_curl):
        return None
    if fault := classify_failure(start, status=int(status[1]) if status else None):
        return failure_of_fault(fault, finished.output)
    return Failure("error", "printed an error in place of a delivery", finished.output)


def _is_error_body(body: object, is_curl: bool) -> bool:
    if not isinstance(body, dict) or not body.get("error") or is_own_account(body):
        return False
    return is_curl or {re.sub("[_-]", "", key.lower()) for key in body} <= _ERROR_KEYS
