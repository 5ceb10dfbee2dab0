"""Knowing unspin's own words when they come back in a result or a transcript."""

from __future__ import annotations

WARNING = "[unspin warning]"
REFUSAL = "[unspin refused this call]"

# Hosts put a few words of their own before the reason of a refusal.
_HOST_PREFIX_LIMIT = 200


def is_refusal(output: str) -> bool:
    return REFUSAL in output[:_HOST_PREFIX_LIMIT]


def without_warning(output: str) -> str:
    """The result as the tool gave it. Doors add a warning only at the end."""
    start = output.rfind(WARNING, -4000)
    return output if start < 0 else output[:start].rstrip().removesuffix("<hook_context>").rstrip()
