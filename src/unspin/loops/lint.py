"""What is likely to go wrong in a `.loop` file. Nothing is run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.loops.model import HARD_CAP, Loop, LoopFile, LoopRule

MANY_TRIES = 10

_BUDGET_ADVICE = "3 or 4 suits a costly check, 8 to 10 a cheap one"
_ADD_GUARD = 'add `after N tries: stop and warn "LIKELY CAUSE"`'

# A warning made of these words alone would fit any loop.
_FILLER = re.compile(
    r"a|abort\w*|after|again|an|and|attempts?|attention|broken?|can'?t|cannot|check\w*|could(n'?t)?|did(n'?t)?"
    r"|does(n'?t)?|done|errors?|exceeded|fail\w*|fix\w*|gave|giv(e|ing)|going|halt\w*|help|here|human|investigate"
    r"|is|issues?|it|it's|keeps?|limit|look|loop\w*|many|max(imum)?|me|message|needed|needs?|no|not|of|on|oops"
    r"|out|pass\w*|please|problems?|progress|reached|red|retries|something|still|stop\w*|stuck|tbd|tests?|the"
    r"|this|thrash\w*|to|todo|too|tries|up|warn\w*|went|work\w*|wrong|x+|\d+"
)
# The last command of the line sets its exit code.
_ENDS_IN_GREP = re.compile(r"(?:^|&&|;|(?<!\|)\|)\s*+(?:git grep|[ef]?grep|rg)\b[^|;&]*+$")
# `check:` takes whatever is not exactly a check for a command.
_ALMOST_A_CHECK = re.compile(
    r"""(?i)["'\u2018\u201c].*["'\u2019\u201d]\s++(?:passes|succeeds|finds nothing)\b[\w\s.]*+"""
)
_SINGLE_QUOTED = re.compile(r"'[^']*+'")
_NEGATED = re.compile(r"(?:^|[;&])\s*+!\s")


class Mistake(NamedTuple):
    line: int
    code: str
    message: str


def lint(file: LoopFile) -> list[Mistake]:
    findings = list(_of_file(file))
    for loop in file.loops:
        for find in (_of_checks, _of_commands, _of_retries, _of_guards, _of_rules, _of_rights, _of_cuts):
            findings += find(loop)
    return sorted(findings, key=lambda finding: finding.line)


def _of_file(file: LoopFile) -> Iterator[Mistake]:
    if not file.definitions and not file.extensions:
        yield Mistake(1, "no-loop", "the file defines no loop or pipeline")
    for use in file.extensions:
        yield Mistake(use.line, "not-supported", f"`{use.name}` is not supported, so `run` refuses the file")
    settings = {extension.name: extension for extension in file.extensions}
    rigor, mode = settings.get("rigor"), settings.get("mode")
    if rigor and mode and (rigor.value, mode.value) == ("vibe coding", "orchestrator"):
        yield Mistake(mode.line, "vibe-unattended", "`vibe coding` has no safeguards for an unattended run")


def _of_checks(loop: Loop) -> Iterator[Mistake]:
    if not loop.checks and not loop.human_review:
        yield Mistake(
            loop.line, "no-check", 'nothing shows that the goal is met; add `done when "COMMAND" passes`'
        )
    if loop.checks and "observe" not in loop.cycle:
        yield Mistake(loop.line, "no-observe", "the cycle has no `observe`, the step that runs the checks")
    by_skill = [check.kind == "skill" for check in loop.checks]
    if loop.rigorous and by_skill and not any(by_skill):
        yield Mistake(loop.line, "no-eval", "this rigor asks for a skill check beside the tests")
    if loop.rigorous and by_skill and all(by_skill):
        yield Mistake(loop.line, "no-test", "this rigor asks for a test beside the skill checks")
    for check in loop.checks:
        if check.lacks_bar:
            yield Mistake(check.line, "no-bar", "a check on the trajectory needs `the bar: TEXT` beneath it")


def _of_commands(loop: Loop) -> Iterator[Mistake]:
    guarded = bool(loop.guards)
    for check in loop.checks:
        if check.times > 1 and not guarded:
            yield Mistake(
                check.line,
                "times-is-no-ceiling",
                f"`{check.times} times` reruns the check in each try, and sets no limit; {_ADD_GUARD}",
            )
        if _ALMOST_A_CHECK.fullmatch(check.text):
            yield Mistake(
                check.line,
                "check-as-command",
                'all of this is run as a command; write "COMMAND" passes [N times], with straight quotes',
            )
        command = _SINGLE_QUOTED.sub("", check.text)
        if check.kind == "finds_nothing" and _ENDS_IN_GREP.search(command) and not _NEGATED.search(command):
            yield Mistake(
                check.line,
                "grep-finds-nothing",
                "grep exits 1 when it finds nothing, so this can never pass; start the command with `! `",
            )


