"""Asking OpenCode one question."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from unspin.errors import Unavailable
from unspin.hosts.launching import Asking, Launch
from unspin.hosts.opencode.launch import with_config
from unspin.hosts.opencode.usage import usage_in
from unspin.support.prices import Usage

_AGENT = "unspin-review"
_ISOLATION = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_AUTO_SHARE": "0",
}


@contextmanager
def prepared(asking: Asking) -> Iterator[Launch]:
    # Each of the person's MCP servers starts unless it is switched off by name.
    printed = asking.printed_by(Launch(["opencode", "debug", "config", "--pure"], _ISOLATION))
    try:
        servers = {name: {"enabled": False} for name in json.loads(printed).get("mcp") or ()}
    except (ValueError, AttributeError, TypeError):
        raise Unavailable("`opencode debug config` printed no settings; upgrade OpenCode") from None
    agent = {"mode": "primary", "prompt": asking.role, "permission": {"*": "deny"}}
    config = with_config(_AGENT, agent, mcp=servers, snapshot=False, share="disabled")
    command = ["opencode", "run", "--pure", "--agent", _AGENT, "--title", "review", "--format", "json"]
    yield Launch([*command, *asking.model_option], _ISOLATION | config)


def usages_in(record: dict[str, Any], model: str) -> list[Usage]:
    usage = usage_in(record.get("part")) if record.get("type") == "step_finish" else None
    return [usage] if usage else []
