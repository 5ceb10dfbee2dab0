"""What went wrong with one try, read from how its command ended."""

from __future__ import annotations

import re
import signal
from typing import NamedTuple

from unspin.engine.observe.transport import TAIL, Fault, classify_failure
from unspin.engine.report.report import Report
from unspin.engine.text import without_terminal_codes
from unspin.process.commands import Finished
from unspin.process.inner_halts import tells_of_a_stop
from unspin.retry.waits import wait_in_text

_TRACEBACK = "Traceback (most recent call last):"
_HOST_ERRORS = ("ERROR: ", "API Error")
_LAST_LINES = 5
_FAILED_TESTS = re.compile(
    r"(?m)^\W{0,80}(?>(?:\d++ \w++, )*)[1-9]\d*+ (?:failed|failing|errors? in \d)"
    r"(?! to | with| attempt| request)"
    r"|^FAILED \((?:failures|errors)=|^(?:--- FAIL: |FAIL\t|test result: FAILED|\W fail [1-9]|Failed! +- )"
    r"|^\W{0,8}Tests:? ++[1-9]\d*+ failed|Tests run: \d++,.{0,20} (?:Failures|Errors): [1-9]"
    r"|^\d++ (?:examples?|tests?|runs), (?:\d++ \w++, )*?[1-9]\d*+ (?:failures?|errors?)|^FAILURES!|^ERRORS!"
)
_FAULT_WORDS = {
    "passing": "met a transport failure",
    "unreachable": "could not reach a service",
    "quota": "met an exhausted quota",
    "login": "was refused its login",
}


class Failure(NamedTuple):
    cause: str
    """A short name by which `unspin setbacks` groups halts, such as `http-503` or `crash`."""
    what: str
    """What happened, worded to follow the job's name: "exited with code 1"."""
    error: str
    """The error word for word, not yet masked."""
    transport: bool = False
    wait: float | None = None
    """The seconds that the service asked to wait before a retry."""
    exit_code: int | None = None
    report: Report | None = None
    """The report of whatever has halted the work already, such as a hook."""
    fault_kind: str = ""


def failure_of_fault(fault: Fault, error: str, wait: float | None = None) -> Failure:
    wait = wait_in_text(error) if wait is None else wait
    what = f"{_FAULT_WORDS[fault.kind]} ({fault.name})"
    return Failure(fault.name, what, error, fault.worth_a_retry, wait, fault_kind=fault.kind)


def failure_of_halt(report: Report) -> Failure:
    return Failure(report.rule, "was halted by unspin", report.output, report=report)


def failure_of_command(finished: Finished) -> Failure | None:
    if finished.ok:
        return None
    failure = _failure_of_exit(finished) if finished.ending == "exited" else _failure_of_ending(finished)
    return failure._replace(exit_code=finished.exit_code)


def _failure_of_exit(finished: Finished) -> Failure:
    if finished.exit_code < 0:
        return Failure("crash", f"was ended by {_signal_name(-finished.exit_code)}", finished.output)
    if tells_of_a_stop(finished.output):
        return Failure("halted", "was stopped by an unspin inside it", finished.output)
    if fault := _fault_of(finished):
        return failure_of_fault(fault, finished.output)
    return Failure("error", f"exited with code {finished.exit_code}", finished.output)


def _fault_of(finished: Finished) -> Fault | None:
    # An agent's host echoes its prompt and its tools' output, then ends on an error line of its own.
    last_lines = finished.output[-TAIL:].split("\n")[-_LAST_LINES:]
    for start in reversed(range(len(last_lines))):
        if last_lines[start].startswith(_HOST_ERRORS):
            if fault := classify_failure("\n".join(last_lines[start:])):
                return fault
            break
    # What a program logged before it crashed is not why it crashed.
    _, traceback, rest = finished.stderr.partition(_TRACEBACK)
    fault = classify_failure(rest if traceback else finished.output)
    return None if fault and is_test_result(fault, finished.output) else fault


def is_test_result(fault: Fault, output: str) -> bool:
    """Whether a test runner reports failures after this error, so that it is a test's result."""
    tail = without_terminal_codes(output[-TAIL:])
    return _FAILED_TESTS.search(tail, max(0, tail.rfind(fault.line) if fault.line else 0)) is not None


def _failure_of_ending(finished: Finished) -> Failure:
    if finished.ending == "unstarted":
        return Failure("cannot-start", "could not be started", finished.output)
    cause, what = {
        "timed-out": ("timeout", "ran past its timeout and was ended"),
        "called-off": ("ended", "was told to end"),
        "unkept": ("output-lost", "exited 0, but its output could not be written to disk"),
        "lost": ("lost", "ended without a record of how"),
    }[finished.ending]
    error = f"{finished.output}\nunspin: the command {what}".lstrip("\n")
    return Failure(cause, what, error, transport=cause == "timeout")


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
