"""Finding the sessions that belong to one outer loop, and replaying them as one run."""

from __future__ import annotations

import contextlib
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from tempfile import TemporaryFile
from typing import NamedTuple

from unspin.engine.events import AutoPrompt, Event, PersonMessage, Restart, Step, TurnEnd
from unspin.live.chain import is_scheduled
from unspin.scan.formats import FORMATS
from unspin.scan.recording import Recording
from unspin.scan.results import Request, RunResult
from unspin.scan.run_replay import RunReplay
from unspin.transcripts.reader import LoggedRun

# Two clocks, or a log that is written late, may make sessions that follow each other overlap by this much.
_OVERLAP_SECONDS = 2.0


class _Member(NamedTuple):
    started: float
    ended: float
    is_halted: bool
    position: int
    """Of its result on the shelf."""


class _Shelf:
    """Results that wait on disk, since the last file may still add a session to their chain."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115 - `close` does it
        self._offsets = [0]

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, position: int) -> RunResult:
        self._file.seek(self._offsets[position])
        result: RunResult = pickle.load(self._file)
        return result

    def append(self, result: RunResult) -> None:
        self._file.seek(self._offsets[-1])
        pickle.dump(result, self._file)
        self._offsets.append(self._file.tell())

    def close(self) -> None:
        self._file.close()


def with_chains(runs: Iterable[RunResult], request: Request) -> Iterator[RunResult]:
    """The runs in their order, but for a chain, which stands in the place of its first session.

    With `request.chain` all sessions are one chain. Otherwise chains are sought, and the sessions of one
    that would not have been halted stay runs of their own.
    """
    loops: dict[object, list[_Member]] = defaultdict(list)
    helped: set[tuple[str, str]] = set()
    with contextlib.closing(_Shelf()) as shelf:
        for run in runs:
            if run.parent and run.changed_work:
                helped.add(_session_key(run, run.parent))
            if run.recording:
                loop = None if request.chain else (run.format, run.project, run.recording.prompt)
                times = run.recording.started or 0, run.ended or 0
                loops[loop].append(_Member(*times, bool(run.halts), len(shelf)))
            if loops:
                shelf.append(run)
            else:
                yield run
        replaced: dict[int, RunResult | None] = {}
        for members in loops.values():
            for chain in [members] if request.chain else _close_together(members, request):
                positions = [member.position for member in chain]
                whole = _replayed((shelf[at] for at in positions), helped, request)
                if request.chain or whole.halts:
                    replaced |= dict.fromkeys(positions) | {min(positions): whole}
        for position in range(len(shelf)):
            if result := replaced[position] if position in replaced else shelf[position]:
                yield result._replace(recording=None)


def _session_key(run: RunResult, session: str) -> tuple[str, str]:
    """Printed output holds its sub-agents, and a resumed session prints the same id in another file."""
    return session, run.file if FORMATS[run.format].is_printed else ""


def _close_together(members: list[_Member], request: Request) -> Iterator[list[_Member]]:
    """Sessions that run side by side follow nobody, and one that is halted alone is shown alone."""
    chains: list[list[_Member]] = []
    for member in sorted(members):
        last = chains[-1][-1] if chains else None
        is_close = (
            last and -_OVERLAP_SECONDS <= member.started - last.ended < request.policy.chain_minutes * 60
        )
        if last and is_close and not (last.is_halted or member.is_halted):
            chains[-1].append(member)
        else:
            chains.append([member])
    return (chain for chain in chains if len(chain) > 1 and not _is_check_in(chain))


def _is_check_in(chain: list[_Member]) -> bool:
    """Any loop starts a session on the minute now and then. A scheduler mostly does."""
    beats = [
        is_scheduled(one.started - last.ended, one.started - last.started) for last, one in pairwise(chain)
    ]
    return sum(beats) > len(beats) / 2


def _replayed(sessions: Iterable[RunResult], helped: set[tuple[str, str]], request: Request) -> RunResult:
    replay, whole = RunReplay(request), LoggedRun("")
    members: list[tuple[str, str]] = []
    formats: Counter[str] = Counter()
    for session in _each_once(sessions):
        if members:
            replay.feed(Restart(_recording_of(session).started))
        for event in _as_driven(session, len(members), changed=_session_key(session, session.run) in helped):
            replay.feed(event)
        members.append((session.run, session.file))
        formats[session.format] += 1
        whole.name, whole.project = whole.name or session.run, whole.project or session.project
        whole.cost_is_estimate |= session.cost_is_estimate
        whole.unpriced.update(session.unpriced)
    return replay.result(whole, members[0][1], formats.most_common(1)[0][0])._replace(members=tuple(members))


def _recording_of(session: RunResult) -> Recording:
    assert session.recording is not None
    return session.recording


def _each_once(sessions: Iterable[RunResult]) -> Iterator[RunResult]:
    """Loop scripts often save a session's stream, and also its result or a copy. The fuller stays."""
    held: RunResult | None = None
    for session in sessions:
        if held and _is_same_session(held, session):
            held = max(held, session, key=_fullness)
            continue
        if held:
            yield held
        held = session
    if held:
        yield held


def _is_same_session(one: RunResult, other: RunResult) -> bool:
    """A resumed session has the same name, and may well end with the same words."""
    ours, theirs = _recording_of(one), _recording_of(other)
    if one.format == other.format:
        return (
            one.run == other.run
            and ours.first_reply_id is not None
            and ours.first_reply_id == theirs.first_reply_id
        )
    return one.run == other.run and ours.end == theirs.end


def _fullness(session: RunResult) -> tuple[int, bool, bool]:
    return (
        session.spent.steps,
        _recording_of(session).first_reply_id is not None,
        not session.cost_is_estimate,
    )


def _as_driven(session: RunResult, position: int, changed: bool) -> Iterator[Event]:
    """Its events, with the loop's prompts as a program's. `changed`: a sub-agent of it changed the work."""
    has_begun = has_ended = False
    for event in _recording_of(session).events():
        if isinstance(event, PersonMessage) and not (has_begun and event.text):
            # A prompt that the output leaves out started the host again, on the same session.
            if has_begun:
                yield Restart(event.time)
            yield AutoPrompt(event.text, event.time)
            continue
        has_begun, has_ended = True, isinstance(event, TurnEnd)
        if isinstance(event, Step) and event.batch is not None:
            yield event._replace(batch=f"{position} {event.batch}")  # Each log counts its replies from 1.
        else:
            yield event._replace(changed=True) if changed and isinstance(event, TurnEnd) else event
    if has_begun and not has_ended:
        yield TurnEnd("", session.ended, changed=changed or None)
