"""Starting a single host command again in the session that it had, with its own flags and prompt."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from contextlib import suppress

from unspin.hosts.table import Host

_GO_ON = b"Go on with the task from where you stopped.\n"


def resumed(host: Host, command: Sequence[str], session: str) -> list[str]:
    """The choice of this session takes the place of any other, or else comes after the options."""
    if host.unsaved_option and host.unsaved_option in command:
        return list(command)
    end = command.index("--") if "--" in command else len(command)
    kept: list[str] = []
    place, takes_value = None, False
    for word in command[:end]:
        name, equals, _ = word.partition("=")
        if name in host.session_options or f"{name}=" in host.session_options:
            place = len(kept) if place is None else place
            takes_value = not equals and name not in host.session_options
            continue
        if not takes_value or word.startswith("-"):
            kept.append(word)
        takes_value = False
    place = len(kept) if place is None else place
    own = [word.format(session) for word in host.resume.split()[1:]]
    return [*kept[:place], *own, *kept[place:], *command[end:]]


def input_for_resuming() -> bytes | None:
    """A prompt that came on stdin has been read, and the session knows it."""
    with suppress(OSError):
        if not stat.S_ISCHR(os.fstat(0).st_mode):
            return _GO_ON
    return None
