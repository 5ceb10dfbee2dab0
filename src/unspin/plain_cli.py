"""`report`, `allow` and `pause`, with nothing but the standard library, so that the plugin can run them."""

from __future__ import annotations

import argparse
import os
import re
import textwrap
import time
from contextlib import suppress
from typing import Any, NamedTuple

from unspin.dispatch.setbacks import Setback
from unspin.engine.report.report import CHAIN_RULE, HALTED, WARNED, WITHHELD, Report, is_about_a_call
from unspin.engine.text import one_line
from unspin.errors import BadInput, Exit, UnspinError
from unspin.live import store
from unspin.live.lifting import lift
from unspin.live.overrule import paused_until, set_pause
from unspin.live.watch import Watchers
from unspin.reports.halts import (
    duration,
    halt_of_run,
    latest_halt,
    local_time,
    located,
    quiet_run,
    runs_named,
)
from unspin.reports.nights import Listing, Nights
from unspin.settings import load_settings, project_settings_file
from unspin.strikes.reports import report_of_check
from unspin.supervise.summary import spent_in, summary_of
from unspin.support.files import read_text
from unspin.support.output import complain, say, say_json, tolerate_any_encoding, with_prefix
from unspin.support.paths import project_folder, working_folder
from unspin.support.toml_text import add_to_list

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = re.compile(r"(\d+(?:\.\d+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?) *")
_LONGEST_PAUSE_DAYS = 30
_EXPECTED = "Findings that unspin lets pass. `unspin allow` adds to them; delete a line to take it back."


class _Found(NamedTuple):
    intro: str
    report: Report | None
    """None for a dispatch or loop that left only Markdown."""
    facts: dict[str, Any]
    """More keys for the JSON."""
    hook_run: str = ""
    text: str = ""
    """What is shown in place of the report."""


def report(
    run: str | None = None, *, check: str | None = None, ledger: str | None = None, as_json: bool = False
) -> None:
    """Print the summary or report of a run, a transcript or a check; by default, of the latest."""
    if run and check:
        raise BadInput("give either a run or --check, not both")
    if ledger and not check:
        raise BadInput("--ledger goes with --check NAME")
    if check:
        found = [_Found("", report_of_check(check, ledger), {})]
    elif run:
        found = _stored(run) or _replayed(run)
    elif not (found := _latest()):
        complain(f"No run has been halted in the last {store.KEEP_DAYS} days, and no loop has run.")
    for each in found:
        if each.intro:
            complain(each.intro)
        if as_json:
            say_json({**(each.report.to_dict() if each.report else {}), **each.facts})
        else:
            text = each.text or (each.report.markdown() if each.report else _saved_markdown(each.facts))
            say(with_prefix(text).rstrip("\n"))


def allow(run: str | None = None, *, dry_run: bool = False) -> None:
    """Lift a halt, by default this project's latest, and record its finding as expected."""
    if not dry_run:
        _refuse_agents("allow")
    if not run and not (halt := latest_halt(working_folder(), complain)):
        raise BadInput(
            "no run has been halted in this project; for another run, give its id from `unspin status`"
        )
    found = _named(run) if run else [_described(halt)] if halt else []
    if len(runs := list(dict.fromkeys(each.facts.get("run", "") for each in found))) != 1:
        advice = f"name one, as in `unspin allow {run}#{runs[0]}`" if runs else "there is nothing to allow"
        raise BadInput(f"{run} holds {len(runs)} halted runs: {advice}")
    intro, shown, facts, hook_run, _ = found[-1]
    if shown is None or not (shown.finding or hook_run):
        raise BadInput(
            f"{intro.rstrip(':')}, which `allow` cannot lift. {shown.way_on if shown else ''}".strip()
        )
    night = Nights().of_run(hook_run) if hook_run else None
    if night and night.is_loop:
        intro = intro.replace(shown.run, night.name, 1)
    say(f"{intro} {shown.reason}")
    _record(shown, shown.project if hook_run and os.path.isdir(shown.project) else working_folder(), dry_run)
    if hook_run and not dry_run:
        lift(hook_run)
        say("The halt is lifted." if facts["enforced"] else "The run's counts start again.")
        if night and night.supervised:
            say(f"To go on: {night.supervised.command}")
        elif shown.rule == CHAIN_RULE:
            say("The loop's next session will run.")
        elif shown.resume:
            say(f"Send the agent a message, or resume its session: {shown.resume}")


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
    seconds = _seconds_in(span or "1h")
    _refuse_agents("pause")
    set_pause(project, until := time.time() + seconds)
    say(f"unspin is paused in {project} for {duration(seconds)}, until {local_time(until)}.")
    say(with_prefix("`unspin pause --end` switches it on again."))


