"""What every format's reader has in common: pairing calls with results, and adding up each turn."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from unspin.engine.events import AutoPrompt, Compaction, Disturbance, Event, PersonMessage, Step, TurnEnd
from unspin.engine.text import one_line
from unspin.support.prices import Usage, cost_of
from unspin.transcripts.runner_text import Header
from unspin.transcripts.skips import Skips
from unspin.transcripts.values import check_nesting

WRONG_SHAPE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What reading a record raises when it is valid JSON but not what the format promises."""

_REMEMBERED = 20_000
_TOO_QUICK_TO_TYPE = 3.0


class LoggedCall(NamedTuple):
    tool: str
    arguments: object
    order: int


@dataclass
class LoggedTurn:
    """What is known so far of the turn that the agent is in."""

    is_open: bool = False
    """False until the agent has replied, and always in formats that do not tell where a turn ends."""
    words: str = ""
    error: bool = False
    time: float | None = None
    tokens: int | None = None
    cost: float | None = None
    """The cost that the host gives."""
    usages: dict[object, Usage] = field(default_factory=dict)
    """The tokens of each reply. They are priced if the host gives no cost."""
    seconds: float | None = None
    unlisted: bool = False
    """Whether the log leaves out the turn's calls."""
    calls: int | None = None
    """The number of calls that the log leaves out."""
    denied: tuple[str, ...] = ()


class LoggedRun:
    """One agent's stretch of work. A sub-agent is a run of its own."""

    def __init__(self, name: str, parent: str | None = None) -> None:
        self.name = name
        self.parent = parent
        self.project: str | None = None
        """The folder that the agent worked in."""
        self.loose_tokens: int | None = None
        """Tokens that were spent since the last step. They are added to the next."""
        self.unattended: bool | None = None
        """Whether a program started the host, where the log says."""
        self.prompt: str | None = None
        """The person's latest prompt."""
        self.header: Header | None = None
        """What a loop's runner wrote above the session."""
        self.turn = LoggedTurn()
        self.turns = 0
        self.last_turn: TurnEnd | None = None
        """The latest turn since the person's last prompt."""
        self.cost_is_estimate = False
        self.unpriced: set[str] = set()
        """Models whose price is unknown. A turn that used one has no cost."""
        self.calls: dict[object, LoggedCall] = {}
        """The calls that await a result."""
        self.answered: list[tuple[int, Step]] = []
        self.reply = 0
        self.reply_id: object = None
        self.first_reply_id: object = None
        self.reply_tokens = 0


