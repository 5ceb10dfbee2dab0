"""The hosts that unspin can protect."""

from __future__ import annotations

import sys
from typing import cast

from unspin.engine.text import unknown_name
from unspin.errors import BadInput
from unspin.hosts.protocol import Host

HOSTS = {
    "claude": "unspin.hosts.claude.hook",
    "codex": "unspin.hosts.codex.hook",
    "gemini": "unspin.hosts.gemini.hook",
    "opencode": "unspin.hosts.opencode.hook",
}


def host_named(name: str) -> Host:
    if name not in HOSTS:
        raise BadInput(unknown_name("host", name, HOSTS))
    __import__(HOSTS[name])
    return cast(Host, sys.modules[HOSTS[name]])