def main(arguments: list[str]) -> int:
    """Run one of the three commands, and return the exit code."""
    tolerate_any_encoding()
    parser = argparse.ArgumentParser(prog="unspin")
    commands = parser.add_subparsers(required=True)
    reporting, allowing, pausing = (
        commands.add_parser(command.__name__, help=command.__doc__) for command in (report, allow, pause)
    )
    reporting.set_defaults(command=report)
    reporting.add_argument("run", nargs="?")
    reporting.add_argument("--check")
    reporting.add_argument("--ledger")
    reporting.add_argument("--json", dest="as_json", action="store_true")
    allowing.set_defaults(command=allow)
    allowing.add_argument("run", nargs="?")
    allowing.add_argument("--dry-run", action="store_true")
    pausing.set_defaults(command=pause)
    pausing.add_argument("span", nargs="?", metavar="duration")
    pausing.add_argument("--end", action="store_true")
    options = vars(parser.parse_args(arguments))
    try:
        options.pop("command")(**options)
    except UnspinError as error:
        complain(f"unspin: {error}")
        return error.exit_code
    return Exit.FINE


def _named(run: str) -> list[_Found]:
    """The halts of a run that a hook saw, or else of a transcript or a run in the hosts' history."""
    if not os.path.isfile(run) and (halt := halt_of_run(run, working_folder())):
        return [_described(halt)]
    found = [each for each in _replayed(run) if each.report]
    is_file = os.path.isfile(run)  # `FILE#RUN` allows a warning too
    return [each for each in found if not (is_file and each.report and each.report.heading == WARNED)]


def _latest() -> list[_Found]:
    """This project's latest loop, halt or bad ending. A quiet morning session does not hide the night."""
    nights, is_here = Nights(), store.family_of(working_folder())
    here = [listing for listing in nights.listings.values() if is_here(listing.project)]
    loop = next((listing for listing in here if listing.is_loop), None)
    halt = latest_halt(working_folder(), complain, with_endings=True)
    if loop and not (halt and (halt.time or 0) > loop.updated):
        return [_summed_up(nights, loop)]
    if halt:
        return [_with_night(nights, halt)]
    if here:
        return [_summed_up(nights, here[0])]
    elsewhere = next((listing for listing in nights.listings.values() if listing.is_loop), None)
    halt = next(iter(store.halts()), None)
    if elsewhere and not (halt and halt.time > elsewhere.updated):
        return [_summed_up(nights, elsewhere)]
    return [_with_night(nights, halt)] if halt else []


def _stored(name: str) -> list[_Found]:
    """For the id of a night, or of a run that a hook saw."""
    if os.path.exists(name):
        return []
    nights, runs = Nights(), runs_named(name)
    if (
        name not in nights.runs
        and (listing := nights.starting_with(name))
        and (name == listing.name or not runs)
    ):
        return [_summed_up(nights, listing)]
    if halt := halt_of_run(name, working_folder()):
        return [_with_night(nights, halt)]
    if not runs:
        return []
    listing = None if runs[0].agent else nights.of_run(runs[0].name)
    if not (listing and listing.is_loop):
        with suppress(BadInput):  # `scan` may have named it for a halt that its hook did not make
            if replayed := [each for each in _replayed(name) if each.report]:
                return replayed
    if listing:
        return [_summed_up(nights, listing)]
    facts: dict[str, Any] = {"run": runs[0].name, "session": runs[0].session, "outcome": None, "journal": []}
    return [_Found("", None, facts, text=quiet_run(runs[0]))]


def _with_night(nights: Nights, halt: store.Halt | Setback) -> _Found:
    listing = (
        None
        if isinstance(halt, Setback) or halt.agent
        else nights.listings.get(halt.night) or nights.of_run(halt.run)
    )
    if listing is None:
        found = _described(halt)
        return found._replace(facts=found.facts | {"journal": []})
    night = nights.read(listing)
    found = _described(halt, spent_in(night) if listing.is_loop else "")
    if not listing.is_loop:
        return found._replace(facts=found.facts | night.to_dict())
    text = summary_of(night)
    if found.report and is_about_a_call(found.report) and night.halt != halt:  # It is this one session's.
        text += f"\n{found.report.markdown()}"
    return found._replace(intro="", facts=found.facts | night.to_dict(), text=text)


