"""Putting unspin's hook into the text of a host's file, finding it there, and taking it out."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from unspin.errors import BadInput
from unspin.hosts.table import HookEntries, Plugin
from unspin.install.hook_command import calls_hook, is_ours
from unspin.install.json_text import JsonText, Node

_JSON_STRING = re.compile(r'"(?>(?:[^"\\\n]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)"')


class FoundHook(NamedTuple):
    command: str
    by_hand: bool
    """Whether a person wrote it, so that unspin leaves it alone."""
    missing_events: tuple[str, ...]


class _Entry(NamedTuple):
    event: str
    command: str
    path: list[Node]
    """The nodes from the root: `hooks`, the event, its group, the group's `hooks`, the entry, its command."""


def with_hook(text: str | None, name: str, hooks: HookEntries | Plugin, command: str) -> str:
    """The text of a host's file with unspin's hook in it. `text` is `None` where there is no file."""
    if isinstance(hooks, Plugin):
        if text is not None and without_hook(text, name, hooks) is not None:
            raise BadInput(f"{name}: this file is not unspin's; move it away first")
        return hooks.source(command)
    group = {"hooks": [{"type": "command", "command": command, **hooks.options}]}
    if not text or not text.strip():
        return json.dumps({"hooks": {event: [group] for event in hooks.events}}, indent=2) + "\n"
    # Entries stay where they are, since Codex keys its trust in each hook on its position.
    document = _document(text, name, hooks)
    while outdated := next((found for found in _entries(document) if found.command != command), None):
        document.replace(outdated.path[-1], command)
    present = {found.event for found in _entries(document)}
    for event in hooks.events:
        if event not in present:
            _add_group(document, name, event, group)
    _remove_entries(document, kept=hooks.events)
    return document.text


def without_hook(text: str, name: str, hooks: HookEntries | Plugin) -> str | None:
    """The text of a host's file without the hook that unspin wrote, or `None` if it held nothing else."""
    if isinstance(hooks, Plugin):
        found = find_hook(text, name, hooks)
        return None if found and not found.by_hand else text
    document = _document(text, name, hooks)
    if not any(_entries(document)):
        return text
    return document.text if _remove_entries(document) else None


def find_hook(text: str, name: str, hooks: HookEntries | Plugin) -> FoundHook | None:
    """The hook in a host's file. One that unspin wrote comes before one written by hand."""
    if isinstance(hooks, Plugin):
        strings = (json.loads(literal, strict=False) for literal in _JSON_STRING.findall(text))
        commands, missing = list(filter(calls_hook, strings)), []
        if any(map(is_ours, commands)) and text.split() != hooks.source(commands[0]).split():
            missing = ["the end of a turn"]
    else:
        entries = list(_entries(_document(text, name, hooks), calls_hook))
        commands, present = [entry.command for entry in entries], {entry.event for entry in entries}
        missing = [event for event in hooks.events if event not in present]
    if not commands:
        return None
    command = max(commands, key=is_ours)
    return FoundHook(command, not is_ours(command), tuple(missing))


def _document(text: str, name: str, hooks: HookEntries) -> JsonText:
    document = JsonText(text if text.strip() else "{}", name, comments=hooks.comments)
    _expect(document, name, document.root, dict, "the settings")
    return document


def _entries(document: JsonText, wanted: Callable[[object], bool] = is_ours) -> Iterator[_Entry]:
    events = document.root.child("hooks")
    for event in events.children if events else ():
        for group in event.children:
            entries = group.child("hooks")
            for entry in entries.children if entries else ():
                command = entry.child("command")
                if events and entries and command and wanted(text := document.value(command)):
                    yield _Entry(
                        str(event.key), text, [document.root, events, event, group, entries, entry, command]
                    )


def _remove_entries(document: JsonText, kept: Collection[str] = ()) -> bool:
    """Remove unspin's entries with the parts that only wrap them. False if that is the whole file."""
    while found := next((entry for entry in _entries(document) if entry.event not in kept), None):
        root, events, event, group, entries, entry, _ = found.path
        for parent, node in ((entries, entry), (event, group), (events, event), (root, events)):
            if not document.is_mere_wrapper(parent):
                document.remove(parent, node)
                break
        else:
            if document.text.strip() == document.text[root.start : root.end]:
                return False
            document.remove(root, events)
    return True


def _add_group(document: JsonText, name: str, event: str, group: object) -> None:
    events = document.root.child("hooks")
    if events is None:
        document.append(document.root, {event: [group]}, "hooks")
        return
    _expect(document, name, events, dict, "`hooks`")
    groups = events.child(event)
    if groups is None:
        document.append(events, [group], event)
        return
    _expect(document, name, groups, list, f"`{event}`")
    document.append(groups, group)


def _expect(document: JsonText, name: str, node: Node, kind: type, what: str) -> None:
    if not isinstance(document.value(node), kind):
        shape = "a JSON object" if kind is dict else "a list"
        raise BadInput(f"{name}:{document.line(node)}: {what} should be {shape}")
