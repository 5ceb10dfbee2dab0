"""The summary of a night: one screen of Markdown, in which an agent's text cannot become markup."""

from __future__ import annotations

import re
import signal
import textwrap
from collections.abc import Callable, Sequence
from itertools import groupby

from unspin.engine.report.markdown import code, prose
from unspin.engine.report.report import (
    CHAIN_RULE,
    HALTED,
    REVIEW_RULE,
    WARNED,
    WITHHELD,
    Report,
    is_about_a_call,
)
from unspin.engine.secrets import MASK
from unspin.engine.sessions.judge import listed
from unspin.engine.sessions.outcomes import first_to_ask
from unspin.engine.sessions.record import SessionRecord, total
from unspin.engine.text import counted, one_line, printable
from unspin.hosts.table import HOSTS
from unspin.reports.halts import in_folder
from unspin.reports.nights import Night, reviews_in_words, wait_in_words
from unspin.support.units import dollars, duration, local_time

_WIDTH = 100
_MOST_ROWS = 10
_QUOTED_LINES = 6
_LONGEST_COMMAND = 1200
_SIGNALLED = 128
_ABOUT_PERMISSION = re.compile(r"(?i)permission|sandbox|read-only|requires? approval")
_STOP_HOOK = (
    "A stop hook kept this session going, and its state outlives the halt: your next prompt there starts the "
    "loop again, unless you cancel it first, as with `/cancel-ralph` or `/goal clear`."
)


def summary_of(night: Night) -> str:
    """Why it ended, what to do now, what it took, its sessions, and the report of any failing call."""
    parts = [opening_of(night), _totals(night), _block(_rows(night.journal))]
    if night.report and is_about_a_call(night.report):
        parts.append(_report_of_call(night, night.report))
    return "\n\n".join(filter(None, parts)) + "\n"


def opening_of(night: Night) -> str:
    """The start of the summary: why it ended, and what to do now."""
    return "\n\n".join(filter(None, [*_why(night), *_what_now(night)]))


def notification_of(night: Night) -> str:
    """The summary, led by the agent's question if it has one, since a phone shows only the first lines."""
    asker = first_to_ask(night.journal) if night.state in ("asking", "blocked") else None
    lead = [_quoted(asker.question), _block([answer_command(night)])] if asker else []
    return "\n\n".join([*lead, summary_of(night)])


def answer_command(night: Night) -> str:
    return f'unspin answer --run {night.name} "YOUR ANSWER"'


def spent_in(night: Night) -> str:
    turns = f" of {len(night.journal):,} turns" if len(night.journal) > night.sessions else ""
    # Sessions without a hook leave no record, and show only in the cost.
    count = counted(night.sessions, "session") + turns if night.sessions or not night.cost else ""
    return _spent(count, night.seconds, night.cost)


def _why(night: Night) -> list[str]:
    last = next((each for each in reversed(night.journal) if not each.is_aside), None)
    state = "blocked" if night.state == "asking" else night.state
    parts = [f"# {state.capitalize()}: {_sentence(night)}"]
    opinions = [(question, review) for question, review in night.reviews if review and review.word]
    if opinions and not (night.report and night.report.rule == REVIEW_RULE):  # Then the heading has it.
        question, review = opinions[-1]
        parts += [f"A model's opinion, at session {question.number}:", _quoted(str(review))]
    is_asking = state == "blocked" or (state == "finished" and last and last.question)
    if is_asking and (asker := first_to_ask(night.journal)):
        parts += [f"The agent's words, from {_name(asker)}:", _quoted(asker.question)]
    elif night.report and night.report.rule == "host-error":
        parts += ["The host's error:", _quoted(night.report.output)]
    elif last and last.last_words and (night.has_failed or state in ("blocked", "done", "idle")):
        parts += [
            "The host's error:" if night.has_failed else "The agent's last words:",
            _quoted(last.last_words),
        ]
    if (
        last
        and state in ("blocked", "idle")
        and (obstacles := last.refused or [last.failure] * bool(last.failure))
    ):
        parts += ["The host refused:" if last.refused else "This still fails:", _block(obstacles)]
    if not last and night.report and night.report.rule == CHAIN_RULE:  # as 0.2.0 stored it, with no journal
        parts += ["The agent's last words:", _quoted(night.report.output)]
    if (run := night.supervised) and run.check_code and run.check_output:
        parts += ["The end of your check's output:", _block(run.check_output.splitlines()[-_QUOTED_LINES:])]
    return parts


