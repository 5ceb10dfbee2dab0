"""The arguments of a slash command, which a host hands over as one text that no shell has read."""

from __future__ import annotations

import json
import os
import re
import sys

from unspin.errors import BadInput

# Quotes group only around whole words, so an apostrophe is a letter.
_WORD = re.compile(r"""(["'])(.*?)\1(?!\S)|(\S+)""", re.DOTALL)
_ANSWER = re.compile(r"\s*(?:--run[=\s]+(\S+))?(.*)", re.DOTALL)


def command_line(arguments: list[str]) -> list[str]:
    """The words for the parser. Arguments that are not a slash command's stay as they are."""
    match arguments:
        case [command, "--from-claude"]:
            return [command, *_words(command, _typed_in_claude())]
        case [command, "--from-gemini", *typed] if len(typed) <= 1:
            return [command, *_words(command, _typed_in_gemini("".join(typed)))]
    return arguments


def _typed_in_claude() -> str:
    """The arguments from the hook's payload. Claude Code would paste them into a shell line unquoted."""
    try:
        return str(json.loads(sys.stdin.buffer.read())["command_args"])
    except (ValueError, KeyError, TypeError):
        raise BadInput("--from-claude is for the plugin's hook, which gets a payload on stdin") from None


def _typed_in_gemini(text: str) -> str:
    """The text without the backslash that Gemini CLI leaves before `!` if there is an apostrophe."""
    return text.replace("\\!", "!") if "'" in text else text


def _words(command: str, text: str) -> list[str]:
    if command == "answer" and (found := _ANSWER.match(text)):
        return [f"--run={found[1] or ''}", "--", found[2]]
    return [os.path.expanduser(bare) if bare else quoted for _, quoted, bare in _WORD.findall(text)]
