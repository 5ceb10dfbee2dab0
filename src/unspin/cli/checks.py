"""The commands for named checks: `run`, `strike`, `pass`, `reset`, `ledger`, `self-test` and `check`."""

from __future__ import annotations

import sys
from typing import Annotated, NoReturn

import typer

from unspin.cli.terminal import JsonFlag, complain, say, say_json, say_table
from unspin.engine.checker import assess
from unspin.engine.report.report import Report
from unspin.errors import BadInput, Exit, UnspinError
from unspin.process.inner_halts import pass_up
from unspin.strikes.attempt_log import read_attempts
from unspin.strikes.checks import CheckReply, list_checks, record_pass, record_reset, record_strike, run_check
from unspin.strikes.self_test import require_passed, run_self_test, tested_ledger
from unspin.support.paths import working_folder

CheckName = Annotated[
    str, typer.Argument(metavar="CHECK", help="The name of the check. Case and whitespace are ignored.")
]
LedgerOption = Annotated[
    str | None,
    typer.Option("--ledger", metavar="PATH", help="Use this ledger, not the project's strikes.jsonl."),
]


def _deliver(answer: CheckReply) -> NoReturn:
    say(answer.message)
    if answer.report and not pass_up(answer.report, working_folder()) and answer.is_news:
        _notify(answer.report)
    raise typer.Exit(answer.exit_code)


def _notify(report: Report) -> None:
    """A failure here must not hide the stop."""
    from unspin.live.notify import Subject, notify_all  # Only a stop pays for these imports.
    from unspin.settings import load_settings

    try:
        problems = notify_all(
            report.markdown(), Subject("halted", working_folder()), load_settings(working_folder()).notify
        )
    except UnspinError as error:
        problems = [f"the notify command was not run: {error}"]
    for problem in problems:
        complain(f"unspin: {problem}")


def run_command(
    check: CheckName,
    arguments: Annotated[list[str], typer.Argument(metavar="-- COMMAND", help="Run without a shell.")],
    ledger: LedgerOption = None,
) -> None:
    """Run a check and record a pass or a strike. The second strike in a row stops it.

    Example: unspin run "unit tests" -- pytest -q
    """
    # The parser drops the `--`, so that `unspin run -- make test` would run `test` as the check "make".
    if "--" in sys.argv and sys.argv[sys.argv.index("--") + 1 :] != arguments:
        raise BadInput('give one name, in quotes, then `--`, then the command: unspin run "CHECK" -- COMMAND')
    answer = run_check(tested_ledger(ledger), check, arguments)
    if answer.exit_code != Exit.FINE:
        _deliver(answer)
    complain(answer.message)  # The stdout of a command that passes stays its own.


def strike_command(
    check: CheckName,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What was tried, and what it showed.")] = "",
    ledger: LedgerOption = None,
) -> None:
    """Record a failure of a check. The second in a row is a stop.

    Example: unspin strike "unit tests: parser" --note "KeyError on empty input"
    """
    _deliver(record_strike(tested_ledger(ledger), check, note))


def pass_command(
    check: CheckName,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What made it pass.")] = "",
    ledger: LedgerOption = None,
) -> None:
    """Record a pass of a check, which ends its count.

    Example: unspin pass "unit tests: parser"
    """
    _deliver(record_pass(tested_ledger(ledger), check, note))


def reset_command(
    check: CheckName,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What was fixed.")],
    ledger: LedgerOption = None,
) -> None:
    """Start a check's count again. For a person, not for the agent that was stopped.

    Example: unspin reset "unit tests: parser" --note "added the missing fixture"
    """
    _deliver(record_reset(tested_ledger(ledger), check, note))


def ledger_command(ledger: LedgerOption = None, as_json: JsonFlag = False) -> None:
    """List every check with its failures in a row. Exits 3 if one is stopped.

    Example: unspin ledger --json
    """
    source = tested_ledger(ledger)
    checks = list_checks(source)
    if as_json:
        for check in checks:
            say_json(check._asdict())
    elif checks:
        say_table(
            ("check", "failures", "state", "date", "note"),
            (
                (row.check, row.failures, "STOPPED" if row.stopped else row.kind, row.at[:10], row.note)
                for row in checks
            ),
        )
    else:
        say(f"No checks in {source.path}")
    if any(check.stopped for check in checks):
        raise typer.Exit(Exit.HALTED)


def self_test_command(as_json: JsonFlag = False) -> None:
    """Prove on scratch ledgers that strikes are counted correctly.

    Example: unspin self-test
    """
    results = run_self_test()
    for name, fault in results:
        if as_json:
            say_json({"case": name, "passed": not fault, "fault": fault})
        else:
            say(f"FAILED  {name}: {fault}" if fault else f"ok      {name}")
    require_passed(results)
    if not as_json:
        say(f"All {len(results)} cases passed.")


def check_command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="One JSON object a line, or - for stdin.")],
) -> None:
    """Decide from a log of attempts whether the work is stalled. Every decision exits 0.

    Example: unspin check attempts.jsonl
    """
    say_json(assess(read_attempts(file)))