class Reader:
    """Gets the records of one file in order, and adds what they tell to `found`."""

    name: str
    is_printed: ClassVar[bool] = False
    """Whether lines that are not JSON are normal in this format."""
    is_text: ClassVar[bool] = False
    """Whether its records are the lines of a text."""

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
        return False

    @staticmethod
    def recognises_text(head: str) -> bool:
        """Whether this start of a file that is not JSON proves the format."""
        return False

    def read(self, record: Any) -> None:
        """Read one record. Raising any of `WRONG_SHAPE` skips it."""
        raise NotImplementedError

    def finish(self) -> None:
        for run in [self.run, *self._runs.values()]:
            self.run = run
            self.end_turn()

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
        """Whether a record was seen before. Hosts write some twice, which would look like a loop."""
        if key is None:
            return False
        if key in self._seen:
            return True
        self._seen[key] = None
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        return False

    def start_run(self, name: object = None, parent: object = None, project: object = None) -> None:
        """Begin the next run, in formats where one run follows another."""
        self.end_turn()
        self.run = LoggedRun(self.numbered(name), _name_of(parent))
        self.run.project = _name_of(project)

    def numbered(self, name: object) -> str:
        """A name for a new run. One that comes again gets a number."""
        base = _name_of(name) or self.stem
        self._names[base] += 1
        return base if self._names[base] == 1 else f"{base}#{self._names[base]}"

    def switch_run(self, name: object, parent: object = None, project: object = None) -> None:
        """Turn to another run, in formats where the records of several are mixed."""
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
            run.first_reply_id = run.first_reply_id or reply_id
        if tokens is not None and tokens > run.reply_tokens:
            self.spend(tokens - run.reply_tokens)
            run.reply_tokens = tokens

    def spend(self, tokens: int | None) -> None:
        if tokens:
            self.run.loose_tokens = (self.run.loose_tokens or 0) + tokens
            self.run.turn.tokens = (self.run.turn.tokens or 0) + tokens

    def open_call(self, call_id: object, tool: object, arguments: object) -> None:
        if not isinstance(tool, str):
            raise ValueError("a call has no tool name")
        self._order += 1
        key = (self._order,) if call_id in (None, "") else call_id
        self.run.calls[key] = LoggedCall(tool, arguments, self._order)

    def close_call(self, call_id: object) -> LoggedCall | None:
        """Pair a result with its call, or without an id with the oldest. With no call it is dropped."""
        calls = self.run.calls
        if call_id in (None, ""):
            call_id = next(iter(calls), None)
        return calls.pop(call_id, None)

    def add_step(self, step: Step, call: LoggedCall | None = None) -> None:
        """Add a step. It is held until the reply is over, since results come in any order."""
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

    def add_words(self, text: str, time: float | None = None, *, error: bool = False) -> None:
        """Note a reply's text. Call it for every reply, even an empty one: a turn keeps its last words."""
        turn = self.run.turn
        turn.is_open, turn.error, turn.time = True, error, time or turn.time
        if text.strip():
            turn.words = text

    def add_usage(self, usage: Usage | None, reply_id: object = None) -> None:
        """Note a reply's tokens. A later count under the same id replaces the earlier."""
        if usage and (usage.tokens or usage.cost):
            usages = self.run.turn.usages
            usages[len(usages) if reply_id is None else reply_id] = usage

    def end_turn(self) -> None:
        """End the current turn. A prompt and the end of the run do this too."""
        self._settle()
        run, turn = self.run, self.run.turn
        if turn.is_open:
            cost = self._priced(turn.usages.values(), turn.time) if turn.cost is None else turn.cost
            end = TurnEnd(turn.words, turn.time, cost, turn.tokens, turn.seconds, turn.error)
            run.last_turn = end._replace(unlisted=turn.unlisted, calls=turn.calls, denied=turn.denied)
            self.found.append((run, run.last_turn))
            run.turn, run.turns, run.loose_tokens = LoggedTurn(), run.turns + 1, None

    def _priced(self, usages: Collection[Usage], time: float | None) -> float | None:
        costs = [(usage, cost_of(usage._replace(time=time))) for usage in usages]
        unpriced = {usage.model or "unnamed" for usage, cost in costs if cost is None}
        self.run.unpriced |= unpriced
        if unpriced or not costs:
            return None
        self.run.cost_is_estimate |= any(usage.cost is None for usage in usages)
        return sum(cost or 0 for _, cost in costs)

    def add_person(self, text: str, time: float | None = None) -> None:
        """Add a prompt in the user's role. Unattended, one that repeats the last counts as a program's."""
        run = self.run
        if run.parent and run.reply:
            return  # After its task, a sub-agent hears only from its parent.
        self.end_turn()
        if text and text == run.prompt and (last := run.last_turn):
            is_quick = time is not None and last.time is not None and time - last.time < _TOO_QUICK_TO_TYPE
            if run.unattended or (is_quick and not last.error):
                self.add_program(text, time)
                return
        run.prompt, run.last_turn = text, None
        self._add_aside(PersonMessage(text, time))

    def add_program(self, text: str, time: float | None = None, *, scheduled: bool = False) -> None:
        """A prompt from a stop hook, an outer loop or, if `scheduled`, a timer."""
        self.end_turn()
        self._add_aside(AutoPrompt(text, time, scheduled))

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
