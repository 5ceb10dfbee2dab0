"""The socket between the hook's client and its server.

The client sends one request. The server answers with three lines: that it has taken the event, the
output, and that the event is stored. It sends the output *before* it commits, and both sides store the
event's token with it. So wherever the server dies or stalls, the event counts once and its output is known.
"""

import _socket
import os
import sys

from unspin.resident.inherited import inherited_state
from unspin.support.paths import socket_in, state_folder

TAKEN, STORED, STOP = b"taken\n", b"stored\n", b"stop "
SUPERVISOR = "UNSPIN_SUPERVISOR"


def is_possible() -> bool:
    """Whether this system can have a server, and the environment does not forbid one."""
    is_off = variable("UNSPIN_RESIDENT").strip().lower() in ("0", "false", "no", "off")
    return hasattr(_socket, "AF_UNIX") and not is_off


def variable(name: str) -> str:
    """An environment variable, also under the prefix that Gemini CLI passes on in GitHub Actions."""
    return os.environ.get(name) or os.environ.get(f"GEMINI_CLI_{name}", "")


def socket_folder() -> str:
    return os.path.join(state_folder(), "servers")


def socket_name() -> str:
    """A name for this installation, machine and inherited state, so that a server acts as its clients."""
    parts = __file__, sys.executable, sys.getfilesystemencoding(), os.uname().nodename
    identity = ascii((parts, inherited_state()))
    return f"{int.from_bytes(identity.encode()) % 0xFFFF_FFFF_FFFF_FFC5:016x}"  # modulo a prime


def open_socket(name: str, *, listen: bool = False) -> _socket.socket:
    """Connect to a server's socket, or make it."""
    return socket_in(socket_folder(), name, listen=listen)
