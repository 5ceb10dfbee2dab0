"""The prompt of an unattended session: it begins a loop, joins one, or is refused."""

from __future__ import annotations

import time

from unspin.engine.report.report import REVIEW_RULE
from unspin.engine.sessions.grouping import follows
from unspin.live import journal, store
from unspin.live.chain import LiveChain
from unspin.live.gate import WAIT
from unspin.live.run import LiveRun, task_of
from unspin.live.session import Session

REFUSED = "unspin refused this prompt:"


def under_supervise(session: Session, text: str) -> str | None:
    """Why the prompt is refused, or an empty text. None for a session that is not the command's own."""
    chain = next(iter(LiveChain.open_in(session.database, session.project, session.watchers.night)), None)
    if not session.night:
        # It looks like an agent that another started. But so does the session after one that was killed.
        if (
            session.watchers.is_one_session
            or not chain
            or not _has_job(session.latest_of(chain), chain, text)
        ):
            return None
        session.run().note(tags=" ".join(session.watchers.tags))
    if session.at_gate == WAIT:
        return f"{REFUSED} `supervise` is holding or ending the loop. `unspin status` says why."
    if chain:
        _catch_up(session, chain)
    if (most := session.watchers.max_sessions) and (spent := _chain_past_limit(session, chain, most)):
        session.run().note(task=task_of(text))
        spent.record = spent.record._replace(sessions=spent.record.sessions + 1)
        spent.save()
        return f"{REFUSED} the run has had its {most} sessions (--max-sessions)."
    if chain is None:
        return _begin(session, text)
    session.heed_review(chain)
    if chain.record.halted:
        return _refused(session, chain)
    session.follow_on(chain)
    return ""


def with_hooks_alone(session: Session, text: str) -> str:
    """Why the prompt is refused, or an empty text."""
    chain, is_waiting = _loop_of(session, text)
    for other in LiveChain.open_in(session.database, session.project)[is_waiting:]:
        if not chain or other.record.name != chain.record.name:
            other.close()
    if chain is None:
        return _begin(session, text)
    has_changed = _catch_up(session, chain)
    session.heed_review(chain, is_outdated=has_changed)
    if chain.record.halted and (has_changed or session.paused or session.policy.mode != "enforce"):
        chain.close()
        return _begin(session, text)
    if chain.record.halted and not chain.is_trial_due(session.now):
        return _refused(session, chain)
    session.follow_on(chain)
    return ""


def _chain_past_limit(session: Session, chain: LiveChain | None, most: int) -> LiveChain | None:
    """The loop to count this session in if it exceeds `--max-sessions`, or else None.

    The limit covers all loops of the night, since an answer begins a new one.
    """
    database, night = session.database, session.watchers.night
    chains = store.find_chains(database, "night = ?", night)
    if sum(each.sessions for each in chains) - journal.sessions_lost(database, night) < most:
        return None
    if journal.is_over(database, night):  # The person has lifted its halt.
        return None
    return chain or LiveChain(database, chains[0])


def _loop_of(session: Session, text: str) -> tuple[LiveChain | None, bool]:
    """The loop that this prompt continues; if none, also whether the latest loop stays open.

    It does so in case this session only tidies up after it, as a runner's commit step does.
    """
    latest, earlier, *_ = *LiveChain.open_in(session.database, session.project), None, None
    if latest is None or latest.state.folder not in ("", session.folder):
        return None, False
    row, run = latest.record, session.latest_of(latest)
    # Only the reviewer's halt outlasts a long pause. Any other must not shut a check-in out.
    is_halted_by_rule = row.halted and (report := run.report()) and report.rule != REVIEW_RULE
    if not follows(
        row.sessions,
        latest.state.prompted,
        row.updated,
        session.now,
        session.policy,
        is_halted=row.halted,
        is_reviewed=bool(session.review_seconds) and not is_halted_by_rule,
    ):
        return None, False
    if _has_job(run, latest, text):
        return latest, False
    record = run.chain.latest
    if (
        earlier
        and record
        and record.tidies
        and record.number == 1
        and _has_job(session.latest_of(earlier), earlier, text)
    ):
        _adopt(session, earlier, latest)
        return earlier, False
    return None, not run.is_in_turn


def _has_job(run: LiveRun, chain: LiveChain, text: str) -> bool:
    job = run.chain.job
    return job.is_same(text) if job.mark else task_of(text) == chain.record.task  # 0.2.0 kept only the task


def _adopt(session: Session, chain: LiveChain, guest: LiveChain) -> None:
    """Move into the loop a session with another prompt, which only tidied up after the loop's latest."""
    database, run, guests_run = session.database, session.latest_of(chain), session.latest_of(guest)
    if guests_run.chain.latest and (record := run.chain.adopt(guests_run.chain.latest)):
        journal.save_entry(database, chain.record, guests_run.name, record, session.now)
    journal.delete_entries(database, guest.record.name)
    store.delete_chain(database, guest.record.name)
    store.save_run(database, guests_run.record._replace(chain=chain.record.name))
    chain.record = chain.record._replace(sessions=chain.record.sessions + 1)


def _begin(session: Session, text: str) -> str:
    session.person_prompted(text)
    chain = session.new_chain()
    chain.state.folder = session.folder
    chain.tree.begin(session.take_look(), session.now)
    session.enter(chain)
    return ""


def _catch_up(session: Session, chain: LiveChain) -> bool:
    """Close the last session if no hook did. Returns whether someone else has changed files since."""
    look = session.take_look()
    if not session.latest_of(chain).awaits_its_end:
        return chain.tree.between_sessions(look, session.policy)
    own_change, has_changed = chain.tree.catch_up(look, session.policy, chain.record.updated)
    session.close_latest(chain, own_change)
    return has_changed


def _refused(session: Session, chain: LiveChain) -> str:
    # A loop whose prompts are refused spins fast, and must not fill the database.
    session.refused_before = chain.record.updated if chain.state.refused else 0.0
    if chain.state.refused and chain.state.refused != chain.record.latest:
        store.delete_run(session.database, chain.state.refused)
    chain.state.refused = session.run().name
    chain.record = chain.record._replace(updated=session.now)
    chain.save()
    lines = [f"{REFUSED} it belongs to a loop that was halted."]
    if report := session.latest_of(chain).report():
        lines += [report.reason, f"Needed from you: {report.needed}"]
    if chain.record.trial_at:
        when = time.strftime("%H:%M", time.localtime(chain.record.trial_at))
        lines.append(
            "Another prompt, a change to the project's files or `unspin allow` lifts the halt. "
            f"Otherwise one session is let through at {when}."
        )
    return "\n".join([*lines, f"Summary: unspin report {chain.record.night}"])
