"""`unspin hook HOST`: a payload on stdin, a reply on stdout. Whatever goes wrong, the agent carries on."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress

from unspin.engine.policy import Policy
from unspin.engine.secrets import hide_values
from unspin.errors import BadInput, Exit, UnspinError
from unspin.hosts.protocol import HookModule, Payload, Reply
from unspin.hosts.table import host_named
from unspin.live.database import Damaged, writing
from unspin.live.faults import note_fault
from unspin.live.live_settings import FALLBACK_NOTE, fallback_settings, installed_settings
from unspin.live.session import Origin, Session, Surroundings
from unspin.live.store import Halt
from unspin.live.watch import restore_environment
from unspin.settings import Settings

MAX_PAYLOAD_BYTES = 32 << 20

_USAGE = "usage: unspin hook HOST [--mode MODE], with the host's payload on stdin"


def main(arguments: list[str]) -> int:
    """Answer the event on stdin. Never raises, and never returns 2, which hosts take for a refusal."""
    try:
        restore_environment()
        name, mode = _parse(arguments)
        return _deliver(respond(name, _read_payload(), mode))
    except Exception as error:
        with suppress(Exception):
            note_fault(arguments[0] if arguments else "", error)
            if isinstance(error, UnspinError) and sys.stderr.isatty():
                print(f"unspin: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        pass
    return 0


def respond(name: str, payload: Payload, mode: str | None = None) -> Reply | None:
    hide_values(os.environ)
    host = host_named(name).hook
    origin = host.origin(payload)
    if origin is None:
        return None
    around = Surroundings.of(origin)
    settings = _settings(name, around.project, mode)
    try:
        reply, halts = _answer(host, name, origin, around, payload, settings.policy, mode)
    except Damaged as damage:
        note_fault(name, damage)
        reply, halts = _answer(host, name, origin, around, payload, settings.policy, mode)
    for halt in halts:
        if halt.enforced and settings.notify:
            _notify(settings.notify, halt)
    return reply


def _answer(
    host: HookModule,
    name: str,
    origin: Origin,
    around: Surroundings,
    payload: Payload,
    policy: Policy,
    mode: str | None,
) -> tuple[Reply | None, list[Halt]]:
    with writing() as database:
        session = Session(
            database, name, origin, policy, time.time(), surroundings=around, installed_mode=mode
        )
        return host.answer(payload, session), session.save()


def _settings(name: str, folder: str, mode: str | None) -> Settings:
    try:
        return installed_settings(folder, mode)
    except BadInput as error:
        note_fault(name, f"{error} {FALLBACK_NOTE}")
        return fallback_settings(mode)


def _notify(command: str, halt: Halt) -> None:
    from unspin.live.notify import notify_in_background

    notify_in_background(command, halt)


def _parse(arguments: list[str]) -> tuple[str, str | None]:
    match [part for argument in arguments for part in argument.split("=", 1)]:
        case [name]:
            return name, None
        case [name, "--mode", mode]:
            return name, mode
    raise BadInput(_USAGE)


def _read_payload() -> Payload:
    if sys.stdin.isatty():
        raise BadInput(_USAGE)
    data = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    if len(data) > MAX_PAYLOAD_BYTES:
        while sys.stdin.buffer.read(1 << 20):  # a host may take a closed pipe for an error
            pass
        raise BadInput(f"a payload over the limit of {MAX_PAYLOAD_BYTES >> 20} MiB was passed over")
    try:
        payload = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        payload = None
    except MemoryError:
        raise BadInput("a payload that does not fit in memory was passed over") from None
    if not isinstance(payload, dict):
        raise BadInput("a payload that is not a JSON object, or is nested too deeply, was passed over")
    return payload


def _deliver(reply: Reply | None) -> int:
    if reply is None:
        return 0
    if reply.stdout is not None:
        print(json.dumps(reply.stdout), flush=True)
    if reply.stderr:
        print(reply.stderr, file=sys.stderr, flush=True)
    return Exit.HALTED if reply.stderr else 0
