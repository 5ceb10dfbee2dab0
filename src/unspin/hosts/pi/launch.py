"""Starting pi, and reading its result. It has no permissions: a tool is either offered or not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unspin.hosts.launching import Folders, HostResult, Launch, Rights, error_result
from unspin.hosts.pi.steps import error_in, words_in
from unspin.support.json_values import object_at
from unspin.transcripts.values import whole_number


def launch(rights: Rights, folders: Folders) -> Launch:
    tools = ["read", "grep", "find", "ls"]
    tools += ["edit", "write"] if rights.may_edit else []
    tools += ["bash"] if rights.whole_shell or rights.granted_commands else []
    return Launch(["pi", "--print", "--no-mcp", "--tools", ",".join(tools)], {})


def gaps(rights: Rights) -> Iterator[str]:
    if rights.may_edit:
        yield "pi does not keep edits inside the project"
    if rights.whole_shell or rights.granted_commands:
        yield "pi cannot tell one shell command from another, so act can run anything"


def result_in(kind: str, record: dict[str, Any]) -> HostResult | None:
    """The answer or the error in a record of `--mode json`. An error's text begins with its HTTP status."""
    reply = object_at(record, "message")
    if kind != "turn_end" or "stopReason" not in reply:
        return None
    error = error_in(reply)
    return (
        error_result(error, whole_number(error.partition(" ")[0])) if error else HostResult(words_in(reply))
    )
