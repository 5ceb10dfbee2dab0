"""What every format's reader has in common: pairing calls with results, and sharing out tokens."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

from unspin.engine.events import Compaction, Disturbance, Event, PersonMessage, Step
from unspin.engine.text import one_line
from unspin.transcripts.skips import Skips
from unspin.transcripts.values import check_nesting

WRONG_SHAPE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What reading a record raises when it is valid JSON but not what the format promises."""

_REMEMBERED = 20_000


class LoggedCall(NamedTuple):
    tool: str
    arguments: object
    order: int


class LoggedRun:
    """One agent's stretch of work. A sub-agent is a run of its own."""

    def __init__(self, name: str, parent: str | None = None) -> None:
        self.name = name
        self.parent = parent
        self.project: str | None = None
        """The folder that the agent worked in."""
        self.loose_tokens: int | None = None
        """Spent, but on no step yet. The next step takes them."""
        self.unplaced_tokens = 0
        """Known only as a total, so they cannot be counted as before or after a halt."""
        self.calls: dict[object, LoggedCall] = {}
        """Those that await a result."""
        self.answered: list[tuple[int, Step]] = []
        self.reply = 0
        self.reply_id: object = None
        self.reply_tokens = 0


class Reader:
    """Gets the records of one file in order, and adds what they tell to `found`."""

    name: str
    has_plain_lines: ClassVar[bool] = False
    """Whether lines that are not JSON are normal in this format."""

    def __init__(self, path: str, stem: str, skips: Skips) -> None:
        self.path = path
        self.stem = stem
        self.run = LoggedRun(stem)
        """The run being read. Until the file names it, it has the file's name."""
        self.found: list[tuple[LoggedRun, Event]] = []
        self.line: int | None = None
        self._skips = skips
        self._runs: dict[str, LoggedRun] = {}
        self._names: Counter[str] = Counter()
        self._seen: OrderedDict[object, None] = OrderedDict()
        self._order = 0

    @staticmethod
    def recognises(record: Any) -> bool:
        """Whether this record, which may be any JSON value, proves the format. May raise `WRONG_SHAPE`."""
        raise NotImplementedError

    def read(self, record: Any) -> None:
        """May raise any of `WRONG_SHAPE`, which skips the record."""
        raise NotImplementedError

    def finish(self) -> None:
        for run in [self.run, *self._runs.values()]:
            self.run = run
            self._settle()

    def each(self, items: Iterable[Any], read: Callable[[Any], None]) -> None:
        """Reads the parts of a record, so that a bad one costs only itself."""
        for position, item in enumerate(items, 1):
            try:
                read(item)
            except WRONG_SHAPE as error:
                self.skip(error, f"entry {position}: ")

    def skip(self, error: Exception, place: str = "") -> None:
        if isinstance(error, KeyError):
            cause = f"{one_line(str(error), 60)} is missing"
        elif type(error) is ValueError:
            cause = one_line(str(error))
        else:
            cause = f"not in the shape of the format {self.name}"
        self._skips.line(self.line, place + cause)

    def is_copy(self, key: object) -> bool:
        """Hosts write some records again. Read twice, they would look like a loop."""
        if key is None:
            return False
        if key in self._seen:
            return True
        self._seen[key] = None
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        return False

    def start_run(self, name: object = None, parent: object = None, project: object = None) -> None:
        """For formats in which one run follows another. A name that comes again gets a number."""
        self._settle()
        base = _name_of(name) or self.stem
        self._names[base] += 1
        self.run = LoggedRun(
            base if self._names[base] == 1 else f"{base}#{self._names[base]}", _name_of(parent)
        )
        self.run.project = _name_of(project)

    def switch_run(self, name: object, parent: object = None, project: object = None) -> None:
        """For formats in which the records of several runs are mixed."""
        key = _name_of(name) or self.stem
        if key not in self._runs:
            self._runs[key] = LoggedRun(key, _name_of(parent))
        self.run = self._runs[key]
        self.run.project = self.run.project or _name_of(project)

    def start_reply(self, reply_id: object = None, tokens: int | None = None) -> None:
        """The calls that follow are one batch. A reply written in pieces, under one id, counts once."""
        run = self.run
        if reply_id is None or reply_id != run.reply_id:
            self._settle()
            run.reply, run.reply_id, run.reply_tokens = run.reply + 1, reply_id, 0
        if tokens is not None and tokens > run.reply_tokens:
            self.spend(tokens - run.reply_tokens)
            run.reply_tokens = tokens

    def spend(self, tokens: int | None) -> None:
        if tokens:
            self.run.loose_tokens = (self.run.loose_tokens or 0) + tokens

    def open_call(self, call_id: object, tool: object, arguments: object) -> None:
        if not isinstance(tool, str):
            raise ValueError("a call has no tool name")
        self._order += 1
        key = (self._order,) if call_id in (None, "") else call_id
        self.run.calls[key] = LoggedCall(tool, arguments, self._order)

    def close_call(self, call_id: object) -> LoggedCall | None:
        """A result whose call was never seen is no step. One without an id answers the oldest call."""
        calls = self.run.calls
        if call_id in (None, ""):
            call_id = next(iter(calls), None)
        return calls.pop(call_id, None)

    def add_step(self, step: Step, call: LoggedCall | None = None) -> None:
        """Held until the reply is over, since results come in any order and hooks see them in the calls'."""
        check_nesting(step.input)
        self._order += 1
        self.run.answered.append((call.order if call else self._order, step))

    def add_result(
        self,
        call_id: object,
        output: str,
        *,
        exit_code: int | None = None,
        error: bool | None = None,
        time: float | None = None,
    ) -> None:
        if call := self.close_call(call_id):
            self.add_step(Step(call.tool, call.arguments, output, exit_code, error, time), call)

    def add_person(self, text: str, time: float | None = None) -> None:
        if self.run.parent and self.run.reply:
            return  # After its task, a sub-agent hears only from its parent.
        self._add_aside(PersonMessage(text, time))

    def add_compaction(self, time: float | None = None) -> None:
        self._add_aside(Compaction(time))

    def add_disturbance(self, time: float | None = None) -> None:
        self._add_aside(Disturbance(time))

    def _add_aside(self, event: Event) -> None:
        self._settle()
        self.found.append((self.run, event))

    def _settle(self) -> None:
        run = self.run
        for _, step in sorted(run.answered, key=lambda answer: answer[0]):
            self.found.append((run, step._replace(tokens=run.loose_tokens, batch=run.reply)))
            run.loose_tokens = None
        run.answered.clear()


def _name_of(value: object) -> str | None:
    return str(value) or None if isinstance(value, str | int) else None
