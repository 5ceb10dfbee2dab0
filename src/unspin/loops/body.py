"""The statements inside a loop or a stage."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from unspin.loops import phrases
from unspin.loops.extensions import BODY_FORMS, take_extension
from unspin.loops.lines import Line
from unspin.loops.model import Cut, Extension, Loop, LoopRule
from unspin.loops.spelling import unknown_statement

_LAST_FAILURE = "the last failure"
_ENDS_IN_FREE_TEXT = (
    r"(?:goal|check|verify|look at|look in|files|context|in):.*|a human approves before\s.+|.*reflect on\s.+"
)


def read_body(loop: Loop, lines: deque[Line]) -> list[Extension]:
    """Fill in `loop`, and return the constructs beyond the core that it uses."""
    extensions = []
    loop.last_line = lines[-1].number if lines else loop.line
    while lines:
        line = lines.popleft()
        if extension := take_extension(line, lines, BODY_FORMS):
            extensions.append(extension)
            continue
        _read_statement(loop, line)
        _note_cut(loop, line)
        if loop.checks and (check := loop.checks[-1]).line == line.number and check.kind == "skill":
            extensions.append(Extension(line.number, "skill-check"))
            if lines and lines[0].indent > line.indent and lines[0].match("the bar:.+"):
                lines.popleft()
                loop.checks[-1] = replace(check, lacks_bar=False)
    return extensions


def _read_statement(loop: Loop, line: Line) -> None:
    for pattern, read in _STATEMENTS:
        if found := line.match(pattern):
            read(loop, line, *(part.strip() for part in found.groups()))
            return
    raise unknown_statement(line, in_body=True)


def _note_cut(loop: Loop, line: Line) -> None:
    if not line.comment or not line.match(_ENDS_IN_FREE_TEXT):
        return
    check = loop.checks[-1] if loop.checks and loop.checks[-1].line == line.number else None
    if check is None:
        is_cut = re.match(r"#|\s++#[^\s#]", line.comment) is not None
    else:  # The shell would also take a `#` after a space for a comment, but not within its quotes.
        is_cut = line.text.endswith(check.text) and (line.comment[0] == "#" or check.text.count("'") % 2 == 1)
    if is_cut:
        loop.cuts.append(Cut(line.number, line.comment.strip(), in_command=check is not None))


def _goal(loop: Loop, line: Line, goal: str) -> None:
    if not goal:
        raise line.error("the goal is empty; write it on the same line as `goal:`")
    loop.goal = goal


def _done_when(loop: Loop, line: Line, phrase: str) -> None:
    loop.checks.append(phrases.parse_check(line, phrase))


def _check(loop: Loop, line: Line, phrase: str) -> None:
    loop.checks.append(phrases.parse_check_or_command(line, phrase))


def _look_at(loop: Loop, line: Line, phrase: str) -> None:
    items = phrases.parse_items(phrase)
    loop.look_at = tuple(item for item in items if item.lower() != _LAST_FAILURE)
    loop.last_failure = len(loop.look_at) < len(items)


def _rights(loop: Loop, line: Line) -> None:
    granting, *asking = re.split(r"(?i)\bask me before\b", line.text, maxsplit=1)
    granted = re.match(r"(?i)allow\s(.+?)\sautomatically\b", granting)
    allowed = phrases.parse_rights(granted[1]) if granted else []
    asked = phrases.parse_rights(asking[0].partition(".")[0]) if asking else []
    if not granting and not asked:
        raise line.error("say what to ask about, such as `ask me before pushes`")
    if granting and not allowed and not asked:
        loop.idle_allow_lines.append(line.number)
    loop.allow += allowed
    loop.ask_before += asked


def _cycle(loop: Loop, line: Line, phrase: str) -> None:
    loop.cycle = phrases.parse_cycle(line, phrase)


def _when(loop: Loop, line: Line, condition: str, actions: str) -> None:
    on = phrases.parse_condition(line, condition)
    loop.rules.append(LoopRule(line.number, on, phrases.parse_actions(line, actions)))


def _after(loop: Loop, line: Line, digits: str, actions: str) -> None:
    tries = phrases.parse_count(line, digits)
    loop.rules.append(LoopRule(line.number, "tries", phrases.parse_actions(line, actions), tries))


def _plan_gate(loop: Loop, line: Line) -> None:
    loop.human_plan = True


def _review_gate(loop: Loop, line: Line) -> None:
    loop.human_review = True


def _stage_gate(loop: Loop, line: Line, subject: str) -> None:
    loop.gate = subject


# Each reader gets the loop, the line, and the pattern's groups.
_STATEMENTS: tuple[tuple[str, Callable[..., None]], ...] = (
    (r"goal:(.*)", _goal),
    (r"done when\s(.+)", _done_when),
    (r"(?:check|verify):(.*)", _check),
    (r"(?:look at|look in|files|context|in):(.*)", _look_at),
    (r"(?:allow|ask me before)\b.*", _rights),
    (r"(?:then\s+)?each cycle:(.*)", _cycle),
    (r"when\s([^:]+):(.*)", _when),
    (r"after\s+([0-9]+)\s+tries:(.*)", _after),
    (r"a human approves the plan first", _plan_gate),
    (r"a human reviews before stopping", _review_gate),
    (r"a human approves before\s(.+)", _stage_gate),
)
