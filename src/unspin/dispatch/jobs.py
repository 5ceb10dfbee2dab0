"""Jobs and plans, and the checks that they must pass before anything runs."""

from __future__ import annotations

import graphlib
import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from unspin.dispatch.council import ANY, as_vote
from unspin.dispatch.deliveries import Expect
from unspin.dispatch.incident_log import IncidentLog
from unspin.engine.text import one_line, unknown_name
from unspin.process.commands import Command, shown
from unspin.process.stopping import GRACE_SECONDS
from unspin.retry.tries import Backoff, name_of
from unspin.support.validation import BadValue, check_seconds

MAX_JOBS = 1000
MAX_PARALLEL = 256
_MAX_NAME_BYTES = 100
_EXPECTS = ("text", "json")


@dataclass(frozen=True)
class Job:
    """One piece of work for `run_jobs`: a command or a function."""

    name: str
    command: Command | Callable[..., Any]
    """A program and its arguments, a line for `sh`, or a plain or async function.

    A function that takes an argument gets the deliveries of `needs`, by name.
    """
    _: KW_ONLY
    timeout: float | None = None
    """Seconds for each try."""
    needs: Sequence[str] = ()
    expect: Expect = "text"
    verify: Command | Callable[[Any], object] | None = None
    """A check of the job's result, which it rejects by exiting non-zero, raising, or returning `False`."""
    on_decision: str | None = None
    """The job waits for the council, and is skipped unless this is its decision, or is `"any"`.

    A job that needs a member of the council must have one.
    """

    def __post_init__(self) -> None:
        _check_name(self.name)
        if self.timeout is not None:
            check_seconds("timeout", self.timeout, zero=False)
        expect = str(self.expect).strip().lower()
        if expect not in _EXPECTS:
            raise BadValue(unknown_name("expect", str(self.expect), _EXPECTS), "expect")
        decision = self.on_decision
        if decision is not None and not (isinstance(decision, str) and (decision := as_vote(decision))):
            raise BadValue('on_decision must be a vote in quotes, such as "approve", or "any"', "on_decision")
        vars(self).update(
            on_decision=decision,
            command=_checked_command("command", self.command),
            verify=None if self.verify is None else _checked_command("verify", self.verify),
            needs=checked_names("needs", self.needs),
            expect=expect,
        )


@dataclass(frozen=True)
class Plan:
    source: str
    """The plan's file or the Python program's name, by which a resume finds the earlier run."""
    jobs: Sequence[Job]
    parallel: int = 1
    council: Sequence[str] = ()
    backoff: Backoff = field(default_factory=Backoff)
    grace: float = GRACE_SECONDS
    incident_log: IncidentLog | None = None

    def __post_init__(self) -> None:
        if type(self.parallel) is not int or not 1 <= self.parallel <= MAX_PARALLEL:
            raise BadValue(f"parallel must be a whole number from 1 to {MAX_PARALLEL}", "parallel")
        if not 1 <= len(self.jobs) <= MAX_JOBS:
            raise BadValue(f"a plan needs from 1 to {MAX_JOBS:,} jobs, and this has {len(self.jobs):,}")
        check_seconds("grace", self.grace)
        _check_names(self.jobs, self.council)
        _check_order(self.jobs)
        _check_decisions(self)

    @cached_property
    def before_decision(self) -> frozenset[str]:
        """The names of the council's members, and of all jobs that they wait for."""
        needs = {job.name: job.needs for job in self.jobs}
        before, pending = set(self.council), list(self.council)
        for name in pending:
            pending += [need for need in needs[name] if need not in before]
            before.update(needs[name])
        return frozenset(before)

    @cached_property
    def decisions(self) -> Mapping[str, frozenset[str]]:
        """For each job that waits for the council: the decisions that it and all that it needs run on."""
        jobs, found = {job.name: job for job in self.jobs}, dict[str, frozenset[str]]()
        for name in graphlib.TopologicalSorter({job.name: job.needs for job in self.jobs}).static_order():
            own = ANY if name in self.council else jobs[name].on_decision
            found[name] = frozenset([own] if own else []).union(*map(found.__getitem__, jobs[name].needs))
        return {name: found[name] for name in jobs if found[name] and name not in self.before_decision}

    @property
    def is_file(self) -> bool:
        return os.path.isabs(self.source)

    def digest(self) -> str:
        """A hash of the plan's settings, without its jobs."""
        log = self.incident_log and (self.incident_log.file, self.incident_log.template)
        waits = (self.backoff.backoff, self.backoff.max_wait, self.grace)
        return _digest([self.parallel, list(self.council), [*map(float, waits)], log])


