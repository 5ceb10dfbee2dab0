"""A breaker's state as earlier versions stored it, in today's form. Every migration of it is here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from unspin.engine.fields import packed
from unspin.engine.judge.novelty import DIFFERING
from unspin.engine.report.attempts import Attempt, checked
from unspin.engine.secrets.stored import remasked_state
from unspin.engine.sessions.last_words import claim_in
from unspin.engine.sessions.record import SessionRecord

_State = Mapping[str, Any]

_NO_SET = ["", ""]
_RECORD_OF_1 = (
    "number turn key aim fingerprint failure kind outcome finding excuse refused is_shell is_script_rerun"
    " path attempt"
)
_RECORD_OF_2 = f"{_RECORD_OF_1} grade shape weight position is_the_task figures"


def upgraded(state: _State) -> _State:
    """Of version 1, 2 or 3. Damage raises here or when the result is restored."""
    version = state["version"]
    if version < 3:
        state = remasked_state(state)
    if version == 1:
        state = {**state, "history": _history_from_1(state["history"]), "turns": _turns_of_1(state)}
    elif version == 2:
        chain = _chain_from_2(state["turns"]["chain"], int(state["flight"][0]))
        state = {**state, "turns": {**state["turns"], "chain": chain}}
    return _from_3(state)


def _history_from_1(state: _State) -> _State:
    (*counts, job_seen), (stale, polls), (began, time) = state["counts"], state["weights"], state["times"]
    seconds = time - began if polls and time and began else 0
    return {
        **state,
        "counts": counts,
        "weights": [stale, 0],
        "waits": [polls, seconds, time, 0 if state["paused"] else None, job_seen, bool(polls)],
        "likeness": [[0, 0, 0], [], [False, [], []], [[], []], _NO_SET, _NO_SET, [0, 0, 0, False, _NO_SET]],
        "replies": [0, 0, 0, 0, [], []],
    }


def _turns_of_1(state: _State) -> _State:
    """Version 1 knew no turns, so one begins now."""
    activity = {"is_session": True, "steps_before": state["flight"][0]}
    return {
        "chain": {
            "counts": {},
            "activity": activity,
            "job": {},
            "idle": [],
            "known": _NO_SET,
            "said": _NO_SET,
        },
        "standing": {"flags": [False] * 4, "counts": [0, 0]},
        "complaints": [0, 0, False, False],
    }


def _chain_from_2(state: _State, steps: int) -> _State:
    sessions, idle, _, _ = state["counts"]
    is_driven, moved_on, is_open, is_attended, has_used_a_tool, is_fresh, is_question, _ = state["flags"]
    tally, records = state["tally"], [_session_from_2(checked(Attempt(*each))) for each in state["tries"]]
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


def _session_from_2(turn: Attempt) -> _State:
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


def _from_3(state: _State) -> _State:
    """Up to version 3, most values stood in lists. They get their names, of which some are read no more."""
    chain, standing = state["turns"]["chain"], state["turns"]["standing"]
    pending = _named("steps turn batch pending undisturbed", state["flight"])
    return {
        **{key: state[key] for key in ("halted", "started", "report")},
        "session_began": state.get("session_began", 0),
        "pending": {**pending, "undisturbed": _flat(pending["undisturbed"])},
        "history": _history_from_3(state["history"]),
        "chain": {**chain, **_memories(chain, "known said")},
        "standing": {
            **standing,
            **_named("warned was_sent_back is_command edited", standing["flags"]),
            **_named("key progress", standing["counts"]),
        },
        "complaints": _named("count other_messages edited due", state["turns"]["complaints"]),
        "reviewing": state.get("reviewing", {}),
    }


def _history_from_3(state: _State) -> _State:
    novelty = state["novelty"]
    allowance = _named("times left used task", [*state["allowance"], "unknown"][:4])
    return {
        "novelty": {
            **_memories(novelty, "lines marks written results"),
            **_named("last_news last_change last_message last_compaction", novelty["last"]),
            "last_command": novelty.get("last_command", 0),
        },
        "likeness": _likeness_from_3(state["likeness"]),
        "allowance": {**allowance, "used": _flat(allowance["used"])},
        "waits": _named("polls seconds time slept job_seen is_waiting", state["waits"]),
        "replies": _named("explained last_call last_warning covered_at offered covered", state["replies"]),
        "records": list(map(_step_from_3, state["records"])),
        **_named("since without_progress counted_turn", state["counts"]),
        **_named("stale alike", state["weights"]),
    }


def _likeness_from_3(row: Sequence[Any]) -> _State:
    state = _named("last edited lists steps tried pages drafts", row)
    is_survey, *sources = state["lists"]
    drafts = _named("mark least most is_alike words", state["drafts"])
    lists = [[_named("shape marks", source) for source in each] for each in sources]
    return {
        **_named("last_change last_nudge last_setback", state["last"]),
        **_memories(state, "steps tried pages"),
        "edited": packed({int(mark) & 0xFFFFFFFF for mark in state["edited"]}),
        "lists": _named("is_survey messages results", [is_survey, *lists]),
        "drafts": {**drafts, **_memories(drafts, "words")},
    }


def _step_from_3(row: Sequence[Any]) -> _State:
    """Its row grew twice: by the grade, and by the entries for `allow`."""
    layouts = {len(names.split()): names for names in (_RECORD_OF_1, _RECORD_OF_2, f"{_RECORD_OF_2} entries")}
    step = _named(layouts[len(row)], row)
    grade = step.get("grade", "new" if step["finding"] in DIFFERING else "same")
    ungraded = {"grade": grade, "shape": step["fingerprint"], "weight": 1.0, "is_the_task": True}
    return {
        **ungraded,
        **step,
        "failed": step["outcome"] in ("failure", "blocked"),
        "progress": grade == "new",
    }


def _named(names: str, row: Sequence[Any]) -> _State:
    return dict(zip(names.split(), row, strict=True))


def _memories(state: _State, keys: str) -> _State:
    return {key: _named("young old", state[key]) for key in keys.split()}


def _flat(pairs: Sequence[Any]) -> list[Any]:
    mapping = dict(pairs)
    return [*mapping, *mapping.values()]
