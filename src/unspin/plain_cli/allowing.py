"""Overruling a halt: lifting it, and recording its finding as expected in the settings."""

from __future__ import annotations

import os
import textwrap
import time
from contextlib import nullcontext

from unspin.engine.judge.entries import fingerprint_in
from unspin.engine.judge.findings import finding_in
from unspin.engine.report.report import CHAIN_RULE, REVIEW_RULE, Report, higher_limit
from unspin.engine.sessions.review import opinion_named
from unspin.errors import BadInput
from unspin.live.lifting import lift
from unspin.plain_cli import finding
from unspin.reports.halts import latest_halt
from unspin.reports.nights import Nights
from unspin.settings import load_settings, project_settings_file
from unspin.support.output import complain, say
from unspin.support.paths import holds_home, is_project, user_settings_file, working_folder
from unspin.support.toml_text import add_to_list, set_number, turn_to_write

_HEADING = "Findings that unspin lets pass. `unspin allow` adds to them; delete a line to take it back."


def allow_halt(run: str | None, halt_id: str, *, dry_run: bool) -> None:
    """Lift a halt and record its finding. Without `halt_id` it is the run's or the project's latest."""
    if (opinion := opinion_named(halt_id)) and not finding.stored_halt(run or "", halt_id):
        say("A reviewer's halt cannot be replayed, so its verdict and its task are read from the id.")
        _record_entries([opinion], REVIEW_RULE, working_folder(), dry_run=dry_run)
        return
    chosen = _chosen(run, halt_id)
    intro, shown, hook_run = chosen.intro, chosen.report, chosen.hook_run
    # Whoever lifts a halt may only want to go on. A halt that is named but does not stand was wrong.
    is_lifted = bool(hook_run) and not chosen.is_outdated and chosen.facts["enforced"]
    raises_limit = bool(halt_id and shown and higher_limit(shown)) and not is_lifted
    if shown is None or not (shown.finding or hook_run or raises_limit):
        raise BadInput(
            f"{intro.rstrip(':')}, which `allow` cannot lift. {shown.way_on if shown else ''}".strip()
        )
    night = Nights().of_run(hook_run) if hook_run else None
    if night and night.is_loop:
        intro = intro.replace(shown.run, night.name, 1)
    say(f"{intro} {shown.reason}")
    project = shown.project if hook_run and os.path.isdir(shown.project) else working_folder()
    _record_finding(shown, project, dry_run=dry_run, raises_limit=raises_limit)
    if chosen.is_outdated:
        say("The run has a later halt, which is left as it is.")
    elif hook_run and not dry_run:
        lift(hook_run)
        say("The halt is lifted." if chosen.facts["enforced"] else "Its failures count from zero.")
        if night and night.supervised:
            say(f"To go on: {night.supervised.command}")
        elif shown.rule == CHAIN_RULE or (shown.rule == REVIEW_RULE and night and night.is_loop):
            say("The loop's next session will run.")
        elif shown.resume:
            say(f"Send the agent a message, or resume its session: {shown.resume}")


def _chosen(run: str | None, halt_id: str) -> finding.Found:
    if not run:
        if halt := latest_halt(working_folder(), complain):
            return finding.described(halt)
        raise BadInput(
            "no run has been halted in this project; for another run, give its id from `unspin status`"
        )
    if halt_id:
        return finding.halt_with_id(run, halt_id)
    found = finding.halts_named(run)
    if len(runs := list(dict.fromkeys(each.facts.get("run", "") for each in found))) != 1:
        advice = f"name one, as in `unspin allow {run}#{runs[0]}`" if runs else "there is nothing to allow"
        raise BadInput(f"{run} holds {len(runs)} halted runs: {advice}")
    return found[-1]


def _record_finding(report: Report, folder: str, *, dry_run: bool, raises_limit: bool) -> None:
    limit = higher_limit(report)
    if found := finding_in(report):
        _record_entries(found, report.rule, folder, dry_run=dry_run)
    elif raises_limit:
        key, _, number = limit.partition(" = ")
        if (path := _file_for(folder)) == user_settings_file():
            raise BadInput(
                f"this folder is no project, and `{limit}` would hold in all of yours: run it in the project"
            )
        if not dry_run:
            with turn_to_write():
                set_number(path, key, number, note=_note(report.rule))
        say(f"{'Would raise' if dry_run else 'Raised'} the limit in {path}:\n    {limit}")
        say("It holds for every run there, and one that goes past it is still halted.")
    else:
        say("It names no failure that could be recorded as expected, so the same can halt a run again.")
        if limit:
            say(f"To prevent that, put this in {_file_for(folder)}:\n{textwrap.indent(limit, '    ')}")


def _record_entries(found: list[str], rule: str, folder: str, *, dry_run: bool) -> None:
    path = _file_for(folder)
    with nullcontext() if dry_run else turn_to_write():
        known = set(map(_identity, load_settings(folder).policy.expected))
        entries = [entry for entry in found if _identity(entry) not in known]
        if entries and not dry_run:
            add_to_list(path, "expected", entries, note=_note(rule), heading=_HEADING)
    if not entries:
        say("This finding is expected already.")
        return
    say(f"{'Would record' if dry_run else 'Recorded'} as expected in {path}:")
    say("\n".join(f"    {entry}" for entry in entries))
    if path == user_settings_file():
        say("This folder is no project, so that is your own file, which holds in every project.")
    say(f"Any other {'answer' if rule == REVIEW_RULE else 'failure'} still counts.")


def _file_for(folder: str) -> str:
    project = os.path.dirname(path := project_settings_file(folder))
    return user_settings_file() if not is_project(project) and holds_home(project) else path


def _note(rule: str) -> str:
    return f"{rule}, {time.strftime('%Y-%m-%d')}"


def _identity(entry: str) -> str:
    """What makes two entries of `expected` the same: the fingerprint, since a person may edit the name."""
    return fingerprint_in(entry) or entry
