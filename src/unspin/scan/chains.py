"""Finding the sessions that belong to one outer loop, and replaying them as one run."""

from __future__ import annotations

import contextlib
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import NamedTuple

from unspin.engine.events import AutoPrompt, Event, PersonMessage, Restart, Step, TurnEnd
from unspin.engine.replay import Replay
from unspin.engine.sessions.chain import Chain
from unspin.engine.sessions.grouping import Job, follows
from unspin.engine.sessions.record import total
from unspin.scan.formats import FORMATS
from unspin.scan.loop_logs import Iteration, LoopLogs, is_blank
from unspin.scan.recording import Recording
from unspin.scan.results import Request, RunResult
from unspin.scan.run_replay import MOST_DELEGATED, RunReplay
from unspin.transcripts.plain_text import PlainText
from unspin.transcripts.reader import LoggedRun


class _Member(NamedTuple):
    started: float
    ended: float
    is_halted: bool
    position: int
    """The position of its result in the temporary file."""


class _Shelf:
    """Results kept in a temporary file, since the last input may still add a session to their chain."""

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


_Replaced = dict[int, RunResult | None]
"""By position: the chain that replaces that result, or None for the chain's other sessions."""
_Helpers = dict[tuple[str, str], list[str]]
"""By session, the files that its sub-agents wrote."""


def with_chains(
    runs: Iterable[RunResult], request: Request, logs: LoopLogs | None = None
) -> Iterator[RunResult]:
    """The runs in order, with each chain in the place of its first session.

    With `request.chain`, all sessions are one chain. Otherwise printed output is grouped by `logs`, and
    saved sessions by their prompts and times. Saved sessions whose chain would not have been halted stay
    separate runs.
    """
    logs = logs or LoopLogs()
    loops: dict[object, list[_Member]] = defaultdict(list)
    helpers: _Helpers = defaultdict(list)
    replaced: _Replaced = {}
    with contextlib.closing(_Shelf()) as shelf:
        for run in runs:
            if run.parent and run.written:
                helpers[_session_key(run, run.parent)] += run.written
            if _is_only_for_a_loop(run, request):
                replaced[len(shelf)] = None
            if (
                run.recording
                and (FORMATS[run.format].is_printed or run.recording.header)
                and not request.chain
            ):
                logs.add(run, len(shelf))
            elif run.recording and len(shelf) not in replaced:
                loop = None if request.chain else (run.format, run.project)
                times = run.recording.started or 0, run.ended or 0
                loops[loop].append(_Member(*times, bool(run.halts), len(shelf)))
            if run.recording or len(shelf):
                shelf.append(run)
            else:
                yield run
        for members in loops.values():
            replaced |= _chains_among(members, shelf, helpers, request)
        for iterations in logs.loops():
            replaced |= _loop_of(iterations, shelf, helpers, request)
        results = (replaced[at] if at in replaced else shelf[at] for at in range(len(shelf)))
        yield from (result._replace(recording=None) for result in results if result)


def _is_only_for_a_loop(run: RunResult, request: Request) -> bool:
    """Whether a result is plain text, which counts only in a loop unless that format was asked for."""
    return run.format == PlainText.name and (is_blank(run) or not (request.chain or request.format))


def _chains_among(members: list[_Member], shelf: _Shelf, helpers: _Helpers, request: Request) -> _Replaced:
    replaced: _Replaced = {}
    for chain in [members] if request.chain else _loops_among(members, shelf, request):
        positions = [member.position for member in chain]
        ends: list[int] = []
        whole = _replayed(
            ([each] for each in _each_once(shelf[at] for at in positions)), helpers, request, ends
        )
        if request.chain or whole.halts or request.whole_loops or request.is_reviewed:
            replaced |= dict.fromkeys(positions) | {min(positions): whole}
        elif len(ends) == len(positions):
            for at, start, end in zip(positions, [0, *ends], ends, strict=False):
                before = whole.spans[start - 1].last if start else 0
                spans = [
                    span._replace(first=span.first - before, last=span.last - before)
                    for span in whole.spans[start:end]
                ]
                replaced[at] = shelf[at]._replace(
                    journal=whole.journal[start:end], spans=spans, outcome=whole.outcome, loop=whole.run
                )
    return replaced


