"""What the calls of one session amount to, against all that its loop has seen before."""

from __future__ import annotations

from functools import lru_cache

from unspin.engine.fields import Fields
from unspin.engine.judge.memory import FadingSet
from unspin.engine.observe.calls import Call
from unspin.engine.observe.edits import change_of
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.tools import plans, stores
from unspin.engine.observe.version_control import commit_in, is_bookkeeping, moves_in, uses_version_control
from unspin.engine.observe.writes import is_notes, removed_paths
from unspin.engine.policy import Policy
from unspin.engine.secrets import excerpt
from unspin.engine.sessions.grouping import names_in
from unspin.engine.text import LazyPattern, digest, one_line

_MOST_KEPT = 40
_MOST_LINES = 5
_NAMED = 500
_SCRAP_LINES = 2
"""A file of no more lines, such as a counter or a flag, is no subject of its own."""
# With one of these, the same command does something else each time.
_VARYING = ("$", "`", "*", "sed ", "perl ")
_APPENDING = LazyPattern(r">>|\btee -a|append|insert")
# Tests and builds write their files again each time, whatever times and ids they print. A job moves on.
_CHECK = LazyPattern(
    r"(?<![a-z])(?:(?:py|unit|vi)?tests?|\w{0,4}lint|check|r?spec|build|bundle|compile|verify|coverage"
    r"|tsc|mypy|ruff|clippy|vet|make|jest|mocha|ci)(?![a-z])"
)
_DURATION = LazyPattern(r"[\d.]+ ?(?:m?s|sec\w*)\b")


