"""Starting Copilot CLI with given rights."""

from __future__ import annotations

import os
from collections.abc import Iterator

from unspin.hosts.launching import Folders, Launch, Rights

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
