"""A parsed file as `loop show` prints it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unspin.engine.secrets import masked
from unspin.engine.text import counted
from unspin.loops.model import HARD_CAP, Check, Loop, LoopAction, LoopFile, LoopRule

_CHECKS = {
    "passes": '"{}" passes',
    "finds_nothing": '"{}" finds nothing',
    "test": 'the test "{}" passes',
    "human": 'a human confirms "{}"',
    "skill": 'the skill "{}" approves',
}
_CONDITIONS = {
    "pass": "when it passes",
    "pass_and_goal": "when it passes",
    "fail": "when it fails",
    "blocked": "when blocked",
}
_LABEL_WIDTH = 15


def outline_json(file: LoopFile) -> dict[str, Any]:
    return {
        "file": file.path,
        "definitions": [definition.kind for definition in file.definitions],
        "beyond_core": sorted({extension.name for extension in file.extensions}),
        "loops": [_loop_json(loop) for loop in file.loops],
    }


def _loop_json(loop: Loop) -> dict[str, Any]:
    guard = loop.stopping_guard or loop.rule("tries")
    return {
        "name": loop.name,
        "pipeline": loop.pipeline,
        "goal": loop.goal,
        "done_when": [
            {"kind": check.kind, "text": check.text, "times": check.times} for check in loop.checks
        ],
        "max_tries": guard.tries if guard else None,
        "warn": guard.warning if guard else None,
        "reflects": loop.reflects,
        "back_edge": loop.has_back_edge,
        "cycle": list(loop.cycle),
        "rules": [{"on": rule.on, "do": [action.verb for action in rule.actions]} for rule in loop.rules],
        "look_at": list(loop.look_at),
        "last_failure": loop.last_failure,
        "allow": loop.allow,
        "ask_before": loop.ask_before,
        "human_plan": loop.human_plan,
        "human_review": loop.human_review,
        "gate": loop.gate,
    }


def outline_text(file: LoopFile) -> str:
    parts = [
        "\n".join([loop.title, *(f"  {label:{_LABEL_WIDTH}} {text}" for label, text in _rows(loop) if text)])
        for loop in file.loops
    ]
    if file.extensions:
        uses = (f"  line {extension.line}: {extension.name}" for extension in file.extensions)
        parts.append("\n".join(["Not supported, so `unspin loop run` refuses this file:", *uses]))
    return masked("\n\n".join(parts)) or "The file defines no loop or pipeline."


def describe_check(check: Check) -> str:
    return _CHECKS[check.kind].format(check.text) + (f" {check.times} times" if check.times > 1 else "")


def _rows(loop: Loop) -> Iterator[tuple[str, str]]:
    yield "goal", loop.goal
    for check in loop.checks:
        yield "done when", describe_check(check)
    yield "look at", ", ".join(loop.look_at)
    yield "each cycle", ", ".join(loop.cycle)
    yield "allow", ", ".join(loop.allow)
    yield "ask before", ", ".join(loop.ask_before)
    yield "a human", f"approves before {loop.gate}" if loop.gate else ""
    yield "a human", "approves the plan first" if loop.human_plan else ""
    yield "a human", "reviews before stopping" if loop.human_review else ""
    for rule in loop.rules:
        yield _condition(rule), ", then ".join(map(_action, rule.actions))
    capped = " (the hard cap)" if loop.ceiling == HARD_CAP else ""
    yield "at most", counted(loop.ceiling, "try", "tries") + capped


def _condition(rule: LoopRule) -> str:
    return f"after {rule.tries} tries" if rule.on == "tries" else _CONDITIONS[rule.on]


def _action(action: LoopAction) -> str:
    if action.verb == "stop_warn":
        return f'stop and warn "{action.text}"'
    if action.verb == "ask_human":
        return "ask a human"
    return f"reflect on {action.text}" if action.text else action.verb
