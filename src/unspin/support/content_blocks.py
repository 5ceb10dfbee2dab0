"""The text of a result, which every host gives as it is or as a list of blocks."""

from __future__ import annotations

import json
import zlib

_MOST_BLOCKS = 10_000
# Fingerprints drop what looks like a hash or a number, as noise.
_AS_LETTERS = str.maketrans("0123456789abcdef", "ghijklmnopqrstuv")


def text_of(content: object) -> str:
    if isinstance(content, list) and len(content) <= _MOST_BLOCKS:
        return "\n".join(map(_block_text, content))
    return "" if content is None else _block_text(content)


def _block_text(block: object) -> str:
    if isinstance(block, str):
        return block
    if isinstance(block, dict) and isinstance(text := block.get("text"), str):
        return text
    # Two screenshots are the same result only if their data is, so a digest stands in for it.
    kind = block.get("type") if isinstance(block, dict) else None
    digest = zlib.crc32(json.dumps(block, sort_keys=True).encode())
    return f"[{kind or 'data'} {f'{digest:08x}'.translate(_AS_LETTERS)}]"
