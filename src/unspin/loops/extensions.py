"""The `.loop` constructs that unspin does not run. They parse, so that `lint` and `run` can name them."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from unspin.engine.text import one_line
from unspin.loops.lines import Line, take_block
from unspin.loops.model import Extension


class Form(NamedTuple):
    name: str
    pattern: str
    block: str = ""
    """The pattern of each line beneath it, if it heads a block."""


_QUOTED = r'\s+"[^"]+"'
_GIT = Form(
    "git",
    "git:?",
    rf"work in place|work (?:on a branch|in a worktree)(?:{_QUOTED})?|commit\b.*|do not (?:commit|push)"
    r"|push(?: when done)?|open a (?:pull request|pr)",
)
_MODELS = Form("models", r"models:.+")

TOP_FORMS = (
    _GIT,
    _MODELS,
    Form("rigor", r"rigor:\s*(?P<value>vibe coding|structured ai-assisted|agentic engineering)"),
    Form("mode", r"mode:\s*(?P<value>conductor|orchestrator)"),
    Form("use-method", r"use\s.+"),
    Form("target", r"target:.+"),
    Form("observe", "observe:?", r"(?:trace|meter)\b.*|stop and warn if cost exceeds\s.+"),
    Form("sandbox", "sandbox:?", ".+"),
    Form("schedule", r"schedule:.+"),
    Form("notify", r"notify:.+"),
    Form("runner", r"(?:run with|runner)\s.+"),
    Form("runs-as", r"runs as:.+"),
    Form("live", r"live\s*=\s*(?:true|false)"),
)

BODY_FORMS = (
    _GIT,
    _MODELS,
    Form("also", r"also(?: do)?:.+"),
    Form("use-skills", r"use skills?:.+"),
    Form("use-tools", rf"use tools from(?: the)?{_QUOTED}(?:\s+server)?"),
    Form("remember", rf"(?:remember|keep a memory) in{_QUOTED}"),
    Form("plan-from", rf"plan from{_QUOTED}"),
    Form("knowledge", r"knowledge:.+"),
    Form("examples", r"examples?:.+"),
    Form("hooks", "hooks:?", r"(?:before each cycle|after (?:plan|act|observe)|on (?:commit|push|stop)):.+"),
)

_FOR_EACH = rf"(?:then\s+)?for each\s+\S+\s+in{_QUOTED}:?"
_FLOW_STEP = rf"(?:then\s+)?run{_QUOTED}(?:\s+with the result of\s.+)?:?|a human approves\s.+|{_FOR_EACH}"


def take_extension(line: Line, following: deque[Line], forms: tuple[Form, ...]) -> Extension | None:
    """The construct that `line` starts, if any. Its block is removed from `following`."""
    for form in forms:
        if found := line.match(form.pattern):
            if form.block:
                _check_block(take_block(following, line), form.block, form.name)
            return Extension(line.number, form.name, found.groupdict().get("value", "").lower())
    return None


def flow_extensions(header: Line, steps: deque[Line]) -> list[Extension]:
    if not steps:
        raise header.error('this flow is empty; indent a `run "FILE"` line beneath it')
    _check_block(steps, _FLOW_STEP, "flow")
    repeated = [Extension(step.number, "for-each") for step in steps if step.match(_FOR_EACH)]
    return [Extension(header.number, "flow"), *repeated]


def _check_block(block: deque[Line], pattern: str, name: str) -> None:
    for line in block:
        if not line.match(pattern):
            raise line.error(f"{one_line(line.text, 80)!r} does not belong in the `{name}` block above it")
