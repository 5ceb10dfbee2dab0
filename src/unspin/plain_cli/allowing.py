"""Recording the finding of a halt as expected, in the settings."""

from __future__ import annotations

import os
import textwrap
import time
from contextlib import nullcontext

from unspin.engine.judge.entries import fingerprint_in
from unspin.engine.judge.findings import finding_in
from unspin.engine.report.report import REVIEW_RULE, Report, is_about_a_call
from unspin.settings import load_settings, project_settings_file
from unspin.support.output import say
from unspin.support.paths import holds_home, is_project, user_settings_file
from unspin.support.toml_text import add_to_list, turn_to_write

_HEADING = "Findings that unspin lets pass. `unspin allow` adds to them; delete a line to take it back."


def record_finding(report: Report, folder: str, *, dry_run: bool) -> None:
    path, found = project_settings_file(folder), finding_in(report)
    if is_own := not is_project(project := os.path.dirname(path)) and holds_home(project):
        path = user_settings_file()
    with turn_to_write() if found and not dry_run else nullcontext():
        known = set(map(_identity, load_settings(folder).policy.expected))
        entries = [entry for entry in found if _identity(entry) not in known]
        if entries and not dry_run:
            note = f"{report.rule}, {time.strftime('%Y-%m-%d')}"
            add_to_list(path, "expected", entries, note=note, heading=_HEADING)
    if entries:
        say(f"{'Would record' if dry_run else 'Recorded'} as expected in {path}:")
        say("\n".join(f"    {entry}" for entry in entries))
        if is_own:
            say("This folder is no project, so that is your own file, which holds in every project.")
        say(f"Any other {'answer' if report.rule == REVIEW_RULE else 'failure'} still counts.")
    elif found:
        say("This finding is expected already.")
    else:
        say("It names no failure that could be recorded as expected, so the same can halt a run again.")
        if report.exemption and not is_about_a_call(report):
            say(f"To prevent that, put this in {path}:\n{textwrap.indent(report.exemption, '    ')}")


def _identity(entry: str) -> str:
    """The person may have changed the name beside a fingerprint."""
    return fingerprint_in(entry) or entry