def _sentence(night: Night) -> str:
    report, run = night.report, night.supervised
    if night.wait:
        held = f"run is held, and waits {wait_in_words(night.wait)}."
        is_halted = report and report.outcome == "blocked" and report.heading == HALTED
        return f"{_continuing(prose(report.reason))} The {held}" if report and is_halted else f"the {held}"
    if night.outcome is None:
        return "it has not ended yet."
    if report and (report.outcome == night.outcome or (run and run.check_code is not None)):
        reason = _continuing(prose(report.reason))
        if run and run.check_code is not None:
            verdict = f"fails with exit code {run.check_code}" if run.check_code else "passes"
            return (
                f"{reason.removesuffix('.')}; your check {code(one_line(run.check_command, 80))} {verdict}."
            )
        return f"unspin would have halted it, since {reason}" if report.heading == WITHHELD else reason
    if run and run.exit_code is None:
        ended = "unspin itself was killed, and the command ended with it"
    elif run and run.exit_code is not None and run.exit_code - _SIGNALLED in signal.valid_signals():
        ended = f"the command was ended by signal {run.exit_code - _SIGNALLED}"
    else:
        ended = (
            f"the command ended by itself, with exit code {run.exit_code}" if run else "it ended by itself"
        )
    if report and report.heading in (HALTED, WITHHELD):
        return f"{ended}, but the mode `enforce` would have halted it: {_continuing(prose(report.reason))}"
    if report and report.heading != WARNED:
        return f"{ended}, but {_continuing(prose(report.reason))}"
    last = night.journal[-1] if night.journal else None
    if night.has_failed:
        return f"{ended}, but its last session met an error."
    return f"{ended}, but the agent needs a person." if last and last.question else f"{ended}."


def _continuing(sentence: str) -> str:
    return (
        sentence[:1].lower() + sentence[1:] if sentence[1:2].islower() or sentence[1:2] == " " else sentence
    )


def _what_now(night: Night) -> list[str]:
    # The agent of a replayed log is out of reach.
    can_answer = night.state in ("asking", "blocked") and bool(night.supervised or night.halt)
    answering = [f"To answer: {code(answer_command(night))}"] * can_answer
    return answering if night.outcome is None else [*answering, *_way_on(night)]


def _way_on(night: Night) -> list[str]:
    run, latest = night.supervised, night.journal[-4:]
    advice = [_advice(night)]
    is_refused = any(each.refused or _ABOUT_PERMISSION.search(each.question) for each in latest)
    if is_refused and (host := HOSTS.get(night.host)) and host.permission_flag:
        advice.append(f"To give {host.title} the permission, start it with {host.permission_flag}.")
    is_stop_hook = night.outcome != "finished" and bool(latest) and latest[-1].continued
    advice += [_STOP_HOOK] * is_stop_hook
    if run and MASK in run.command:
        advice.append(f"Put the secret back where the command has {code(MASK)}.")
    is_over = night.outcome in ("done", "finished") and run and not run.check_code
    if run and len(run.command) > _LONGEST_COMMAND:
        return [" ".join([*advice, "To go on, run the same command again: `unspin report --json` has it."])]
    if run or (night.resume and (is_stop_hook or night.sessions == 1)):
        return [
            " ".join([*advice, "To run it again:" if is_over else "To go on:"]),
            _block((run.command if run else in_folder(night.project, night.resume)).split("\n")),
        ]
    if night.halt and night.halt.enforced and night.outcome != "finished":
        allow = f", or `unspin allow {night.name}`" * (night.halt.report.rule != REVIEW_RULE)
        advice.append(f"A loop that still runs goes on after a change to the project's files{allow}.")
    return [" ".join(advice)]


def _advice(night: Night) -> str:
    report, run = night.report, night.supervised
    if run and run.check_code:
        return "The work is not done. Tell the agent what your check shows, in its prompt or its notes."
    if run and run.check_code == 0:
        return "Look over the work."
    if report and night.outcome == "budget":
        return f"{prose(report.needed)} A new run counts from zero; `--{report.rule}` sets its limit."
    if report and report.heading != WARNED:
        can_allow = report.rule == REVIEW_RULE and report.heading == HALTED
        return prose(report.needed) + f" If the model is wrong, run `unspin allow {night.name}`." * can_allow
    last = night.journal[-1] if night.journal else None
    if last and last.was_turned_away:
        is_one = (
            run and re.search(rf" -- (?:\S*/)?{night.host} ", run.command) and "--max-wait" not in run.command
        )
        hint = " With `--max-wait`, a single host command is resumed." if is_one else ""
        return f"Go on once that has passed.{hint}"
    if last and last.result == "error":
        return "Fix that error."
    return "Answer the agent with `unspin answer`." if last and last.question else "Look over the work."


