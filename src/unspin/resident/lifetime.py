"""Starting and stopping the server of the resident hook."""

from __future__ import annotations

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from unspin.errors import UnspinError
from unspin.resident import channel
from unspin.settings import load_settings
from unspin.support.paths import PACKAGE_FOLDER, make_private, own_python

_SOCKET_KEPT_SECONDS = 7 * 86400


def start(*, replace: bool = False) -> None:
    """Start the server for clients like this one, unless it runs. With `replace`, even then. Never raises."""
    import fcntl

    with suppress(OSError, UnspinError):
        if not is_wanted():
            return
        folder, name = channel.socket_folder(), channel.socket_name()
        make_private(folder)
        lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if replace or not _listens(name):
                _spawn(folder, name)
        finally:
            os.close(lock)


@contextmanager
def ending_own_servers() -> Iterator[None]:
    """A server that the hooks of a child start in this block ends with the block, or with this process."""
    owner, outer = str(os.getpid()), os.environ.get(channel.SUPERVISOR, "")
    os.environ[channel.SUPERVISOR] = owner
    try:
        yield
    finally:
        os.environ[channel.SUPERVISOR] = outer
        stop(owner)


def stop(owner: str = "") -> None:
    """End the servers that were started under this supervisor, or all, and wait until they are gone."""
    try:
        names = os.listdir(channel.socket_folder())
    except (OSError, UnspinError):
        return
    for name in names:
        with suppress(OSError), closing(channel.open_socket(name)) as server:
            server.sendall(channel.STOP + owner.encode())
            server.shutdown(socket.SHUT_WR)
            server.recv(1)


def is_wanted() -> bool:
    """Whether the settings for the working folder allow a server."""
    try:
        return load_settings(os.getcwd()).resident
    except UnspinError:  # the broken file may be the one that says no
        return False


def code_folders() -> list[str]:
    return sorted(path for path, _, files in os.walk(PACKAGE_FOLDER) if "__init__.py" in files)


def code_stamp(folders: list[str]) -> int:
    """A number that an upgrade changes: installers and git replace files, which shows in their folders."""
    try:
        return sum(os.stat(folder).st_ctime_ns for folder in folders)
    except OSError:
        return -1


def _listens(name: str) -> bool:
    try:
        channel.open_socket(name).close()
    except OSError:
        return False
    return True


def _spawn(folder: str, name: str) -> None:
    """Start the server. Its socket is made here, so that clients can queue on it meanwhile."""
    for entry in os.scandir(folder):  # containers and machines that are gone leave theirs behind
        if entry.name == name or time.time() - entry.stat().st_mtime > _SOCKET_KEPT_SECONDS:
            os.unlink(entry)
    path = os.path.join(folder, name)
    with closing(channel.open_socket(name, listen=True)) as listener:
        arguments = listener.fileno(), path, os.stat(path).st_ino, code_stamp(code_folders())
        subprocess.Popen(
            own_python("unspin.resident.server", *map(str, arguments)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            cwd="/",
            start_new_session=True,
        )
