"""Recognising a check's command when it is run again, even wrapped or inside a longer line of shell."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unspin.engine.observe.shell_words import CLOSE, OPEN, WRAPPERS, Script, inner_script, program_of
from unspin.engine.secrets import forms_for_an_id
from unspin.engine.text import blurred

# The hook reads no further than these, so that no line can make it slow.
_MAX_SCRIPT_CHARACTERS = 200_000
_MAX_COMMANDS = 200
_MAX_FOLDER_DEPTH = 40
_MAX_FOLDER_CHARACTERS = 1000
_MAX_NESTING = 4
_MAX_WRAPPERS = 8
_MAX_SEQUENCE = 8

# These do not change what is tested, so `timeout 60 make` is known again as `timeout 600 make`.
_NEUTRAL_WRAPPERS = ("nice", "nohup", "stdbuf", "time", "timeout")
# Inside a longer line these steer the shell, and test nothing.
_FLOW_CONTROL = ("exit", "false", "true")


class SimpleCommand(NamedTuple):
    folder: str | None
    """Where it runs. None after a `cd` to somewhere that only the shell knows."""
    words: list[str]


def commands_in(line: str | Sequence[str], folder: str | None, nesting: int = 0) -> list[SimpleCommand]:
    """The simple commands that a line of shell, or a list of arguments, runs."""
    if not isinstance(line, str):
        script = inner_script(line) if nesting < _MAX_NESTING else None
        return (
            [SimpleCommand(folder, list(line))]
            if script is None
            else commands_in(script, folder, nesting + 1)
        )
    commands: list[SimpleCommand] = []
    outer_folders = []
    for words in Script(line).commands if len(line) <= _MAX_SCRIPT_CHARACTERS else []:
        if len(commands) >= _MAX_COMMANDS:
            break
        if words is OPEN:
            outer_folders.append(folder)
        elif words is CLOSE:
            folder = outer_folders.pop()
        elif words[0] in ("cd", "pushd", "popd"):
            folder = _folder_after(words, folder)
        else:
            commands += commands_in(words, folder, nesting)
    return commands


def unwrapped(command: SimpleCommand) -> list[list[SimpleCommand]]:
    """The commands that remain as each `timeout 60`, `env` or `NAME=value` is taken off the front."""
    layers: list[list[SimpleCommand]] = []
    words = command.words
    while len(layers) < _MAX_WRAPPERS and (words := _wrapped_words(words)):
        layers.append(commands_in(words, command.folder))
    return layers


def command_id(arguments: Sequence[str], folder: str, root: str) -> str:
    """A hash of the command and its folder within the project at `root`, which is equal on any machine."""
    words = list(arguments)
    while program_of(words[0]) in _NEUTRAL_WRAPPERS and (inner := _wrapped_words(words)):
        words = inner
    commands = commands_in(words, folder) or [SimpleCommand(folder, words)]
    return _digest(_described(commands, root)[0])


def command_ids_in(commands: list[SimpleCommand], root: str) -> set[str]:
    """The ids of each sequence of consecutive `commands`, and of each command without its wrappers."""
    ids = set(_ids_of_sequences(commands, root))
    for command in commands:
        for layer in unwrapped(command):
            ids.update(_ids_of_sequences(layer, root))
    return ids


def _ids_of_sequences(commands: list[SimpleCommand], root: str) -> Iterator[str]:
    for described in _described(commands, root):
        yield _digest(described)
        for start, command in enumerate(commands):
            shortest = 2 if command.words[0] in _FLOW_CONTROL else 1
            for end in range(start + shortest, min(start + _MAX_SEQUENCE, len(commands)) + 1):
                yield _digest(described[start:end])


def _described(commands: list[SimpleCommand], root: str) -> list[list[str]]:
    """The commands as they are hashed today, and as ledgers of 0.2.0 and 0.1.0 have them."""
    places = {folder: _place(folder, root) for folder in {command.folder for command in commands}}
    forms = []
    for folder, words in commands:
        second, first = forms_for_an_id(words)
        # A plain hash would confirm a guess at a password that masking has missed.
        forms.append(
            [json.dumps([places[folder], text, len(words)]) for text in (blurred(second), second, first)]
        )
    today, second_release, first_release = ([each[release] for each in forms] for release in range(3))
    return [today, second_release] + [first_release] * (first_release != second_release)


def _digest(described: list[str]) -> str:
    return hashlib.sha256("".join(described).encode()).hexdigest()[:16]


def _place(folder: str | None, root: str) -> str | None:
    if folder is None:
        return None
    try:
        return os.path.relpath(os.path.realpath(folder), os.path.realpath(root)).replace(os.sep, "/")
    except ValueError:  # On another drive, or not a possible path.
        return folder


def _folder_after(words: list[str], folder: str | None) -> str | None:
    target = words[-1]
    if len(words) == 1 or target == "-" or not set(target).isdisjoint("$`*\0"):
        return None
    target = os.path.expanduser(target) if target == "~" or target.startswith("~/") else target
    if folder is None and not os.path.isabs(target):
        return None
    after = os.path.normpath(os.path.join(folder or "", target))
    is_plausible = len(after) <= _MAX_FOLDER_CHARACTERS and after.count(os.sep) <= _MAX_FOLDER_DEPTH
    return after if is_plausible else None


def _wrapped_words(words: list[str]) -> list[str]:
    if re.match(r"[A-Za-z_]\w*+=", words[0]):
        return words[1:]
    program = program_of(words[0])
    # `xargs` adds arguments of its own, which makes another command of it.
    if program not in WRAPPERS or program == "xargs" or words[:2] in (["command", "-v"], ["command", "-V"]):
        return []
    start = 1
    while start < len(words) and words[start].startswith("-"):
        start += 2 if words[start] in WRAPPERS[program] else 1
    duration = 1 if program == "timeout" else 0
    return words[start + duration :]
