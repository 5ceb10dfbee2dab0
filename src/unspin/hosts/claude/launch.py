"""Starting Claude Code with given rights, and reading its result."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unspin.hosts.launching import Folders, HostResult, Launch, Rights, error_result
from unspin.support.json_values import text_field


def launch(rights: Rights, folders: Folders) -> Launch:
    tools, allowed = ["Read", "Glob", "Grep"], []
    if rights.may_edit:
        tools += ["Edit", "Write", "NotebookEdit"]
        # The mode `acceptEdits` would also let `rm` and `mv` through.
        allowed.append("Edit(./**)")
        if folders.project:
            allowed.append(f"Edit(/{_literal_pattern(folders.project)}/**)")
    if rights.whole_shell or rights.granted_commands:
        tools.append("Bash")
        allowed += ["Bash"] if rights.whole_shell else [f"Bash({name} *)" for name in rights.granted_commands]
    command = ["claude", "-p", "--permission-mode", "dontAsk", "--strict-mcp-config"]
    command += ["--tools", ",".join(tools), *folders.project_as("--add-dir")]
    denied = [f"Bash({name} *)" for name in rights.withheld_commands]
    # As JSON, because `--allowedTools` would split a path at some of its characters.
    settings = json.dumps({"permissions": {"allow": allowed, "deny": denied}})
    return Launch([*command, "--settings", settings], {})


def _literal_pattern(path: Path) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", str(path))


def gaps(rights: Rights) -> Iterator[str]:
    if rights.granted_commands and not rights.whole_shell:
        yield "with a shell, Claude Code also runs read-only commands and those that your own settings allow"


def result_in(kind: str, record: dict[str, Any]) -> HostResult | None:
    if kind != "result" or "is_error" not in record:
        return None
    words = text_field(record, "result") or text_field(record, "subtype")
    return (
        error_result(words, record.get("api_error_status"))
        if record["is_error"] is True
        else HostResult(words)
    )