def _loop_of(iterations: list[Iteration], shelf: _Shelf, helpers: _Helpers, request: Request) -> _Replaced:
    replaced: _Replaced = {log.position: None for iteration in iterations for log in iteration}
    told = [[log.position for log in iteration if not log.is_blank] for iteration in iterations]
    if told := [positions for positions in told if positions]:
        sessions = (_without_copies([shelf[at] for at in positions]) for positions in told)
        replaced[told[0][0]] = _replayed(sessions, helpers, request)
    return replaced


def _session_key(run: RunResult, session: str) -> tuple[str, str]:
    """What identifies a session. Printed output includes sub-agents, and a resumed one repeats its id."""
    return session, run.file if FORMATS[run.format].is_printed else ""


def _loops_among(members: list[_Member], shelf: _Shelf, request: Request) -> list[list[_Member]]:
    """Group saved sessions into loops as the hooks would have. A session halted by a step rule ends one."""
    loops: list[list[_Member]] = []
    for member in sorted(members):
        loop = loops[-1] if loops else []
        prompt = _recording_of(shelf[member.position]).prompt
        if (
            not loop
            or loop[-1].is_halted
            or not follows(
                len(loop), *loop[-1][:2], member.started, request.policy, is_reviewed=request.is_reviewed
            )
        ):
            loops.append([member])
        elif _has_job(shelf[loop[-1].position], prompt, request):
            loop.append(member)
        elif len(loops) > 1 and len(loop) == 1 and _only_tidies(loop[0], loops[-2], prompt, shelf, request):
            loops[-2:] = [[*loops[-2], *loop, member]]
        else:
            loops.append([member])
    return [loop for loop in loops if len(loop) > 1]


def _only_tidies(guest: _Member, loop: list[_Member], prompt: str, shelf: _Shelf, request: Request) -> bool:
    """Whether a session is a runner's tidying step between two sessions of this loop."""
    last = loop[-1]
    if last.is_halted or not follows(len(loop), last.started, last.ended, guest.started, request.policy):
        return False
    record = _alone(shelf[guest.position], request).latest
    return bool(record and record.tidies) and _has_job(shelf[last.position], prompt, request)


def _has_job(session: RunResult, prompt: str, request: Request) -> bool:
    job = Job()
    job.hear(_recording_of(session).prompt)
    # Only the notes that it wrote take a replay.
    return job.is_same(prompt) or _alone(session, request).job.is_same(prompt)


def _alone(session: RunResult, request: Request) -> Chain:
    replay = Replay(request.policy)
    for event in _as_driven([session], 0, {}):
        replay.feed(event)
    return replay.breaker.chain


def _replayed(
    sessions: Iterable[list[RunResult]], helpers: _Helpers, request: Request, ends: list[int] | None = None
) -> RunResult:
    """Replay a loop. Each of `sessions` is one iteration's processes; `ends` gets the journal's lengths."""
    replay, whole = RunReplay(request), LoggedRun("")
    members: list[tuple[str, str]] = []
    formats: Counter[str] = Counter()
    for parts in sessions:
        first = parts[0]
        if members:
            header = _recording_of(first).header
            replay.feed(Restart((header and header.started) or _recording_of(first).started))
        for event in _as_driven(parts, len(members), helpers):
            replay.feed(event)
        if ends is not None:
            ends.append(replay.records)
        members.append((first.run, first.file))
        formats[first.format] += 1
        whole.name, whole.project = whole.name or first.run, whole.project or first.project
        for part in parts:
            whole.cost_is_estimate |= part.cost_is_estimate
            whole.unpriced.update(part.unpriced)
    result = replay.result(whole, members[0][1], formats.most_common(1)[0][0])
    return result._replace(members=tuple(members), is_given_as_chain=request.chain)


