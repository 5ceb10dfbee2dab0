"""Turning a message or a tool's result into text, whether it is a string, content blocks or other JSON."""

from __future__ import annotations

import json
import zlib

_MOST_BLOCKS = 10_000
_MEDIA = ("image", "image_url", "input_image", "input_file", "audio", "video", "document", "tool_reference")
_MEDIA_KEYS = frozenset({"inlineData", "fileData", "base64"})
_TEXT_KEYS = frozenset({"type", "text"})
# Fingerprints drop what looks like a hash or a number, as noise.
_AS_LETTERS = str.maketrans("0123456789abcdef", "ghijklmnopqrstuv")


def text_of(content: object) -> str:
    """What the model read: text blocks as their text, each other block as a digest, and data as JSON."""
    if isinstance(content, str):
        return content
    if content is None or content == []:
        return ""
    if isinstance(content, list) and len(content) <= _MOST_BLOCKS and any(map(_is_block, content)):
        return "\n".join(map(_block_text, content))
    if (
        isinstance(content, dict)
        and (_is_media(content) or content.keys() <= _TEXT_KEYS)
        and _is_block(content)
    ):
        return _block_text(content)
    return json.dumps(content, ensure_ascii=False)


def _is_block(item: object) -> bool:
    if isinstance(item, dict):
        return isinstance(item.get("text"), str) or _is_media(item)
    return isinstance(item, str)


def _is_media(block: dict[str, object]) -> bool:
    return block.get("type") in _MEDIA or not _MEDIA_KEYS.isdisjoint(block)


def _block_text(block: object) -> str:
    if not isinstance(block, dict):
        return block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)
    if isinstance(text := block.get("text"), str):
        return text
    # LangChain gives each block a random id, which says nothing about its content.
    data = {**block, "id": None} if str(block.get("id")).startswith("lc_") else block
    # Two screenshots are the same result only if their data is, so a digest stands in for it.
    digest = zlib.crc32(json.dumps(data, sort_keys=True).encode())
    return f"[{block.get('type') or 'data'} {f'{digest:08x}'.translate(_AS_LETTERS)}]"
