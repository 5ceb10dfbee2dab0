"""Asking Codex one question."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unspin.errors import Unavailable
from unspin.hosts.codex.usage import usage_of
from unspin.hosts.launching import Asking, Launch
from unspin.hosts.table import UserPath
from unspin.support.files import parse_toml, read_text
from unspin.support.json_values import object_at, text_field
from unspin.support.prices import Usage

_CONFIG = UserPath("CODEX_HOME", ".codex", "config.toml")
# The person's settings hold MCP servers and commands, so only these are passed on.
_LOGIN_SETTINGS = (
    *("model_provider", "openai_base_url", "chatgpt_base_url", "oss_provider", "analytics"),
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
)
_FEATURES = "hooks plugins apps shell_tool multi_agent goals view_image image_generation sleep_tool"
_SETTINGS = {
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "agents.enabled": False,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
}
# No setting takes `exec` and `apply_patch` away. They come with the model's entry in the catalog.
_NO_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_SECRET = "UNSPIN_CODEX_SECRET_"


@contextmanager
def prepared(asking: Asking) -> Iterator[Launch]:
    path = _CONFIG()
    own = parse_toml(read_text(path), path) if Path(path).is_file() else {}
    entry = _catalog_entry(asking, asking.model or text_field(own, "model"))
    catalog, role = asking.scratch / "models.json", asking.scratch / "role.md"
    catalog.write_text(json.dumps({"models": [entry | _NO_TOOLS]}), encoding="utf-8")
    role.write_text(asking.role, encoding="utf-8")
    settings = {name: own[name] for name in _LOGIN_SETTINGS if name in own} | _SETTINGS
    settings |= {"model_catalog_json": str(catalog), "model_instructions_file": str(role)}
    name, environment = text_field(own, "model_provider"), dict[str, str]()
    if provider := object_at(own, "model_providers", name):
        settings["model_providers"] = {name: _without_secrets(provider, environment)}
    command = ["codex", "exec", f"--model={entry['slug']}", "--ephemeral", "--ignore-user-config"]
    command += ["--skip-git-repo-check", "--sandbox", "read-only", "--json"]
    command += [f"--disable={feature}" for feature in _FEATURES.split()]
    command += [f"--config={name}={_toml(value)}" for name, value in settings.items()]
    yield Launch([*command, "-"], environment, model=entry["slug"])


def usages_in(record: dict[str, Any], model: str) -> list[Usage]:
    return [usage_of(record.get("usage"), model)] if record.get("type") == "turn.completed" else []


def _catalog_entry(asking: Asking, model: str) -> dict[str, Any]:
    """The model's entry in Codex's catalog, or a copy of the default model's if it has none."""
    try:
        entries = json.loads(asking.printed_by(Launch(["codex", "debug", "models"], {})))["models"]
        default = min(entries, key=lambda each: (each["visibility"] != "list", each["priority"]))
        stand_in = {**default, "slug": model, "use_responses_lite": False} if model else default
        return dict(next((each for each in entries if each["slug"] == model), stand_in))
    except (ValueError, LookupError, TypeError):
        raise Unavailable("`codex debug models` printed no list of models; upgrade Codex") from None


def _without_secrets(provider: dict[str, Any], environment: dict[str, str]) -> dict[str, Any]:
    """The provider's settings with its secrets moved into `environment`, since command lines are public."""

    def moved(secret: object) -> str:
        environment[variable := f"{_SECRET}{len(environment)}"] = str(secret)
        return variable

    rest = {
        key: each
        for key, each in provider.items()
        if key not in ("experimental_bearer_token", "http_headers")
    }
    if token := provider.get("experimental_bearer_token"):
        rest["env_key"] = moved(token)
    headers = {name: moved(value) for name, value in object_at(provider, "http_headers").items()}
    return rest | {"env_http_headers": headers | object_at(provider, "env_http_headers")}


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)
