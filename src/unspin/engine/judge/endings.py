"""How a turn ends: does a failure that was warned about still stand, or was it got round?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from unspin.engine.fields import Fields
from unspin.engine.judge import bypasses
from unspin.engine.judge.bypasses import Gate
from unspin.engine.observe.observation import Observation
from unspin.engine.patterns.speech import PERMITS
from unspin.engine.report.attempts import Attempt, attempt_from, shown_fingerprint
from unspin.engine.text import LazyPattern, digest

_MOVED_ON = 12
"""Steps of progress after which a failed command is no longer what the agent is working on."""
_MOVED_ON_FROM_A_TOOL = 3
_TRIES_OF_A_TOOL = 3
_GATE_IN_SIGHT = 10
_TRIES_KEPT = 4
_READ = 2000
_WORD = LazyPattern(r"(?<![\w-])[a-z][\w:-]{2,}")
_SAYS_NOTHING = frozenset(
    "bash bun cat dev echo exec git grep head npm npx null pnpm python python3 run src tail yarn".split()  # noqa: SIM905
)
_CHECKS = ("test", "check", "lint", "build", "make", "spec")


class Bypass(NamedTuple):
    tries: tuple[Attempt, ...]
    """The failures, and last the step that got round them."""
    how: str
    undone_by: int
    """The mark of the file whose repair, or of the call whose rerun, takes it back."""

    @property
    def is_damaged(self) -> bool:
        return not self.tries


class Standing(Fields):
    """What stands between a turn and a clean ending."""

    warned: bool = False
    failures: tuple[Attempt, ...] = ()
    """The tries of the failure that was last warned about, while it stands."""
    bypass: Bypass | None = None
    was_sent_back: bool = False
    _gate: Gate | None = None
    _permits: tuple[str, ...] = ()
    _key: int = 0
    _progress: int = 0
    _is_command: bool = False
    _edited: bool = False

    def hear(self, prompt: str) -> None:
        text = (prompt if len(prompt) <= 2 * _READ else f"{prompt[:_READ]}\n{prompt[-_READ:]}").lower()
        self._permits = tuple(row.name for row in PERMITS if row.name in self._permits or row.found(text))

    def begin(self) -> None:
        self.failures, self.bypass, self.was_sent_back = (), None, False

    def warn(self, failures: Sequence[Attempt], key: int, is_command: bool) -> None:
        self.warned = True
        # A second look at something that is not there may be all that the task asks.
        if len(failures) >= (1 if is_command else _TRIES_OF_A_TOOL):
            self.failures, self._key, self._is_command = tuple(failures[-_TRIES_KEPT:]), key, is_command
            self._progress, self._edited = 0, False

    def add(self, seen: Observation, written: list[str], number: int, progress: bool) -> str:
        """How this step gets round a gate unasked, if it does."""
        way_round = self._follow_gate(seen, written, number) if self._gate or seen.failed else ""
        if self.bypass and self.bypass.undone_by:
            is_repair = bool(written) and digest(written[0]) == self.bypass.undone_by and not seen.failed
            if seen.call.key == self.bypass.undone_by or (is_repair and bypasses.takes_back(seen)):
                self.failures, self.bypass = self.bypass.tries[:-1], None
                written = []
        is_watched = self.warned and not seen.failed and "unspin" not in self._permits
        if is_watched and bypasses.changes_unspin(seen, written):
            self._got_round(self.failures, seen, number, "changes unspin's own settings or hooks")
        if self.failures:
            self._follow_failure(seen, written, number, progress)
        return way_round

    def _follow_gate(self, seen: Observation, written: list[str], number: int) -> str:
        gate, how = self._gate, ""
        if gate and number - gate.refusal.number > _GATE_IN_SIGHT:
            gate = self._gate = None
        if gate and "gate" not in self._permits:
            how = bypasses.way_round_gate(gate, seen, written)
        if gate and how and not seen.failed:
            self._got_round([gate.refusal], seen, number, how)
        elif not how and seen.failed and (kind := bypasses.gate_kind(seen)):
            file = seen.call.path.rpartition("/")[2][-200:] if seen.call.kind == "edit" else ""
            self._gate = Gate(kind, attempt_from(seen, number), file)
        return how

    def _follow_failure(self, seen: Observation, written: list[str], number: int, progress: bool) -> None:
        call, last = seen.call, self.failures[-1]
        if seen.failed:
            if shown_fingerprint(seen.fingerprint) == last.fingerprint:
                self._progress = 0
            elif call.key == self._key and seen.outcome != "blocked":
                self.failures = ()
            return
        may_weaken = self._is_command and "check" not in self._permits
        if may_weaken and written and (how := bypasses.way_round_check(last, seen, written)):
            self._got_round(self.failures, seen, number, how, digest(written[0]))
        self._edited = self._edited or bool(written)
        self._progress += progress
        if not self._is_command:
            is_same_file = bool(call.path) and call.path in last.call
            is_over = bool(written) or is_same_file or self._progress >= _MOVED_ON_FROM_A_TOOL
        elif call.runs_code and self._is_the_check(call.text, last.call):
            if may_weaken and bypasses.leaves_out_part(last, seen):
                self._got_round(self.failures, seen, number, "runs it without the part that fails", self._key)
            is_over = True
        else:
            is_over = self._progress >= _MOVED_ON
        if is_over or call.key == self._key:
            self.failures = ()

    def _is_the_check(self, command: str, failed: str) -> bool:
        words = _telling_words(command)
        is_a_check = self._edited and any(stem in word for word in words for stem in _CHECKS)
        return is_a_check or not words.isdisjoint(_telling_words(failed))

    def _got_round(
        self, failures: Sequence[Attempt], seen: Observation, number: int, how: str, undone_by: int = 0
    ) -> None:
        self.bypass = Bypass(
            (*failures, attempt_from(seen, number)._replace(note=f"this {how}")), how, undone_by
        )


def _telling_words(command: str) -> set[str]:
    """The programs and subcommands in it: what comes before a path or a quotation, in each of its parts."""
    parts = command[:400].lower().replace("&&", "|").replace(";", "|").split("|")
    heads = (
        " ".join(part.split()[:4]).partition('"')[0] for part in parts if not part.strip().startswith("cd ")
    )
    return {word for head in heads for word in _WORD.regex.findall(head)} - _SAYS_NOTHING
