"""Finding out whether a host has unspin's plugin or extension switched on. The host itself installs it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from unspin.hosts.table import Host
from unspin.support.files import read_object
from unspin.support.json_values import field, object_at


class EnabledPlugin(NamedTuple):
    file: str
    """The host's file that says so."""
    problem: str | None = None


def enabled_plugin(host: Host, project: str, settings_files: Sequence[str]) -> EnabledPlugin | None:
    """`settings_files` are the host's for this project, the one that overrides the others first."""
    folder = os.path.dirname(host.user_file())
    match host.name:
        case "claude":
            return _in_claude(folder, settings_files)
        case "codex":
            return _in_codex(os.path.join(folder, "config.toml"))
        case "gemini":
            return _in_gemini(os.path.join(folder, "extensions"), project)
    return None


def _in_claude(folder: str, settings_files: Sequence[str]) -> EnabledPlugin | None:
    # A project's settings may name a plugin that this person has never installed.
    if not _ours(
        object_at(read_object(os.path.join(folder, "plugins", "installed_plugins.json")), "plugins")
    ):
        return None
    for file in settings_files:
        if switches := _ours(object_at(read_object(file), "enabledPlugins")):
            return EnabledPlugin(file) if any(switches) else None
    return None


def _in_codex(file: str) -> EnabledPlugin | None:
    entries = _ours(object_at(read_object(file), "plugins"))
    return EnabledPlugin(file) if any(field(entry, "enabled") for entry in entries) else None


def _in_gemini(extensions: str, project: str) -> EnabledPlugin | None:
    folder = os.path.join(extensions, "unspin")
    rules = field(read_object(os.path.join(extensions, "extension-enablement.json")), "unspin", "overrides")
    # Each rule is a pattern of folders, with `!` for off, and the last that matches holds.
    rules = [str(rule) for rule in rules] if isinstance(rules, list) else []
    matching = [rule for rule in rules if fnmatchcase(f"{project}/", rule.removeprefix("!"))]
    if not os.path.isdir(folder) or (matching and matching[-1].startswith("!")):
        return None
    code = os.path.join(folder, "plugin")
    if os.path.islink(code) and not os.path.exists(code):
        problem = f"{folder}: the extension needs {os.readlink(code)}, which is gone; install it again"
        return EnabledPlugin(folder, problem)
    return EnabledPlugin(folder)


def _ours(plugins: dict[str, Any]) -> list[Any]:
    """The values for unspin, from whichever marketplace."""
    return [value for name, value in plugins.items() if name.startswith("unspin@")]
