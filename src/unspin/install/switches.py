"""Settings of a host that keep an installed hook from firing."""

from __future__ import annotations

import json
from collections.abc import Mapping

from unspin.errors import BadInput
from unspin.support.files import read_text
from unspin.support.json_values import field


def switched_off(files: Mapping[str, str], *, is_managed: bool) -> str | None:
    """Why a hook cannot fire, if a switch is why. `files` has each one's level, the overriding ones first."""
    managed = [file for file, level in files.items() if level == "managed"]
    if not is_managed and (file := _file_that_sets("allowManagedHooksOnly", managed)):
        return (
            f"{file} sets allowManagedHooksOnly, so only hooks in the managed settings fire; "
            "ask your administrator to add unspin's hook or plugin there"
        )
    if file := _file_that_sets("disableAllHooks", managed if is_managed else list(files)):
        return f"{file} sets disableAllHooks, so unspin's hook does not fire; take that setting out"
    return None


def _file_that_sets(switch: str, files: list[str]) -> str | None:
    for file in files:
        try:
            value = field(json.loads(read_text(file)), switch)
        except (BadInput, ValueError, RecursionError):
            continue
        if isinstance(value, bool):
            return file if value else None
    return None
