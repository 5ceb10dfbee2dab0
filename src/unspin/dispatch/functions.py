"""Calling a Python function as a job."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import json
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

from unspin.dispatch.deliveries import failure_of_delivery
from unspin.dispatch.jobs import Job
from unspin.retry.exceptions import failure_of_exception
from unspin.retry.failures import Failure


class Returned(NamedTuple):
    text: str
    is_json: bool


def start_thread(target: Callable[..., None], *arguments: object) -> None:
    """Start a daemon thread with the caller's context variables, which tracing libraries expect."""
    threading.Thread(target=contextvars.copy_context().run, args=(target, *arguments), daemon=True).start()


class FunctionCall:
    """One call, in a thread of its own, since a function that hangs can only be left behind."""

    def __init__(self, function: Callable[..., Any], argument: object, timeout: float | None) -> None:
        self.error: BaseException | None = None
        self._timeout = timeout
        self._result: Future[Any] = Future()
        self._called_off: Future[Any] = Future()
        self._is_awaited = False
        arguments = (argument,) if _takes_an_argument(function) else ()
        start_thread(self._call, function, arguments)

    def call_off(self) -> None:
        if not self._called_off.done():
            self._called_off.set_result(None)

    def wait(self, grace: float) -> Any | Failure:
        wait((self._result, self._called_off), self._timeout, FIRST_COMPLETED)
        if self._is_awaited:
            wait((self._result, self._called_off), grace, FIRST_COMPLETED)
        if not self._result.done():
            cause, what = ("ended", "was given up") if self._called_off.done() else ("timeout", "timed out")
            return Failure(cause, f"{what} and still runs, as a thread cannot be ended", "")
        self.error = self._result.exception()
        return self._result.result() if self.error is None else failure_of_exception(self.error)

    def _call(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> None:
        try:
            value = function(*arguments)
            if inspect.isawaitable(value):
                self._is_awaited = True
                value = asyncio.run(self._in_time(value))
        except BaseException as error:
            self._result.set_exception(error)
        else:
            self._result.set_result(value)

    async def _in_time(self, awaitable: Awaitable[Any]) -> Any:
        async with asyncio.timeout(self._timeout):
            return await awaitable


def delivery_of(value: object, job: Job) -> Returned | Failure:
    """A function's result as it is stored for a resume: text as it is, and any other value as JSON."""
    if value is None or isinstance(value, str):
        returned = Returned(value or "", job.expect == "json")
    else:
        try:
            returned = Returned(json.dumps(value, default=_as_json), True)
        except (TypeError, ValueError, RecursionError) as error:
            return Failure("malformed-return", "returned neither text nor a JSON value", str(error))
    return failure_of_delivery(returned.text, "json" if returned.is_json else "text") or returned


def _as_json(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be kept as JSON")


def _takes_an_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:  # Some built-in functions have no signature.
        pass
    return False
