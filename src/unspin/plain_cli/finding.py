"""Finding what `report` and `allow` are asked about: a night, a halt, or a run in a transcript."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from unspin.dispatch.setbacks import Setback
from unspin.engine.policy import Policy
from unspin.engine.report.report import HALTED, WARNED, WITHHELD, Report, id_of, is_about_a_call
from unspin.engine.secrets import masked
from unspin.engine.text import one_line
from unspin.errors import BadInput, Unavailable
from unspin.live import store
from unspin.reports.halts import halt_of_run, latest_halt, located, quiet_run, runs_named
from unspin.reports.nights import Listing, Night, Nights
from unspin.reports.summary import spent_in, summary_of
from unspin.settings import load_settings
from unspin.support.files import read_text
from unspin.support.output import complain
from unspin.support.paths import project_folder, working_folder

if TYPE_CHECKING:
    from unspin.scan.results import RunResult


class Found(NamedTuple):
    intro: str
    report: Report | None
    """None for a dispatch or loop that left only Markdown."""
    facts: dict[str, Any]
    """More keys for the output of `--json`."""
    hook_run: str = ""
    text: str = ""
    """What is shown in place of the report."""
    night: Night | None = None
    """The stored night that it belongs to."""
    is_outdated: bool = False
    """Whether its run has a later halt."""
    is_replayed: bool = False


class Transcripts:
    """The saved runs that a path or an id names. They are replayed once, when they are first needed."""

    def __init__(self, name: str, *, for_page: bool = False) -> None:
        self.name, self._for_page = name, for_page

    @cached_property
    def policy(self) -> Policy:
        return load_settings(working_folder(), mode="enforce").policy

    @cached_property
    def runs(self) -> list[RunResult]:
        try:
            from unspin.scan.reports import find_runs  # slow to import
        except ImportError:
            raise BadInput(
                f"no hook has seen a run {one_line(self.name, 80)!r}, and to look into transcripts takes "
                "the whole unspin package, not the plugin alone"
            ) from None
        return find_runs(self.name, self.policy, page_steps=self._for_page)

    def found(self) -> list[Found]:
        runs, is_path = self.runs, os.path.exists(self.name)
        from unspin.scan.reports import reports_of

        reports = reports_of(runs)
        if not reports and not is_path:
            raise BadInput(
                f"{one_line(self.name, 80)!r} is neither a file nor a run with a halt or a warning; "
                "`unspin status` and `unspin scan` list runs"
            )
        if not reports:
            complain(f"No run in {self.name} would have been halted or warned.")
        found = []
        for name, report, night in reports:
            facts = {"run": name, **({"file": self.name} if is_path else {}), **night.to_dict()}
            has_summary = report is night.report and (len(night.journal) > 1 or not report)
            intro, text = (
                f"Run {name}, replayed from its transcript:",
                summary_of(night) if has_summary else "",
            )
            found.append(Found(intro, report, facts, text=text, is_replayed=True))
        return found


def has_halt(night: str) -> bool:
    """Whether an enforced halt is stored for the night. It may have been lost with the database."""
    with suppress(Unavailable):
        return any(halt.night == night and halt.enforced for halt in store.halts())
    return False


def halts_named(run: str) -> list[Found]:
    """The halts of a run that a hook saw, or else of a transcript or a run in the hosts' history."""
    if not os.path.isfile(run) and (halt := halt_of_run(run, working_folder())):
        return [described(halt)]
    found = [each for each in Transcripts(run).found() if each.report]
    is_file = os.path.isfile(run)  # `FILE#RUN` allows a warning too
    return [each for each in found if not (is_file and each.report and each.report.heading == WARNED)]


def stored_halt(run: str, halt_id: str) -> Found | None:
    """The latest stored halt with this id in the night or session that `run` names."""
    latest = None if os.path.exists(run) else halt_of_run(run, working_folder())
    if not latest:
        return None
    halts = [latest]
    if isinstance(latest, store.Halt):
        halts += [
            halt
            for halt in store.halts()
            if halt.run == latest.run or (halt.night and halt.night == latest.night)
        ]
    chosen = next((halt for halt in halts if halt.report and id_of(halt.report) == halt_id), None)
    return chosen and described(chosen)._replace(is_outdated=chosen != latest)


