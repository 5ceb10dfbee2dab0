"""`unspin hook HOST`: a payload on stdin, a reply on stdout. Whatever goes wrong, the agent carries on."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress

from unspin.engine.policy import Policy
from unspin.engine.secrets import hide_values
from unspin.errors import BadInput, Exit, UnspinError
from unspin.hosts.protocol import Payload, Reply
from unspin.hosts.table import host_named
from unspin.live import ended, gate, journal
from unspin.live.database import Damaged, in_memory, writing
from unspin.live.faults import note_fault
from unspin.live.live_settings import FALLBACK_NOTE, fallback_settings, installed_settings
from unspin.live.session import Origin, Session, Surroundings, is_person_present
from unspin.live.store import Halt
from unspin.live.watch import Watchers, is_reviewer, restore_environment
from unspin.settings import Settings
from unspin.support.output import with_prefix

Output = tuple[str, str, int]
"""What the hook prints on stdout and on stderr, and its exit code."""
_BeforeSaving = Callable[[Session, Reply | None], None]

_USAGE = "usage: unspin hook HOST [--mode MODE], with the host's payload on stdin"
_FOR_PERSON = ("stopReason", "systemMessage")
# A host saves a session for each prompt that is refused. A hook that takes ten seconds lets the prompt
# through, and five may have gone to a server that did not answer.
_DELAY_SECONDS = 4.0
_REPEATED_WITHIN_SECONDS = 60.0
_SMALL_TREE_BYTES = 400_000  # as stored: some 5,000 files


class Withdrawn(Exception):
    """Another process answers this event, so this one stores nothing."""


def handle(
    arguments: list[str],
    payload: bytes | str,
    at_terminal: bool = False,
    token: str = "",
    before_commit: Callable[[Output], None] | None = None,
) -> Output | None:
    """Answer one event, or return `None` if it is withdrawn. A `payload` that is text says why there is none.

    Of the processes that are given one `token`, only one stores the event. Nothing is raised, and the exit
    code is never 2, which hosts take for a refusal.
    """

    def before_saving(session: Session, reply: Reply | None) -> None:
        if (token and session.seen(token)) or (before_commit and reply and reply.delay):
            raise Withdrawn
        if before_commit:
            before_commit(_output(reply))

    began = time.monotonic()
    try:
        restore_environment()
        name, mode = _parse(arguments)
        reply = respond(name, _decoded(payload), mode, before_saving, may_wait=not before_commit)
        if reply and reply.delay:
            if before_commit:
                raise Withdrawn
            time.sleep(max(began + reply.delay - time.monotonic(), 0))
        return _output(reply)
    except Withdrawn:
        return None
    except Exception as error:
        with suppress(Exception):
            note_fault(arguments[0] if arguments else "", error)
        return "", f"unspin: {error}" if at_terminal and isinstance(error, UnspinError) else "", 0


def respond(
    name: str,
    payload: Payload,
    mode: str | None = None,
    before_saving: _BeforeSaving | None = None,
    *,
    may_wait: bool = True,
) -> Reply | None:
    hide_values(os.environ)
    host = host_named(name).hook
    origin = host.origin(payload)
    if origin is None or is_reviewer():
        return None
    project = origin.find_project()
    watchers, word = _ask_supervisor(name, origin, may_wait)
    if watchers.ended and not is_person_present(name, origin):
        return _shut_out(name, payload, origin, watchers.ended[-1])
    tree = journal.stored_tree(project, watchers.night) if origin.unattended else None
    if tree is not None and not may_wait and not 0 < len(tree) < _SMALL_TREE_BYTES:
        raise Withdrawn  # Reading the files may be slow, and the server has other projects to answer.
    settings = _settings(name, project, mode)
    around = Surroundings.of(project, settings.policy, tree)._replace(at_gate=word)
    # A `supervise` puts the questions of its own night.
    is_reviewed = watchers.night in watchers.reviewed if watchers.night else bool(settings.review)

    def answer() -> tuple[Reply | None, list[Halt], list[str]]:
        with writing() as database:
            session = Session(
                database,
                name,
                origin,
                settings.policy,
                time.time(),
                surroundings=around,
                watchers=watchers,
                installed_mode=mode,
                review_seconds=settings.review_seconds if is_reviewed else None,
                last_error=lambda run: host_named(run.host).hook.last_error(run),
            )
            reply = _delayed(host.answer(payload, session), session.refused_before)
            if before_saving:
                before_saving(session, reply)
            return reply, session.save(), session.questions

    try:
        reply, halts, questions = answer()
    except Damaged as damage:
        note_fault(name, damage)
        reply, halts, questions = answer()
    for halt in halts:
        if halt.enforced and settings.notify:
            _notify(settings.notify, halt)
    for question in () if watchers.night else questions:
        _review(question, project)
    return reply


def _ask_supervisor(name: str, origin: Origin, may_wait: bool) -> tuple[Watchers, bytes]:
    """The processes that watch this run, and whether `supervise` lets this prompt through."""
    watchers = Watchers.inherited()
    if not (watchers.night and origin.is_prompt and origin.unattended):
        return watchers, gate.GO
    if not may_wait:  # The server has other projects to answer.
        raise Withdrawn
    word = gate.knock(watchers.night, name, origin.session, origin.transcript)
    return Watchers.inherited(), word  # The run may have been ended for this very prompt.


def _shut_out(name: str, payload: Payload, origin: Origin, night: str) -> Reply | None:
    """Refuse an event of a supervised run that has been ended. Nothing of it is stored."""
    around = Surroundings(origin.folder, shut_out=ended.refusal(night))
    with closing(in_memory()) as database:
        session = Session(database, name, origin, Policy(), time.time(), surroundings=around)
        session.run().note(tags=night)
        reply = host_named(name).hook.answer(payload, session)
    # Some hosts take a refused call for its result and ask their model again at once, even as they exit.
    return _delayed(reply, ended.last_used(night) if origin.is_prompt else time.time())


def _delayed(reply: Reply | None, refused_before: float) -> Reply | None:
    is_repeated = abs(time.time() - refused_before) < _REPEATED_WITHIN_SECONDS
    return reply._replace(delay=_DELAY_SECONDS) if reply and is_repeated else reply


def _settings(name: str, folder: str, mode: str | None) -> Settings:
    try:
        return installed_settings(folder, mode)
    except BadInput as error:
        note_fault(name, f"{error} {FALLBACK_NOTE}")
        return fallback_settings(mode)


def _notify(command: str, halt: Halt) -> None:
    from unspin.live.notify import notify_in_background

    notify_in_background(command, halt)


def _review(question: str, project: str) -> None:
    from unspin.live.notify import leave_behind

    leave_behind("review", "unspin.review.answering", question, project)


def _parse(arguments: list[str]) -> tuple[str, str | None]:
    match [part for argument in arguments for part in argument.split("=", 1)]:
        case [name]:
            return name, None
        case [name, "--mode", mode]:
            return name, mode
    raise BadInput(_USAGE)


def _decoded(data: bytes | str) -> Payload:
    if isinstance(data, str):
        raise BadInput(data)
    try:
        payload = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        payload = None
    except MemoryError:
        raise BadInput("a payload that does not fit in memory was passed over") from None
    if not isinstance(payload, dict):
        raise BadInput("a payload that is not a JSON object, or is nested too deeply, was passed over")
    return payload


def _output(reply: Reply | None) -> Output:
    stdout, stderr, interim, _ = reply or Reply()
    if stdout is not None:
        stdout = {key: with_prefix(str(v)) if key in _FOR_PERSON else v for key, v in stdout.items()}
    return (
        "\n".join(json.dumps(line) for line in (interim, stdout) if line is not None),
        with_prefix(stderr),
        Exit.HALTED.value if stderr else 0,
    )
