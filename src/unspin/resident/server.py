"""The server of the resident hook. It answers one event at a time, and keeps nothing between them."""

from __future__ import annotations

import marshal
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from functools import partial

from unspin.hook import Output, Withdrawn, handle
from unspin.resident import channel
from unspin.resident.lifetime import code_folders, code_stamp, is_wanted

IDLE_SECONDS = 180.0

_TICK_SECONDS = 1.0
_MOST_SECONDS_FOR_EVENT = 15


def serve(descriptor: int, path: str, inode: int, stamp: int) -> None:
    """Answer events until the server is idle, outdated or replaced, or its supervisor has ended."""
    owner, folders = channel.variable(channel.SUPERVISOR), code_folders()
    listener = socket.socket(fileno=descriptor)
    listener.set_inheritable(False)
    listener.settimeout(_TICK_SECONDS)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    last_event = time.monotonic()
    while _is_at(path, inode) and _is_alive(owner) and time.monotonic() - last_event < IDLE_SECONDS:
        try:
            connection = listener.accept()[0]
        except (TimeoutError, ConnectionError):
            continue
        signal.alarm(_MOST_SECONDS_FOR_EVENT)  # ends a server that hangs
        with suppress(Exception):  # the client does the work itself
            connection.settimeout(_TICK_SECONDS)
            request = b"".join(iter(partial(connection.recv, 1 << 18), b""))
            if request in (channel.STOP, channel.STOP + owner.encode()) or code_stamp(folders) != stamp:
                break
            _answer(request, connection)
            last_event = time.monotonic()
        connection.close()
        signal.alarm(0)
        os.chdir("/")
    if _is_at(path, inode):
        os.unlink(path)
    os._exit(0)  # whoever asked for the end sees the connection close only now


def _answer(request: bytes, connection: socket.socket) -> None:
    place, arguments, payload, at_terminal, token = marshal.loads(request)
    _move_to(*place)
    if not is_wanted():
        return
    connection.sendall(channel.TAKEN)
    sent: list[Output] = []

    def send(output: Output) -> None:
        if sent:  # its transaction failed
            raise Withdrawn
        sent.append(output)
        try:
            connection.sendall(marshal.dumps(output).hex().encode() + b"\n")
        except OSError:
            raise Withdrawn from None

    output = handle(arguments, payload, at_terminal, token, send)
    if output and not sent:
        send(output)
    if sent == [output]:
        connection.sendall(channel.STORED)


def _move_to(folder: str, environment: dict[bytes, bytes]) -> None:
    """Take on the client's working folder and environment."""
    os.chdir(folder)
    current = dict(os.environb)
    if current != environment:
        for name in current.keys() - environment.keys():
            del os.environb[name]
        os.environb.update(environment.items() - current.items())
        time.tzset()
        if tempfile := sys.modules.get("tempfile"):
            vars(tempfile)["tempdir"] = None


def _is_at(path: str, inode: int) -> bool:
    try:
        return os.stat(path).st_ino == inode
    except OSError:
        return False


def _is_alive(process: str) -> bool:
    try:
        if process:
            os.kill(int(process), 0)
    except (ProcessLookupError, ValueError):
        return False
    except PermissionError:
        pass
    return True


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