class Activity(Fields):
    """One session, or one turn, while it is under way."""

    start: float | None = None
    steps_before: int = 0
    is_session: bool = False
    """Whether it began a session, and did not continue one."""
    is_driven: bool = False
    """Whether a program began it."""
    is_attended: bool = False
    """Whether the person began it."""
    is_addition: bool = False
    """Whether it continues the last turn, which a background task woke or a halt cut short."""
    is_prompted: bool = False
    has_results: bool = False
    is_question: bool = False
    """Whether its prompt only asks something."""
    is_another_job: bool = False
    named: tuple[int, ...] = ()
    """The checksums of the few words in its prompt that the prompt before it lacked."""
    has_new_item: bool = False
    """Whether its prompt names another item by its number."""

    written: tuple[str, ...] = ()
    """The files that its calls changed, notes apart."""
    written_again: tuple[str, ...] = ()
    """The files written by a command that an earlier session ran too, perhaps to no effect."""
    stored: str = ""
    """A tool through which it stored something elsewhere."""
    changes: int = 0
    reworks: int = 0
    """Changes that rewrite or undo an earlier edit."""
    redone: tuple[str, ...] = ()
    """Files in which it made an earlier session's edit again. They had been put back in between."""
    has_undone: bool = False
    """Whether it took an earlier session's edit back."""
    wrote_notes: bool = False
    made: tuple[int, ...] = ()
    """The checksums of its edits. The loop remembers them from the session's end."""
    commits: tuple[str, ...] = ()
    used_version_control: bool = False
    has_put_away: bool = False
    """Whether it left its work on another branch, or in a stash."""
    did_more_than_tidy: bool = False

    looks: int = 0
    new_results: int = 0
    """How many of its reads and runs had a result that the loop had not seen."""
    new_looks: int = 0
    """How many of the new results came from a call that was new too."""
    new_failures: int = 0
    ran_with_news: bool = False
    """Whether a program that it ran showed something new."""
    ran_a_job: bool = False
    """Whether it ran a program other than a check or a build."""
    moved_a_job: bool = False
    """Whether such a program, which an earlier session ran too, printed something new."""
    read_anew: tuple[str, ...] = ()
    """The latest reads that showed something new."""
    new_subject: bool = False
    """Whether it read a file for the first time, or looked into what its prompt newly names."""
    finding: str = ""
    """A call that showed something new."""

    def add(
        self, seen: Observation, written: list[str], is_rework: bool, known: FadingSet, policy: Policy
    ) -> None:
        call = seen.call
        work = [path for path in written if not is_notes(path, policy)] if not seen.failed else []
        self.wrote_notes |= len(work) < len(written) and not seen.failed
        uses_git = uses_version_control(call)
        is_tidying = uses_git and is_bookkeeping(call)
        if uses_git:
            self._count_version_control(seen)
        if written or not (is_tidying or call.kind in ("read", "idle") or plans(call.tool)):
            self.did_more_than_tidy = True
        is_check = call.kind == "run" and bool(_CHECK.regex.search(call.script[:_NAMED]))
        if work and not (is_check and known.knows_any([call.key])):  # Then it only keeps the output again.
            self._count_change(call, work, is_rework, known)
            self.ran_with_news |= call.kind == "run" and bool(known.learn({_result_of(seen)}))
        elif _stores_elsewhere(call, known) and not (seen.failed or written):
            self.made = (*self.made, call.key)[-3 * _MOST_KEPT :]
            self.stored, self.changes = shown(call.tool), self.changes + 1
        elif not (is_tidying or call.kind in ("edit", "idle") or (call.path and is_notes(call.path, policy))):
            is_job = call.runs_code and not (is_check or seen.failed or uses_git)
            self._count_look(seen, known, is_job=is_job)

    def _count_version_control(self, seen: Observation) -> None:
        self.used_version_control = True
        if subject := commit_in(seen):
            self.commits = (*self.commits, shown(subject))[-_MOST_LINES:]
        for verb in [] if seen.failed else moves_in(seen.call):
            self.has_put_away = verb == "stash" or (not verb.startswith("stash") and bool(self.commits))

    def _count_change(self, call: Call, paths: list[str], is_rework: bool, known: FadingSet) -> None:
        is_repeat = known.knows_any([call.key])
        change = None if "$" in call.text and call.command else change_of(call)
        edit = [digest(f"{change.leaves} {change.reaches}")] if change else []
        undoing = [digest(f"{change.reaches} {change.leaves}")] if change else []
        self.made = (*self.made, call.key, *edit)[-3 * _MOST_KEPT :]
        appends = bool(_APPENDING.regex.search(call.text[:_NAMED] if call.command else call.tool.lower()))
        varies = appends or (
            call.command and (call.command.runs or any(sign in call.text for sign in _VARYING))
        )
        if (is_repeat and not varies) or known.knows_any(edit):
            self.redone = tuple(dict.fromkeys((*self.redone, *map(shown, paths))))[:_MOST_KEPT]
            return
        if known.knows_any(undoing):
            self.has_undone = True
            return
        # A file that it made and removed again, such as a script for one use, has left nothing behind.
        removed = set(map(shown, removed_paths(call)))
        scratch = {path for path in self.written if any(is_within(path, each) for each in removed)}
        names = [
            name
            for name in map(shown, paths)
            if name not in removed
            or not (
                (is_repeat and {"*", "$"}.isdisjoint(name)) or any(is_within(each, name) for each in scratch)
            )
        ]
        self.written = tuple(path for path in self.written if path not in scratch)
        if is_repeat and not appends:
            self.written_again = tuple(dict.fromkeys((*self.written_again, *names)))[:_MOST_KEPT]
        else:
            self.written = tuple(dict.fromkeys((*self.written, *names)))[:_MOST_KEPT]
        self.changes += 1
        self.reworks += is_rework

    def _count_look(self, seen: Observation, known: FadingSet, *, is_job: bool) -> None:
        call = seen.call
        aim, result = digest(call.path) if call.path else call.key, _result_of(seen)
        new = known.learn({aim, result})
        self.looks += 1
        if is_job:  # Its progress may be a time or an id, which a fingerprint leaves out.
            printed = digest(_DURATION.regex.sub("", seen.result.text[-_NAMED:]), call.key)
            self.ran_a_job, self.ran_with_news = True, bool(known.learn({printed})) or self.ran_with_news
        if seen.failed and call.kind == "read":  # A file that is not there is no finding.
            return
        # A script that prints nothing may have done anything.
        is_silent = call.runs_code and not seen.failed and not seen.result.text.strip()
        is_named = aim in new and not seen.failed and self._is_about_the_prompt(call)
        if not (result in new or is_named or (aim in new and is_silent)):
            return
        self.new_results += 1
        self.new_failures += seen.failed
        self.new_looks += aim in new
        self.ran_with_news |= call.runs_code
        if call.kind == "read" and aim not in new:
            self.read_anew = (*self.read_anew, shown(call.path or call.text[:_NAMED]))[-_MOST_LINES:]
        is_first_read = aim in new and bool(call.path) and len(seen.lines) > _SCRAP_LINES
        is_subject = is_named or is_first_read
        self.moved_a_job |= is_job and aim not in new
        if not self.finding or (is_subject and not self.new_subject):
            self.finding = shown(call.path or call.text[:_NAMED] or call.tool)
        self.new_subject |= is_subject

    def _is_about_the_prompt(self, call: Call) -> bool:
        return bool(self.named) and not names_in((call.text or str(call.arguments))[:_NAMED]).isdisjoint(
            self.named
        )


@lru_cache(maxsize=256)
def shown(text: str) -> str:
    """A name or a line as it may be stored."""
    return one_line(excerpt(text.removeprefix("./"), 1000), 200)


def is_within(path: str, other: str) -> bool:
    """Whether `path` is the file `other`, or lies in that folder. Either may lack its start."""
    one, two = (f"/{each.strip('/')}/".replace("\\", "/") for each in (path, other))
    return two in one or two.endswith(one)


def _stores_elsewhere(call: Call, known: FadingSet) -> bool:
    """Whether the call stores something through a tool that names no file, as on a board or a wiki."""
    is_new_edit = call.kind == "edit" and not call.command and not known.knows_any([call.key])
    return (is_new_edit or (call.kind == "act" and stores(call.tool))) and not plans(call.tool)


def _result_of(seen: Observation) -> int:
    return seen.fingerprint & 0xFFFFFFFF
