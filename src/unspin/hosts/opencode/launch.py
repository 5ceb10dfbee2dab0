"""Starting OpenCode with given rights, and reading its result."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from unspin.errors import BadInput
from unspin.hosts.launching import OWN_RULES_GIVE_WAY, Folders, HostResult, Launch, Rights, error_result
from unspin.hosts.opencode.steps import error_in
from unspin.support.json_values import field, text_field


def launch(rights: Rights, folders: Folders) -> Launch:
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
    agent = {"mode": "primary", "permission": permission}
    return Launch(["opencode", "run", "--agent", "unspin-loop"], with_config("unspin-loop", agent))


def with_config(name: str, agent: Mapping[str, object], **settings: object) -> dict[str, str]:
    """The variable that adds this agent and these settings to those that it holds already."""
    variable = "OPENCODE_CONFIG_CONTENT"
    try:
        config = json.loads(os.environ.get(variable) or "{}")
        config.setdefault("agent", {})[name] = agent
    except (ValueError, AttributeError, TypeError):
        raise BadInput(f"{variable} must be a JSON object without comments, as unspin adds to it") from None
    return {variable: json.dumps(config | settings)}


def gaps(rights: Rights) -> Iterator[str]:
    yield OWN_RULES_GIVE_WAY


def result_in(kind: str, record: dict[str, Any]) -> HostResult | None:
    if kind == "text" and "sessionID" in record:
        return HostResult(text_field(record.get("part"), "text"))
    if kind != "error" or "sessionID" not in record:
        return None
    return error_result(error_in(record), field(record, "error", "data", "statusCode"))
