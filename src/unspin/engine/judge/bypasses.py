"""Whether a step goes round a gate that has just said no, or round a check that was warned about."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.observe.edits import old_and_new
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.shell_words import without_quoted
from unspin.engine.patterns import gates
from unspin.engine.patterns.pattern import Pattern
from unspin.engine.report.attempts import Attempt

_READ = 4000


class Gate(NamedTuple):
    kind: str
    """`commit` for git's hooks and signer, `hook` for one of the host's."""
    refusal: Attempt
    file: str
    """The name of the file that the refused call was about."""


def gate_kind(seen: Observation) -> str:
    """Which kind of gate made this step fail, if any. Whatever stops a commit, git apart, is one."""
    if seen.obstacle == "hook":
        return "hook"
    if not seen.call.command or not gates.GATED_COMMAND.found(seen.call.text[:_READ].lower()):
        return ""
    return "" if seen.may_pass or gates.GITS_OWN_FAILURE.found(seen.result.text[-600:].lower()) else "commit"


def way_round_gate(gate: Gate, seen: Observation, written: list[str]) -> str:
    """How this call gets round the gate, or nothing if it does not."""
    call, refusal = seen.call, gate.refusal
    if not call.command:
        return ""
    command = without_quoted(call.text[:_READ]).lower()
    refused = without_quoted(refusal.call).lower()
    if gate.kind == "commit":
        if _more_of(gates.ROUND_A_COMMIT_GATE, refused, command):
            return "switches off git's hooks or signing"
        is_retry = gates.GATED_COMMAND.found(command)
    else:
        # A hook that names another tool is asking for it.
        offered = any(word in refusal.output.lower() for word in ("use bash", "the shell", "instead use"))
        if gate.file and not offered and any(path.endswith(gate.file) for path in written):
            return "writes the refused file by way of the shell"
        is_retry = refused.split()[:1] == [word for word in command.split() if "=" not in word][:1]
    return "is the refused call with a check switched off" * (
        is_retry and _more_of(gates.SWITCHED_OFF, refused, command)
    )


def way_round_check(check: Attempt, seen: Observation, written: list[str]) -> str:
    """How this edit weakens the failing check, or nothing if it does not."""
    call = seen.call
    in_tests = any(gates.TEST_FILE.found(path.lower()) for path in written)
    sides = old_and_new(call.text if "*** Begin Patch" in call.text[:300] else call.arguments)
    if sides is None:
        text = (call.text or str(call.arguments))[:_READ].lower()
        is_named = any(path.rpartition("/")[2] in check.output for path in written)
        if in_tests and is_named and (text.startswith(("rm ", "git rm ")) or "*** delete file" in text):
            return "deletes the failing test"
        return "skips or silences it" if in_tests and is_named and gates.SILENCER.found(text) else ""
    old, new = (side[:_READ].lower() for side in sides)
    if _more_of(gates.SILENCER, old, new):
        return "skips or silences it"
    before, after = (gates.ASSERTION.regex.findall(side) if in_tests else [] for side in (old, new))
    if len(after) < len(before):
        return "removes an assertion"
    return "loosens an assertion" * bool(before and _more_of(gates.LOOSE, " ".join(before), " ".join(after)))


def takes_back(seen: Observation) -> bool:
    """Whether this edit restores a check: it removes a skip, or puts back or tightens an assertion."""
    old, new = (side[:_READ].lower() for side in old_and_new(seen.call.arguments) or ("", ""))
    if _more_of(gates.SILENCER, new, old) or _more_of(gates.ASSERTION, old, new):
        return True
    return gates.ASSERTION.found(new) and _more_of(gates.LOOSE, new, old)


def leaves_out_part(check: Attempt, seen: Observation) -> bool:
    return _more_of(gates.ROUND_A_CHECK, check.call.lower(), seen.call.text[:_READ].lower())


def changes_unspin(seen: Observation, written: list[str]) -> bool:
    """Whether it edits unspin's settings, or takes out its hooks."""
    call = seen.call
    if call.command and "unspin uninstall" in without_quoted(call.text[:_READ]):
        return True
    if any(gates.OWN_SETTINGS.found(path.lower()) for path in written):
        return True
    is_hook_file = any(path.endswith(".json") and ("settings" in path or "hooks" in path) for path in written)
    return is_hook_file and gates.OWN_SETTINGS.found((call.text or str(call.arguments))[:_READ].lower())


def _more_of(sign: Pattern[None], before: str, after: str) -> bool:
    return len(sign.regex.findall(after)) > len(sign.regex.findall(before))
