"""Exit codes, and the errors that lead to them."""

from __future__ import annotations

from enum import IntEnum

from unspin.engine.report.report import Report


class Exit(IntEnum):
    FINE = 0
    WORK_FAILED = 1
    BAD_INPUT = 2
    HALTED = 3
    PERSON_MUST_DECIDE = 4
    UNAVAILABLE = 78


class UnspinError(Exception):
    """An error that the command line shows as one message, without a traceback."""

    exit_code = Exit.WORK_FAILED


class BadInput(UnspinError, ValueError):
    """Wrong use, or a file that cannot be understood."""

    exit_code = Exit.BAD_INPUT


class Unavailable(UnspinError):
    """State cannot be read or written, or a command cannot be started."""

    exit_code = Exit.UNAVAILABLE


class Halted(Exception):
    """The run was stopped. `report` says why, and how to go on."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return self.report.summary()
