"""Masking what is read from a store: the release that wrote it may have known fewer secrets."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from unspin.engine.secrets import masked, secrets_of_call

STAMP = {"masking": 1}
"""Spares a record the second masking, where thousands are read at once. Raise it when masking improves."""

# unspin's own words, and what finds a run or a file again.
_KEPT = frozenset(("rule", "way_on", "project", "run", "resume", "details", "fingerprint", "digest", "work"))
_TRY = [int, *[str] * 7]
"""The types in a try that is stored as a list. Its call is the third, and its output the fifth."""


def remasked(stored: Any, known: frozenset[str] = frozenset()) -> Any:
    """A JSON value with all its texts masked. A call and its output are read together."""
    if isinstance(stored, str):
        return _masked(stored, known)
    if isinstance(stored, list):
        return [remasked(item, known) for item in stored]
    if not isinstance(stored, dict) or STAMP.items() <= stored.items():
        return stored
    known |= _secrets_of(stored.get("command") or stored.get("call"), stored.get("output"))
    return {key: value if _is_safe(key, value) else remasked(value, known) for key, value in stored.items()}


def _is_safe(key: str, value: object) -> bool:
    """Whether a field is kept as it is. A fingerprint after `test_password` would be masked."""
    return key in _KEPT or (key in ("finding", "exemption") and " #v" in str(value))


def remasked_state(state: Any) -> Any:
    """A breaker's state with its report and its tries masked. Its other texts are packed hashes."""
    if isinstance(state, dict):
        return {key: (remasked if key == "report" else remasked_state)(value) for key, value in state.items()}
    if not isinstance(state, list):
        return state
    if list(map(type, state)) == _TRY:
        return remasked(state, _secrets_of(state[2], state[4]))
    return list(map(remasked_state, state))


def _secrets_of(call: object, output: object) -> frozenset[str]:
    return _found_in(call, output) if isinstance(call, str) and isinstance(output, str) else frozenset()


# The tries of a halt are much alike, and one command may read a store several times.
@lru_cache(maxsize=1024)
def _found_in(call: str, output: str) -> frozenset[str]:
    return frozenset(secrets_of_call(call, output))


@lru_cache(maxsize=4096)
def _masked(text: str, known: frozenset[str]) -> str:
    return masked(text, known=known)
