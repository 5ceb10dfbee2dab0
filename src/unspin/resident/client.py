"""What a host starts for each event. It hands the event to the server, or else does the work itself.

Every import here is paid for around every tool call: hence `marshal`, and no `json` or `typing`.
"""

import _socket
import marshal
import os
import sys

from unspin.resident.channel import STORED, is_possible, open_socket, socket_name

MAX_PAYLOAD_BYTES = 32 << 20

_SECONDS_TO_ANSWER = 5.0  # hosts give a hook ten in all


def main(arguments: list[str]) -> int:
    """Answer the event on stdin. Never raises, and never returns 2, which hosts take for a refusal."""
    try:
        payload, at_terminal = _read_payload(), sys.stderr.isatty()
        relay = _Relay()
        output = relay.ask(arguments, payload, at_terminal)
        if output is not None:
            return _deliver(output)
        from unspin.hook import handle

        exit_code = _deliver(handle(arguments, payload, at_terminal, relay.token) or relay.late_output())
        if isinstance(payload, bytes) and is_possible():
            from unspin.resident.lifetime import start

            start(replace=relay.is_stalled)
        return exit_code
    except (Exception, KeyboardInterrupt):
        return 0


class _Relay:
    """One event's exchange with the server."""

    def __init__(self) -> None:
        self.token = ""
        """The event's id, which is set once a server may have received it."""
        self.is_stalled = False
        self._received = bytearray()

    def ask(
        self, arguments: list[str], payload: bytes | str, at_terminal: bool
    ) -> tuple[str, str, int] | None:
        """Send the event to the server. Returns the hook's output if the server has stored the event."""
        if not is_possible():
            return None
        try:
            self._server = open_socket(socket_name())
            self.token = os.urandom(8).hex()
            place = os.getcwd(), dict(os.environb)
            self._server.sendall(marshal.dumps((place, arguments, payload, at_terminal, self.token)))
            self._server.shutdown(_socket.SHUT_WR)
            self._receive()
        except Exception as error:
            self.is_stalled = isinstance(error, TimeoutError | BlockingIOError)
        return self._output() if self._received.endswith(STORED) else None

    def late_output(self) -> tuple[str, str, int]:
        """The output of an event that the server stored after all. It is sent before the commit."""
        self._receive(lines=2)
        return self._output()

    def _receive(self, lines: int = 3) -> None:
        while self._received.count(b"\n") < lines and (data := self._server.recv(1 << 18)):
            self._received += data
            self._server.settimeout(_SECONDS_TO_ANSWER)

    def _output(self) -> tuple[str, str, int]:
        output: tuple[str, str, int] = marshal.loads(bytes.fromhex(self._received.split(b"\n")[1].decode()))
        return output


def _read_payload() -> bytes | str:
    """The payload, or else why there is none."""
    if sys.stdin.isatty():
        return "the hook takes a host's payload on stdin; `unspin install` sets that up"
    payload = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    if len(payload) <= MAX_PAYLOAD_BYTES:
        return payload
    while sys.stdin.buffer.read(1 << 20):  # a host may take a closed pipe for an error
        pass
    return f"a payload over the limit of {MAX_PAYLOAD_BYTES >> 20} MiB was passed over"


def _deliver(output: tuple[str, str, int]) -> int:
    for_host, for_person, exit_code = output
    if for_host:
        print(for_host, flush=True)
    if for_person:
        print(for_person, file=sys.stderr, flush=True)
    return exit_code
