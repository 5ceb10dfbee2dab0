"""Masking secrets in text that will be stored or shown.

Ledgers store a checksum of each masked command, so masking more changes the ids of the commands it touches.
"""

from __future__ import annotations

from unspin.engine.patterns.secrets import SECRETS
from unspin.engine.text import printable, shortened

MASK = "[masked]"

# Masking comes before the cut, with this margin, so that the cut cannot hide a secret's telltale start.
_MARGIN = 8000


def masked(text: str, source: str = "") -> str:
    """`source` is the longer text that this was taken from, which may tell that it is a secret."""
    lowered = (text + source).lower()
    for secret in SECRETS:
        if secret.hinted(lowered):
            text = secret.regex.sub(rf"\1{MASK}", text)
    return text


def excerpt(text: str, limit: int) -> str:
    """A short, printable form of the text without its secrets: the only form that is stored or shown."""
    return shortened(masked(printable(shortened(text, limit + 3 * _MARGIN))), limit).strip("\n")
