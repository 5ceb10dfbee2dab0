"""A call as a person reads it: a command as it is, an edit as a diff, other arguments as JSON."""

from __future__ import annotations

from difflib import unified_diff
from itertools import islice

from unspin.engine.observe.calls import Call
from unspin.engine.observe.edits import old_and_new
from unspin.engine.secrets import excerpt, excerpt_of_value
from unspin.engine.text import shortened

_WHOLE_FILE = ("content", "contents", "file_text", "new_source")
_PATCH = "*** Begin Patch"
_LONGEST_COMPARED = 20_000
_MOST_EDITS = 50


def call_text(call: Call, limit: int, known: set[str]) -> tuple[str, bool]:
    """The masked text, and whether it is a diff."""
    if call.text or not isinstance(call.arguments, dict):
        return excerpt(call.text, limit, known), call.text.startswith(_PATCH)
    arguments = call.arguments
    for value in arguments.values():
        if isinstance(value, str) and value.startswith(_PATCH):
            return excerpt(value, limit), True
    if call.kind == "edit" and (edits := _edits_in(arguments)):
        # With less room, the lines around a change would crowd it out.
        diffs = (_diff(old, new, context=2 if limit > 1000 else 0) for old, new in edits[:_MOST_EDITS])
        return shortened("\n".join([excerpt(call.path, 300), *diffs]), limit), True
    return excerpt_of_value(arguments, limit, known), False


def _edits_in(arguments: dict[str, object]) -> list[tuple[str, str]]:
    """The old and the new text of each change."""
    if sides := old_and_new(arguments):
        return [sides]
    for name, value in arguments.items():
        if isinstance(value, list):
            return [edit for item in value if isinstance(item, dict) for edit in _edits_in(item)]
        if name in _WHOLE_FILE and isinstance(value, str):
            return [("", value)]
    return []


def _diff(old: str, new: str, context: int) -> str:
    """Each side is masked whole, since a diff would tear a secret from the line that gives it away."""
    before, after = (excerpt(text, _LONGEST_COMPARED).splitlines() for text in (old, new))
    lines = islice(unified_diff(before, after, n=context, lineterm=""), 3, None)  # Past the headers.
    return "\n".join("…" if line.startswith("@@") else line for line in lines) or "(no change is visible)"
