"""The phrases inside a statement: checks, conditions, actions, cycles and lists."""

from __future__ import annotations

import re

from unspin.engine.text import one_line, unknown_name
from unspin.loops.lines import Line, match_words
from unspin.loops.model import DEFAULT_CYCLE, Check, CheckKind, Condition, LoopAction, Phase, Verb

MAX_COUNT = 1_000_000

_TIMES = r"(?:\s+(?P<times>[0-9]+)\s+times?)?"
_TEXT = r'"(?P<text>[^"]+)"'
_CHECKS: tuple[tuple[CheckKind, str], ...] = (
    ("passes", rf"{_TEXT}\s+(?:passes|succeeds){_TIMES}"),
    ("finds_nothing", rf"{_TEXT}\s+finds nothing{_TIMES}"),
    ("test", rf"the test\s+{_TEXT}\s+passes{_TIMES}"),
    ("human", rf"a human confirms\s+{_TEXT}"),
    (
        "skill",
        rf"the skill\s+{_TEXT}\s+(?:approves|scores\s+[0-9]+(?:\.[0-9]+)?(?:\s+or more)?)"
        r"(?:\s+on the (?:output|(?P<trajectory>trajectory)))?(?:\s+by\s+[0-9]+\s+judges?)?",
    ),
)
_CHECK_HELP = (
    'write "COMMAND" passes [N times], "COMMAND" finds nothing, the test "NAME" passes or '
    'a human confirms "TEXT", with straight double quotes, no " between them, and nothing after'
)

_CONDITIONS: dict[str, Condition] = {
    "it passes and the goal is met": "pass_and_goal",
    "it passes and goal is met": "pass_and_goal",
    "it passes": "pass",
    "it fails": "fail",
    "it breaks": "fail",
    **{f"{lead}{state}": "blocked" for lead in ("", "it is ", "it gets ") for state in ("blocked", "stuck")},
}

_VERBS: dict[str, Verb] = {
    "stop": "stop",
    "reflect": "reflect",
    "plan": "plan",
    "plan again": "plan",
    "replan": "plan",
    "act": "act",
    "act again": "act",
    "observe": "observe",
    "ask a human": "ask_human",
    "ask the human": "ask_human",
    "ask human": "ask_human",
}

_RIGHTS = {
    spelling: right
    for right, spellings in {
        "edit": ("edits", "editing"),
        "migrate": ("migration", "migrations"),
        "push": ("pushes", "pushing"),
        "deploy": ("deploys", "deployment", "deployments"),
        "delete": ("deletes", "deletion", "deletions"),
    }.items()
    for spelling in spellings
}


def parse_count(line: Line, digits: str) -> int:
    significant = digits.lstrip("0") or "0"
    if len(significant) > len(str(MAX_COUNT)) or int(significant) > MAX_COUNT:
        raise line.error(f"this number is above the limit of {MAX_COUNT:,}")
    return int(significant)


def parse_check(line: Line, phrase: str) -> Check:
    check = _known_check(line, phrase)
    if check is None:
        raise line.error(f"{one_line(phrase, 80)!r} is not a check; {_CHECK_HELP}")
    return check


def parse_check_or_command(line: Line, phrase: str) -> Check:
    if not phrase or match_words(r"(?:the test|the skill|a human)\b.*", phrase):
        return parse_check(line, phrase)
    return _known_check(line, phrase) or Check(line.number, "passes", phrase)


def _known_check(line: Line, phrase: str) -> Check | None:
    for kind, pattern in _CHECKS:
        if found := match_words(pattern, phrase):
            parts = found.groupdict()
            if not parts["text"].strip():
                raise line.error("the quotes of this check are empty")
            times = max(1, parse_count(line, parts.get("times") or "1"))
            return Check(line.number, kind, parts["text"], times, lacks_bar=bool(parts.get("trajectory")))
    return None


def parse_condition(line: Line, phrase: str) -> Condition:
    if phrase.lower() not in _CONDITIONS:
        raise line.error(unknown_name("condition", phrase, ["it fails", "it passes", "blocked"]))
    return _CONDITIONS[phrase.lower()]


def parse_actions(line: Line, phrase: str) -> tuple[LoopAction, ...]:
    actions = tuple(_action(line, part) for part in _split(phrase, "then"))
    if not actions:
        raise line.error("an action must follow the colon, such as `reflect, then plan again`")
    return actions


def _action(line: Line, phrase: str) -> LoopAction:
    if verb := _VERBS.get(phrase.lower()):
        return LoopAction(verb)
    if found := match_words(r'stop and warn\s+"([^"]*)"', phrase):
        return LoopAction("stop_warn", found[1])
    if found := match_words(r"reflect on\s+(.+)", phrase):
        return LoopAction("reflect", found[1])
    if match_words(r"stop and warn\b.*", phrase):
        raise line.error('write stop and warn "MESSAGE", with straight double quotes and nothing after')
    known = ["stop", "stop and warn", "reflect", "plan again", "act again", "observe", "ask a human"]
    raise line.error(f"{unknown_name('action', phrase, known)} (a comma or `then` starts a new action)")


def parse_cycle(line: Line, phrase: str) -> tuple[Phase, ...]:
    phases = {str(phase): phase for phase in DEFAULT_CYCLE}
    words = _split(phrase, "then")
    if not words:
        raise line.error("the cycle is empty; write `each cycle: plan, then act, then observe`")
    for word in words:
        if word.lower() not in phases:
            raise line.error(unknown_name("step", word, phases))
    return tuple(phases[word.lower()] for word in words)


def parse_rights(phrase: str) -> list[str]:
    names = (part.lower() for part in _split(phrase, "and|or"))
    return [_RIGHTS.get(name, name) for name in names]


def parse_items(phrase: str) -> list[str]:
    items = (item.strip().removeprefix("and ").strip() for item in phrase.split(","))
    return [item for item in items if item]


def _split(phrase: str, words: str) -> list[str]:
    """Split at commas and at these lower-case words, outside quotes."""
    parts, start = [], 0
    for found in re.finditer(rf'"[^"]*"|(?P<separator>,|(?<![^\s,])(?:{words})(?![^\s,]))', phrase):
        if found["separator"]:
            parts.append(phrase[start : found.start()].strip())
            start = found.end()
    return [part for part in (*parts, phrase[start:].strip()) if part]
