"""Putting unspin's hook into the text of a host's file, finding it there, and taking it out."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from unspin.errors import BadInput
from unspin.hosts.table import HookEntries, Plugin
from unspin.install.hook_command import is_ours
from unspin.install.json_text import JsonText, Node

_JSON_STRING = re.compile(r'"(?>(?:[^"\\\n]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)"')


class _Entry(NamedTuple):
    command: str
    path: list[Node]
    """The nodes from the root: `hooks`, the event, its group, the group's `hooks`, the entry."""


def with_hook(text: str | None, name: str, hooks: HookEntries | Plugin, command: str) -> str:
    """The text of a host's file with unspin's hook in it. `text` is `None` where there is no file."""
    if isinstance(hooks, Plugin):
        if text is not None and installed_command(text, name, hooks) is None:
            raise BadInput(f"{name}: this file is not unspin's; move it away first")
        return hooks.source(command)
    entry = {"type": "command", "command": command, **hooks.options}
    document = _document(text or "", name, hooks)
    present = [(str(found.path[2].key), document.value(found.path[-1])) for found in _entries(document)]
    if len(present) == len(hooks.events) and dict(present) == dict.fromkeys(hooks.events, entry):
        return document.text
    if not _remove_entries(document) or not (text or "").strip():
        return json.dumps({"hooks": {event: [{"hooks": [entry]}] for event in hooks.events}}, indent=2) + "\n"
    for event in hooks.events:
        _add_group(document, name, event, {"hooks": [entry]})
    return document.text


def without_hook(text: str, name: str, hooks: HookEntries | Plugin) -> str | None:
    """The text of a host's file without unspin's hook, or `None` if it held nothing else."""
    if installed_command(text, name, hooks) is None:
        return text
    if isinstance(hooks, Plugin):
        return None
    document = _document(text, name, hooks)
    return document.text if _remove_entries(document) else None


def installed_command(text: str, name: str, hooks: HookEntries | Plugin) -> str | None:
    if isinstance(hooks, Plugin):
        strings = (json.loads(literal, strict=False) for literal in _JSON_STRING.findall(text))
        return next(filter(is_ours, strings), None)
    return next((entry.command for entry in _entries(_document(text, name, hooks))), None)


def _document(text: str, name: str, hooks: HookEntries) -> JsonText:
    document = JsonText(text if text.strip() else "{}", name, comments=hooks.comments)
    _expect(document, name, document.root, dict, "the settings")
    return document


def _entries(document: JsonText) -> Iterator[_Entry]:
    events = document.root.child("hooks")
    for event in events.children if events else ():
        for group in event.children:
            entries = group.child("hooks")
            for entry in entries.children if entries else ():
                command = entry.child("command")
                if events and entries and command and is_ours(text := document.value(command)):
                    yield _Entry(text, [document.root, events, event, group, entries, entry])


def _remove_entries(document: JsonText) -> bool:
    """Remove unspin's entries with the parts that only wrap them. False if that is the whole file."""
    while found := next(_entries(document), None):
        root, events, event, group, entries, entry = found.path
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
