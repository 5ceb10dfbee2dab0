"""A step as a report shows it: short, and without secrets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from unspin.engine.events import Outcome, Step
from unspin.engine.observe.observation import Observation, observe
from unspin.engine.observe.wrappers import inner_text
from unspin.engine.secrets import excerpt, excerpt_of_value, masked, secrets_of_call
from unspin.engine.text import one_line, printable, shortened

_CALL_LIMIT = 600
_OUTPUT_LIMIT = 1500
_GIST_READ = 6000
_RECENT = 3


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
    attempt = attempt_from(observe(step), number)._replace(note=excerpt(note, 300))
    # The caller says what passing means, even where a tool call like this one would count as fine.
    return attempt if attempt.outcome == "blocked" else attempt._replace(outcome="failure")


def attempt_from(seen: Observation, number: int, *, with_output: bool = True) -> Attempt:
    call, text = seen.call, seen.result.text if with_output else ""
    # The gist comes from masked text, since the lines around one may be all that shows it to be a secret.
    known = secrets_of_call(call.text, text) if text else set()
    wide = excerpt(text, _GIST_READ, known) if text else ""
    length = len(text) if len(text) > _GIST_READ else len(wide)
    output = shortened(wide, _OUTPUT_LIMIT, length)
    gist = one_line(_gist(seen, wide, known)) if text else ""
    tool = one_line(excerpt(call.tool, 200), 100)
    asked = (
        excerpt(call.text, _CALL_LIMIT, known)
        if call.text
        else excerpt_of_value(call.arguments, _CALL_LIMIT, known)
    )
    return Attempt(number, tool, asked, seen.outcome, output, gist, shown_fingerprint(seen.fingerprint))


def failure_among(attempts: Sequence[Attempt]) -> Attempt | None:
    """The latest failure, if it is among the last few tries."""
    return next(
        (each for each in attempts[: -_RECENT - 1 : -1] if each.outcome in ("failure", "blocked")), None
    )


def checked(stored: Attempt) -> Attempt:
    """Raises ValueError for a damaged try, so that it shows when a store is opened and not later."""
    if type(stored.number) is not int or set(map(type, stored[1:])) != {str}:
        raise ValueError("a try's record is damaged")
    return stored


def shown_fingerprint(fingerprint: int) -> str:
    return f"{fingerprint:010x}"


def _gist(seen: Observation, text: str, known: set[str]) -> str:
    if (line := seen.obstacle_line) and seen.obstacle != "signer":
        return line if line in text else masked(printable(line[:_GIST_READ]), text, known)
    text = inner_text(text)
    if seen.failed and (seen.call.command or seen.call.runs_code):
        from unspin.engine.report.gist import first_error  # Most hook calls have no failure to explain.

        if (error := first_error(text)) or seen.call.command:
            return error or text[text.rfind("\n") + 1 :]
    return " ".join(text.split("\n", 3)[:3])
