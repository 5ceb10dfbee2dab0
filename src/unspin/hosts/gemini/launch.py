"""Starting Gemini CLI with given rights, and reading its result."""

from __future__ import annotations

import json
from collections.abc import Iterator
from glob import glob
from typing import Any

from unspin.hosts.launching import OWN_RULES_GIVE_WAY, Folders, HostResult, Launch, Rights, error_result
from unspin.support.files import write_atomically
from unspin.support.json_values import text_field

_SYSTEM_POLICIES = ("/etc/gemini-cli/policies", "/Library/Application Support/GeminiCli/policies")


def launch(rights: Rights, folders: Folders) -> Launch:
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


def gaps(rights: Rights) -> Iterator[str]:
    managed = next((folder for folder in _SYSTEM_POLICIES if glob("*.toml", root_dir=folder)), None)
    if managed:
        yield f"Gemini CLI follows the policy in {managed} and ignores the loop's rights, in every phase"
    else:
        yield OWN_RULES_GIVE_WAY


def _toml_rule(rule: dict[str, Any], priority: int) -> str:
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in {**rule, "priority": priority}.items()]
    return "".join(["[[rule]]\n", *lines])


def result_in(kind: str, record: dict[str, Any]) -> HostResult | None:
    if not text_field(record, "session_id") and not (kind == "result" and "stats" in record):
        return None
    if words := text_field(record.get("error"), "message"):
        return error_result(words, record["error"].get("code"))
    return HostResult(record["response"]) if "stats" in record and text_field(record, "response") else None
