"""What `run`, `strike`, `pass`, `reset` and `ledger` do with named checks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from unspin.engine.observe.shell_words import script_of
from unspin.engine.report.attempts import Attempt, failed_attempt
from unspin.engine.report.report import Report
from unspin.engine.report.safe_names import name_of_command, name_of_failure
from unspin.engine.secrets import excerpt, secrets_of_call
from unspin.engine.text import one_line
from unspin.errors import BadInput, Exit
from unspin.process.streaming import run_streaming
from unspin.strikes.commands import command_id, command_ids_in, commands_in
from unspin.strikes.counting import STOP_AT, NamedCheck
from unspin.strikes.ledger import Ledger
from unspin.strikes.outputs import keep_output, kept_output
from unspin.strikes.reports import NO_COMMAND, report_of_stop
from unspin.strikes.wording import (
    MAX_NAME_CHARACTERS,
    STOP,
    holds_secret,
    report_and_wait,
    safe_name,
    shown_command,
    shown_name,
)
from unspin.support.json_values import text_field
from unspin.support.paths import working_folder

MAX_NOTE_CHARACTERS = 1000
_MAX_NAMES_SHOWN = 10


class CheckReply(NamedTuple):
    message: str
    exit_code: Exit = Exit.FINE
    report: Report | None = None
    """The report of the check's stop, if it is stopped."""
    is_news: bool = False
    """Whether this very command has stopped it."""


def record_strike(ledger: Ledger, name: str, note: str = "") -> CheckReply:
    _require_name(name, ledger)
    noted = _attempt_of_note(note) if note.strip() else None
    check = ledger.append("strike", name, name_of_failure(note), **_output_reference(noted))
    return _answer_to_strike(check, ledger, Exit.FINE, noted)


def record_pass(ledger: Ledger, name: str, note: str = "") -> CheckReply:
    _require_name(name, ledger)
    ledger.append("pass", name, **_output_reference(_attempt_of_note(note) if note.strip() else None))
    return CheckReply(f"pass recorded for {shown_name(name)}")


def record_reset(ledger: Ledger, name: str, note: str) -> CheckReply:
    _require_name(name, ledger)
    if not note.strip():
        raise BadInput('a reset needs a note: --note "what was fixed"')
    tally = ledger.read()
    known = tally.find(name)
    ledger.append("reset", name, _stored(note))
    if known:
        return CheckReply(f"reset recorded for {shown_name(name)}; its count starts again")
    # Most likely a typo, which must not leave the person thinking that the stop is lifted.
    stopped = ", ".join(shown_name(check.name) for check in tally.stopped()[:_MAX_NAMES_SHOWN]) or "none"
    return CheckReply(
        f"reset recorded, but the ledger had no check {shown_name(name)}. Stopped checks: {stopped}"
    )


def run_check(ledger: Ledger, name: str, arguments: Sequence[str]) -> CheckReply:
    _require_name(name, ledger)
    if not arguments:
        raise BadInput(f"no command to run: unspin run {shown_name(name)} -- COMMAND")
    folder = working_folder()
    if refusal := _refusal(ledger, name, arguments, folder):
        return refusal
    ledger.require_writable()
    finished = run_streaming(arguments)
    if finished.exit_code == 0:
        return record_pass(ledger, name)
    attempt = failed_attempt(shown_command(arguments), finished.output, finished.exit_code)
    details = {
        "command": f"{name_of_command(script_of(list(arguments)))} …",
        "command_id": command_id(arguments, folder, ledger.folder),
        "exit_code": finished.exit_code,
        **_output_reference(attempt),
    }
    note = name_of_failure(finished.output) or f"exit code {finished.exit_code}"
    check = ledger.append("strike", name, note, **details)
    return _answer_to_strike(check, ledger, Exit.WORK_FAILED, attempt)


def _refusal(ledger: Ledger, name: str, arguments: Sequence[str], folder: str) -> CheckReply | None:
    tally = ledger.read()
    if (check := tally.find(name)) and check.stopped:
        reason = f"The check {shown_name(check.name)} is stopped."
    elif check := tally.stopped_running(command_ids_in(commands_in(arguments, folder), ledger.folder)):
        reason = f"This is the command of the stopped check {shown_name(check.name)}; renaming won't help."
    else:
        return None
    message = f"Refused, and nothing was run. {reason}\n{report_and_wait(check.name, ledger.chosen)}"
    return CheckReply(message, Exit.HALTED, report_of_stop(check, check.strikes, ledger))


def _answer_to_strike(
    check: NamedCheck, ledger: Ledger, if_first: Exit, latest: Attempt | None = None
) -> CheckReply:
    name, count = shown_name(check.name), len(check.strikes)
    if not check.stopped:
        advice = "Find the cause before the next try: another failure is a stop."
        return CheckReply(f"strike {count} of {STOP_AT} recorded for {name}. {advice}", if_first)
    report = report_of_stop(check, check.strikes, ledger, latest)
    # The instruction stands last as well, since agents often read only the tail of an output.
    return CheckReply(
        f"{STOP}: {name} has failed {count:,} times in a row. Do not try it again.\n\n"
        f"{report.markdown()}\n{report_and_wait(check.name, ledger.chosen)}",
        Exit.HALTED,
        report,
        is_news=count == STOP_AT,
    )


def _require_name(name: str, ledger: Ledger) -> None:
    if not name.strip():
        raise BadInput('the name of the check is empty; give one, such as "unit tests: parser"')
    if len(name) > MAX_NAME_CHARACTERS:
        fault = f"is longer than {MAX_NAME_CHARACTERS} characters"
    elif holds_secret(name):
        fault = "seems to hold a secret, and the ledger is committed"
    else:
        return
    # A check that another tool has named stays within reach.
    if not ledger.read().find(name):
        raise BadInput(f"the name of the check {fault}; choose another")


def _stored(note: str) -> str:
    return excerpt(note, MAX_NOTE_CHARACTERS)


def _attempt_of_note(note: str) -> Attempt:
    """An agent's note as a failed attempt, to be stored like an output, since it often quotes one."""
    return failed_attempt(NO_COMMAND, _stored(note))


def _output_reference(attempt: Attempt | None) -> dict[str, str]:
    """Store the output and return the ledger's key for it. The ledger is committed, so it gets no text."""
    return {"output_id": output_id} if attempt and (output_id := keep_output(attempt)) else {}


class CheckStatus(NamedTuple):
    check: str
    failures: int
    """The failures in a row."""
    stopped: bool
    kind: str
    """The kind of the latest entry, whose time and note follow."""
    at: str
    note: str


def list_checks(ledger: Ledger) -> list[CheckStatus]:
    """Every check, with the stopped ones last, where a long listing leaves them on the screen."""
    return [_status(check) for check in sorted(ledger.read(), key=lambda check: len(check.strikes))]


def _status(check: NamedCheck) -> CheckStatus:
    at, note = (text_field(check.latest, key) for key in ("at", "note"))
    if kept := kept_output(text_field(check.latest, "output_id"), 1):
        note = (kept.output if kept.call == NO_COMMAND else kept.gist) or note
    known = secrets_of_call(text_field(check.latest, "command"), note)
    at, note = (one_line(excerpt(text, 1000, known), 200) for text in (at, note))
    return CheckStatus(
        safe_name(check.name), len(check.strikes), check.stopped, check.latest["kind"], at, note
    )
