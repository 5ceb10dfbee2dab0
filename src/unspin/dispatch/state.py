"""The state of one dispatch, under `.agentic/convenes/ID/`, written as it happens.

state.json        the format's version, the outcome, each job's record, each halt
deliveries/NAME   what each job returned, whole
rejected/NAME     what a job returned that did not pass its check
work/             the files of the commands in flight
report.md         the report of the latest run; halt-N.md and halt-N.json keep that of each halt
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from unspin.dispatch.deliveries import STATUSES, vote_of
from unspin.dispatch.setbacks import agentic_folder, ignored_folder, make_run_folder, new_run_id
from unspin.engine.secrets.stored import remasked
from unspin.engine.text import unknown_name
from unspin.errors import BadInput, Unavailable
from unspin.process.commands import as_bytes
from unspin.support.files import write_atomically

VERSION = 1
STATES = ("never-started", "in-flight", *STATUSES, "failed", "returned-nothing", "held", "skipped")
"""A `held` job waits for a person. A `skipped` one is ruled out by the council's decision."""
_MOST_JOBS_INDENTED = 50


@dataclass
class JobRecord:
    """One job in `state.json`. The names of the fields are the stored keys, here and in `StateFile`."""

    digest: str
    """A hash of the job as the plan had it. Commands may hold secrets, so they are not stored."""
    state: str = "never-started"
    tries: int = 0
    note: str = ""
    cause: str = ""
    """The cause of the latest failed try, whose words and error are in the next two fields."""
    what: str = ""
    error: str = ""
    is_json: bool = False
    work: str = ""
    """The folder under `work/` of the try in flight, which is also the tag that its hooks see."""

    @property
    def has_delivered(self) -> bool:
        return self.state in STATUSES

    @property
    def is_left(self) -> bool:
        return self.state in ("never-started", "in-flight")


@dataclass
class StateFile:
    plan: str
    digest: str
    folder: str
    """Where the jobs run, from the project's folder."""
    outcome: str = "running"
    """`running`, `done`, `escalated` or `halted`."""
    jobs: dict[str, JobRecord] = field(default_factory=dict)
    halts: list[dict[str, Any]] = field(default_factory=list)
    ruling: str = ""
    """What the person has decided in the council's place."""


class DispatchState:
    def __init__(self, folder: Path, state: StateFile) -> None:
        self.folder = folder
        self.id = folder.name
        self.saved = state
        self._saving = threading.Lock()

    def update(self, name: str, **changes: object) -> None:
        with self._saving:
            vars(self.saved.jobs[name]).update(changes)
        self.save()

    def save(self) -> None:
        with self._saving:
            # Indenting takes ten times as long, and a large plan is saved twice for each of its jobs.
            indent = 1 if len(self.saved.jobs) <= _MOST_JOBS_INDENTED else None
            stored = {"version": VERSION, **vars(self.saved)}
            self.write("state.json", json.dumps(stored, default=vars, indent=indent))

    def write(self, name: str | Path, text: str) -> None:
        write_atomically(self.folder / name, as_bytes(text), private=True)

    def delivery_file(self, name: str) -> Path:
        return self.folder / "deliveries" / name

    def rejected_file(self, name: str) -> Path:
        return self.folder / "rejected" / name

    def deliver(self, name: str, text: str) -> None:
        write_atomically(self.delivery_file(name), as_bytes(text), private=True)

    def delivery(self, name: str) -> str:
        try:
            return self.delivery_file(name).read_bytes().decode(errors="surrogateescape")
        except OSError as error:
            raise Unavailable(f"{self.delivery_file(name)}: cannot be read: {error.strerror}") from None

    def vote(self, name: str) -> str | None:
        return vote_of(self.delivery(name)) if self.saved.jobs[name].state in ("done", "finding") else None

    def is_running(self) -> bool:
        """Whether a process is running this dispatch now."""
        with contextlib.suppress(BadInput), _lock_dispatch(self.folder):
            return False
        return True

    def drop_collected_work(self) -> None:
        """Delete the unmasked output of finished tries, which a killed dispatch may have left."""
        in_flight = {record.work for record in self.saved.jobs.values()}
        for folder in self.folder.glob("work/*"):
            if folder.name not in in_flight:
                shutil.rmtree(folder, ignore_errors=True)

    def work_folder(self, work: str) -> Path:
        return self.folder / "work" / work


