"""What the hook and the transcript reader both know of Codex's calls and results."""

from __future__ import annotations

import os

from unspin.engine.text import LazyPattern

SHELL = "exec_command"
"""The name of the shell tool, which hooks get as `Bash`."""
PATCH = "apply_patch"
ESCALATED = "require_escalated"
OUTPUT_TYPES = ("function_call_output", "custom_tool_call_output")

_SCRIPT_ERROR = "Script error:\n"
_REJECTIONS = (
    "apply_patch verification failed",
    "approval policy is ",
    "Command blocked by PreToolUse hook",
    "exec_command failed",
    "failed to parse function arguments",
    "patch rejected",
    "Tool call blocked by PreToolUse hook",
    "unsupported call",
    "unsupported custom tool call",
    "write_stdin failed",
)
_EXIT_CODE = LazyPattern(
    r"(?:Chunk ID: \w+\n)?(?:Wall time: [^\n]*\n)?(?:Process exited with code|Exit code:) (-?[0-9]{1,10})\n"
)


def shell_input(command: str, folder: str | None, cwd: str, *, escalated: bool = False) -> dict[str, str]:
    """A command's arguments, as far as they decide its result. `cwd` is the session's folder."""
    arguments = {"command": command}
    if folder and (workdir := os.path.normpath(os.path.join(cwd, folder))) != os.path.normpath(cwd):
        arguments["workdir"] = workdir
    if escalated:
        arguments["sandbox_permissions"] = ESCALATED
    return arguments


def patch_input(patch: str) -> dict[str, str]:
    return {"command": patch.strip()}


def folder_of(item_cwd: object) -> str | None:
    """The `cwd` of a `CommandExecution` item, which is a file URL in newer versions."""
    if not isinstance(item_cwd, str):
        return None
    if not item_cwd.startswith("file://") or "%" not in item_cwd:
        return item_cwd.removeprefix("file://")
    from urllib.parse import unquote

    return unquote(item_cwd.removeprefix("file://"))


def exit_code_in(output: str) -> int | None:
    """The exit code in the header that a direct call's output begins with."""
    match = _EXIT_CODE.regex.match(output)
    return int(match[1]) if match else None


def rejection_in(output: str) -> str | None:
    """Codex's message, if it refused to run the call. Nothing else is recorded of such a call."""
    if output.startswith("Script failed"):
        output = output.rpartition(_SCRIPT_ERROR)[2]
    return output if output.startswith(_REJECTIONS) else None
