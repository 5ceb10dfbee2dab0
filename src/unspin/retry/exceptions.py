"""What went wrong with one try, read from its exception.

Clients are known by their attributes and class names. That imports none of them, and holds for their forks.
"""

from __future__ import annotations

import contextlib
import io
import os
import subprocess
import traceback
from collections.abc import Iterator
from typing import Any
from urllib.error import HTTPError

from unspin.engine.observe.transport import TAIL, Fault, classify_failure
from unspin.errors import Halted
from unspin.process.inner_halts import tells_of_a_stop
from unspin.retry.failures import Failure, failure_of_fault, failure_of_halt, is_test_result
from unspin.retry.waits import wait_in_headers

_CLASSES = {
    Fault("quota", "spent-quota"): "ModelQuotaExceededError",
    Fault("login", "bad-key"): "ModelAuthenticationError",
    Fault("passing", "timeout"):
        "TimeoutError TimeoutException TimeoutExpired Timeout APITimeoutError ModelTimeoutError"
        " ModelRequestTimeout",
    Fault("passing", "rate-limit"): "ModelRateLimitError",
    Fault("passing", "overloaded"): "ModelUnavailableError ModelOverloadedError ModelServerError",
    Fault("passing", "cut-short"):
        "IncompleteRead ChunkedEncodingError ClientPayloadError IncompleteStreamError",
    Fault("passing", "connection-dropped"):
        "ConnectionResetError ReadError WriteError RemoteProtocolError ServerDisconnectedError",
    Fault("unreachable", "no-connection"):
        "ConnectionError ConnectError APIConnectionError ModelConnectionError gaierror",
}  # fmt: skip
_BUGS = (AssertionError, AttributeError, LookupError, NameError, SyntaxError, TypeError)
_MAX_CAUSES = 10
_BODY_LIMIT = TAIL // 2


def failure_of_exception(error: BaseException) -> Failure:
    chain = list(_causes(error))
    for link in chain:
        if isinstance(link, Halted):
            return failure_of_halt(link.report)
    text = "\n".join(map(_error_text, reversed(chain)))
    if not isinstance(error, _BUGS) and not tells_of_a_stop(_printed(error) or text):
        status = next(filter(None, map(_status, chain)), None)
        fault = classify_failure(text, status=status, presumed=_fault_of_class(chain))
        if fault and not is_test_result(fault, _printed(error)):
            return failure_of_fault(fault, text, _wait(chain))
    return Failure("error", f"raised {type(error).__name__}", text)


def _causes(error: BaseException) -> Iterator[BaseException]:
    link: object = error
    for _ in range(_MAX_CAUSES):
        if not isinstance(link, BaseException):
            return
        yield link
        if isinstance(link, BaseExceptionGroup) and len(link.exceptions) == 1:
            link = link.exceptions[0]
        else:
            link = link.__cause__ or _attribute(link, "reason")


def _error_text(error: BaseException) -> str:
    """The exception as Python prints it, with what its client leaves out: the error's code and body."""
    words = "".join(traceback.format_exception_only(error)).rstrip()
    for extra in (_attribute(error, "code"), _body(error)):
        text = extra.decode(errors="replace") if isinstance(extra, bytes) else extra
        if isinstance(text, str) and text.strip() not in words:
            words += "\n" + text.strip()[:_BODY_LIMIT]
    return words


def _printed(error: BaseException) -> str:
    """All that a failed command printed, if the error is one of `subprocess`."""
    streams = (error.stdout, error.stderr) if isinstance(error, subprocess.CalledProcessError) else ()
    return "\n".join(os.fsdecode(stream) for stream in streams if stream)


def _body(error: BaseException) -> object:
    if isinstance(error, subprocess.CalledProcessError):
        return (error.stderr or error.stdout or "")[-_BODY_LIMIT:]
    if isinstance(error, HTTPError):
        # Only a look, so that the caller can still read the body.
        with contextlib.suppress(Exception):
            stream: Any = error.fp
            return (
                stream.getvalue() if isinstance(stream, io.BytesIO) else stream.length != 0 and stream.peek()
            )
    return _attribute(_attribute(error, "response"), "text")


def _status(error: BaseException) -> int | None:
    response = _attribute(error, "response")
    # A bare `code` or `status` can be anything, unless it comes with a response or its headers.
    is_http = response is not None or _attribute(error, "headers") is not None or isinstance(error, HTTPError)
    names = ("status_code", "code", "status") if is_http else ("status_code",)
    values = [*(_attribute(error, name) for name in names), _attribute(response, "status_code")]
    return next((int(value) for value in values if isinstance(value, int) and 400 <= value < 600), None)


def _wait(chain: list[BaseException]) -> float | None:
    for link in chain:
        headers = _attribute(link, "headers") or _attribute(_attribute(link, "response"), "headers")
        with contextlib.suppress(Exception):
            values = {name.lower(): str(value) for name, value in headers.items()}
            return wait_in_headers(values.get("retry-after"), values.get("retry-after-ms"))
    return None


def _fault_of_class(chain: list[BaseException]) -> Fault | None:
    names = {kind.__name__ for link in chain for kind in type(link).__mro__}
    known = (fault for fault, classes in _CLASSES.items() if names.intersection(classes.split()))
    is_retryable = any(_attribute(link, "is_retryable") is True for link in chain)
    return next(known, Fault("passing", "retryable") if is_retryable else None)


def _attribute(owner: object, name: str) -> Any:
    """The attribute, or None if it is missing or raises, as `text` does on a streamed response."""
    try:
        return getattr(owner, name, None)
    except Exception:
        return None
