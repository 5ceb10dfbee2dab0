"""Writing to Claude Code's own stderr, where it would show a hook's words only as that hook's failure."""

from __future__ import annotations

import os
import stat


def write_to_host_stderr(text: str) -> bool:
    """False where that cannot be done safely: anywhere but on Linux, and to a socket."""
    process = f"/proc/{os.environ.get('CLAUDE_PID', '')}"
    try:
        if _would_be_overwritten(process):
            return False
        handle = os.open(f"{process}/fd/2", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
        with open(handle, "w", encoding="utf-8", errors="replace") as stderr:
            print(text, file=stderr)
    except (OSError, ValueError, KeyError):
        return False
    return True


def _would_be_overwritten(process: str) -> bool:
    """In a loop's log that was opened with `>`, the next line goes where the log ended before ours."""
    target = os.stat(f"{process}/fd/2")
    if not stat.S_ISREG(target.st_mode) or int(_fields(f"{process}/fdinfo/2")["flags"], 8) & os.O_APPEND:
        return False
    parent = f"/proc/{int(_fields(f'{process}/status')['PPid'])}"
    return any(os.path.samestat(target, os.stat(f"{parent}/fd/{number}")) for number in (1, 2))


def _fields(path: str) -> dict[str, str]:
    with open(path, encoding="utf-8", errors="replace") as file:
        return dict(line.partition(":")[::2] for line in file)
