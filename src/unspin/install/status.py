"""What `unspin status` shows. Reading it changes nothing."""

from __future__ import annotations

import os
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from unspin.engine.judge.exemptions import fault_of
from unspin.engine.secrets import excerpt
from unspin.errors import Unavailable, UnspinError
from unspin.install.hooks import Installation, installations
from unspin.live import clock, database, store
from unspin.live.faults import HookFault, recent_faults
from unspin.live.live_settings import FALLBACK_NOTE, fallback_settings, installed_settings, mildest
from unspin.live.overrule import paused_until
from unspin.reports.nights import Listing, Night, Nights
from unspin.review.reviewer import Reviewer
from unspin.settings import Settings
from unspin.strikes.checks import CheckStatus, list_checks
from unspin.strikes.ledger import Ledger
from unspin.support.paths import state_folder

_RUNS_SHOWN = 10
_RUN_KEYS = (
    *("host", "session", "agent", "project", "updated", "steps", "warnings", "blocks", "verdict"),
    *("started", "task", "ending", "last_error"),
)
_ROOM_NEEDED = 128 << 10
_Record = TypeVar("_Record", store.RunRecord, Listing)


class HookStatus(NamedTuple):
    installation: Installation
    last_fired: float | None


class NightStatus(NamedTuple):
    listing: Listing
    night: Night
    last_run: store.RunRecord | None

    @property
    def task(self) -> str:
        return self.listing.chains[-1].task if self.listing.chains else ""

    @property
    def trial_at(self) -> float | None:
        """When a halted loop is let through for one session."""
        return next((chain.trial_at for chain in self.listing.chains if chain.halted), None)

    def to_dict(self) -> dict[str, Any]:
        listing, night = self.listing, self.night
        return {
            "chain": night.name,
            "host": night.host,
            "project": night.project,
            "task": self.task,
            "started": listing.started,
            "updated": listing.updated,
            "sessions": night.sessions,
            "fruitless": listing.chains[0].idle if listing.chains else 0,
            "halted": any(chain.halted for chain in listing.chains),
            "probe_at": self.trial_at,
            "outcome": night.outcome,
            "waiting": night.waiting,
            "cost": night.cost,
        }