def halt_with_id(run: str, halt_id: str) -> Found:
    if stored := stored_halt(run, halt_id):
        return stored
    try:
        found = [each for each in Transcripts(run).found() if each.report and id_of(each.report) == halt_id]
    except BadInput:
        if not runs_named(run):
            raise
        found = []  # A hook knows the run, so it is the halt that is missing.
    if not found:
        raise BadInput(
            f"{one_line(run, 200)} has no halt {one_line(halt_id, 40)} under the settings of this folder. "
            "Perhaps it is allowed already, or was found with other settings or among other files."
        )
    return found[0]


def latest() -> list[Found]:
    """The latest loop, halt or bad ending. An uneventful session since then does not hide a loop."""
    nights, is_here = Nights(), store.family_of(working_folder())
    listings = [listing for listing in nights.listings.values() if is_here(listing.project)]
    halt = latest_halt(working_folder(), complain, with_endings=True)
    if not listings and not halt:  # Then another project's.
        listings = [listing for listing in nights.listings.values() if listing.is_loop]
        halt = next(iter(store.halts()), None)
    loop = next((listing for listing in listings if listing.is_loop), None)
    if halt and (not loop or (halt.time or 0) > loop.updated):
        return [_with_night(nights, halt)]
    return [_summed_up(nights, loop or listings[0])] if listings else []


def named(transcripts: Transcripts) -> list[Found]:
    """What is stored of the night or run with the transcripts' name; or else what their replay finds."""
    if os.path.exists(name := transcripts.name):
        return transcripts.found()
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
        return transcripts.found()
    listing = None if runs[0].agent else nights.of_run(runs[0].name)
    if not (listing and listing.is_loop):
        with suppress(BadInput):  # `scan` may have named it for a halt that its hook did not make
            if found := [each for each in transcripts.found() if each.report]:
                return found
    if listing:
        return [_summed_up(nights, listing)]
    facts: dict[str, Any] = {"run": runs[0].name, "session": runs[0].session, "outcome": None, "journal": []}
    return [Found("", None, facts, text=quiet_run(runs[0]))]


def _with_night(nights: Nights, halt: store.Halt | Setback) -> Found:
    listing = (
        None
        if isinstance(halt, Setback) or halt.agent
        else nights.listings.get(halt.night) or nights.of_run(halt.run)
    )
    if listing is None:
        found = described(halt)
        return found._replace(facts=found.facts | {"journal": []})
    night = nights.read(listing)
    found = described(halt, spent_in(night) if listing.is_loop else "")
    if not listing.is_loop:
        return found._replace(facts=found.facts | night.to_dict(), night=night)
    text = summary_of(night)
    if found.report and is_about_a_call(found.report) and night.halt != halt:  # It is this one session's.
        text += f"\n{found.report.markdown()}"
    return found._replace(intro="", facts=found.facts | night.to_dict(), text=text, night=night)


def _summed_up(nights: Nights, listing: Listing) -> Found:
    night = nights.read(listing)
    facts = {"run": night.name, "project": night.project, "host": night.host, "time": listing.updated}
    found = described(night.halt, spent=spent_in(night)) if night.halt else Found("", None, facts)
    return found._replace(intro="", facts=found.facts | night.to_dict(), text=summary_of(night), night=night)


def described(halt: store.Halt | Setback, spent: str = "") -> Found:
    if isinstance(halt, Setback):
        kind = {"strikes": "Check", "dispatch": "Dispatch job"}.get(halt.source, halt.source)
        facts = {key: getattr(halt, key) for key in ("time", "source", "place", "details")}
        what = f"The {halt.place}" if halt.source == "loop" else f"{kind} {halt.place!r}"
        return Found(f"{what} was halted:", halt.report, facts)
    shown = located(halt, spent)
    what = {HALTED: "was halted", WITHHELD: "went on, but `enforce` mode would have halted it"}.get(
        shown.heading, f"was not halted ({shown.heading.lower()})"
    )
    facts = {key: value for key, value in halt._asdict().items() if key not in ("tags", "report", "night")}
    facts["outcome"] = halt.report.outcome if halt.enforced else None
    who = "Sub-agent run" if halt.agent else "Run"
    return Found(f"{who} {shown.run} {what}:", shown, facts, halt.run)


def saved_markdown(facts: dict[str, Any]) -> str:
    """The saved report of a dispatch or loop. A stranger may have written the path, so it is checked."""
    project = os.path.realpath(project_folder(working_folder()))
    path = os.path.realpath(os.path.join(project, facts["details"].replace("\0", "")))
    if path.startswith(project + os.sep) and path.endswith(".md") and os.path.isfile(path):
        return masked(read_text(path))
    return "Its report was not kept. `unspin setbacks` shows the cause and the last error."
