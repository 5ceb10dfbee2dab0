"""Looking at the processes below this one."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress

import psutil

_POLL_SECONDS = 0.02
_INTERPRETER = re.compile(r"(?i)(?:node|bun|deno|python|perl|ruby)[\d.]*|\w{0,2}sh")


def line_of(pid: int) -> list[psutil.Process]:
    """That process and its parents, up to a child of this one. Empty if it is not below this one."""
    line = []
    with suppress(psutil.Error, ValueError, OverflowError):
        process: psutil.Process | None = psutil.Process(pid)
        while process:
            line.append(process)
            if process.ppid() == os.getpid():
                return line
            process = process.parent()
    return []


def parents_of(pid: int) -> list[psutil.Process]:
    """The ancestors of a process, nearest first."""
    try:
        return psutil.Process(pid).parents()
    except (psutil.Error, ValueError, OverflowError):
        return []


def tree_of(process: psutil.Process) -> list[psutil.Process]:
    """That process and all below it. Parents come before their children."""
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def children_of(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children()
    except psutil.Error:
        return []


def group_of(leader: int) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            members += [psutil.Process(pid)] if os.getpgid(pid) == leader else []
    return members


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def wait_for(processes: list[psutil.Process], seconds: float) -> None:
    """Unlike psutil's own wait, this leaves a child of this process to be reaped by its owner."""
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def is_suspended(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_STOPPED
    except psutil.Error:
        return False


def words_of(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def variables_of(process: psutil.Process) -> dict[str, str]:
    try:
        return process.environ()
    except psutil.Error:
        return {}


def name_of(process: psutil.Process) -> str:
    return program_of(process) or os.path.basename("".join(words_of(process)[:1]))


def folder_of(process: psutil.Process) -> str:
    try:
        return process.cwd()
    except psutil.Error:
        return ""


def session_of(process: psutil.Process) -> int:
    try:
        return os.getsid(process.pid)
    except OSError:
        return 0


def is_connected(process: psutil.Process) -> bool:
    """Whether it, or a process below it, has a connection over the network."""
    for each in tree_of(process):
        with suppress(psutil.Error):
            if any(connection.raddr for connection in each.net_connections()):
                return True
    return False


def program_of(process: psutil.Process) -> str:
    """The name of its program, or of the script that it interprets. Empty for an interpreter without one."""
    first, *rest = words_of(process) or [""]
    if not _INTERPRETER.fullmatch(name := os.path.basename(first)):
        return name.removesuffix(".exe")
    script = next((word for word in rest if not word.startswith("-") or word in ("-c", "-m", "-e")), "-")
    return "" if script.startswith("-") else os.path.basename(script)
