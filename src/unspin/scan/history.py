"""Where the four hosts keep their history."""

from __future__ import annotations

import os
from typing import NamedTuple

from unspin.hosts.claude import steps as claude_steps
from unspin.hosts.codex import steps as codex_steps
from unspin.hosts.gemini import steps as gemini_steps
from unspin.support.paths import home_folder

_ROLLOUTS = ("**/*.jsonl", "**/*.jsonl.zst")


class Place(NamedTuple):
    host: str
    folder: str
    patterns: tuple[str, ...]


def history_places() -> list[Place]:
    claude, codex, gemini = claude_steps.user_folder(), codex_steps.user_folder(), gemini_steps.user_folder()
    data = os.environ.get("XDG_DATA_HOME") or os.path.join(home_folder(), ".local", "share")
    return [
        Place(
            "Claude Code", os.path.join(claude, "projects"), ("*/*.jsonl", "*/*/subagents/**/agent-*.jsonl")
        ),
        Place("Codex", os.path.join(codex, "sessions"), _ROLLOUTS),
        Place("Codex", os.path.join(codex, "archived_sessions"), _ROLLOUTS),
        Place("Gemini CLI", os.path.join(gemini, "tmp"), ("*/chats/**/*.jsonl", "*/chats/session-*.json")),
        Place("OpenCode", os.path.join(data, "opencode"), ("opencode*.db",)),
    ]
