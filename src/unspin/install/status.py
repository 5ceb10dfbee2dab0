"""What `unspin status` shows. Looking changes nothing."""

from __future__ import annotations

import os
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from unspin.errors import Unavailable, UnspinError
from unspin.install.hooks import Installation, installations
from unspin.live import clock, database, store
from unspin.live.faults import HookFault, recent_faults
from unspin.live.live_settings import FALLBACK_NOTE, fallback_settings, installed_settings, mildest
from unspin.settings import Settings
from unspin.support.paths import state_folder

_RUNS_SHOWN = 10
_RUN_KEYS = ("host", "session", "agent", "project", "updated", "steps", "warnings", "blocks", "verdict")
_ROOM_NEEDED = 128 << 10


class HookStatus(NamedTuple):
    installation: Installation
    last_fired: float | None


class Status(NamedTuple):
    project: str
    hooks: list[HookStatus]
    settings: Settings
    problems: list[str]
    """What is wrong now."""
    faults: list[HookFault]
    """What hooks have met lately."""
    runs: list[store.RunRecord]
    is_readable: bool
    """Whether the database could be read. If not, nothing is known of runs, or of when hooks fired."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "project": self.project,
            "hooks": [{**hook.installation._asdict(), "last_fired": hook.last_fired} for hook in self.hooks],
            "policy": self.settings.policy.to_dict(),
            "policy_sources": self.settings.sources,
            "problems": self.problems,
            "faults": [fault._asdict() for fault in self.faults],
            "runs": [{"run": run.name, **{key: getattr(run, key) for key in _RUN_KEYS}} for run in self.runs],
        }


def read_status(folder: str) -> Status:
    project = store.project_key(folder)
    found = installations(folder)
    problems = [installation.problem for installation in found if installation.problem]
    mode = mildest(installation.mode for installation in found)
    try:
        settings = installed_settings(folder, mode)
    except UnspinError as error:
        settings = fallback_settings(mode)
        problems.append(f"{error} {FALLBACK_NOTE}")
    hooks, runs, is_readable = [HookStatus(installation, None) for installation in found], [], False
    try:
        _check_room()
    except Unavailable as error:
        problems.append(f"{error} (no run is watched until this is mended)")
    try:
        hooks = [HookStatus(installation, _last_fired(installation, project)) for installation in found]
        runs, is_readable = store.recent_runs(_RUNS_SHOWN), True
        database.check()
    except database.Damaged as error:
        problems.append(
            f"{error} (the first hook to meet the damage sets the file aside and starts a new one)"
        )
    except Unavailable as error:
        problems.append(f"{error} (no run is watched until this is mended)")
    if runs and runs[0].updated > time.time() + clock.SLACK_SECONDS:
        problems.append("the clock has been set back: the latest run lies in the future (hooks still work)")
    return Status(project, hooks, settings, list(dict.fromkeys(problems)), recent_faults(), runs, is_readable)


def _last_fired(installation: Installation, project: str) -> float | None:
    return store.last_fired(
        host=installation.host, project=project if installation.level == "project" else None
    )


def _check_room() -> None:
    """A hook that cannot write cannot record that either, so try it here."""
    folder = Path(state_folder())
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    try:
        with tempfile.TemporaryFile(dir=existing) as probe:
            probe.write(bytes(_ROOM_NEEDED))
    except OSError as error:
        raise Unavailable(f"{folder}: cannot be written: {error.strerror}") from None
