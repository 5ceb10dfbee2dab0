"""The engine's report for a stop, from the ledger and the outputs that `run` kept."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import NamedTuple

from unspin.engine.report.attempts import Attempt, failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report, build_report
from unspin.engine.text import counted, one_line, unknown_name
from unspin.errors import BadInput
from unspin.strikes.counting import NamedCheck, StrikeCounts, check_key
from unspin.strikes.entries import Entry
from unspin.strikes.ledger import Ledger
from unspin.strikes.outputs import kept_output
from unspin.strikes.wording import ledger_option, safe_name, shown_name
from unspin.support.json_values import integer_at, text_field
from unspin.support.paths import project_folder

RULE = "two-strikes"
_MAX_TRIES = 10
_MAX_STOPS = 500
NO_COMMAND = "(no command recorded)"


class StoppedCheck(NamedTuple):
    check: str
    time: float | None
    """Seconds since the epoch, if the ledger gives a time that can be read."""
    report: Report


def report_of_check(name: str, ledger: str | None = None) -> Report:
    """The report of the check's latest stop, in force or lifted."""
    source = Ledger(ledger)
    tally = source.read()
    check = _known_check(name, tally, source)
    for strikes in reversed(tally.stops):
        if check_key(strikes[0]["check"]) == check_key(name):
            return report_of_stop(check, strikes, source)
    raise BadInput(
        f"the check {shown_name(check.name)} has never been stopped, so it has no report; "
        f"it stands at {counted(len(check.strikes), 'failure')} in a row"
    )


def list_stops(folder: str) -> list[StoppedCheck]:
    """The latest stops in the ledger of the project around `folder`, oldest first."""
    ledger = Ledger(around=folder)
    tally = ledger.read()
    stops = []
    for strikes in tally.stops[-_MAX_STOPS:]:
        check = _known_check(strikes[0]["check"], tally, ledger)
        report = report_of_stop(check, strikes, ledger)
        stops.append(StoppedCheck(report.check, _time_of(strikes[-1]), report))
    return stops


def _known_check(name: str, tally: StrikeCounts, ledger: Ledger) -> NamedCheck:
    if check := tally.find(name):
        return check
    names = [safe_name(check.name) for check in tally.stopped() or tally][-50:]
    if not names:
        raise BadInput(f"unknown check {shown_name(name)}; {ledger.path} has no entries")
    raise BadInput(unknown_name("check", safe_name(name), names))


def report_of_stop(
    check: NamedCheck, strikes: list[Entry], ledger: Ledger, latest: Attempt | None = None
) -> Report:
    """The report of one stop. `latest` is the failure that `run` just saw, which may not be stored."""
    numbered = list(enumerate(strikes, 1))
    del numbered[1 : 1 - _MAX_TRIES]
    tries = [_attempt_of_strike(strike, number) for number, strike in numbered]
    if latest:
        tries[-1] = latest._replace(number=len(strikes), note=tries[-1].note)
    is_in_force = strikes is check.strikes
    reset = f'unspin reset {shown_name(check.name)}{ledger_option(ledger.chosen)} --note "what was fixed"'
    way_on = (
        "Once the cause is fixed, or if this stop was wrong, start the count again from your own terminal: "
        f"`{reset}`"
    )
    time = _time_of(strikes[-1])
    report = build_report(
        RULE,
        f"The check failed {len(strikes):,} times in a row.",
        tries,
        way_on=way_on if is_in_force else "This stop has since been lifted.",
        diagnosis=diagnose(tries, strict=True),
    )
    return report._replace(
        check=safe_name(check.name),
        output=_outputs(tries),
        project=project_folder(ledger.folder),
        when="" if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC",
    )


def _attempt_of_strike(strike: Entry, number: int) -> Attempt:
    exit_code = integer_at(strike, "exit_code")
    attempt = kept_output(text_field(strike, "output_id"), number) or failed_attempt(
        text_field(strike, "command") or NO_COMMAND, text_field(strike, "note"), exit_code, number
    )
    facts = [] if exit_code is None else [f"exit code {exit_code}"]
    if _time_of(strike) is not None:
        facts.append(one_line(strike["at"]))
    return attempt._replace(note=", ".join(facts))


def _outputs(tries: list[Attempt]) -> str:
    """The output of the last two failures, or of one if they are the same."""
    both = tries[-2:]
    if both[0].output == both[1].output:
        return both[1].output
    return "\n\n".join(f"[try {attempt.number}]\n{attempt.output or '(no output)'}" for attempt in both)


def _time_of(entry: Entry) -> float | None:
    try:
        return datetime.fromisoformat(text_field(entry, "at")).astimezone(UTC).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
