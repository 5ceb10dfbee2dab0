"""Asking Gemini CLI one question."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unspin.hosts.launching import Asking, Launch
from unspin.hosts.table import host_named
from unspin.support.files import write_atomically
from unspin.support.json_values import object_at
from unspin.support.paths import state_folder
from unspin.support.prices import Usage
from unspin.transcripts.meter import tokens_at

_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "tools": {"core": []},
    "context": {"fileName": "none.md"},
}


@contextmanager
def prepared(asking: Asking) -> Iterator[Launch]:
    """The command for one question. It always runs in the same folder, since the host lists each it sees."""
    folder, role, session = Path(state_folder(), "reviewer"), asking.scratch / "role.md", str(uuid.uuid4())
    for each in (folder.parent, folder, folder / ".gemini"):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(folder / ".gemini" / "settings.json", json.dumps(_SETTINGS))
    role.write_text(asking.role, encoding="utf-8")
    command = ["gemini", "--output-format=json", "--extensions=none", "--allowed-mcp-server-names=none"]
    # With `--skip-trust` in its place the settings would be ignored.
    environment = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SYSTEM_MD": str(role)}
    try:
        yield Launch([*command, f"--session-id={session}", *asking.model_option], environment, str(folder))
    finally:  # It always saves the session, which a scan would take for an agent's.
        for history in host_named("gemini").history:
            for saved in Path(history()).glob(f"{folder.name}*/chats/session-*-{session[:8]}.json*"):
                saved.unlink(missing_ok=True)


def usages_in(record: dict[str, Any], model: str) -> list[Usage]:
    counts = {name: object_at(each, "tokens") for name, each in object_at(record, "stats", "models").items()}
    return [
        Usage(
            name,
            tokens_at(tokens, "input"),
            tokens_at(tokens, "candidates") + tokens_at(tokens, "thoughts"),
            tokens_at(tokens, "cached"),
        )
        for name, tokens in counts.items()
    ]
