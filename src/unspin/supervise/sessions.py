"""The processes of a supervised run's sessions: which is about to begin, and which has exited."""

from __future__ import annotations

import os
import re
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

import psutil

from unspin.engine.events import HostError
from unspin.engine.policy import Policy
from unspin.errors import Unavailable
from unspin.hosts.results import last_error_in
from unspin.hosts.table import HOSTS
from unspin.live.lifting import close_session, stored_run
from unspin.live.store import RunRecord
from unspin.live.watch import Watch, Watchers
from unspin.process import family
from unspin.process.child import Child
from unspin.process.stopping import GRACE_SECONDS, ProcessTree
from unspin.supervise.gate import Knock

Account = tuple[str, ...]
"""A host with its model and its login. A usage limit on one account says nothing of another."""

_MODEL_OPTIONS = ("--model", "-m", "--profile", "--provider", "--settings")
_LOGIN_VARIABLE = re.compile(
    r"^(?:ANTHROPIC|AWS|CLAUDE|CODEX|COPILOT|GEMINI|GOOGLE|OPENAI|OPENCODE|OPENROUTER)"
    r"\w*_(?:API_KEY|O?AUTH_TOKEN|BASE_URL|MODEL|CONFIG|CONFIG_DIR|HOME|PROFILE|USE_\w+)$"
)
_LAST_WORDS_SECONDS = 2.0
_BRIEF_SECONDS = 15.0
_FLUSH_SECONDS = 0.05
_EXEC_SECONDS = 0.3
"""How long a new process may still look like its parent, before it has run its own program."""


@dataclass(eq=False)
class Running:
    """A host's process, and the session in it."""

    host: str
    process: psutil.Process | None
    """None if it is not below the command, as in a container or in tmux."""
    account: Account
    options: frozenset[str]
    """The names of the options that it was started with."""
    prints_here: bool
    session: str = ""
    """The session's id. Empty until its hook has asked to begin."""
    seen: float = field(default_factory=time.monotonic)
    ended_for: str = ""
    """Why `supervise` has ended it."""
    error: str = ""
    """An error that was printed as it exited. It may be a tool's or the runner's, so it causes no wait."""

    @property
    def is_alive(self) -> bool:
        return self.process is None or family.is_alive(self.process)

    @property
    def is_brief(self) -> bool:
        return time.monotonic() - self.seen < _BRIEF_SECONDS

    def end(self) -> None:
        """End the host with SIGTERM. SIGINT would end the shell loop around it too."""
        if self.process:
            ProcessTree(self.process.pid, lambda: self.is_alive).stop(GRACE_SECONDS, signal.SIGTERM)


class Sessions:
    def __init__(self, watch: Watch, child: Child, policy: Policy, review_seconds: float | None) -> None:
        self._watch, self._child, self._policy, self._review_seconds = watch, child, policy, review_seconds
        self.running: list[Running] = []
        self.latest: Running | None = None
        """The latest session whose hook asked to begin."""
        self._hosts = {host.program: name for name, host in HOSTS.items()}
        """Hosts by the names of their programs. A hook's request may reveal another name."""
        self._known_options: set[frozenset[str]] = set()
        self._pids: set[int] = set()
        self._changed = 0.0

    def run_of(self, running: Running) -> RunRecord | None:
        own = (
            run for run in self._watch.runs() if (run.host, run.session) == (running.host, running.session)
        )
        return next((run for run in own if not run.agent), None) if running.session else None

    def admit(self, knock: Knock) -> Running | None:
        """The session that asks to begin. None for a nested agent, or a prompt in mid-turn."""
        if knock.host not in HOSTS:
            return None
        line = knock.processes()[1]
        # Launchers, such as a script for Node.js, have the host's name too.
        launchers = takewhile(lambda each: family.program_of(each) == HOSTS[knock.host].program, line[1:])
        process = [*line[:1], *launchers][-1] if line else None
        running = next(
            (each for each in self.running if each.process in line or each.process is process), None
        )
        if running is None:
            self.running.append(running := self._running(knock.host, process))
        elif running.session and process:
            run = self.run_of(running)
            if running.process != process or (run and not run.ending):
                return None
        if process and process.pid != self._child.pid and (program := family.program_of(process)):
            self._hosts[program] = knock.host
        self._known_options.add(running.options)
        running.session, self.latest = knock.session, running
        return running

    def newcomers(self) -> list[Running]:
        """Hosts that have only just started. If held that early, none of their own timers runs out."""
        if any(each.process for each in self.running):
            return []
        now, pids = time.monotonic(), set(psutil.pids())
        if pids - self._pids:
            self._changed = now
        self._pids = pids
        roots = family.line_of(self._child.pid) if now - self._changed < _EXEC_SECONDS else []
        for process in [each for root in roots for each in family.tree_of(root)]:
            if (host := self._hosts.get(family.program_of(process))) and family.is_alive(process):
                running = self._running(host, process)
                # A runner may also ask a host for its version, or set it up.
                if running.options in self._known_options or running.options & set(
                    HOSTS[host].headless_words
                ):
                    self.running.append(running)
                    return [running]
        return []

    def at_work(self, but: Sequence[Running] = ()) -> list[Running]:
        return [each for each in self.running if each.process and each.session and each not in but]

    def reap(self, *, is_last: bool) -> list[Running]:
        """The sessions that have exited. One that left its turn open gets its record here."""
        gone = [each for each in self.running if not each.is_alive]
        for running in gone:
            self.running.remove(running)
            with suppress(Unavailable):
                self._close(running, is_last)
        return gone

    def _close(self, running: Running, is_last: bool) -> None:
        record = self.run_of(running)
        run = record and stored_run(record.name, self._policy)
        if running.session and not (run and (run.awaits_its_end or run.conversation.in_process)):
            return
        error = run and HOSTS[running.host].hook.last_error(run.record)
        if not error and running.prints_here:
            time.sleep(_FLUSH_SECONDS)
            since = max(time.monotonic() - _LAST_WORDS_SECONDS, running.seen)
            running.error = last_error_in(self._child.output.printed_since(since))
        if run:
            # A host that keeps no transcript has no other way to say why it has exited in mid-turn.
            is_own = not (run.conversation.in_process or os.path.isfile(run.record.transcript))
            close_session(
                run.name,
                self._policy,
                error=error or (HostError(running.error) if running.error and is_own else None),
                halt=running.ended_for,
                review_seconds=self._review_seconds,
                watchers=None if is_last else Watchers.inherited(self._watch.environment),
            )

    def _running(self, host: str, process: psutil.Process | None) -> Running:
        words = [
            part for word in (family.words_of(process) if process else ()) for part in word.split("=", 1)
        ]
        variables = family.variables_of(process) if process else {}
        account = (
            host,
            *(value for option, value in pairwise(words) if option in _MODEL_OPTIONS),
            *sorted(f"{name}={value}" for name, value in variables.items() if _LOGIN_VARIABLE.search(name)),
        )
        options = frozenset(
            word for word in words if word.startswith("-") or word in HOSTS[host].headless_words
        )
        prints_here = process is not None and self._child.output.logs_of(process.pid) is None
        return Running(host, process, account, options, prints_here)