def _recording_of(session: RunResult) -> Recording:
    assert session.recording is not None
    return session.recording


def _each_once(sessions: Iterable[RunResult]) -> Iterator[RunResult]:
    """Drop duplicate logs of a session, keeping the fuller. Scripts often save both stream and result."""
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
    """Whether two logs are of one session. A resumed one has the same name, and maybe the same last words."""
    ours, theirs = _recording_of(one), _recording_of(other)
    if one.format == other.format:
        return (
            one.run == other.run
            and ours.first_reply_id is not None
            and ours.first_reply_id == theirs.first_reply_id
        )
    ends = [end and (end.text, end.seconds) for end in (ours.end, theirs.end)]
    return one.run == other.run and ends[0] == ends[1]


def _without_copies(logs: list[RunResult]) -> list[RunResult]:
    """The distinct processes of one iteration. A stream that was cut short takes the result of its copy."""
    copies: dict[str, list[RunResult]] = defaultdict(list)
    for log in [log for log in logs if log.format != PlainText.name] or logs[:1]:
        copies[log.run].append(log)
    parts = []
    for same in copies.values():
        fullest = max(same, key=_fullness)
        recording = _recording_of(fullest)
        results = (end for log in same if (end := _recording_of(log).end) and end.seconds is not None)
        if recording.end and recording.end.seconds is None and (result := next(results, None)):
            recording.end = result._replace(unlisted=False, calls=None) if fullest.spent.steps else result
            fullest = fullest._replace(cost_is_estimate=False, unpriced=())
        parts.append(fullest)
    return parts


def _fullness(session: RunResult) -> tuple[int, bool, bool]:
    return (
        session.spent.steps,
        _recording_of(session).first_reply_id is not None,
        not session.cost_is_estimate,
    )


def _as_driven(parts: list[RunResult], position: int, helpers: _Helpers) -> Iterator[Event]:
    """A session's events, with its prompt marked as a program's, and one end for all its processes."""
    end: TurnEnd | None = None
    has_begun = False
    for number, part in enumerate(parts):
        recording, ended = _recording_of(part), None
        for event in recording.events():
            if isinstance(event, PersonMessage) and (not has_begun or not event.text or number):
                if event.text and not has_begun:
                    yield AutoPrompt(event.text, event.time)
                continue
            if ended and isinstance(event, Step | AutoPrompt | PersonMessage | Restart | TurnEnd):
                yield _with_help(ended, [part], helpers)  # A stop hook has continued it.
                ended = None
            has_begun = True
            if isinstance(event, TurnEnd):
                ended = event
            elif isinstance(event, Step) and event.batch is not None:
                # Each log counts its replies from 1.
                yield event._replace(batch=f"{position} {number} {event.batch}")
            else:
                yield event
        last = (ended and recording.end) or TurnEnd("", part.ended)
        end = _joined(end, last) if end else last
    if end and has_begun:
        header = _recording_of(parts[0]).header
        if header and header.started and header.ended:
            end = end._replace(
                time=header.ended, seconds=end.seconds or max(header.ended - header.started, 0)
            )
        yield _with_help(end, parts, helpers)


def _joined(first: TurnEnd, last: TurnEnd) -> TurnEnd:
    both = (first, last)
    return last._replace(
        cost=total(end.cost for end in both),
        tokens=total(end.tokens for end in both),
        seconds=total(end.seconds for end in both),
        calls=total(end.calls for end in both),
        unlisted=first.unlisted or last.unlisted,
        denied=last.denied or first.denied,
    )


def _with_help(end: TurnEnd, parts: list[RunResult], helpers: _Helpers) -> TurnEnd:
    written = dict.fromkeys(path for part in parts for path in helpers.get(_session_key(part, part.run), ()))
    return end._replace(delegated=tuple(written)[:MOST_DELEGATED])
