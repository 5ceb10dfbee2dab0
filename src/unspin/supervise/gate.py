"""The socket on which hooks ask whether a session may begin. `live/gate.py` is the client."""

from __future__ import annotations

import json
import os
import select
import socket
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import NamedTuple

import psutil

from unspin.live.gate import WAIT, folder
from unspin.process import family
from unspin.support.paths import make_private, socket_in

_SECONDS_TO_REFUSE = 3.0


class Knock(NamedTuple):
    host: str
    session: str
    transcript: str
    pid: int
    """The hook's process id."""
    connection: socket.socket

    def processes(self) -> tuple[list[psutil.Process], list[psutil.Process]]:
        """The hook's processes (with any shell that only runs it), and their ancestors."""
        line = family.line_of(self.pid)
        own = list(takewhile(self._is_hook, line))
        return own, line[len(own) :]

    def _is_hook(self, process: psutil.Process) -> bool:
        words = family.words_of(process)
        is_shell = not family.program_of(process)
        return ("hook", self.host) in pairwise(words) or (
            is_shell and f" hook {self.host}" in " ".join(words)
        )

    def say(self, word: bytes) -> None:
        with suppress(OSError):
            self.connection.sendall(word)

    def answer(self, word: bytes) -> None:
        """Send a last word and close. If that is `WAIT`, the hook refuses its prompt."""
        self.say(word)
        self.connection.close()

    def refuse(self) -> None:
        """Refuse the prompt, and wait for the hook to exit. Killed first, it would let the prompt by."""
        hooks = self.processes()[0]
        self.answer(WAIT)
        family.wait_for(hooks, _SECONDS_TO_REFUSE)


class Gate:
    """The listening socket. If it cannot be created, sessions begin without asking."""

    def __init__(self, night: str) -> None:
        self._path = os.path.join(folder(), night)
        self._listeners: list[socket.socket] = []
        with suppress(OSError):
            make_private(folder())
            self._listeners.append(socket.socket(fileno=socket_in(folder(), night, listen=True).detach()))

    def next_knock(self, seconds: float) -> Knock | None:
        for listener in select.select(self._listeners, [], [], seconds)[0]:
            connection = listener.accept()[0]
            try:
                connection.settimeout(1)
                host, session, transcript, pid = json.loads(connection.recv(1 << 14))
                return Knock(str(host), str(session), str(transcript), int(pid), connection)
            except (OSError, ValueError, TypeError):
                connection.close()
        return None

    def close(self) -> None:
        while self._listeners:
            self._listeners.pop().close()
        with suppress(OSError):
            os.unlink(self._path)
