"""What a loop's runner writes: its own log, and the lines that it puts round a session's output."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from unspin.transcripts.values import seconds_of

_STAMP = re.compile(r"\[?(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)[\d.,]*Z?\]?(?: *\[\w+ ?\])?")
_RUNNER_START = re.compile(
    r"\W*(?:(?:\w+ )?loop start(?:ing|ed)\b|(?:starting )?(?:iteration|loop) #?1\W*$)", re.IGNORECASE
)
_HEADER = re.compile(
    r"# Iteration (\d{1,9}) Log\n.*?\*\*Started At\*\*: (\S+)\n.*?\*\*Ended At\*\*: (\S+)\n", re.DOTALL
)
_RULE = r"[-=*~\u2500-\u259f]{3}"
_COUNTER = re.compile(
    r"[^\w#]*(?:(?:start(?:ing)?|begin|running|ralph|claude|codex|agent) ){0,2}"
    r"(?:iteration|iter|loop|session|round|cycle|run)[ :#]{1,3}(\d{1,9})\b"
    r"(?!.*\b(?:complete|done|end|exit|fail|finish))",
    re.IGNORECASE,
)
# Unlike `---` and `***`, these are not Markdown, which an agent writes.
_BANNER = re.compile(r"[=\u2500-\u259f]{3}")
# What shells, `script` and the hosts print beside the agent's words.
_NOISE = re.compile(
    rf"\W*{_RULE}\W*$|Script (?:started|done) |Ignoring \d+ permissions|\W+\[BashTool\]"
    r"|\S+: line \d+: +\d+ (?:Terminated|Killed)|Iteration \d+ (?:complete|done|finished)\W"
    rf"|{_RULE}.*\b(?i:iteration|loop)\b|[^.]{{0,40}}\d\d:\d\d:\d\d[^.]{{0,40}}$"
)
_LONGEST_MARKER = 120


class Header(NamedTuple):
    """What the runner says of the session below it."""

    iteration: int
    started: float | None = None
    ended: float | None = None


class RunnerLog(NamedTuple):
    """A runner's own log. Its times are local to the runner, like those in the names of its files."""

    starts: tuple[float, ...]
    end: float


def header_in(head: str) -> Header | None:
    """The header that ralph-tui writes at the top of a session's log."""
    found = _HEADER.match(head.lstrip())
    return found and Header(int(found[1]), seconds_of(found[2]), seconds_of(found[3]))


def iteration_in(line: str, line_before: str) -> int | None:
    """The number in a line such as `=== Iteration 3 ===`. Without a rule or a time it may be prose."""
    stamp = _STAMP.match(line)
    found = len(line) < _LONGEST_MARKER and _COUNTER.match(line, stamp.end() if stamp else 0)
    is_set_off = found and (stamp or line.startswith("---") or _BANNER.search(f"{line_before[:9]} {line}"))
    return int(found[1]) if found and is_set_off else None


def is_noise(line: str) -> bool:
    return bool(_STAMP.match(line) or _NOISE.match(line))


def is_runner_log(head: str) -> bool:
    """Whether nearly every line begins with a time, which no agent's words do."""
    lines = [line for line in head.splitlines() if line.strip()]
    stamped = [line for line in lines if _STAMP.match(line)]
    return len(stamped) > 0.8 * len(lines) and sum(map(len, stamped)) > len(head) / 2


def runner_log(lines: Iterable[str]) -> RunnerLog:
    starts, end = [], 0.0
    for line in lines:
        if (stamp := _STAMP.match(line)) and (time := seconds_of(stamp[1])):
            end = max(end, time)
            if _RUNNER_START.match(line, stamp.end()):
                starts.append(time)
    return RunnerLog(tuple(starts), end)
