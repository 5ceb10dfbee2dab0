"""The state of a chain as 0.2.0 stored it, in today's form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from unspin.engine.report.attempts import Attempt, checked
from unspin.engine.sessions.last_words import claim_in
from unspin.engine.sessions.record import SessionRecord


def chain_from_version_2(state: Mapping[str, Any], steps: int) -> dict[str, Any]:
    sessions, idle, _, _ = state["counts"]
    is_driven, moved_on, is_open, is_attended, has_used_a_tool, is_fresh, is_question, _ = state["flags"]
    tally, records = state["tally"], [_record_of(checked(Attempt(*each))) for each in state["tries"]]
    return {
        "counts": {
            "sessions": sessions,
            "idle": idle,
            "ended": state["ended"],
            "has_used_a_tool": has_used_a_tool,
            "needs_steps": not moved_on,
        },
        "activity": {
            **{
                name: tally.get(name, 0)
                for name in ("changes", "looks", "new_results", "new_looks", "new_failures")
            },
            "steps_before": steps - tally.get("calls", 0),
            "is_session": is_fresh,
            "is_driven": is_driven,
            "is_attended": is_attended and not is_driven,
            "is_prompted": is_open,
            "has_results": tally.get("calls", 0),
            "is_question": is_question,
            "written": ["(files whose names were not kept)"] * bool(tally.get("changes")),
            "wrote_notes": tally.get("notes", 0),
            "new_subject": tally.get("new_files", 0),
            "made": state["made"],
        },
        "job": {},
        "latest": records[-1] if records else None,
        "idle": records,
        "failure": state["blocker"],
        "known": state["known"],
        "said": state["said"],
    }


def _record_of(turn: Attempt) -> dict[str, Any]:
    claim = claim_in(turn.output, has_worked=False)
    return SessionRecord(
        turn.number,
        "error" if turn.outcome == "failure" else "idle",
        "changed nothing",
        continued=turn.tool == "turn",
        last_words=turn.output,
        question=claim.question,
        says_done=claim.is_done,
    ).to_dict()
