"""What the name of a log tells of its place in a loop."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from unspin.transcripts.values import seconds_of

_TIME = re.compile(
    r"(?<!\d)(?:(20\d\d)-?([01]\d)-?([0-3]\d)[-_t ]?([0-2]\d)[-_:.]?([0-5]\d)[-_:.]?([0-5]\d)"
    r"|(1[5-9]\d{8})(?:\d{3})?)(?!\d)"
)
_LOOP = r"(?:iter(?:ation)?s?|loops?|ralph|rounds?|cycles?)"
_COUNTER = re.compile(rf"(?<![a-z])(?:{_LOOP}|session)[-_. #]?(\d{{1,6}})(?![\da-z])")
_LAST_NUMBER = re.compile(r"(?<![\da-z])(\d{1,6})(?![\da-z])(?=\D*$)")
_NAMES_LOOP = re.compile(rf"(?<![a-z]){_LOOP}(?![a-z])")
_NAMES_AGENT = re.compile(r"(?<![a-z])(?:agent|claude|codex|copilot|gemini|opencode)(?![a-z])")
_NAMES_TRIAL = re.compile(r"bench|(?<![a-z])(?:eval|sample|traj|trial)")
_NAMES_JOB = re.compile(r"(?:task|issue|case|problem|pr|worker|agent)[-_. #]?\d+\D*$")
_ID = re.compile(r"(?<![\da-z])(?=[a-f-]*\d)[\da-f]{6,}(?:-[\da-f]{4,})*(?![\da-z])")
_ANOTHER_COPY = re.compile(r"[-_.](?:stream|raw|full|result|stdout)(?![a-z])|(?:\.[a-z]+)+$")
_TEXT = re.compile(r"(?!.*(?:err\b|errors?\b|prompt))(?:[^.]*|.*\.(?:log|out|txt))")


class LogName(NamedTuple):
    folder: str
    series: str
    """What the names of one loop's logs have in common, which includes the runner's id if they hold it."""
    time: float | None
    """The time in the name, in the runner's unknown time zone."""
    number: int | None
    suggests_loop: bool
    """Whether the name or its folder mentions a loop or an agent, and no benchmark."""
    names_loop: bool
    """Whether it mentions a loop in particular."""
    is_trial: bool
    """Whether it mentions a benchmark, whose runs look alike but are independent."""
    may_be_words: bool
    """Whether, as plain text, it could be a session's output, unlike a prompt or a page of notes."""


def log_name(path: str) -> LogName:
    folder, name = os.path.split(os.path.abspath(path))
    name, (above, parent) = name.lower(), os.path.split(folder.lower())
    words = f"{parent}/{name}"
    names_loop = bool(_NAMES_LOOP.search(words) or _NAMES_LOOP.match(os.path.basename(above).lstrip(".")))
    names_agent = bool(_NAMES_AGENT.search(words))
    stamp = _TIME.search(name)
    time = stamp and seconds_of(stamp[7] or "{}-{}-{}T{}:{}:{}".format(*stamp.groups()))
    rest = _TIME.sub("*", name)
    counter = _COUNTER.search(rest)
    if not (counter or stamp) and (names_loop or (_NAMES_AGENT.search(name) and "log" in words)):
        counter = None if _NAMES_JOB.search(rest) else _LAST_NUMBER.search(rest)
    # Without a counter, an id that changes from name to name is a commit's or a session's, not the runner's.
    series = rest[: counter.start(1)] if counter else _ANOTHER_COPY.sub("", _ID.sub("*", rest))
    is_trial = bool(_NAMES_TRIAL.search(words))
    suggests_loop = bool(names_loop or names_agent or counter) and not is_trial
    number = int(counter[1]) if counter else None
    return LogName(
        folder, series, time, number, suggests_loop, names_loop, is_trial, bool(_TEXT.fullmatch(name))
    )


def runner_id(path: str) -> str:
    """What stands before the time in the name, as in the logs of ralph-tui."""
    name = os.path.basename(path).lower()
    stamp = _TIME.search(name)
    return name[: stamp.start()] if stamp else ""
