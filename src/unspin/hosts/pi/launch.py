"""Starting pi with given rights. It has no permissions: a tool is either offered or not."""

from __future__ import annotations

from collections.abc import Iterator

from unspin.hosts.launching import Folders, Launch, Rights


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
