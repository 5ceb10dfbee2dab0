"""How each agent is started with given rights. All of them read the prompt on stdin and answer on stdout."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from glob import glob
from pathlib import Path
from typing import Any, NamedTuple

from unspin.engine.text import unknown_name
from unspin.errors import BadInput
from unspin.loops.rights import Rights
from unspin.process.commands import Command
from unspin.support.files import write_atomically

_GEMINI_SYSTEM_POLICIES = ("/etc/gemini-cli/policies", "/Library/Application Support/GeminiCli/policies")


class Launch(NamedTuple):
    command: Command
    env: dict[str, str]


class Folders(NamedTuple):
    project: Path | None
    """Where the agent starts in a subfolder, the project that it may also work in."""
    scratch: Path
    """Lasts as long as the call."""

    def project_as(self, option: str) -> list[str]:
        return [option, str(self.project)] if self.project else []


class Agent(NamedTuple):
    launch: Callable[[Rights, Folders], Launch]
    gaps: Callable[[Rights], Iterator[str]]
    """What this agent cannot be held to, when it acts with these rights."""
    program: str = ""
    """What must be on the PATH."""


def _claude(rights: Rights, folders: Folders) -> Launch:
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


def _claude_gaps(rights: Rights) -> Iterator[str]:
    if rights.granted_commands and not rights.whole_shell:
        yield "with a shell, Claude Code also runs read-only commands and those that your own settings allow"


def _codex(rights: Rights, folders: Folders) -> Launch:
    sandbox = "workspace-write" if _codex_writes(rights) else "read-only"
    network = json.dumps(_codex_connects(rights))
    command = ["codex", "exec", "--skip-git-repo-check", "--sandbox", sandbox]
    command += ["-c", 'approval_policy="never"', "-c", f"sandbox_workspace_write.network_access={network}"]
    if _codex_writes(rights):
        command += folders.project_as("--add-dir")
    return Launch([*command, "-"], {})


def _codex_writes(rights: Rights) -> bool:
    return rights.may_edit or rights.whole_shell or bool(rights.granted_commands)


def _codex_connects(rights: Rights) -> bool:
    return rights.whole_shell or "push" in rights.granted


def _codex_gaps(rights: Rights) -> Iterator[str]:
    if _codex_writes(rights):
        network = ", and reach the network" if _codex_connects(rights) else ""
        yield f"Codex has no rights per command: act can run anything in its sandbox, even rm{network}"
    yield "MCP tools that you have set up for Codex run outside its sandbox, in every phase"


def _gemini(rights: Rights, folders: Folders) -> Launch:
    tools = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"]
    tools += ["replace", "write_file"] if rights.may_edit else []
    shell = {"toolName": "run_shell_command"}
    rules: list[dict[str, Any]] = [
        {"toolName": "*", "decision": "deny"},
        {"toolName": tools, "decision": "allow"},
    ]
    if rights.whole_shell:
        rules.append({**shell, "decision": "allow", "allowRedirection": True})
        rules += [{**shell, "commandPrefix": name, "decision": "deny"} for name in rights.withheld_commands]
    else:
        rules += [{**shell, "commandPrefix": name, "decision": "allow"} for name in rights.granted_commands]
    policy = folders.scratch / "rights.toml"
    write_atomically(policy, "\n".join(_toml_rule(rule, rank) for rank, rule in enumerate(rules, 900)))
    command = ["gemini", "--approval-mode", "default", "--admin-policy", str(policy)]
    return Launch([*command, *folders.project_as("--include-directories")], {})


def _gemini_gaps(rights: Rights) -> Iterator[str]:
    managed = next((folder for folder in _GEMINI_SYSTEM_POLICIES if glob("*.toml", root_dir=folder)), None)
    if managed:
        yield f"Gemini CLI follows the policy in {managed} and ignores the loop's rights, in every phase"
    else:
        yield from _own_rules_give_way(rights)


def _toml_rule(rule: dict[str, Any], priority: int) -> str:
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in {**rule, "priority": priority}.items()]
    return "".join(["[[rule]]\n", *lines])


def _opencode(rights: Rights, folders: Folders) -> Launch:
    # The last rule that matches wins. Only an agent of our own keeps the rules in this order: a top-level
    # `permission` is merged, key by key, with the user's.
    permission: dict[str, object] = {
        "*": "deny",
        **dict.fromkeys(("glob", "grep", "list", "invalid"), "allow"),
        "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
    }
    if rights.may_edit:
        permission["edit"] = "allow"
    if rights.whole_shell:
        permission["bash"] = {"*": "allow", **{f"{name} *": "deny" for name in rights.withheld_commands}}
    elif rights.granted_commands:
        permission["bash"] = {f"{name} *": "allow" for name in rights.granted_commands}
    variable = "OPENCODE_CONFIG_CONTENT"
    try:
        config = json.loads(os.environ.get(variable) or "{}")
        config.setdefault("agent", {})["unspin-loop"] = {"mode": "primary", "permission": permission}
    except (ValueError, AttributeError, TypeError):
        raise BadInput(f"{variable} must be a JSON object without comments, as unspin adds to it") from None
    return Launch(["opencode", "run", "--agent", "unspin-loop"], {variable: json.dumps(config)})


def _own_rules_give_way(rights: Rights) -> Iterator[str]:
    yield "the loop's rights take the place of the tool rules in your own settings for this agent"


AGENTS = {
    "claude": Agent(_claude, _claude_gaps, "claude"),
    "codex": Agent(_codex, _codex_gaps, "codex"),
    "gemini": Agent(_gemini, _gemini_gaps, "gemini"),
    "opencode": Agent(_opencode, _own_rules_give_way, "opencode"),
}


def _own_program(command: str) -> Agent:
    def gaps(rights: Rights) -> Iterator[str]:
        yield "unspin cannot enforce rights or read-only steps on your program; the prompt only states them"

    return Agent(lambda rights, folders: Launch(command, {}), gaps)


def chosen_agent(host: str | None, command: str | None) -> Agent | None:
    if host is not None and command is not None:
        raise BadInput("give --agent or --agent-command, not both")
    if command is not None:
        if not command.strip():
            raise BadInput("--agent-command is empty")
        return _own_program(command)
    if host is not None and host.lower() not in AGENTS:
        raise BadInput(f"--agent: {unknown_name('agent', host, AGENTS)}")
    return AGENTS[host.lower()] if host else None