class Status(NamedTuple):
    project: str
    hooks: list[HookStatus]
    settings: Settings
    policy_problem: str | None
    """Why the person's settings are not in force. It is among `problems` too."""
    problems: list[str]
    """What is wrong now."""
    faults: list[HookFault]
    """The recent errors of the hooks themselves."""
    runs: list[store.RunRecord]
    """The latest, newest first. If there are too many, other projects' are left out first."""
    nights: list[NightStatus]
    of_runs: dict[str, dict[str, str | None]]
    """By a run's name: the id of its chain, and its `outcome` if it was halted or is a part of a night."""
    stopped_checks: list[CheckStatus]
    paused_until: float | None
    is_readable: bool
    """Whether the database could be read. If not, nothing is known of runs, or of when hooks fired."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "project": self.project,
            "hooks": [{**hook.installation._asdict(), "last_fired": hook.last_fired} for hook in self.hooks],
            "policy": self.settings.policy.to_dict(),
            "limits": self.settings.limits._asdict(),
            "policy_sources": self.settings.sources,
            "policy_problem": self.policy_problem,
            "review": self.settings.review and excerpt(self.settings.review, 300),
            "problems": self.problems,
            "faults": [fault._asdict() for fault in self.faults],
            "runs": [
                {"run": run.name, **{key: getattr(run, key) for key in _RUN_KEYS}, **self.of_runs[run.name]}
                for run in self.runs
            ],
            "chains": [night.to_dict() for night in self.nights],
            "stopped_checks": [check._asdict() for check in self.stopped_checks],
            "paused_until": self.paused_until,
        }


def read_status(folder: str, *, fold_chains: bool = False) -> Status:
    """`fold_chains` lists only a chain's latest session, so that a long loop hides no other run."""
    project = store.project_key(folder)
    found = installations(folder)
    problems = [installation.problem for installation in found if installation.problem]
    mode = mildest(installation.mode for installation in found)
    try:
        settings, policy_problem = installed_settings(folder, mode), None
    except UnspinError as error:
        settings, policy_problem = fallback_settings(mode), f"{error} {FALLBACK_NOTE}"
        problems.append(policy_problem)
    problems += [
        f"the entry {excerpt(entry, 200)!r} of `expected` {fault}, so it exempts nothing; delete it"
        for entry in settings.policy.expected
        if (fault := fault_of(entry))
    ]
    try:
        if settings.review:
            Reviewer(settings.review, settings.review_seconds, at_home=True).checked()
    except Unavailable as error:
        problems.append(f"{error} (until this is fixed, the rules decide alone)")
    hooks, is_readable = [HookStatus(installation, None) for installation in found], False
    runs: list[store.RunRecord] = []
    nights: list[NightStatus] = []
    of_runs: dict[str, dict[str, str | None]] = {}
    try:
        _check_room()
    except Unavailable as error:
        problems.append(f"{error} (no run is watched until this is fixed)")
    try:
        hooks = [HookStatus(installation, _last_fired(installation, project)) for installation in found]
        stored = Nights()
        shown = _latest(
            [run for run in stored.runs.values() if not (fold_chains and _is_folded(stored, run))], project
        )
        listings = _latest([listing for listing in stored.listings.values() if listing.is_loop], project)
        nights = [_night_status(stored, listing) for listing in listings]
        runs, of_runs, is_readable = shown, {run.name: _of_run(stored, run) for run in shown}, True
        database.check()
    except database.Damaged as error:
        problems.append(
            f"{error} (the first hook that finds the damage moves the file aside and starts a new one)"
        )
    except Unavailable as error:
        problems.append(f"{error} (no run is watched until this is fixed)")
    if runs and runs[0].updated > time.time() + clock.SLACK_SECONDS:
        problems.append("the clock has been set back: the latest run lies in the future (hooks still work)")
    try:
        stopped = [check for check in list_checks(Ledger(around=folder)) if check.stopped]
    except UnspinError as error:
        stopped = []
        problems.append(str(error))
    problems = list(dict.fromkeys(problems))
    return Status(
        project,
        hooks,
        settings,
        policy_problem,
        problems,
        recent_faults(),
        runs,
        nights,
        of_runs,
        stopped,
        paused_until(project),
        is_readable,
    )


def _night_status(stored: Nights, listing: Listing) -> NightStatus:
    return NightStatus(listing, stored.read(listing), stored.latest_run(listing))


def _is_folded(stored: Nights, run: store.RunRecord) -> bool:
    listing = stored.of_run(run.name)
    return listing is not None and listing.is_loop and run is not stored.latest_run(listing)


def _of_run(stored: Nights, run: store.RunRecord) -> dict[str, str | None]:
    listing = stored.of_run(run.name)
    return {"chain": listing.name if listing else run.chain, "outcome": stored.outcome_of_run(run)}


def _latest(records: list[_Record], project: str) -> list[_Record]:
    is_here = store.family_of(project)
    chosen = sorted(records, key=lambda record: not is_here(record.project))[:_RUNS_SHOWN]
    return sorted(chosen, key=lambda record: -record.updated)


def _last_fired(installation: Installation, project: str) -> float | None:
    if installation.level != "project":
        return store.last_fired(host=installation.host)
    is_here = store.family_of(project)
    return max(
        (fired for each, fired in store.fired_by_project(installation.host) if is_here(each)), default=None
    )


def _check_room() -> None:
    """Raise if the state folder cannot be written, which a hook has no way to record."""
    folder = Path(state_folder())
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    try:
        with tempfile.TemporaryFile(dir=existing) as scratch:
            scratch.write(bytes(_ROOM_NEEDED))
    except OSError as error:
        raise Unavailable(f"{folder}: cannot be written: {error.strerror}") from None
