"""The commands for named checks: `run`, `strike`, `pass`, `reset`, `ledger`, `self-test` and `check`."""

from __future__ import annotations

from itertools import pairwise
from typing import Annotated, NoReturn

import typer

from unspin.cli.terminal import JsonFlag, complain, say, say_json, say_table
from unspin.engine.checker import assess
from unspin.engine.observe.shell_words import program_of
from unspin.engine.report.report import Report
from unspin.errors import BadInput, Exit, UnspinError
from unspin.hosts.table import HOSTS
from unspin.process.inner_halts import pass_up
from unspin.strikes.attempt_log import read_attempts
from unspin.strikes.checks import CheckReply, list_checks, record_pass, record_reset, record_strike, run_check
from unspin.strikes.commands import commands_in, unwrapped
from unspin.strikes.self_test import require_passed, run_self_test, tested_ledger
from unspin.support.paths import working_folder

_SUPERVISE = "unspin supervise -- COMMAND"

CheckName = Annotated[
    str, typer.Argument(metavar="CHECK", help="The name of the check. Case and whitespace are ignored.")
]
LedgerOption = Annotated[
    str | None,
    typer.Option(
        "--ledger", metavar="PATH", help="The file of results. Default: the project's strikes.jsonl."
    ),
]


def _deliver(answer: CheckReply) -> NoReturn:
    say(answer.message)
    if answer.report and not pass_up(answer.report, working_folder()) and answer.is_news:
        _notify(answer.report)
    raise typer.Exit(answer.exit_code)


def _notify(report: Report) -> None:
    """Run the notify command. If that fails, it only complains, so that the stop still shows."""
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


def check_use_of_run(words: list[str]) -> None:
    """Refuse a `run` without exactly one name, and point to `supervise` if the command starts an agent.

    It reads the words before the parser does, which drops the `--`: `unspin run -- make test` would run
    `test` as the check "make".
    """
    end = words.index("--") if "--" in words else None
    own, command = ([], words) if end is None else (words[:end], words[end + 1 :])
    if {"-h", "--help"} & set(own):
        return
    names = [word for before, word in pairwise(["", *own]) if "--ledger" not in (before, word.split("=")[0])]
    if agent := _agent_started_by(command):
        advice = f"`run` only records whether a check passes. To run {agent} unattended: {_SUPERVISE}"
        if len(names) != 1:
            raise BadInput(f"nothing was started. {advice}")
        complain(f"unspin: {advice}")  # An agent's command can be a check too, so it still runs.
    elif end is not None and len(names) != 1:
        raise BadInput(
            'give one name, in quotes, then `--`, then the command: unspin run "CHECK" -- COMMAND\n'
            f"To run an agent, or a script that loops one: {_SUPERVISE}"
        )


def _agent_started_by(words: list[str]) -> str | None:
    """The title of an agent host that the command starts, also behind `sh -c`, `timeout` and the like."""
    commands = commands_in(words, None) if words else []
    commands += [inner for command in commands for layer in unwrapped(command) for inner in layer]
    programs = {program_of(command.words[0]) for command in commands}
    return next((host.title for host in HOSTS.values() if host.program in programs), None)


def run_command(
    check: CheckName,
    arguments: Annotated[list[str], typer.Argument(metavar="-- COMMAND", help="Run without a shell.")],
    ledger: LedgerOption = None,
) -> None:
    """Run a test or a build, and record whether it passed.

    A failure is called a strike. The second in a row stops that check until
    a person resets it. To run an agent, use `unspin supervise`.

    Example: unspin run "unit tests" -- pytest -q
    """
    answer = run_check(tested_ledger(ledger), check, arguments)
    if answer.exit_code != Exit.FINE:
        _deliver(answer)
    complain(answer.message)  # The stdout of a command that passes stays its own.


def strike_command(
    check: CheckName,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What was tried, and what it showed.")] = "",
    ledger: LedgerOption = None,
) -> None:
    """Record a failure of a check. The second in a row stops it.

    Example: unspin strike "unit tests: parser" --note "KeyError on empty input"
    """
    _deliver(record_strike(tested_ledger(ledger), check, note))


def pass_command(
    check: CheckName,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What made it pass.")] = "",
    ledger: LedgerOption = None,
) -> None:
    """Record a pass of a check, which clears its failures.

    Example: unspin pass "unit tests: parser"
    """
    _deliver(record_pass(tested_ledger(ledger), check, note))


def reset_command(
    check: CheckName,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What was fixed.")],
    ledger: LedgerOption = None,
) -> None:
    """Let a stopped check run again.

    This is for a person, not for the agent that was stopped.

    Example: unspin reset "unit tests: parser" --note "added the missing fixture"
    """
    _deliver(record_reset(tested_ledger(ledger), check, note))


def ledger_command(ledger: LedgerOption = None, as_json: JsonFlag = False) -> None:
    """List every check with its failures in a row.

    Exits 3 if one is stopped.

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
    """Test, in scratch files, that failures are counted correctly.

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
    """Decide from a log of attempts whether the work is stalled.

    It prints the decision as JSON, and exits 0 whatever that is.

    Example: unspin check attempts.jsonl
    """
    say_json(assess(read_attempts(file)))
