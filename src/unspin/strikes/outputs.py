"""The output of failed checks. It is kept in the state folder, because the ledger is committed."""

from __future__ import annotations

import contextlib
import json
import os
import re
import time

from unspin.engine.report.attempts import Attempt
from unspin.engine.secrets.stored import remasked
from unspin.errors import UnspinError
from unspin.support.files import read_text, write_atomically
from unspin.support.paths import make_private, state_folder

VERSION = 1
_KEPT_SECONDS = 30 * 24 * 3600
_TEXTS = ("tool", "call", "outcome", "output", "gist", "fingerprint")


def keep_output(attempt: Attempt) -> str | None:
    """Store the output and return its id, or None if it cannot be stored, as in a sandbox."""
    output_id = os.urandom(8).hex()
    stored = {"version": VERSION, **{name: getattr(attempt, name) for name in _TEXTS}}
    try:
        make_private(_folder())
        write_atomically(_path(output_id), json.dumps(stored), private=True)
        _forget_old_outputs()
    except (OSError, UnspinError):
        return None
    return output_id


def kept_output(output_id: str, number: int) -> Attempt | None:
    """The stored output, or None if it has expired, is damaged, or is on another machine."""
    if not re.fullmatch("[0-9a-f]{16}", output_id):
        return None
    try:
        stored = json.loads(read_text(_path(output_id)))
        texts = remasked({name: stored[name] for name in _TEXTS})
        sound = stored["version"] == VERSION and all(isinstance(text, str) for text in texts.values())
    except (UnspinError, ValueError, LookupError, TypeError, RecursionError):
        return None
    return Attempt(number=number, **texts) if sound else None


def _forget_old_outputs() -> None:
    with os.scandir(_folder()) as files:
        for file in files:
            with contextlib.suppress(OSError):
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.unlink(file)


def _folder() -> str:
    return os.path.join(state_folder(), "checks")


def _path(output_id: str) -> str:
    return os.path.join(_folder(), f"{output_id}.json")