def digest_of(job: Job) -> str:
    timeout = float(job.timeout or 0)
    parts = [call_of(job.command), timeout, sorted(job.needs), job.expect, call_of(job.verify or "")]
    return _digest(parts if job.on_decision in (None, ANY) else [*parts, job.on_decision])


def call_of(command: Command | Callable[..., Any]) -> str:
    return f"{name_of(command)}()" if callable(command) else shown(command)


def checked_names(key: str, names: object) -> tuple[str, ...]:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise BadValue(f'{key} must be a list of the names of jobs, such as ["build"]', key)
    if len(set(names)) < len(names):
        raise BadValue(f"{key} names a job twice", key)
    return tuple(names)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not name.strip():
        raise BadValue('name must be a text, such as "review"', "name")
    fits = name.isprintable() and len(name.encode()) <= _MAX_NAME_BYTES and name == name.strip()
    if not fits or name[0] == "." or "/" in name or "\\" in name:
        raise BadValue(
            f"the name {one_line(name, 60)!r} cannot name its delivery's file:"
            f" use at most {_MAX_NAME_BYTES} bytes, with no slash,"
            " no dot at the start and no space at either end",
            "name",
        )


def _checked_command(key: str, command: object) -> object:
    if callable(command):
        return command
    words: Sequence[Any] = command if isinstance(command, list | tuple) else [command]
    words = [os.fspath(word) if isinstance(word, os.PathLike) else word for word in words]
    if (
        not words
        or not all(isinstance(word, str) and "\0" not in word for word in words)
        or not words[0].strip()
    ):
        raise BadValue(
            f'{key} must be a list of texts, such as ["make", "test"], or one line for the shell', key
        )
    return command if isinstance(command, str) else tuple(words)


def _check_names(jobs: Sequence[Job], council: Sequence[str]) -> None:
    # Some file systems cannot tell `Review` from `review`.
    seen: set[str] = set()
    names = {job.name for job in jobs}
    for index, job in enumerate(jobs):
        if job.name.casefold() in seen:
            raise BadValue(f"two jobs are named {job.name!r}", "name", index)
        seen.add(job.name.casefold())
        for need in job.needs:
            if need not in names:
                raise BadValue(
                    f"job {job.name!r} needs an {unknown_name('job', need, names)}", "needs", index
                )
    for member in council:
        if member not in names:
            raise BadValue(f"the council names an {unknown_name('job', member, names)}", "members")


def _check_order(jobs: Sequence[Job]) -> None:
    try:
        graphlib.TopologicalSorter({job.name: job.needs for job in jobs}).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        index = [job.name for job in jobs].index(cycle[0])
        raise BadValue(f"a cycle: {one_line(' needs '.join(cycle), 600)}", "needs", index) from None


def _check_decisions(plan: Plan) -> None:
    """Refuse a plan in which a job that follows a vote does not say on which decision it runs."""
    members = set(plan.council)
    for index, job in enumerate(plan.jobs):
        if job.on_decision and (not members or job.name in plan.before_decision):
            why = "the council waits for this job" if members else "there is no council"
            raise BadValue(f"job {job.name!r} has on_decision, but {why}", "on_decision", index)
    silent = [
        (i, job) for i, job in enumerate(plan.jobs) if job.name in plan.decisions and not job.on_decision
    ]
    for index, job in silent:
        if member := next((need for need in job.needs if need in members), None):
            raise _no_decision(job, f"{member!r}, a member of the council", index)
    # The first of a line of such jobs is named, since the others may take their decision from it.
    unbound = {job.name: (index, job) for index, job in silent if plan.decisions[job.name] == {ANY}}
    for index, job in unbound.values():
        if unbound.keys().isdisjoint(job.needs):
            raise _no_decision(job, "a job that comes after a vote of the council", index)


def _no_decision(job: Job, need: str, index: int) -> BadValue:
    return BadValue(
        f"job {job.name!r} needs {need}, but does not say on which decision it runs;"
        ' give it on_decision = "approve" (or another vote), or "any" to run it whatever is decided',
        "needs",
        index,
    )
