"""`report`, `allow`, `answer` and `pause`."""

from __future__ import annotations

import argparse
import time
from typing import Any

from unspin.engine.report.markdown import fenced, prose
from unspin.engine.text import one_line
from unspin.errors import BadInput, Exit, UnspinError
from unspin.live import ended, store
from unspin.live.overrule import paused_until, set_pause
from unspin.live.watch import Watchers
from unspin.plain_cli import finding, slash
from unspin.plain_cli.allowing import allow_halt
from unspin.plain_cli.answering import store_answer
from unspin.reports.nights import Night, Nights
from unspin.strikes.reports import report_of_check
from unspin.support.files import write_atomically
from unspin.support.output import complain, say, say_json, tolerate_any_encoding, with_prefix
from unspin.support.paths import working_folder
from unspin.support.units import duration, local_time
from unspin.support.validation import duration_in

# Programs read these keys without asking whether the run was halted.
_NO_REPORT: dict[str, object] = {
    **dict.fromkeys(("rule", "reason", "check", "command", "output", "diagnosis", "needed", "way_on")),
    **dict.fromkeys(("exemption", "session", "agent", "project", "host", "time")),
    "tries": [],
    "enforced": False,
}


def report(
    run: str | None = None,
    *,
    check: str | None = None,
    ledger: str | None = None,
    reviews: bool = False,
    as_json: bool = False,
    html: str | None = None,
) -> None:
    """Print the summary or report of a run, a transcript or a check; by default, of the latest."""
    if run and check:
        raise BadInput("give either a run or --check, not both")
    if ledger and not check:
        raise BadInput("--ledger goes with --check NAME")
    transcripts = finding.Transcripts(run, for_page=html is not None) if run else None
    if check:
        found = [finding.Found("", report_of_check(check, ledger), {})]
    elif transcripts:
        found = finding.named(transcripts)
    elif not (found := finding.latest()):
        complain(f"No run has been halted in the last {store.KEEP_DAYS} days, and no loop has run.")
    if html is not None:  # Before the text, whose reader may leave early, as `head` does.
        _write_page(html, found, transcripts)
    for each in found:
        _show(each, reviews=reviews, as_json=as_json)
    if html is not None:
        complain(f"Wrote {html}")


def _write_page(path: str, found: list[finding.Found], transcripts: finding.Transcripts | None) -> None:
    try:
        import jinja2  # noqa: F401 - the page imports it only when it is written

        from unspin.scan.page import check_page_path, page_of_runs  # slow to import
        from unspin.scan.page_live import page_of_night
    except ImportError:
        raise BadInput("--html takes the whole unspin package, not the plugin alone") from None
    check_page_path(path)
    if transcripts and all(each.is_replayed for each in found):
        if not transcripts.runs:
            name = one_line(transcripts.name, 80)
            raise BadInput(f"--html finds no transcript of {name!r}, so it has no steps to show")
        write_atomically(path, page_of_runs(transcripts.runs, transcripts.policy))
    elif found and (night := found[0].night or _session_of(found[0])):
        write_atomically(path, page_of_night(night))
    else:
        raise BadInput("--html shows a night or an agent's session, and there is none to show")


def _session_of(found: finding.Found) -> Night | None:
    nights = Nights()
    run = nights.runs.get(found.facts.get("run", ""))
    return run and nights.read_session(run)


def _show(found: finding.Found, *, reviews: bool, as_json: bool) -> None:
    if found.intro:
        complain(found.intro)
    if as_json:
        keys = found.report.to_dict() if found.report else _NO_REPORT if found.text else {}
        say_json({**keys, **found.facts})
    elif reviews:
        say(_questions(found.facts.get("reviews", [])))
    else:
        text = found.text or (
            found.report.markdown() if found.report else finding.saved_markdown(found.facts)
        )
        say(with_prefix(text).rstrip("\n"))