def _totals(night: Night) -> str:
    records = night.journal
    began = next((each.start for each in records if each.start), None)
    lines = [f"- Run {code(night.name)}{f', from {local_time(began)}' if began else ''}: {spent_in(night)}"]
    for result, label in (("idle", "Idle"), ("error", "Lost to errors")):
        if own := [each for each in records if each.result == result]:
            count = counted(len(own), "turn" if any(each.continued for each in own) else "session")
            seconds, cost = total(each.seconds for each in own), total(each.cost for each in own)
            lines.append(f"- {label}: {_spent(count, seconds, cost)}")
    if records:
        files, commits = _files(records), sum(len(each.commits) for each in records)
        at_least = "at least " * any(each.more_files for each in records)
        lines.append(
            f"- Made: {counted(commits, 'commit')}, changes to {at_least}{counted(len(files), 'file')}"
        )
    if answers := night.answers:
        lines.append(f"- Reviewer: {prose(reviews_in_words(answers))}")
    if later := night.later:
        spent = _spent(
            f"{len(later):,} more", total(each.seconds for each in later), total(each.cost for each in later)
        )
        lines.append(f"- After the halt came {spent}")
    return "\n".join(lines)


def _spent(count: str, seconds: float | None, cost: float | None) -> str:
    return ", ".join(filter(None, [count, "" if seconds is None else duration(seconds), cost_in_words(cost)]))


def cost_in_words(cost: float | None) -> str:
    return "cost unknown" if cost is None else f"about {dollars(cost)}"


def _files(records: Sequence[SessionRecord]) -> list[str]:
    return list(dict.fromkeys(file for each in records for file in each.files))


def folded(records: Sequence[SessionRecord]) -> list[list[SessionRecord]]:
    """The sessions in at most ten groups of neighbours. They are grouped more coarsely until they fit."""
    likenesses: list[Callable[[SessionRecord], object]] = [
        lambda each: (each.result, each.why),
        lambda each: each.result,
    ]
    for likeness in likenesses:
        groups = [list(group) for _, group in groupby(records, likeness)]
        if len(groups) <= _MOST_ROWS:
            return groups
    return [[each for group in groups[: 1 - _MOST_ROWS] for each in group], *groups[1 - _MOST_ROWS :]]


def _rows(records: Sequence[SessionRecord]) -> list[str]:
    groups = folded(records)
    spans = [f"{group[0].number}" + f"-{group[-1].number}" * (len(group) > 1) for group in groups]
    width = max(map(len, spans), default=0)
    return [
        f"{span:>{width}}  {result:<8}  {one_line(why, _WIDTH - 16 - width)}"
        for span, (result, why) in zip(spans, map(result_and_why, groups), strict=True)
    ]


def result_and_why(group: Sequence[SessionRecord]) -> tuple[str, str]:
    results = [each.result for each in group]
    if len(set(results)) > 1:
        return "mixed", ", ".join(f"{results.count(each):,} {each}" for each in dict.fromkeys(results))
    whys = list(dict.fromkeys(each.why for each in group if not each.is_aside)) or [group[0].why]
    files = _files(group) if results[0] == "progress" else []
    why = whys[0] if len(whys) == 1 else f"changed {listed(files)}" if files else f"{whys[-1]}, and the like"
    return results[0], why


def _report_of_call(night: Night, report: Report) -> str:
    if report.heading == HALTED and night.halt and not night.halt.enforced:
        report = report._replace(heading=WITHHELD)
    resume = in_folder(night.project, night.resume)
    way_on = "" if night.supervised else report.way_on
    return report._replace(run=night.name, resume=resume, way_on=way_on).markdown().rstrip("\n")


def _name(record: SessionRecord) -> str:
    return f"{'turn' if record.continued else 'session'} {record.number}"


def _quoted(text: str) -> str:
    lines = [part for line in printable(text).splitlines() for part in textwrap.wrap(line, _WIDTH - 4)]
    return _block(lines if len(lines) <= _QUOTED_LINES else [*lines[: _QUOTED_LINES - 2], "…", lines[-1]])


def _block(lines: Sequence[str]) -> str:
    """The lines indented, which Markdown shows as code whatever they hold."""
    return "\n".join(f"    {line}" for line in printable("\n".join(lines)).split("\n")) if lines else ""
