"""Telling a program of its guard's verdicts and faults, through `logging` and its callback."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.engine.verdict import Verdict
from unspin.errors import Halted

OnVerdict = Callable[[Verdict], object]

log = logging.getLogger("unspin")


class FailingOpen:
    """Around unspin's own work: a fault in it is logged, and must not end the agent's run."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception) or isinstance(error, Halted):
            return False
        log.error("unspin: internal fault; the agent carries on", exc_info=error)
        return True


class Announcer:
    def __init__(self, on_verdict: OnVerdict | None) -> None:
        self._on_verdict = on_verdict
        self._muted = False

    def announce(self, tool: str, verdict: Verdict, withheld: Verdict | None) -> None:
        reached = withheld or verdict
        if reached.action == "allow" or self._muted:
            return
        log.log(
            logging.INFO if reached.action == "warn" else logging.WARNING,
            "unspin: %s for %s (%s%s)",
            reached.action,
            one_line(excerpt(str(tool), 100)),
            reached.rule,
            "; held back by the mode" if withheld else "",
        )
        if self._on_verdict:
            try:
                self._on_verdict(reached)
            except Exception:
                log.exception("unspin: on_verdict failed; the verdict stands")

    @contextmanager
    def muted(self) -> Iterator[None]:
        """Announces nothing, while steps that were announced before are gone over again."""
        was_muted, self._muted = self._muted, True
        try:
            yield
        finally:
            self._muted = was_muted
