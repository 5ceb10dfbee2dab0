"""Starting Copilot CLI with given rights, and reading its result."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from unspin.hosts.launching import Folders, HostResult, Launch, Rights, error_result
from unspin.support.json_values import object_at, text_field

_ALLOW_ALL = "COPILOT_ALLOW_ALL"


def launch(rights: Rights, folders: Folders) -> Launch:
    tools = ["view", "grep", "rg", "glob"]
    rules = [f"--deny-tool=shell({name}:*)" for name in rights.withheld_commands]
    if rights.may_edit:
        tools += ["create", "edit", "apply_patch"]
        rules.append("--allow-tool=write")
    if rights.whole_shell or rights.granted_commands:
        tools += ["bash", "read_bash", "stop_bash"]
        granted = [f"--allow-tool=shell({name}:*)" for name in rights.granted_commands]
        # Nothing less allows a redirection.
        rules += ["--allow-all-tools"] if rights.whole_shell else granted
    # The variable would grant every command. It also trusts the folder, on which the project's hooks depend.
    trust = ["--trust-folder"] if os.environ.get(_ALLOW_ALL) == "true" else []
    command = ["copilot", "--silent", "--disallow-temp-dir", f"--available-tools={','.join(tools)}"]
    return Launch([*command, *rules, *trust, *folders.project_as("--add-dir")], {_ALLOW_ALL: "false"})


def gaps(rights: Rights) -> Iterator[str]:
    if rights.granted_commands and not rights.whole_shell:
        yield "with a shell, Copilot CLI also runs read-only commands and those that your own settings allow"


def result_in(kind: str, record: dict[str, Any]) -> HostResult | None:
    data = object_at(record, "data")
    if kind == "session.error" and not record.get("agentId"):
        return error_result(text_field(data, "message"), data.get("statusCode"))
    if kind in ("assistant.message", "session.task_complete") and not record.get("agentId"):
        return HostResult(text_field(data, "content") or text_field(data, "summary"))
    return None
