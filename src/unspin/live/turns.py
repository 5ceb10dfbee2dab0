"""The start and the end of the main agent's turns: who sent a prompt, and whether the agent may stop.

A host's `hook.py` calls these, and puts the `Ruling` in its own words.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from unspin.engine.events import HostError
from unspin.engine.secrets import excerpt
from unspin.engine.text import joined
from unspin.live import briefing, joining
from unspin.live.chain import LiveChain
from unspin.live.session import Session, digest

_COPY_SECONDS = 10

Sender = Literal["person", "program", "schedule"]


class Ruling(NamedTuple):
    stop: str = ""
    """The prompt must not reach the model, or the turn must not go on. The text is for the person."""
    tell: str = ""
    """For the model: to be added to the prompt, or to send the agent back with."""


def prompted(session: Session, text: str, prompt_id: str = "", sender: Sender = "person") -> Ruling:
    """Handle a prompt, and find out if a loop sent it. `sender` is `person` unless the host marks it."""
    if _is_copy_of_prompt(session, f"{prompt_id} {text}"):
        return Ruling()
    state, watchers, run = session.conversation, session.watchers, session.run()
    if run.shut_out:
        return Ruling(stop=f"{joining.REFUSED} {run.shut_out}")
    is_new_process, state.is_attended = not state.in_process, not session.origin.unattended
    state.in_process, state.turn_warning, state.last_words, state.late_note = True, "", "", None
    refusal = None
    if sender != "person":
        return _continued(session, text, scheduled=sender == "schedule")
    if watchers.night and session.origin.unattended:
        if session.night and not (is_new_process or run.is_in_turn):  # The same process was woken.
            return _continued(session, text)
        refusal = joining.under_supervise(session, text)
    elif not watchers.tags and session.origin.unattended and is_new_process:
        refusal = joining.with_hooks_alone(session, text)
    elif not watchers.tags:
        for chain in LiveChain.open_in(session.database, session.project):
            chain.close()
    if refusal is None:
        session.enter(None)
        session.person_prompted(text)
        return Ruling(tell=briefing.owners_answers(session, is_unattended=False))
    # A person may have given the order, but nobody reads the answer: the first session counts like the rest.
    return (
        Ruling(stop=refusal) if refusal else _continued(session, text, briefing.after_interruption(session))
    )


def turn_failed(session: Session, error: HostError) -> Ruling:
    """The host has given up on its model."""
    return turn_ended(session, error.words, error=error, can_send_back=False)


def turn_ended(
    session: Session, words: str, *, error: HostError | None = None, can_send_back: bool = True
) -> Ruling:
    """Handle the end of a turn. `words` are the agent's last message."""
    run, chain, tree = session.run(), session.chain, None
    if _is_copy_of_ending(session, words):
        return Ruling()
    session.conversation.last_words = ""
    if run.halted and not run.awaits_its_end:
        run.settle()
        return Ruling(stop=run.stop_reason())
    if can_send_back and not session.paused and (message := run.send_back()):
        return Ruling(tell=message)
    if chain and chain.record.open and chain.record.latest == run.name:
        tree = chain.tree.in_session(session.take_look(), session.policy)
    elif chain and chain.record.open and not chain.record.tags:  # Sessions that run side by side are no loop.
        chain.close()
    verdict = run.turn_ended(words, error=error, tree=tree)
    session.keep_records()
    is_in_doubt = run.reviewed and run.reviewed.reviewing.subject  # A trial session may yet be found wanting.
    if chain and not (error or run.idle or run.halted or is_in_doubt):
        chain.state.probes = None
    session.pass_on(verdict, run)
    return Ruling(stop=run.stop_reason() if run.halted else "")


def turn_suspended(session: Session, words: str) -> None:
    """The agent stops to wait for work in the background. That is the turn's end only if nothing follows."""
    session.conversation.last_words = excerpt(words, 2000)


def exited(session: Session, error: HostError | None = None) -> None:
    """The host's process ends, so the same prompt in a new one is an outer loop's.

    `error` is for a host that fires no hook when it gives up on its model.
    """
    run, state = session.run(), session.conversation
    was_in_process, state.in_process = state.in_process, False
    if not was_in_process and not run.record.steps:
        return
    # A turn that a stop hook began has no prompt, and may have failed before its first call.
    is_unreported = not run.record.ending or (run.chain.latest and not run.chain.latest.host_error)
    if error and is_unreported:
        turn_failed(session, error)
    elif state.last_words and not run.record.ending:
        turn_ended(session, state.last_words, can_send_back=False)
    run.notices.clear()  # Nobody is there to read them.
    state.prompt = None
    if run.record.task or run.record.steps:
        run.settle()


def _continued(session: Session, text: str, note: str = "", *, scheduled: bool = False) -> Ruling:
    run = session.run()
    session.pass_on(run.heed_review(), run)
    if not run.halted:
        run.program_prompted(text, scheduled=scheduled)
    if run.halted:
        return Ruling(stop=run.stop_reason())
    return Ruling(tell=briefing.with_a_program_prompt(session, joined(note, run.handover())))


def _is_copy_of_prompt(session: Session, token: str) -> bool:
    """Whether another installed hook has reported this prompt. It also counts how many hooks there are."""
    mark, state = digest(f"{token} {session.run().record.steps}"), session.conversation
    last, when, hooks = state.prompt or ("", 0.0, 1)
    is_copy = mark == last and session.now - when < _COPY_SECONDS and not state.ending
    state.prompt, state.ending = (mark, session.now, hooks + 1 if is_copy else 1), None
    return is_copy


def _is_copy_of_ending(session: Session, words: str) -> bool:
    """Whether another hook has reported this ending. It has no id and may recur, so hooks are counted."""
    mark, state = digest(f"{words} {session.run().record.steps}"), session.conversation
    last, brought = state.ending or ("", 0)
    is_copy = mark == last and brought < (state.prompt[-1] if state.prompt else 1)
    state.ending = mark, brought + 1 if is_copy else 1
    return is_copy
