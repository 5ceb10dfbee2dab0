"""The start and the end of the main agent's turns: who sent a prompt, and whether the agent may stop.

A host's `hook.py` calls these, and puts the `Ruling` in its own words.
"""

from __future__ import annotations

import os
import time
from typing import Literal, NamedTuple

from unspin.engine.observe.writes import is_notes
from unspin.engine.secrets import excerpt
from unspin.live import store
from unspin.live.chain import LiveChain
from unspin.live.run import task_of
from unspin.live.session import Session, digest
from unspin.live.watch import CHAIN, COUNTS, ONE_SESSION, inherited_tags
from unspin.live.work_tree import WorkTree

_COPY_SECONDS = 10
_REFUSED = "unspin refused this prompt:"

Sender = Literal["person", "program", "schedule"]


class Ruling(NamedTuple):
    stop: str = ""
    """The prompt must not reach the model, or the turn must not go on. The text is for the person."""
    tell: str = ""
    """For the model: to be added to the prompt, or to send the agent back with."""


def prompted(session: Session, text: str, prompt_id: str = "", sender: Sender = "person") -> Ruling:
    """`person` is for all that the host does not mark otherwise. An outer loop is found out here."""
    if _is_copy_of_prompt(session, f"{prompt_id} {text}"):
        return Ruling()
    is_new_process = not session.notes.get("_in_process")
    session.notes["_in_process"] = True
    for stale in ("_turn_warning", "_last_words"):
        session.notes.pop(stale, None)
    if sender != "person":
        return _continued(session, text, scheduled=sender == "schedule")
    tags = [tag for tag in inherited_tags().split() if COUNTS not in tag]
    if tags and CHAIN in tags[-1] and session.origin.unattended:
        return _under_supervise(session, text, tags[-1])
    if not tags and session.origin.unattended and is_new_process:
        return _with_hooks_alone(session, text)
    if not tags and (chain := LiveChain.open_in(session.database, session.project, "")):
        chain.close()
    session.enter(None)
    session.person_spoke(text)
    return Ruling()


def turn_ended(session: Session, words: str, *, error: bool = False, can_send_back: bool = True) -> Ruling:
    """`words` are the agent's last, or those of the `error` on which the host gave up."""
    run = session.run()
    if _is_copy_of_ending(session, words):
        return Ruling()
    session.notes.pop("_last_words", None)
    if session.paused or run.halted:
        run.settle()
        return Ruling(stop=run.stop_reason() if run.halted else "")
    if can_send_back and not error and (message := run.send_back()):
        return Ruling(tell=message)
    chain, changed = session.chain, None
    if chain and chain.record.latest != run.name:
        if not chain.record.tags:  # Sessions that run side by side are no loop.
            chain.close()
    elif chain:
        changed = _work_tree(session, chain).changed_in_session(session.files)
        chain.state["witnessed"] = True
    verdict = run.turn_ended(words, error=error, changed=changed)
    if chain and not (error or run.fruitless or run.halted):
        chain.recover()
    if verdict.action == "warn":
        session.notes["_turn_warning"] = verdict.message
    return Ruling(stop=run.stop_reason() if run.halted else "")


def turn_suspended(session: Session, words: str) -> None:
    """The agent stops to wait for work in the background. That is the turn's end only if nothing follows."""
    session.notes["_last_words"] = excerpt(words, 2000)


def exited(session: Session, error: str = "") -> None:
    """The host's process ends, so the same prompt in a new one is an outer loop's.

    `error` is for a host that fires no hook when it gives up on its model.
    """
    run, words = session.run(), error or session.notes.get("_last_words")
    if not session.notes.pop("_in_process", None) and not run.record.steps:
        return
    if words and not run.record.ending:
        turn_ended(session, words, error=bool(error), can_send_back=False)
        run.notices.clear()  # Nobody is there to read them.
    session.notes.pop("_prompt", None)
    if run.record.task or run.record.steps:
        run.settle()


def _continued(session: Session, text: str, *, scheduled: bool = False) -> Ruling:
    run = session.run()
    if not run.halted:
        run.program_spoke(text, scheduled=scheduled)
    return Ruling(stop=run.stop_reason()) if run.halted else Ruling(tell=run.handover())


def _under_supervise(session: Session, text: str, tag: str) -> Ruling:
    chain, job = LiveChain.open_in(session.database, session.project, tag), digest(text)
    if not session.watched:
        # It looks like an agent that another started. But so does the session after one that was killed.
        if ONE_SESSION in tag or not chain or chain.state.get("job") != job:
            session.person_spoke(text)
            return Ruling()
        session.run().note(tags=inherited_tags())
    if chain is None:
        return _begin(session, text, job, tag)
    most = os.environ.get("UNSPIN_MAX_SESSIONS", "")
    if most.isdecimal() and chain.record.sessions >= int(most):
        session.run().note(task=task_of(text))
        chain.record = chain.record._replace(sessions=chain.record.sessions + 1)
        chain.save()
        return Ruling(stop=f"{_REFUSED} the run has had its {most} sessions (--max-sessions).")
    _catch_up(session, chain)
    chain.state["job"] = job
    return _refused(session, chain) if chain.record.halted else _join(session, chain, text)


