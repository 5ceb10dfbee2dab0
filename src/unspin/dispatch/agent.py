"""Running one agent's command under the halt policy, from start to end."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from unspin.dispatch.deliveries import Expect, failure_of_run
from unspin.dispatch.printed_errors import hidden_failure
from unspin.errors import Halted
from unspin.live.watch import NOTIFIES, Watch
from unspin.process.commands import Command, Finished, run_command, shown
from unspin.retry.failures import Failure, failure_of_halt
from unspin.retry.tries import Backoff, Tries
from unspin.support.files import StrPath

_LAST_WORDS_SECONDS = 2.0


class Delivered(NamedTuple):
    text: str
    """What the command printed on stdout, not yet masked."""
    note: str
    """Says so if the retry was needed."""
    seconds: float


class HookWatch:
    """What the hooks make of one try of an agent."""

    def __init__(self, tag: str | None = None) -> None:
        # A notify command that the hook started would be ended with the rest of the agent's children.
        self._watch = Watch(tag=(tag or os.urandom(8).hex()) + NOTIFIES)
        self.environment = self._watch.environment
        self._halted_at: float | None = None

    def is_overstaying(self) -> bool:
        """No hook can make Codex end. Halted, it has every call refused, and may keep asking its model."""
        if self._halted_at is None and self._watch.halt():
            self._halted_at = time.monotonic()
        return self._halted_at is not None and time.monotonic() - self._halted_at > _LAST_WORDS_SECONDS

    def failure(self, call: str, finished: Finished, expect: Expect | None) -> Failure | None:
        # A host that a hook has halted may well exit 0, so the hook's word comes first.
        if halt := self._watch.halt():
            return failure_of_halt(halt.report)
        return hidden_failure(call, finished) or failure_of_run(finished, expect)


def run_agent(
    command: Command,
    *,
    name: str,
    way_on: str,
    cwd: StrPath,
    timeout: float | None,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    expect: Expect | None = "text",
    backoff: Backoff | None = None,
    tell: Callable[[str], None] = lambda line: None,
    halting: threading.Event | None = None,
) -> Delivered:
    """The agent's delivery, or `Halted`, of which the caller must tell the person's notify command.

    `name` begins the report's sentences. `tell` hears of the retry, which `halting` calls off.
    """
    halting = halting or threading.Event()
    tries = Tries(name, shown(command), backoff or Backoff())
    while True:
        watch = HookWatch()
        environment = {**(env or {}), **watch.environment}
        finished = run_command(
            command, cwd=cwd, timeout=timeout, stdin=stdin, env=environment, unless=watch.is_overstaying
        )
        failure = watch.failure(tries.call, finished, expect)
        if failure is None:
            return Delivered(finished.stdout, tries.note(), finished.seconds)
        if not tries.may_retry(failure, halting, tell):
            raise Halted(tries.report(way_on))
