"""The decorator behind `Guard.watch`."""

from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Protocol

from unspin.engine.verdict import Verdict
from unspin.errors import Halted
from unspin.guard.values import mark_of


class Watcher(Protocol):
    """What the decorator needs of a `Guard`."""

    def before(self, tool: str, arguments: object, *, batch: str | None) -> Verdict: ...
    def after(self, tool: str, arguments: object, output: object, *, batch: str | None) -> Verdict: ...
    def raise_if_halted(self) -> None: ...


class Overlap:
    """Calls that start together, before any of them ends, are taken for one model reply."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._batch: str | None = None

    @contextmanager
    def batch(self) -> Iterator[str | None]:
        with self._lock:
            if not self._running:
                self._batch = os.urandom(8).hex()
            self._running += 1
            batch = self._batch
        try:
            yield batch
        finally:
            with self._lock:
                self._running -= 1
                self._batch = None


def watched(function: Callable[..., Any], guard: Watcher, overlap: Overlap) -> Callable[..., Any]:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a generator has no result to watch; call before and after around it")
    tool = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    names = _positional_names(function)

    @contextmanager
    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[_WatchedCall]:
        with overlap.batch() as batch:
            this = _WatchedCall(guard, tool, _by_name(names, args, kwargs), batch)
            try:
                yield this
            except Halted:
                raise
            except Exception as error:
                this.advised(error)
                raise

    @wraps(function)
    def plain(*args: Any, **kwargs: Any) -> Any:
        with call(args, kwargs) as this:
            return this.refusal or this.advised(function(*args, **kwargs))

    @wraps(function)
    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        with call(args, kwargs) as this:
            return this.refusal or this.advised(await function(*args, **kwargs))

    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    return awaiting if is_async else plain


def with_warning(text: str, warning: Verdict) -> str:
    return f"{text}\n\n{warning.message}"


class _WatchedCall:
    def __init__(self, guard: Watcher, tool: str, arguments: object, batch: str | None) -> None:
        self._guard, self._tool, self._arguments, self._batch = guard, tool, arguments, batch
        self.refusal = guard.before(tool, arguments, batch=batch).message
        guard.raise_if_halted()

    def advised(self, result: object) -> object:
        verdict = self._guard.after(self._tool, self._arguments, result, batch=self._batch)
        self._guard.raise_if_halted()
        if verdict.action == "warn" and isinstance(result, Exception):
            result.add_note(verdict.message)
        elif verdict.action == "warn" and isinstance(result, str):
            return with_warning(result, verdict)
        return result


def _by_name(names: list[str], args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments by name, so that `run("ls")` and `run(command="ls")` are one call."""
    arguments = dict(zip(names, args, strict=False)) | kwargs
    if len(args) > len(names):
        arguments["*"] = args[len(names) :]
    if args and names[:1] == ["self"]:  # the model never wrote it, so a warning must not quote it
        arguments["self"] = mark_of(args[0])
    return arguments


def _positional_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-in functions have no signature
        return []
    return [parameter.name for parameter in parameters if parameter.kind < parameter.VAR_POSITIONAL]
