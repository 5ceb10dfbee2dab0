"""The mark that a supervised run leaves at its halt, by which hooks refuse whatever it still starts.

It is an empty file beside the database, which may be the very thing that failed.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from unspin.errors import Unavailable
from unspin.live.gate import folder
from unspin.live.store import KEEP_DAYS
from unspin.support.paths import make_private

_KEEP_SECONDS = KEEP_DAYS * 86400
"""How long a mark is kept after the latest prompt that it refused."""
_LONG_AGO_SECONDS = 3600


def mark_of(night: str) -> str:
    return os.path.join(folder(), f"{os.path.basename(night)}.ended")


def has_ended(night: str) -> bool:
    try:
        return os.path.exists(mark_of(night))
    except Unavailable:
        return False


def end(night: str) -> bool:
    """Mark the night as ended, and return whether that worked."""
    with suppress(OSError, Unavailable):
        make_private(folder())
        if not has_ended(night):
            os.close(os.open(mark_of(night), os.O_WRONLY | os.O_CREAT, 0o600))
            os.utime(mark_of(night), (long_ago := time.time() - _LONG_AGO_SECONDS, long_ago))
        for entry in list(os.scandir(folder())):
            if entry.name.endswith(".ended") and time.time() - entry.stat().st_mtime > _KEEP_SECONDS:
                os.unlink(entry)
    return has_ended(night)


def last_used(night: str) -> float:
    """Note that the mark refuses a prompt now, and return when it last did."""
    with suppress(OSError):
        before = os.path.getmtime(mark_of(night))
        os.utime(mark_of(night))
        return before
    return 0.0


def lift(night: str) -> None:
    try:
        if has_ended(night):
            os.unlink(mark_of(night))
    except OSError as error:
        raise Unavailable(f"{error.filename}: cannot be removed: {error.strerror}") from None


def refusal(night: str) -> str:
    return (
        f"it belongs to the supervised run {night}, which has been ended.\n"
        f"`unspin report {night}` says why. A new `unspin supervise` is not refused, "
        f"and `unspin allow {night}` lets this one go on, without its limits."
    )
