"""`unspin status`."""

from __future__ import annotations

import shutil
import textwrap
import time

from unspin.cli.terminal import JsonFlag, say, say_json, say_table
from unspin.engine.secrets import excerpt
from unspin.engine.text import counted, one_line
from unspin.hosts.table import host_named
from unspin.install.hooks import Installation, install_command_for
from unspin.install.status import HookStatus, Status, read_status
from unspin.live import store
from unspin.live.store import KEEP_DAYS, RunRecord
from unspin.reports.nights import reviews_in_words, wait_in_words
from unspin.reports.summary import answer_command, cost_in_words
from unspin.strikes.wording import report_command
from unspin.support.paths import working_folder
from unspin.support.units import duration, local_time

_VERDICTS = {"allow": "fine", "warn": "warned", "block": "blocked", "halt": "halted"}
_ID_LENGTH = 8
_PIPE_WIDTH = 200


def command(as_json: JsonFlag = False) -> None:
    """Show whether the hooks work here, and list recent runs.

    Example: unspin status
    """
    status = read_status(working_folder(), fold_chains=not as_json)
    if as_json:
        say_json(status.to_dict())
        return
    if status.paused_until:
        say(f"PAUSED here until {local_time(status.paused_until)}. To end that: unspin pause --end\n")
    for show in (_show_hooks, _show_policy, _show_faults):
        show(status)
        say()
    if status.stopped_checks:
        _show_checks(status)
        say()
    if status.nights:
        _show_nights(status)
        say()
    if status.runs:
        _show_runs(status)
    elif not status.nights:
        say("No runs yet." if status.is_readable else "The runs cannot be read.")


def _show_hooks(status: Status) -> None:
    if not status.hooks:
        say(f"No hook is installed for {status.project}. `unspin install` adds one.")
        return
    rows = (_hook_row(hook, "never" if status.is_readable else "unknown") for hook in status.hooks)
    say_table(("host", "level", "mode", "last fired", "file"), rows)
    silent = (hook.installation for hook in status.hooks if hook.last_fired is None and status.is_readable)
    for host in dict.fromkeys(installation.host for installation in silent if not installation.problem):
        setup = host_named(host)
        say(f"The {setup.title} hook has never fired, or not for {KEEP_DAYS} days. {setup.next_steps}")
    for installation in (hook.installation for hook in status.hooks):
        if installation.missing_events and not installation.problem:
            say(_advice_on_events(installation))


def _advice_on_events(hook: Installation) -> str:
    title, events = host_named(hook.host).title, ", ".join(hook.missing_events)
    lack = f"The {title} hook works, but lacks the events that show loops and how sessions end."
    if hook.by_hand or hook.level == "managed":
        return f"{lack} Add them to {hook.file}: {events}."
    mode = f" --mode {hook.mode}" if hook.mode else ""
    return f"{lack} `{install_command_for(hook)}{mode}` would add them: {events}."


def _hook_row(hook: HookStatus, if_unseen: str) -> tuple[str, ...]:
    host, level, file, mode, *_ = hook.installation
    return (
        host,
        level,
        mode or "as set",
        if_unseen if hook.last_fired is None else _ago(hook.last_fired),
        file,
    )


def _show_policy(status: Status) -> None:
    policy, sources = status.settings.policy, status.settings.sources
    if status.policy_problem:
        say(f"Policy: mode {policy.mode}, because the settings cannot be used\n  {status.policy_problem}")
        return
    say(f"Policy: preset {policy.preset}, mode {policy.mode} (from {', '.join(sources) or 'the defaults'})")
    for name, value in policy.to_dict().items():
        if name not in ("preset", "mode") and value != getattr(type(policy), name):
            say(f"  {name} = {list(value) if isinstance(value, tuple) else value}")
    for name, limit in status.settings.limits._asdict().items():
        if limit:
            say(f"  {name} = {limit} (under `unspin supervise`)")
    if status.settings.review:
        say(f"Reviewer of unattended runs: {one_line(excerpt(status.settings.review, 300))}")


def _show_faults(status: Status) -> None:
    for problem in status.problems:
        if problem != status.policy_problem:
            say(f"Problem: {problem}")
    for fault in status.faults:
        if fault.message not in status.problems:
            say(f"Fault ({fault.host or 'hook'}, {_ago(fault.time)}): {fault.message}")
    if {*status.problems, *(fault.message for fault in status.faults)} <= {status.policy_problem}:
        say("No other faults." if status.policy_problem else "No faults.")