def _summed_up(nights: Nights, listing: Listing) -> _Found:
    night = nights.read(listing)
    facts = {"run": night.name, "project": night.project, "host": night.host, "time": listing.updated}
    found = _described(night.halt, spent=spent_in(night)) if night.halt else _Found("", None, facts)
    return found._replace(intro="", facts=found.facts | night.to_dict(), text=summary_of(night))


def _replayed(run: str) -> list[_Found]:
    try:
        from unspin.scan.reports import reports_in  # slow to import
    except ImportError:
        raise BadInput(
            f"no hook has seen a run {one_line(run, 80)!r}, and to look into transcripts takes "
            "the whole unspin package, not the plugin alone"
        ) from None
    found = reports_in(run, load_settings(working_folder(), mode="enforce").policy)
    if not found and not os.path.exists(run):
        raise BadInput(
            f"{one_line(run, 80)!r} is neither a file nor a run with a halt or a warning; "
            "`unspin status` and `unspin scan` list runs"
        )
    if not found:
        complain(f"No run in {run} would have been halted or warned.")
    file = {"file": run} if os.path.exists(run) else {}
    return [
        _Found(
            f"Run {name}, replayed from its transcript:",
            report,
            {"run": name, **file, **night.to_dict()},
            text=summary_of(night) if len(night.journal) > 1 and (report is night.report) else "",
        )
        for name, report, night in found
    ]


def _described(halt: store.Halt | Setback, spent: str = "") -> _Found:
    if isinstance(halt, Setback):
        kind = {"strikes": "Check", "dispatch": "Dispatch job"}.get(halt.source, halt.source)
        facts = {key: getattr(halt, key) for key in ("time", "source", "place", "details")}
        what = f"The {halt.place}" if halt.source == "loop" else f"{kind} {halt.place!r}"
        return _Found(f"{what} was halted:", halt.report, facts)
    shown = located(halt, spent)
    what = {HALTED: "was halted", WITHHELD: "went on, but `enforce` mode would have halted it"}.get(
        shown.heading, f"was not halted ({shown.heading.lower()})"
    )
    facts = {key: value for key, value in halt._asdict().items() if key not in ("tags", "report", "night")}
    facts["outcome"] = halt.report.outcome if halt.enforced else None
    who = "Sub-agent run" if halt.agent else "Run"
    return _Found(f"{who} {shown.run} {what}:", shown, facts, halt.run)


def _saved_markdown(facts: dict[str, Any]) -> str:
    """The log may come from a stranger's repository, so only a report inside the project is opened."""
    project = os.path.realpath(project_folder(working_folder()))
    path = os.path.realpath(os.path.join(project, facts["details"].replace("\0", "")))
    if path.startswith(project + os.sep) and path.endswith(".md") and os.path.isfile(path):
        return read_text(path)
    return "Its report was not kept. `unspin setbacks` shows the cause and the last error."


def _record(shown: Report, project: str, dry_run: bool) -> None:
    path = project_settings_file(project)
    known = load_settings(project).policy.expected
    entries = [entry for entry in dict.fromkeys(shown.finding.splitlines()) if entry not in known]
    if entries:
        if not dry_run:
            note = f"{shown.rule}, {time.strftime('%Y-%m-%d')}"
            add_to_list(path, "expected", entries, note=note, heading=_EXPECTED)
        say(f"{'Would record' if dry_run else 'Recorded'} as expected in {path}:")
        say("\n".join(f"    {entry}" for entry in entries))
        say("Any other failure still counts.")
    elif shown.finding:
        say("This finding is expected already.")
    else:
        say("It names no failure that could be recorded as expected, so the same can halt a run again.")
        if shown.exemption:
            say(f"To prevent that, put this in {path}:\n{textwrap.indent(shown.exemption, '    ')}")


def _refuse_agents(verb: str) -> None:
    """The hook refuses the command itself. This catches a script that a watched agent runs."""
    if Watchers.inherited().tags:
        raise BadInput(
            f"only a person may run `unspin {verb}`, from their own terminal, not a supervised run"
        )


def _seconds_in(span: str) -> float:
    text = span.strip().lower()[:100]
    seconds = sum(float(number) * _SECONDS[unit[0]] for number, unit in _SPAN.findall(text))
    if _SPAN.sub("", text) or not seconds:
        raise BadInput(
            f"{one_line(span, 40)!r} is not a duration; give one with its unit: 90s, 20m, 2h or 1d"
        )
    if seconds > _LONGEST_PAUSE_DAYS * _SECONDS["d"]:
        raise BadInput(f"a pause lasts at most {_LONGEST_PAUSE_DAYS} days; `unspin uninstall` is for longer")
    return seconds
