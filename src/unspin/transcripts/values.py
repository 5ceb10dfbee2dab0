"""Fields as logs really write them: a number in quotes, a time in any unit."""

from __future__ import annotations

import json
import unicodedata
from datetime import UTC, datetime
from typing import Any

from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.support.json_values import field, is_nested_deeper

MAX_NESTING = 100

_LAST_SECOND = 32_503_680_000  # The year 3000. A larger time is in a smaller unit.
_FLAGS = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}


def blocks_of(content: Any, *kinds: str) -> list[dict[str, Any]]:
    """The blocks of these types in a message's content."""
    if not isinstance(content, list):
        return []
    return [block for block in content if isinstance(block, dict) and block.get("type") in kinds]


def label(value: Any) -> str:
    """A role or a type, however a script or a person has spelt it."""
    return (
        unicodedata.normalize("NFKC", value[:100]).strip(" \t\n.").lower() if isinstance(value, str) else ""
    )


def role_in(value: Any, roles: tuple[str, ...]) -> str:
    """The role, which must be one of these. Skipping an unknown one would lose steps silently."""
    if (role := label(value)) not in roles:
        raise ValueError(f"unknown role {one_line(excerpt(str(value), 300), 40)!r}")
    return role


def arguments_of(value: Any) -> object:
    """A call's arguments, decoded if they are JSON in a string, as model APIs pass them."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            return json.loads(value, strict=False)
        except (ValueError, RecursionError):
            return value
    return {} if value is None else value


def check_nesting(arguments: object) -> None:
    if is_nested_deeper(arguments, MAX_NESTING):
        raise ValueError(f"the arguments are nested deeper than the limit of {MAX_NESTING}")


def whole_number(value: Any) -> int | None:
    if value is None or isinstance(value, bool):
        return None
    try:
        number = value if isinstance(value, int) else int(float(value))
    except (TypeError, ValueError, OverflowError):
        return None
    return number if abs(number) < 1 << 53 else None


def amount(value: Any) -> float | None:
    """Dollars or seconds: a finite number that is not negative."""
    try:
        number = float(value.strip().removeprefix("$") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < 1 << 53 and not isinstance(value, bool) else None


def flag(value: Any) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    return _FLAGS.get(str(value).strip().lower())


def token_sum(usage: Any, *names: str) -> int | None:
    if not isinstance(usage, dict):
        return None
    counts = [count for name in names if (count := whole_number(usage.get(name))) is not None]
    return sum(counts) if counts else None


def api_tokens(usage: Any) -> int | None:
    """All that a reply read and wrote, cached input included, from either API's `usage`."""
    if field(usage, "prompt_tokens") is not None:
        return token_sum(usage, "prompt_tokens", "completion_tokens")
    return token_sum(
        usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"
    )


def seconds_of(value: Any) -> float | None:
    """Seconds since the epoch, from a number in any unit or from ISO 8601 (UTC if it has no zone)."""
    if value is None or isinstance(value, bool):
        return None
    try:
        seconds = float(value)
    except (TypeError, OverflowError):
        return None
    except ValueError:
        return _iso_seconds(value)
    for unit in (1, 1e3, 1e6, 1e9):
        if 0 <= seconds / unit < _LAST_SECOND:
            return seconds / unit
    return None


def _iso_seconds(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text.strip())
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
    return seconds if 0 <= seconds < _LAST_SECOND else None
