"""Asking Claude Code one question."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from unspin.hosts.claude.usage import usage_of
from unspin.hosts.launching import Asking, Launch
from unspin.support.json_values import object_at
from unspin.support.prices import Usage
from unspin.transcripts.meter import dollars_at


@contextmanager
def prepared(asking: Asking) -> Iterator[Launch]:
    # `--bare` would ignore a subscription's login.
    command = ["claude", "-p", "--safe-mode", "--tools", "", "--strict-mcp-config"]
    command += ["--disable-slash-commands", "--no-session-persistence"]
    command += ["--system-prompt", asking.role, "--output-format", "json"]
    yield Launch([*command, *asking.model_option], {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"})


def usages_in(record: dict[str, Any], model: str) -> list[Usage]:
    counts = object_at(record, "usage") if record.get("type") == "result" else {}
    return [usage_of(counts, "")._replace(cost=dollars_at(record, "total_cost_usd"))] if counts else []
