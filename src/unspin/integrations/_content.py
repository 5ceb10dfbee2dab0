"""A message's content, which frameworks give as text or as a list of blocks."""

from __future__ import annotations

from collections.abc import Mapping

from unspin.guard.values import as_text, mark_of


def content_text(content: object) -> str:
    """Text blocks as their text, and each other block, such as an image, as a mark of its content."""
    if not isinstance(content, list):
        return as_text(content)
    return "\n".join(map(_block_text, content))


def _block_text(block: object) -> str:
    if not isinstance(block, Mapping):
        return as_text(block)
    if isinstance(block.get("text"), str):
        return str(block["text"])
    # Frameworks give each block an id of its own, which says nothing about the content.
    return f"<{block.get('type')} {mark_of({key: part for key, part in block.items() if key != 'id'})}>"
