"""`unspin status`."""

from __future__ import annotations

import time

from unspin.cli.terminal import JsonFlag, say, say_json, say_table
from unspin.engine.text import counted
from unspin.hosts.table import host_named
from unspin.install.status import HookStatus, Status, read_status
from unspin.live.store import KEEP_DAYS, RunRecord
from unspin.support.paths import working_folder

_VERDICTS = {"allow": "fine", "warn": "warned", "block": "blocked", "halt": "halted"}
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def command(as_json: JsonFlag = False) -> None:
    """Show where hooks are installed, whether they fire, the policy, any fault, and recent runs.

    Example: unspin status
    """
    status = read_status(working_folder())
    if as_json:
        say_json(status.to_dict())
        return
    for show in (_show_hooks, _show_policy, _show_faults):
        show(status)
        say()
    if status.runs:
        _show_runs(status.runs)
    else:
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
    say(f"Policy: preset {policy.preset}, mode {policy.mode} (from {', '.join(sources) or 'the defaults'})")
    for name, value in policy.to_dict().items():
        if name not in ("preset", "mode") and value != getattr(type(policy), name):
            say(f"  {name} = {list(value) if isinstance(value, tuple) else value}")


def _show_faults(status: Status) -> None:
    for problem in status.problems:
        say(f"Problem: {problem}")
    for fault in status.faults:
        if fault.message not in status.problems:
            say(f"Fault ({fault.host or 'hook'}, {_ago(fault.time)}): {fault.message}")
    if not status.problems and not status.faults:
        say("No faults.")


def _show_runs(runs: list[RunRecord]) -> None:
    headers = ("run", "host", "last seen", "steps", "warnings", "blocks", "verdict", "project")
    say_table(headers, map(_run_row, runs))
    if halted := next((run for run in runs if run.verdict.endswith("halt")), None):
        say(f"For the report of a halt: unspin report {halted.name}")


def _run_row(run: RunRecord) -> tuple[object, ...]:
    host = f"{run.host} sub-agent" if run.agent else run.host
    verdict = _VERDICTS.get(run.verdict, run.verdict)
    return run.name, host, _ago(run.updated), run.steps, run.warnings, run.blocks, verdict, run.project


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now" if seconds > -60 else "in the future"