def _with_hooks_alone(session: Session, text: str) -> Ruling:
    chain, job = (
        LiveChain.open_in(session.database, session.project, ""),
        digest(f"{session.origin.folder} {text}"),
    )
    if chain is None:
        return _begin(session, text, job)
    is_close = chain.is_followed_closely(session.now, session.policy.chain_minutes * 60)
    has_changed = _catch_up(session, chain)
    is_lifted = session.paused or session.policy.mode != "enforce" or has_changed
    if chain.state.get("job") != job or not is_close or (chain.record.halted and is_lifted):
        tree = chain.state["tree"]
        chain.close()
        return _begin(session, text, job, tree=tree)
    if chain.record.halted and not chain.is_probe_due(session.now):
        return _refused(session, chain)
    return _join(session, chain, text)


def _begin(session: Session, text: str, job: str, tag: str = "", tree: object = None) -> Ruling:
    session.person_spoke(text)
    run, now = session.run(), session.now
    name = digest(f"{run.name} {now}")
    chain = LiveChain(
        session.database,
        store.ChainRecord(name, session.host, session.project, tag, run.record.task, now, now),
    )
    chain.state.update(job=job, tree=tree or {})
    if tree is None:
        _work_tree(session, chain).changed_between_sessions(session.files)
    session.enter(chain)
    # A person gave the order, but nobody reads the answer: this session counts like those that follow.
    return _continued(session, text)


def _join(session: Session, chain: LiveChain, text: str) -> Ruling:
    session.follow_on(chain, chain.state.pop("changed", None))
    chain.state["witnessed"] = False
    return _continued(session, text)


def _refused(session: Session, chain: LiveChain) -> Ruling:
    # A loop whose prompts are refused spins fast, and must not fill the database.
    if (earlier := chain.state.get("refused")) and earlier != chain.record.latest:
        store.delete_run(session.database, earlier)
    chain.state["refused"] = session.run().name
    chain.record = chain.record._replace(updated=session.now)
    chain.save()
    lines = [f"{_REFUSED} it belongs to a loop that was halted."]
    if report := store.latest_halt(session.database, chain.record.latest):
        lines += [report.reason, f"Needed from you: {report.needed}"]
    if chain.record.probe_at:
        when = time.strftime("%H:%M", time.localtime(chain.record.probe_at))
        lines.append(
            "Another prompt, a change to the project's files or `unspin allow` lifts the halt. "
            f"Otherwise one session is let through at {when}."
        )
    return Ruling(stop="\n".join([*lines, f"Full report: unspin report {chain.record.latest}"]))


def _is_copy_of_prompt(session: Session, token: str) -> bool:
    """Each installed hook brings every event. Prompts show how many there are."""
    mark, notes = digest(f"{token} {session.run().record.steps}"), session.notes
    last, when, hooks = notes.get("_prompt", ("", 0.0, 1))
    is_copy = mark == last and session.now - when < _COPY_SECONDS and "_ending" not in notes
    notes["_prompt"] = [mark, session.now, hooks + 1 if is_copy else 1]
    notes.pop("_ending", None)
    return bool(is_copy)


def _is_copy_of_ending(session: Session, words: str) -> bool:
    """Endings have no id, and a stuck agent repeats them to the letter. So the hooks are counted."""
    mark, notes = digest(f"{words} {session.run().record.steps}"), session.notes
    last, brought = notes.get("_ending", ("", 0))
    is_copy = mark == last and brought < notes.get("_prompt", [1])[-1]
    notes["_ending"] = [mark, brought + 1 if is_copy else 1]
    return bool(is_copy)


def _catch_up(session: Session, chain: LiveChain) -> bool:
    """Look at the work tree. Whether someone other than the loop has changed it since the last session."""
    tree = _work_tree(session, chain)
    if not chain.state.get("witnessed"):  # No hook fired at the end of that session's turn.
        changed = tree.changed_in_session(session.files, ended=chain.record.updated)
        chain.state.update(changed=changed, witnessed=True)
    return tree.changed_between_sessions(session.files)


def _work_tree(session: Session, chain: LiveChain) -> WorkTree:
    return WorkTree(chain.state.setdefault("tree", {}), lambda path: is_notes(path, session.policy))
