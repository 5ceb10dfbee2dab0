"""What a session is told: the owner's answers, what a halt or a wait has interrupted, and other news."""

from __future__ import annotations

from collections.abc import Sequence

from unspin.engine.observe.own_text import note
from unspin.engine.report.diagnosis import quotation
from unspin.engine.sessions.judge import listed
from unspin.engine.sessions.record import SessionRecord
from unspin.engine.text import counted, joined
from unspin.live import answers, journal, store
from unspin.live.gate import GO_LATE
from unspin.live.session import Session

_RECORDS_READ = 30
_TO_THE_AGENT = "Go by that, and write it into your notes: later sessions will not be told."


def with_a_program_prompt(session: Session, notes: str) -> str:
    state, answered = session.conversation, session.conversation.answered
    answer = owners_answers(session, is_unattended=session.origin.unattended)
    if session.at_gate == GO_LATE:  # The host may have given up on this hook, so it does not count as told.
        state.late_note, state.answered = notes, answered
    return joined(notes, answer)


def news(session: Session) -> str:
    """What the main agent has not been told: halted sub-agents, a warning on its last turn, late notes."""
    if session.at_gate == GO_LATE:
        return ""
    state = session.conversation
    parts = [*state.news, state.turn_warning]
    if state.late_note is not None:
        parts += [state.late_note, owners_answers(session, is_unattended=True)]
    state.news, state.turn_warning, state.late_note = (), "", None
    return "\n".join(filter(None, parts))


def owners_answers(session: Session, *, is_unattended: bool) -> str:
    """The answers that this session has not been told. With a person present, only those to its task."""
    run, state = session.run().record, session.conversation
    fitting = [
        each
        for each in answers.standing(session.database, session.project)
        if (each.number or 0) > state.answered
        and (is_unattended or run.name == each.run or run.task == each.task)
    ]
    if not fitting:
        return ""
    state.answered = fitting[-1].number or 0
    parts = [
        (f"An earlier session asked, quoted: {quotation(each.question, 520)}\n" if each.question else "")
        + f"The owner of this project answers, in their own words:\n{each.text}"
        for each in fitting
    ]
    return note("\n".join([*parts, _TO_THE_AGENT]))


def after_interruption(session: Session) -> str:
    """A note for the first unattended session after one that a halt, a limit or an outage ended."""
    database = session.database
    in_project = "chain IN (SELECT name FROM chains WHERE project = ?) ORDER BY place DESC LIMIT ?"
    last = next(iter(journal.find_entries(database, in_project, session.project, 1)), None)
    if not last or session.paused or session.policy.mode == "log":
        return ""
    is_same_loop = session.chain is not None and last.night == session.chain.record.night
    if reason := store.reason_of_halt(database, last.night, last.record.start or last.time):
        obstacle = f"Before you, unspin halted the work here: {quotation(reason, 300)}"
    elif is_same_loop and last.record.result == "halted":
        obstacle = f"The session before you was ended: {quotation(last.record.why)}"
    elif last.record.was_turned_away and (is_same_loop or session.night):
        obstacle = "A limit or an outage cut off the session before you. Its work may be half done."
    else:
        return ""
    entries = journal.find_entries(database, in_project, session.project, _RECORDS_READ)
    records = [each.record for each in reversed(entries) if each.night == last.night]
    return note(" ".join([obstacle, *_in_the_way(last.record), _done_in(records), "Go on from there."]))


def _in_the_way(last: SessionRecord) -> list[str]:
    facts = {
        "The host's error": last.last_words * bool(last.host_error),
        "It asked": last.question,
        "It was refused": "; ".join(last.refused),
        "This still failed": last.failure,
    }
    return [f"{label}: {quotation(text, 200)}" for label, text in facts.items() if text]


def _done_in(records: Sequence[SessionRecord]) -> str:
    files = list(dict.fromkeys(file for each in reversed(records) for file in each.files))
    commits = [subject for each in records for subject in each.commits]
    done = [f"changed {quotation(listed(files))}"] * bool(files)
    done += [f"committed {quotation(subject, 100)}" for subject in commits[-1:]]
    return f"The latest {counted(len(records), 'session')} {' and '.join(done) or 'changed no file'}."
