"""A step as a report shows it: short, and without secrets."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.events import Outcome, Step
from unspin.engine.observe.observation import Observation, observe
from unspin.engine.observe.outcomes import telling_lines
from unspin.engine.observe.wrappers import inner_text
from unspin.engine.secrets import excerpt, excerpt_of_value, masked
from unspin.engine.text import one_line, printable

_CALL_LIMIT = 600
_OUTPUT_LIMIT = 1500
_GIST_READ = 10_000
# A line that names the error says more than one that counts failures.
_TELLING_SIGNS = ("exception", "error-line", "system-error", "curl", "crash", "failed-line")


class Attempt(NamedTuple):
    number: int
    tool: str
    call: str
    """The command, or the tool's arguments."""
    outcome: Outcome
    output: str
    gist: str
    """The line of the output that says most."""
    fingerprint: str
    note: str = ""
    """What else is known of this try, such as what was changed before it."""


def failed_attempt(
    command: str,
    output: str,
    exit_code: int | None = None,
    number: int = 1,
    note: str = "",
    tool: str = "shell",
) -> Attempt:
    """The try of a command that its caller has seen fail."""
    step = Step(tool, {"command": command}, output, exit_code, error=True)
    return attempt_from(observe(step), number)._replace(note=excerpt(note, 300))


def attempt_from(seen: Observation, number: int, *, with_output: bool = True) -> Attempt:
    output = excerpt(seen.result.text, _OUTPUT_LIMIT) if with_output else ""
    gist = one_line(masked(printable(_gist(seen)[:_GIST_READ]), output)) if with_output else ""
    tool = one_line(excerpt(seen.call.tool, 200), 100)
    call = (
        excerpt(text, _CALL_LIMIT)
        if (text := seen.call.text)
        else excerpt_of_value(seen.call.arguments, _CALL_LIMIT)
    )
    return Attempt(number, tool, call, seen.outcome, output, gist, shown_fingerprint(seen.fingerprint))


def checked(stored: Attempt) -> Attempt:
    """Damage should show when the state is opened, and not at some later step."""
    if type(stored.number) is not int or set(map(type, stored[1:])) != {str}:
        raise ValueError("a try's record is damaged")
    return stored


def shown_fingerprint(fingerprint: int) -> str:
    return f"{fingerprint:010x}"


def _gist(seen: Observation) -> str:
    if seen.obstacle_line:
        return seen.obstacle_line
    text = inner_text(seen.result.text)
    if seen.failed and (seen.call.command or seen.call.runs_code):
        lines = {sign.name: line for sign, line in reversed(list(telling_lines(text))) if sign.means}
        best = next((lines[name] for name in _TELLING_SIGNS if name in lines), None)
        if best or lines or seen.call.command:
            return best or next(reversed(lines.values()), text[text.rfind("\n") + 1 :])
    return " ".join(text[:2000].split("\n", 3)[:3])
