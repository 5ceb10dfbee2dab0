"""What went wrong in a hook. Kept beside the database, since that may be what went wrong."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from typing import NamedTuple

from unspin.engine.secrets import excerpt
from unspin.engine.secrets.stored import remasked
from unspin.engine.text import one_line
from unspin.errors import UnspinError
from unspin.support.files import read_text, write_atomically
from unspin.support.paths import state_folder

_VERSION = 1
_MOST_KEPT = 10
_SHOWN_SECONDS = 7 * 86400


class HookFault(NamedTuple):
    time: float
    """When it last happened."""
    host: str
    message: str


def note_fault(host: str, problem: Exception | str) -> None:
    """Store a fault for `unspin status`. It never raises, even with nowhere to write."""
    text = str(problem) if isinstance(problem, UnspinError | str) else _unexpected(problem)
    fault = HookFault(time.time(), one_line(host, 40), one_line(excerpt(text, 600), 600))
    with suppress(UnspinError, OSError):
        faults = [fault, *(other for other in recent_faults() if other[1:] != fault[1:])]
        os.makedirs(state_folder(), mode=0o700, exist_ok=True)
        write_atomically(
            _file(), json.dumps({"version": _VERSION, "faults": faults[:_MOST_KEPT]}), private=True
        )


def recent_faults() -> list[HookFault]:
    """Newest first."""
    try:
        rows = json.loads(read_text(_file()))["faults"]
        faults = [HookFault(float(when), str(host), remasked(str(message))) for when, host, message in rows]
    except (UnspinError, ValueError, TypeError, KeyError, RecursionError):
        return []
    return [fault for fault in faults if abs(time.time() - fault.time) < _SHOWN_SECONDS]


def _file() -> str:
    return os.path.join(state_folder(), "faults.json")


def _unexpected(error: Exception) -> str:
    trace, place = error.__traceback__, ""
    while trace:
        place = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
        trace = trace.tb_next
    return f"unexpected {type(error).__name__}{place}: {error}"