def _show_checks(status: Status) -> None:
    say("Stopped checks")
    for check in status.stopped_checks:
        say(f"  {one_line(check.check, 80)}: {counted(check.failures, 'failure')} in a row, {check.at[:10]}")
        _say_details(4, {"Note": check.note, "Report": report_command(check.check)})


def _show_nights(status: Status) -> None:
    say("Recent loops and supervised runs")
    for each in status.nights:
        night, idle = each.night, each.listing.chains[0].idle if each.listing.chains else 0
        facts = [
            counted(night.sessions, "session"),
            f"the last {idle} idle" * bool(idle),
            cost_in_words(night.cost),
        ]
        _say_row(
            f"  {night.name}  {night.state:<10}  ",
            _summary(night.host, each.listing.updated, night.seconds, facts),
        )
        details = _details(
            night.project, each.task, status, each.last_run.last_error if each.last_run else ""
        )
        trial = {"Next trial session": local_time(each.trial_at) if each.trial_at else ""}
        reviewer = {"Reviewer": reviews_in_words(night.answers) if night.answers else ""}
        wait = {
            "Waiting": wait_in_words(night.wait) if night.wait else "",
            "To answer": answer_command(night) * (night.state in ("asking", "blocked")),
        }
        _say_details(len(night.name) + 4, details | reviewer | trial | wait)
    say(f"For a summary: unspin report {status.nights[0].night.name}")


def _show_runs(status: Status) -> None:
    ids = _short_ids(status.runs)
    width = max(map(len, ids.values()))
    failed = {each.last_run.name for each in status.nights if each.last_run and each.night.has_failed}
    say("Recent runs")
    for run in status.runs:
        counts = {"warning": run.warnings, "block": run.blocks}
        facts = [
            counted(run.steps, "step"),
            *(counted(number, noun) for noun, number in counts.items() if number),
        ]
        host = f"{run.host} sub-agent" if run.agent else run.host
        _say_row(
            f"  {ids[run.name]:<{width}}  {'error' if run.name in failed else _state_of(run):<10}  ",
            _summary(host, run.updated, run.updated - run.started if run.started else None, facts),
        )
        _say_details(width + 4, _details(run.project, run.task, status, run.last_error))
    nights = {each.night.name for each in status.nights}
    alone = (run for run in status.runs if status.of_runs[run.name]["chain"] not in nights)
    if troubled := [run for run in alone if _state_of(run) not in ("clean", "fine")]:
        say(f"For a report: unspin report {ids[troubled[0].name]}")


def _state_of(run: RunRecord) -> str:
    """How the run ended; or, if no hook has seen its turn end, its most severe verdict so far."""
    verdict = _VERDICTS.get(run.verdict, run.verdict)
    return verdict if run.verdict.endswith("halt") else run.ending or verdict


def _summary(host: str, updated: float, seconds: float | None, facts: list[str]) -> str:
    took = "" if seconds is None else f"took {duration(seconds)}"
    return ", ".join(filter(None, [host, _ago(updated), took, *facts]))


def _details(project: str, task: str, status: Status, error: str) -> dict[str, str]:
    return {
        "In": project * (project != status.project),
        "Task": task,
        "Last error": error,
    }


def _room(margin: int) -> int:
    return max(shutil.get_terminal_size((_PIPE_WIDTH, 0)).columns - margin, 40)


def _say_row(start: str, rest: str) -> None:
    say(start + ("\n" + " " * len(start)).join(textwrap.wrap(rest, _room(len(start)))))


def _say_details(margin: int, details: dict[str, str]) -> None:
    width = _room(margin)
    for label, text in details.items():
        if text:
            is_cut = label in ("Task", "Last error", "Note")
            say(" " * margin + (one_line(f"{label}: {text}", width - 1) if is_cut else f"{label}: {text}"))


def _short_ids(runs: list[RunRecord]) -> dict[str, str]:
    """The start of each session's id, long enough to tell it from the others: some begin with the time."""
    sessions = {run.session for run in store.runs()}
    ids = {}
    for run in runs:
        own = run.agent or run.session
        starts = (own[:length] for length in range(_ID_LENGTH, len(own)))
        unique = (start for start in starts if not any(other.startswith(start) for other in sessions - {own}))
        ids[run.name] = next(unique, own)
    return ids


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    return f"{duration(seconds)} ago" if seconds >= 60 else "just now" if seconds > -60 else "in the future"
