"""All the processes that have come from the command, with or without a hook, also in tmux or as daemons."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, takewhile

import psutil

from unspin.hosts.table import HOSTS, Host
from unspin.live.watch import Watch, is_reviewer
from unspin.process import family

_LOOK_SECONDS = 0.2
_SECONDS_TO_BEGIN = 3.0
"""How long to wait for a loop that the command sends to the background as it exits."""
_LONGEST_PAUSE_SECONDS = 2 * 3600
"""The longest pause between two sessions of such a loop, which may sleep through a usage limit."""
_FOLDER_OPTIONS = ("-C", "--cd", "--dir")
_HOST_OF_PROGRAM = {host.program: host for host in HOSTS.values()}


@dataclass(eq=False)
class HostProcess:
    host: Host
    process: psutil.Process
    words: list[str]
    variables: dict[str, str]
    folders: list[str]
    """The folders in which it has worked, the latest last. It may move, as into a worktree."""
    since: float
    """A time before the process started."""
    has_knocked: bool = False

    @property
    def is_headless(self) -> bool:
        return self.has_knocked or bool(self.option_among(self.host.headless_words))

    @property
    def has_one_prompt(self) -> bool:
        """Whether it runs one prompt only, so that no person or program can start further sessions in it."""
        return self.is_headless and not self.option_among(self.host.unresumable_options)

    @property
    def is_alive(self) -> bool:
        return family.is_alive(self.process)

    @property
    def may_resume(self) -> bool:
        """Whether it may be resuming a session. That is assumed if it has overwritten its arguments."""
        options = tuple(option.removesuffix("=") for option in self.host.session_options)
        return not self.words or bool(self.option_among(options))

    def option_among(self, options: tuple[str, ...]) -> str:
        return next((word for word in self.words if word.partition("=")[0] in options), "")


class Descendants:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self.hosts: list[HostProcess] = []
        """Every host process seen so far, except unspin's own reviewer."""
        self.runners: list[psutil.Process] = []
        """The scripts and shells that started the unattended hosts."""
        self._living: dict[psutil.Process, HostProcess | None] = {}
        self._parts: set[psutil.Process] = set()
        """Processes that have a host's name but are only part of one, such as its launcher's child."""
        self._command = -1
        self._foreign = set(psutil.pids())
        self._looked = self._at_work = self._in_session = time.time()

    def look(self, *, now: bool = False) -> None:
        if not now and abs(time.time() - self._looked) < _LOOK_SECONDS:
            return
        since, self._looked, pids = self._looked, time.time(), set(psutil.pids())
        self._living = {each: host for each, host in self._living.items() if family.is_alive(each)}
        self.runners = [each for each in self.runners if each in self._living and _has_script(each)]
        for host in filter(None, self._living.values()):
            host.folders = list(dict.fromkeys([*host.folders, *_folders_of(host.process, [])]))
        self._parts &= self._living.keys()
        self._foreign &= pids
        for pid in pids - self._foreign - {each.pid for each in self._living}:
            with suppress(psutil.Error):
                if self._is_own(process := psutil.Process(pid)) and family.is_alive(process):
                    self._living[process] = None
                else:
                    self._foreign.add(pid)
        named = [
            each
            for each, host in self._living.items()
            if not (host or each in self._parts) and _host_in(each)
        ]
        for process in sorted(named, key=lambda each: len(family.parents_of(each.pid))):
            self._recognise(process, since)

    def knocked(self, hook: int) -> HostProcess | None:
        self.look(now=True)
        itself = (host for each, host in self._living.items() if each.pid == hook)  # Its hook may run in it.
        if found := next(itself, None) or self._host_above(hook):
            found.has_knocked = True
            self._note_runners(found.process)
        return found

    @property
    def at_work(self) -> list[psutil.Process]:
        """The processes that a halt ends besides the command. Terminals are spared: a person may use one."""
        hosts = [each for each, host in self._living.items() if host and host.is_headless]
        return [*self.runners, *hosts]

    @property
    def left(self) -> list[psutil.Process]:
        """The descendants that still run, except unspin's own."""
        return [each for each in self._living if not _is_unspins(each)]

    def goes_on(self, command: int) -> bool:
        """Whether the run continues. `command` is its process id, or 0 once it has exited."""
        has_changed, self._command = command != self._command, command
        self.look(now=has_changed)
        now, at_work = time.time(), self.at_work
        if len(at_work) > len(self.runners) or command:
            self._at_work = self._in_session = now
        elif at_work and now - self._in_session < _LONGEST_PAUSE_SECONDS:
            self._at_work = now
        return bool(command) or (now - self._at_work < _SECONDS_TO_BEGIN and bool(self.left))

    def _is_own(self, process: psutil.Process) -> bool:
        line = [process, *family.parents_of(process.pid)]
        is_below = any(each.pid == self._command or each in self._living for each in line if each.pid)
        return is_below or self._watch.is_above(family.variables_of(process))

    def _recognise(self, process: psutil.Process, since: float) -> None:
        if not (host := _host_in(process)):
            return
        words, variables = family.words_of(process)[1:], family.variables_of(process)
        found = HostProcess(host, process, words, variables, _folders_of(process, words), since)
        above = self._host_above(process.pid)
        # A host starts itself again: from its launcher, and as its own tools.
        is_part = above and (not found.is_headless or (above.host is host and _is_parent(above, process)))
        if is_part or is_reviewer(variables):
            self._parts.add(process)
        else:
            self._living[process] = found
            self.hosts.append(found)
            if found.is_headless:
                self._note_runners(process)

    def _host_above(self, pid: int) -> HostProcess | None:
        return next(filter(None, map(self._living.get, family.parents_of(pid))), None)

    def _note_runners(self, host: psutil.Process) -> None:
        """Record the scripts above a host, up to an interactive shell or a terminal's server."""
        parents = family.parents_of(host.pid)

        def is_runner(process: psutil.Process) -> bool:
            is_beside = family.session_of(process) == family.session_of(parents[0])
            is_server = not is_beside or (process is parents[0] and _has_other_terminal(host, process))
            return process in self._living and _has_script(process) and not is_server

        if not any(map(self._living.get, parents)):
            self.runners = list(dict.fromkeys([*self.runners, *takewhile(is_runner, parents)]))


def _host_in(process: psutil.Process) -> Host | None:
    return _HOST_OF_PROGRAM.get(family.program_of(process))


def _folders_of(process: psutil.Process, words: list[str]) -> list[str]:
    folder, parts = family.folder_of(process), (part for word in words for part in word.split("=", 1))
    named = (value for option, value in pairwise(parts) if option in _FOLDER_OPTIONS)
    return [os.path.realpath(os.path.join(folder, each)) for each in ("", *named) if folder]


def _has_script(process: psutil.Process) -> bool:
    return any(not word.startswith("-") for word in family.words_of(process)[1:])


def _is_parent(above: HostProcess, process: psutil.Process) -> bool:
    between = takewhile(lambda each: each != above.process, family.parents_of(process.pid))
    return all(family.program_of(each) == above.host.program for each in between)


def _has_other_terminal(host: psutil.Process, parent: psutil.Process) -> bool:
    try:
        return host.terminal() not in (None, parent.terminal())
    except psutil.Error:
        return True


def _is_unspins(process: psutil.Process) -> bool:
    """Whether a process is a hook, its server, or a background task that a hook started."""
    words = family.words_of(process)
    return not words or any(word.startswith("unspin.") for word in words) or "hook" in words[1:-1]