def allow(run: str | None = None, *, halt: str | None = None, dry_run: bool = False) -> None:
    """Lift a halt, by default this project's latest, and record its finding as expected."""
    if halt is not None and not (run and halt.strip()):
        raise BadInput(
            "--halt takes the id of a halt and goes with its run, as a report or the page gives both"
        )
    if not dry_run:
        _refuse_agents("allow")
    if run and not halt and ended.has_ended(run) and not finding.has_halt(run):
        _let_go_on(run, dry_run)
    else:
        allow_halt(run, (halt or "").strip().lower(), dry_run=dry_run)


def _let_go_on(night: str, dry_run: bool) -> None:
    if not dry_run:
        ended.lift(night)
    say(f"What run {night} has left running {'would' if dry_run else 'may'} go on, without its limits.")


def answer(text: str | None = None, *, run: str | None = None) -> None:
    """Answer the agent of a loop, by default this project's latest, and lift its halt."""
    _refuse_agents("answer")
    store_answer(text, run)


def pause(span: str | None = None, *, end: bool = False) -> None:
    """Switch unspin off in this project for a while, or end such a pause."""
    project = store.project_key(working_folder())
    if end and span:
        raise BadInput("give either a duration or --end, not both")
    if end:
        if was_paused := paused_until(project) is not None:
            set_pause(project, None)
        say(f"unspin is on again in {project}." if was_paused else f"unspin was not paused in {project}.")
        return
    seconds = duration_in(span or "1h")
    _refuse_agents("pause")
    set_pause(project, until := time.time() + seconds)
    say(f"unspin is paused in {project} for {duration(seconds)}, until {local_time(until)}.")
    say(with_prefix("`unspin pause --end` switches it on again."))


def main(arguments: list[str]) -> int:
    """Run one of these commands, and return the exit code."""
    tolerate_any_encoding()
    parser = argparse.ArgumentParser(prog="unspin")
    commands = parser.add_subparsers(required=True)
    reporting, allowing, answering, pausing = (
        commands.add_parser(command.__name__, help=command.__doc__)
        for command in (report, allow, answer, pause)
    )
    reporting.set_defaults(command=report)
    reporting.add_argument("run", nargs="*")
    reporting.add_argument("--check")
    reporting.add_argument("--ledger")
    reporting.add_argument("--reviews", action="store_true")
    reporting.add_argument("--html")
    reporting.add_argument("--json", dest="as_json", action="store_true")
    allowing.set_defaults(command=allow)
    allowing.add_argument("run", nargs="*")
    allowing.add_argument("--halt")
    allowing.add_argument("--dry-run", action="store_true")
    answering.set_defaults(command=answer)
    answering.add_argument("text", nargs="?")
    answering.add_argument("--run")
    pausing.set_defaults(command=pause)
    pausing.add_argument("span", nargs="*", metavar="duration")
    pausing.add_argument("--end", action="store_true")
    try:
        options = vars(parser.parse_args(slash.command_line(arguments)))
        # A duration or a path may be several words.
        options |= {name: " ".join(words) for name, words in options.items() if isinstance(words, list)}
        options.pop("command")(**options)
    except UnspinError as error:
        complain(f"unspin: {error}")
        return error.exit_code
    return Exit.FINE


def _questions(reviews: list[dict[str, Any]]) -> str:
    """Markdown of each question that was sent to the reviewer, with its answer."""
    parts = [
        f"# Question {number}\n\n{fenced(each['question'].rstrip())}\n\n"
        + prose(f"Answer: {each['word'] or 'none'}. {each['reason']}")
        for number, each in enumerate(reviews, 1)
    ]
    return "\n\n".join(parts) or "Nothing of this run was sent to a reviewer."


def _refuse_agents(verb: str) -> None:
    """Raise inside a supervised run. The hook refuses the bare command, but cannot see into a script."""
    if Watchers.inherited().tags:
        raise BadInput(
            f"only a person may run `unspin {verb}`, from their own terminal, not a supervised run"
        )
