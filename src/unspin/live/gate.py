"""Before each prompt of a supervised night, the hook asks `supervise` whether the session may begin.

A hook has ten seconds, so it cannot wait for long itself. `supervise` says `WAIT`, suspends the host with
its hook, and says `GO_LATE` before it lets them run again.
"""

from __future__ import annotations

import json
import os
from contextlib import closing, suppress

from unspin.support.paths import socket_in, state_folder

GO, WAIT, GO_LATE = b"g", b"w", b"l"

_SECONDS_TO_ANSWER = 4.0
_SECONDS_TO_SUSPEND = 2.0


def folder() -> str:
    """The folder with a socket for each night that is under way, and a mark for each that was ended."""
    return os.path.join(state_folder(), "nights")


def knock(night: str, host: str, session: str, transcript: str) -> bytes:
    """Ask `supervise`, and return its final answer. If that is `WAIT`, the prompt must be refused."""
    word = GO
    with suppress(OSError, AttributeError), closing(socket_in(folder(), night)) as gate:
        gate.sendall(json.dumps([host, session[:200], transcript[:1024], os.getpid()]).encode())
        gate.settimeout(_SECONDS_TO_ANSWER)
        if (word := gate.recv(1) or GO) == WAIT:
            gate.settimeout(_SECONDS_TO_SUSPEND)
            word = gate.recv(1) or WAIT
    return word
