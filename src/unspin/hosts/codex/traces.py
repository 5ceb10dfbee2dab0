"""Steps from the three traces that a Codex call can leave: an item, an output, or a line of a script."""

from __future__ import annotations

import json
import re
import shlex
from typing import Any

from unspin.engine.events import Step
from unspin.hosts.codex import steps
from unspin.hosts.codex.steps import ESCALATED, PATCH, SHELL
from unspin.support.content_blocks import text_of
from unspin.support.json_values import field
from unspin.transcripts.reader import LoggedCall
from unspin.transcripts.values import arguments_of, whole_number

_SHELLS = (SHELL, "shell", "shell_command")
_SHELL_FLAGS = ("-lc", "-c", "-Command")
# A string that never ends matches too, or the search would start again at each quote within it.
_STRING = r"""(?P<quote>["'`])(?P<text>.*?(?<!\\)(?:\\\\)*)(?:(?P=quote)|\\?\Z)"""
_SCRIPTED_CALL = re.compile(
    rf"""(?:\bcmd["']?\s{{0,20}}:\s{{0,20}}|(?=["'`]\*\*\* Begin Patch)){_STRING}""", re.DOTALL
)


def command_of(words: Any) -> str:
    """The command as the model wrote it, without the shell that Codex wraps it in."""
    if isinstance(words, str):
        return words
    return str(words[-1]) if len(words) > 2 and words[-2] in _SHELL_FLAGS else shlex.join(words)


def direct_step(call: LoggedCall, output: str, cwd: str) -> Step:
    arguments, exit_code = call.arguments, steps.exit_code_in(output)
    command = field(arguments, "cmd") or field(arguments, "command")
    if call.tool == PATCH:
        arguments = steps.patch_input(text_of(field(arguments, "input") or arguments))
    elif call.tool in _SHELLS and command:
        escalated = field(arguments, "sandbox_permissions") == ESCALATED
        arguments = steps.shell_input(
            command_of(command), field(arguments, "workdir"), cwd, escalated=escalated
        )
    if exit_code is not None:
        output = output.partition("\nOutput:\n")[2]
    elif output.startswith('{"output":') and isinstance(result := arguments_of(output), dict):
        output, exit_code = text_of(result["output"]), whole_number(field(result, "metadata", "exit_code"))
    rejected = exit_code is None and steps.rejection_in(output) is not None
    return Step(call.tool, arguments, output, exit_code, rejected or None)


def item_step(item: dict[str, Any], cwd: str) -> Step | None:
    if item["type"] == "CommandExecution":
        folder = steps.folder_of(item.get("cwd"))
        arguments = steps.shell_input(command_of(item["command"]), folder, cwd)
        return command_step(SHELL, arguments, item)
    if item["type"] == "FileChange":
        output = text_of(item.get("stdout")) + text_of(item.get("stderr"))
        return Step(PATCH, steps.patch_input(_patch_of(item["changes"])), output, None, has_failed(item))
    return mcp_step(item) if item["type"] == "McpToolCall" else None


def has_failed(item: dict[str, Any]) -> bool:
    return item.get("status") in ("failed", "declined")


def command_step(tool: str, arguments: object, item: dict[str, Any]) -> Step:
    exit_code = whole_number(item.get("exit_code"))
    error = (has_failed(item) and exit_code is None) or None
    return Step(tool, arguments, text_of(item.get("aggregated_output")), exit_code, error)


def mcp_step(item: dict[str, Any]) -> Step:
    output = text_of(field(item, "error", "message") or field(item, "result", "content"))
    tool = f"mcp__{item['server']}__{item['tool']}"
    return Step(tool, arguments_of(item.get("arguments")), output, None, item.get("status") == "failed")


def as_scripted(step: Step, script: str) -> Step:
    """The step with what only its script shows: a request for more rights, and the text of a patch."""
    if step.tool == SHELL and ESCALATED in script and isinstance(step.input, dict):
        return step._replace(input={**step.input, "sandbox_permissions": ESCALATED})
    if step.tool == PATCH:
        patches = [text for tool, text in _calls_in(script) if tool == PATCH]
        if len(patches) == 1:
            return step._replace(input=steps.patch_input(patches[0]))
    return step


def unrecorded_steps(script: str, output: Any, recorded: int, cwd: str) -> list[Step]:
    """Steps for a script's calls that left no item: Codex, a hook or the sandbox refused them."""
    text = text_of(output)
    rejection = steps.rejection_in(text)
    if recorded and rejection is None:
        return []
    calls = _calls_in(script)[recorded:]
    if rejection is not None and calls:
        return [_scripted(calls[0], script, cwd)._replace(output=rejection, error=True)]
    printed = [arguments_of(field(block, "text")) for block in output] if isinstance(output, list) else []
    results = [result for result in printed if field(result, "exit_code") is not None]
    if results and len(results) == len(calls):
        return [
            _scripted(call, script, cwd)._replace(
                output=text_of(field(result, "output")), exit_code=whole_number(field(result, "exit_code"))
            )
            for call, result in zip(calls, results, strict=True)
        ]
    return [Step("exec", script, rejection or text, None, text.startswith("Script failed") or None)]


def _scripted(call: tuple[str, str], script: str, cwd: str) -> Step:
    tool, text = call
    if tool == PATCH:
        return Step(tool, steps.patch_input(text), "")
    return Step(tool, steps.shell_input(text, None, cwd, escalated=ESCALATED in script), "")


def _calls_in(script: str) -> list[tuple[str, str]]:
    """The commands and patches that a script spells out. It is JavaScript, so it may compute others."""
    texts = (_unescaped(match["text"]) for match in _SCRIPTED_CALL.finditer(script))
    return [(PATCH if text.startswith("*** Begin Patch") else SHELL, text) for text in texts]


def _unescaped(literal: str) -> str:
    try:
        return str(json.loads(f'"{literal}"', strict=False))
    except ValueError:
        return literal.replace("\\n", "\n")


def _patch_of(changes: dict[str, Any]) -> str:
    files = (
        f"*** {change['type'].title()} File: {path}\n"
        + text_of(change.get("unified_diff") or change.get("content"))
        for path, change in changes.items()
    )
    return "\n".join(["*** Begin Patch", *files, "*** End Patch"])