class DispatchStore:
    """All the dispatches of the project that holds a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = agentic_folder(folder) / "convenes"
        self.project = self.folder.parent.parent

    def ids(self) -> list[str]:
        """The ids of the dispatches, oldest first."""
        return sorted(path.parent.name for path in self.folder.glob("*/state.json"))

    def of_plan(self, plan: str) -> Iterator[DispatchState]:
        """The dispatches of a plan, latest first. They are not locked, so they must not be changed."""
        for dispatch_id in reversed(self.ids()):
            path = self.folder / dispatch_id / "state.json"
            try:
                state = _read_state(path)
            except Unavailable:
                # To pass over one of this plan's would resume an older dispatch in its place.
                with contextlib.suppress(OSError):
                    if json.dumps(plan).encode() not in path.read_bytes():
                        continue
                raise
            if state.plan == plan:
                yield DispatchState(path.parent, state)

    @contextlib.contextmanager
    def lock_plan(self, plan: str) -> Iterator[None]:
        """Keep every other dispatch of this plan from starting."""
        folder = ignored_folder(self.folder)
        lock = folder / f".{hashlib.sha256(as_bytes(plan)).hexdigest()[:16]}.lock"
        with _locked(lock, f"{plan} is still being run by another process, so nothing was started"):
            yield

    @contextlib.contextmanager
    def create(self, state: StateFile) -> Iterator[DispatchState]:
        folder = make_run_folder(self.folder / new_run_id())
        with _lock_dispatch(folder):
            yield DispatchState(folder, state)

    @contextlib.contextmanager
    def reopen(self, dispatch_id: str) -> Iterator[DispatchState]:
        if dispatch_id not in (ids := self.ids()):
            known = (
                unknown_name("dispatch", dispatch_id, ids[-10:]) if ids else "there is no dispatch to resume"
            )
            raise BadInput(f"{self.folder}: {known}")
        folder = self.folder / dispatch_id
        with _lock_dispatch(folder):
            yield DispatchState(folder, _read_state(folder / "state.json"))


def _lock_dispatch(folder: Path) -> contextlib.AbstractContextManager[None]:
    return _locked(folder / "lock", f"dispatch {folder.name} is still being run by another process")


@contextlib.contextmanager
def _locked(path: Path, refusal: str) -> Iterator[None]:
    lock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(refusal) from None
    except OSError as error:
        raise Unavailable(f"{path}: cannot be locked: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def _read_state(path: Path) -> StateFile:
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored.pop("version")) > VERSION:
            raise Unavailable(f"{path}: is of version {version}, from a newer unspin; upgrade to resume it")
        jobs = {name: _restored(JobRecord, remasked(job)) for name, job in stored["jobs"].items()}
        state: StateFile | None = _restored(StateFile, {"ruling": "", **stored, "jobs": jobs})
    except OSError as error:
        raise Unavailable(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        state = None
    if state is None or not _is_valid(state):
        raise Unavailable(f"{path}: is damaged; the deliveries beside it are untouched")
    return state


def _restored(kind: type, stored: dict[str, Any]) -> Any:
    return kind(*(stored[each.name] for each in fields(kind)))


def _is_valid(state: StateFile) -> bool:
    def is_like(value: object, model: object) -> bool:
        return all(type(vars(value)[key]) is type(example) for key, example in vars(model).items())

    return is_like(state, StateFile("", "", "")) and all(
        is_like(record, JobRecord(""))
        and record.state in STATES
        and (record.work.isalnum() or not record.work)
        and name == os.path.basename(name)
        for name, record in state.jobs.items()
    )
