"""`unspin.retry_once`: one retry of a Python function after a network or provider error."""

from __future__ import annotations

import asyncio
import functools
import inspect
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, ParamSpec, TypeVar, cast, overload

from unspin.errors import Halted
from unspin.retry.exceptions import failure_of_exception
from unspin.retry.tries import Backoff, Tries, name_of

P = ParamSpec("P")
R = TypeVar("R")

_log = logging.getLogger("unspin")


@overload
def retry_once(function: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def retry_once(
    *, backoff: float = ..., max_wait: float = ..., on_note: Callable[[str], object] = ...
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def retry_once(
    function: Callable[P, R] | None = None,
    /,
    *,
    backoff: float = Backoff.backoff,
    max_wait: float = Backoff.max_wait,
    on_note: Callable[[str], object] = _log.warning,
) -> Callable[P, R] | Callable[[Callable[P, R]], Callable[P, R]]:
    """Retry a transport failure once. Any other error, or a second, raises `unspin.Halted` from that error.

    The retry comes after the time that the service asks for, or else after about `backoff` seconds, and at
    most after `max_wait`. If it works, `on_note` is told; by default the logger `unspin` warns.
    """
    waits = Backoff(backoff, max_wait)

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        _check(function)
        name = name_of(function)

        def call_of(*args: Any, **kwargs: Any) -> _RetriedCall:
            return _RetriedCall(lambda: function(*args, **kwargs), Tries(name, f"{name}()", waits), on_note)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await call_of(*args, **kwargs).awaited()

        def plain(*args: Any, **kwargs: Any) -> Any:
            return call_of(*args, **kwargs).plain()

        wrapper = awaited if inspect.iscoroutinefunction(function) else plain
        return cast("Callable[P, R]", functools.wraps(function)(wrapper))

    return decorate if function is None else decorate(function)


def _check(function: object) -> None:
    if not callable(function):
        raise TypeError("retry_once takes a function; give its options by name, as in retry_once(backoff=1)")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(
            "a generator cannot be retried; put retry_once on the function that reads it to its end"
        )


class _RetriedCall:
    def __init__(self, call: Callable[[], Any], tries: Tries, on_note: Callable[[str], object]) -> None:
        self.call = call
        self.tries = tries
        self.on_note = on_note

    def plain(self) -> Any:
        while True:
            try:
                result = self.call()
            except Exception as error:
                wait = self._wait_or_halt(error)
            else:
                # The methods of async clients are often plain functions that return a coroutine.
                return self.awaited(result) if inspect.iscoroutine(result) else self._noted(result)
            time.sleep(wait)

    async def awaited(self, begun: Awaitable[Any] | None = None) -> Any:
        while True:
            try:
                result = await (begun or self.call())
            except Exception as error:
                begun, wait = None, self._wait_or_halt(error)
            else:
                return self._noted(result)
            await asyncio.sleep(wait)

    def _wait_or_halt(self, error: Exception) -> float:
        if isinstance(error, Halted):
            raise error
        wait = self.tries.failed(failure_of_exception(error))
        if wait is None:
            raise Halted(self.tries.report("Once the cause is fixed, make the call again.")) from error
        return wait

    def _noted(self, result: Any) -> Any:
        if note := self.tries.note():
            self.on_note(f"{self.tries.name} {note}")
        return result
