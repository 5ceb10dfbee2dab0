"""What can be read from one step alone, before it is compared with any other."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.events import Outcome, Step
from unspin.engine.observe.calls import Call, call_of
from unspin.engine.observe.fingerprints import Lines, fingerprint_of, lines_of_failure, lines_of_success
from unspin.engine.observe.obstacles import challenge_in, gate_in, marks_of_obstacle, refusal_in
from unspin.engine.observe.outcomes import has_failed, is_running
from unspin.engine.observe.transport import classify_failure
from unspin.engine.observe.wrappers import Result, result_of

_FAULT_TAIL = 1200


class Observation(NamedTuple):
    call: Call
    result: Result
    outcome: Outcome
    failed: bool
    """Whether the outcome is `failure` or `blocked`."""
    fingerprint: int
    lines: Lines
    plain: bytes | None
    """The text without its noise, from which its shape is taken."""
    obstacle: str = ""
    """Why the outcome is `blocked`: `permission`, `challenge`, a gate, or the kind of a transport fault."""
    obstacle_line: str = ""

    @property
    def may_pass(self) -> bool:
        """Whether the failure may go away by itself, as a timeout does."""
        return self.obstacle in ("passing", "unreachable")

    def obstacle_marks(self) -> list[int]:
        return marks_of_obstacle(self.call, self.result.text, self.obstacle, self.obstacle_line)


def observe(step: Step, call: Call | None = None) -> Observation:
    call = call or call_of(step.tool, step.input)
    result = result_of(step.output)
    running = not step.error and is_running(step, call, result)
    challenge = challenge_in(result.text) if _may_show_a_page(call) else ""
    if not challenge and (running or not has_failed(step, call, result)):
        lines, plain = lines_of_success(call, result.text)
        return Observation(
            call, result, "waiting" if running else "success", False, fingerprint_of(lines), lines, plain
        )
    core, lines, plain = lines_of_failure(call, result.text)
    # Failures that print nothing still differ from successes that print nothing.
    fingerprint = fingerprint_of(core or lines) + 1
    obstacle, line = ("challenge", challenge) if challenge else _obstacle(call, result.text)
    return Observation(
        call, result, "blocked" if obstacle else "failure", True, fingerprint, lines, plain, obstacle, line
    )


def _may_show_a_page(call: Call) -> bool:
    return call.kind in ("act", "nudge", "poll", "read") and not call.command and not call.path


def _obstacle(call: Call, text: str) -> tuple[str, str]:
    if gate := gate_in(call, text):
        return gate
    if call.kind == "edit" and not call.command:
        # The rest quotes the file, which may hold words such as "permission denied".
        text = text[:_FAULT_TAIL].partition("\n")[0]
    elif fault := classify_failure(text[-_FAULT_TAIL:]):
        return fault.kind, fault.line
    line = refusal_in(text)
    return "permission" if line else "", line
