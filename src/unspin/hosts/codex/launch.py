"""Starting Codex with given rights, and reading its result."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from unspin.hosts.launching import Folders, HostResult, Launch, Rights, error_result
from unspin.support.json_values import field, text_field


def launch(rights: Rights, folders: Folders) -> Launch:
    sandbox = "workspace-write" if _writes(rights) else "read-only"
    network = json.dumps(_connects(rights))
    command = ["codex", "exec", "--skip-git-repo-check", "--sandbox", sandbox]
    command += ["-c", 'approval_policy="never"', "-c", f"sandbox_workspace_write.network_access={network}"]
    if _writes(rights):
        command += folders.project_as("--add-dir")
    return Launch([*command, "-"], {})


def _writes(rights: Rights) -> bool:
    return rights.may_edit or rights.whole_shell or bool(rights.granted_commands)


def _connects(rights: Rights) -> bool:
    return rights.whole_shell or "push" in rights.granted


def gaps(rights: Rights) -> Iterator[str]:
    if _writes(rights):
        network = ", and reach the network" if _connects(rights) else ""
        yield f"Codex has no rights per command: act can run anything in its sandbox, even rm{network}"
    yield "MCP tools that you have set up for Codex run outside its sandbox, in every phase"


def result_in(kind: str, record: dict[str, Any]) -> HostResult | None:
    if kind == "item.completed" and field(record, "item", "type") == "agent_message":
        return HostResult(text_field(record["item"], "text"))
    words = text_field(record.get("error"), "message") if kind == "turn.failed" else ""
    return error_result(words, record["error"].get("code")) if words else None