def _of_retries(loop: Loop) -> Iterator[Mistake]:
    if loop.guards:
        return
    on_failure = loop.rule("fail")
    if loop.has_back_edge:
        yield Mistake(
            loop.line, "no-guard", f"`when it fails` goes round up to {HARD_CAP} times; {_ADD_GUARD}"
        )
    elif any(check.kind != "human" for check in loop.checks) and not (on_failure and on_failure.stops):
        yield Mistake(
            loop.line, "implicit-retry", f"a failing check is tried up to {HARD_CAP} times; {_ADD_GUARD}"
        )


def _of_guards(loop: Loop) -> Iterator[Mistake]:
    guards = [guard for guard in loop.guards if not guard.implied]
    for guard in guards:
        yield from _of_count(guard)
        yield from _of_warning(guard)
    if guards and guards[-1].line != loop.last_line:
        yield Mistake(guards[-1].line, "guard-not-last", "put the guard on the last line, where readers look")
    if guards and not loop.stopping_guard:
        yield Mistake(
            guards[-1].line, "guard-never-stops", f"without `stop`, the loop can go on to {HARD_CAP} tries"
        )


def _of_count(guard: LoopRule) -> Iterator[Mistake]:
    if guard.tries == 0:
        yield Mistake(guard.line, "zero-tries", f"0 leaves no try at all; {_BUDGET_ADVICE}")
    elif guard.tries >= HARD_CAP:
        yield Mistake(
            guard.line, "guard-at-cap", f"every loop ends at {HARD_CAP} tries anyway; {_BUDGET_ADVICE}"
        )
    elif guard.tries > MANY_TRIES:
        yield Mistake(guard.line, "many-tries", f"{guard.tries} tries is a lot; {_BUDGET_ADVICE}")


def _of_warning(guard: LoopRule) -> Iterator[Mistake]:
    if not guard.stops:
        return
    words = re.findall(r"[\w']+", (guard.warning or "").lower())
    if not words:
        yield Mistake(
            guard.line, "empty-message", 'say what is stuck and why: `stop and warn "LIKELY CAUSE"`'
        )
    elif all(_FILLER.fullmatch(word) for word in words):
        yield Mistake(guard.line, "generic-message", "this would fit any loop; say what is stuck and why")


def _of_rules(loop: Loop) -> Iterator[Mistake]:
    first_lines: dict[str, int] = {}
    plans = "plan" in loop.cycle
    for rule in loop.rules:
        if rule.on == "tries" or rule.implied:
            continue
        first = first_lines.setdefault(rule.on.removesuffix("_and_goal"), rule.line)
        if first != rule.line:
            yield Mistake(rule.line, "unused-rule", f"never applies: line {first} has the same condition")
        elif rule.on == "fail" and rule.does("stop"):
            yield Mistake(
                rule.line, "bare-stop", 'stops without a word; write `stop and warn "LIKELY CAUSE"`'
            )
        elif rule.on in ("pass", "pass_and_goal") and not rule.stops:
            yield Mistake(
                rule.line, "pass-never-stops", "without `stop`, a loop that passes goes round again"
            )
        elif rule.does("reflect") and not plans:
            yield Mistake(rule.line, "reflect-without-plan", "the cycle has no `plan` to use the reflection")


def _of_rights(loop: Loop) -> Iterator[Mistake]:
    for line in loop.idle_allow_lines:
        yield Mistake(line, "idle-allow", "this grants nothing; write it like `allow pushes automatically`")


def _of_cuts(loop: Loop) -> Iterator[Mistake]:
    for cut in loop.cuts:
        lost = f"`#` starts a comment, which cuts off `{one_line(excerpt(cut.lost, 200), 200)}`"
        if cut.in_command:
            yield Mistake(cut.line, "cut-command", f'{lost}; write `done when "COMMAND" passes`')
        else:
            yield Mistake(cut.line, "cut-text", f"{lost}; put it in double quotes, or a space on both sides")
