"""The breaker for an agent loop written in Python."""

from __future__ import annotations

import inspect
import json
import os
import threading
from collections.abc import Callable, Coroutine
from subprocess import CalledProcessError, CompletedProcess
from time import time
from typing import Any, ParamSpec, Self, TypeVar, overload

from unspin.engine.breaker import Breaker
from unspin.engine.events import Step, TurnEnd
from unspin.engine.ladder import ALLOWED, Judgement
from unspin.engine.policy import Policy
from unspin.engine.report.report import CHAIN_RULE, Report
from unspin.engine.secrets import hide_values
from unspin.engine.verdict import ALLOW, Verdict
from unspin.errors import Halted
from unspin.guard.announcer import Announcer, FailingOpen, OnVerdict
from unspin.guard.values import as_json, as_text
from unspin.guard.watching import Overlap, watched

P = ParamSpec("P")
R = TypeVar("R")

STATE_VERSION = 1
_MAX_STATE_CHARACTERS = 10_000_000
_MAX_OPEN_CALLS = 64


class Guard:
    """Watches the tool calls of one run. Threads and tasks of that run may share it.

    `on_verdict` gets each verdict but `allow`; in the modes `warn` and `log`, the one that `enforce` would
    have given. A fault in it, or in unspin, is logged and the call goes ahead.
    """

    def __init__(self, policy: Policy | None = None, *, on_verdict: OnVerdict | None = None) -> None:
        check_settings(policy, on_verdict)
        hide_values(os.environ)
        self._announcer = Announcer(on_verdict)
        self._breaker = Breaker(policy or Policy())
        self._clock: Callable[[], float] = time
        self._lock = threading.Lock()
        self._overlap = Overlap()
        # What `before` saw, by the id of the arguments, which are held: a tool may change them as it runs.
        self._open_calls: dict[int, tuple[object, object]] = {}

    def before(self, tool: str, arguments: object = None, *, batch: str | int | None = None) -> Verdict:
        """`allow`, `block` or `halt`. Unless it is `allow`, answer with its message and skip the call.

        Calls from one model reply should share a `batch`, so that they count as one attempt.
        """
        plain = as_json(arguments)
        judgement = ALLOWED
        with self._lock, FailingOpen():
            judgement = self._breaker.before(tool, plain, time=self._clock(), batch=batch)
            if judgement.verdict.action == "allow":
                self._open_calls[id(arguments)] = arguments, plain
                if len(self._open_calls) > _MAX_OPEN_CALLS:
                    del self._open_calls[next(iter(self._open_calls))]
        self._announcer.announce(tool, judgement.verdict, judgement.withheld)
        return judgement.verdict

    def after(
        self,
        tool: str,
        arguments: object,
        output: object,
        *,
        exit_code: int | None = None,
        error: bool | None = None,
        batch: str | int | None = None,
    ) -> Verdict:
        """`allow`, `warn` or `halt`. Add a warning's message to the end of the result.

        `output` is what the tool returned or raised. Give `exit_code` or `error` if you know them; otherwise
        failure is read from the text.
        """
        with self._lock:
            opened = self._open_calls.pop(id(arguments), None)
        plain = opened[1] if opened else as_json(arguments)
        if type(output) is not str:
            if error is None and issubclass(type(output), BaseException):
                error = True
            if exit_code is None and type(output) in (CompletedProcess, CalledProcessError):
                exit_code = vars(output)["returncode"]
            output = as_text(output)
        judgement = ALLOWED
        with self._lock, FailingOpen():
            step = Step(tool, plain, output, exit_code, error, self._clock(), batch=batch)
            judgement = self._breaker.after(step)
        self._announcer.announce(tool, judgement.verdict, judgement.withheld)
        return judgement.verdict

    def user_message(self, text: str, *, auto: bool = False, restarted: bool = False) -> Verdict:
        """A prompt. The person's lifts a halt, and allows repeats that they ask for.

        With `auto` a program sent it, and with `restarted` to a fresh session. Such a prompt gets `halt`
        if it should not be sent, or `warn` with a note to add to it.
        """
        text, verdict = as_text(text), ALLOW
        with self._lock, FailingOpen():
            breaker = self._breaker
            if not (auto or restarted):
                breaker.person_prompted(text, self._clock())
                return ALLOW
            if restarted:
                breaker.restarted(self._clock())
            verdict = breaker.program_prompted(text, self._clock()).verdict
            if verdict.action != "halt" and (note := breaker.handover()):
                verdict = Verdict("warn", note, CHAIN_RULE)
        return verdict

    def agent_message(self, text: str) -> Verdict:
        """The agent has ended its turn with these words. `halt` ends a chain of idle turns.

        A `warn` whose rule is `stuck` or `bypassed` comes once: send the agent back with its message.
        """
        text, judgement = as_text(text), ALLOWED
        with self._lock, FailingOpen():
            if message := self._breaker.send_back():
                judgement = Judgement(Verdict("warn", message, self._breaker.ending()))
            else:
                judgement = self._breaker.turn_ended(TurnEnd(text, self._clock()))
        self._announcer.announce("the turn", judgement.verdict, judgement.withheld)
        return judgement.verdict

    def compacted(self) -> None:
        """The model's history was cut or summarised, so it may need to read things again."""
        with self._lock, FailingOpen():
            self._breaker.compacted()

    def report(self) -> Report | None:
        """The report of the halt in force, or of one that the mode held back."""
        with self._lock:
            return self._breaker.report()

    def raise_if_halted(self) -> None:
        """Raises `Halted`, with the report, while a halt is in force."""
        with self._lock:
            report = self._breaker.report() if self._breaker.halted else None
        if report:
            raise Halted(report)

    @overload
    def watch(
        self, function: Callable[P, Coroutine[Any, Any, R]]
    ) -> Callable[P, Coroutine[Any, Any, R | str]]: ...
    @overload
    def watch(self, function: Callable[P, R]) -> Callable[P, R | str]: ...
    def watch(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Decorates a plain or async tool function.

        A blocked call returns the refusal and a halt raises `Halted`. A warning is added to a result that is
        text, and as a note to an exception.
        """
        return watched(function, self, self._overlap)

    def to_json(self) -> str:
        """The run so far and its policy, with secrets masked. Every later release can read it."""
        with self._lock:
            policy = vars(self._breaker.policy)
            state = {"version": STATE_VERSION, "policy": policy, "run": self._breaker.to_state()}
            return json.dumps(state, separators=(",", ":"))

    @classmethod
    def from_json(
        cls, text: str | bytes, policy: Policy | None = None, *, on_verdict: OnVerdict | None = None
    ) -> Self:
        """Goes on from `to_json`, by default under the stored policy. Raises ValueError for bad text."""
        guard = cls(policy, on_verdict=on_verdict)
        try:
            state = _parsed_state(text)
            guard._breaker = Breaker.from_state(policy or Policy(**state["policy"]), state["run"])
            _check_report(guard.report())
        except (ValueError, TypeError, RecursionError) as error:
            raise ValueError(f"cannot restore the guard: {error}") from None
        return guard


def check_settings(policy: object, on_verdict: object) -> None:
    """Raises TypeError for a wrong argument, so that it is refused where it was written."""
    if not isinstance(policy, Policy | None):
        raise TypeError(f'policy must be a Policy, such as Policy(preset="strict"), not {policy!r}')
    if inspect.iscoroutinefunction(on_verdict) or not (on_verdict is None or callable(on_verdict)):
        raise TypeError("on_verdict must be a plain function that takes a Verdict")


def _parsed_state(text: str | bytes) -> dict[str, Any]:
    if len(text) > _MAX_STATE_CHARACTERS:
        raise ValueError(f"its state is never over {_MAX_STATE_CHARACTERS:,} characters long")
    state = json.loads(text)
    version = state.get("version") if isinstance(state, dict) else None
    if isinstance(version, int) and version > STATE_VERSION:
        raise ValueError(f"a newer unspin wrote this state (version {version}); upgrade unspin")
    if version != STATE_VERSION or not all(isinstance(state.get(key), dict) for key in ("policy", "run")):
        raise ValueError("this text did not come from Guard.to_json")
    return dict(state)


def _check_report(report: Report | None) -> None:
    """Raises ValueError for a damaged report now, and not when a person asks for it."""
    try:
        if report:
            report.summary()
            report.markdown()
    except (AttributeError, LookupError, TypeError):
        raise ValueError("its report is damaged") from None
