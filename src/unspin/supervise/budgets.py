"""Limits on all that runs under one `supervise`: dollars, tokens, sessions and minutes."""

from __future__ import annotations

import math
import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from unspin.engine.patterns.causes import LIMIT, OVERTIME, UNCOUNTED, Cause
from unspin.engine.policy import Policy
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report, build_report
from unspin.engine.text import counted, one_line
from unspin.errors import Unavailable
from unspin.live.lifting import stored_run
from unspin.live.watch import Watch
from unspin.settings import Limits
from unspin.supervise.tally import Tally
from unspin.support.prices import ASSUMED_INPUT_PRICE, ASSUMED_OUTPUT_PRICE, Usage, cost_of
from unspin.support.units import dollars

FIRST_SESSION_SECONDS = 60.0
_OVERTIME_SHARE = 0.1
_MOST_OVERTIME_SECONDS = 60.0
_SECONDS_FOR_AN_EDIT = 300.0


class Overrun(NamedTuple):
    """A limit that was reached."""

    rule: str
    """The option, without its dashes."""
    limit: str
    reason: str
    cause: Cause = LIMIT

    def report(self, command: Sequence[str]) -> Report:
        attempt = failed_attempt(shlex.join(command), self.reason, tool="supervise")
        return build_report(
            self.rule,
            self.reason,
            [attempt],
            way_on=f"Run the command again, with a higher --{self.rule} if the work needs more.",
            check=f"the limit of {self.limit}",
            diagnosis=diagnose(
                [attempt], known=self.cause, confidence="low" if self.cause is OVERTIME else "high"
            ),
        )


def overtime(max_minutes: float | None, seconds: float, watch: Watch, policy: Policy) -> Overrun | None:
    """The overrun of `--max-minutes` by a host that makes no call. Otherwise the hook enforces it."""
    allowed = (max_minutes or math.inf) * 60
    over = seconds - allowed - min(allowed * _OVERTIME_SHARE, _MOST_OVERTIME_SECONDS)
    if over <= 0:
        return None
    with suppress(Unavailable):
        runs = (stored_run(run.name, policy) for run in watch.counted_runs() if run.in_call)
        if over < _SECONDS_FOR_AN_EDIT and any(run and run.is_editing for run in runs):
            return None
    limit = f"{max_minutes:g} minutes"
    return Overrun("max-minutes", limit, f"The host was still running after the limit of {limit}.", OVERTIME)


class Budgets:
    def __init__(self, limits: Limits, tally: Tally, tell: Callable[[str], None]) -> None:
        self._limits, self.tally, self._tell = limits, tally, tell
        self._told: set[str] = set()
        self._began = time.time()
        self.is_set = any(limits)
        if limits.max_cost or limits.max_tokens:
            cost_of(Usage("any", input=1))  # loading the prices is slow, so do it before the clock runs

    def check(self, *, is_last: bool = False) -> Overrun | None:
        """The limit that all sessions have reached together, if any. `is_last`: they have all ended."""
        (cost, tokens, sessions), tally = self._limits, self.tally
        tally.update(is_last=is_last)
        self._tell_of_blind_spots(is_last)
        spent = tally.spent
        if sessions and tally.sessions > sessions and tally.sessions - tally.lost_sessions() > sessions:
            limit = counted(sessions, "session")
            return Overrun(
                "max-sessions", limit, f"The command began another session after the limit of {limit}."
            )
        if tokens and spent.tokens >= tokens:
            return self._overrun_of("max-tokens")
        if cost and spent.cost + spent.assumed_cost >= cost:
            return self._overrun_of("max-cost")
        if tally.uncounted and (cost or tokens):
            overrun = self._overrun_of("max-cost" if cost else "max-tokens")
            reason = (
                f"{tally.uncounted}. What it spends cannot be counted against the limit of {overrun.limit}."
            )
            return overrun._replace(reason=reason, cause=UNCOUNTED)
        return None

    def in_the_end(self, overrun: Overrun) -> Overrun:
        """The overrun with the final figure, which includes the requests that were still under way."""
        is_spent = overrun.cause is LIMIT and overrun.rule in ("max-cost", "max-tokens")
        return self._overrun_of(overrun.rule) if is_spent else overrun

    def _overrun_of(self, rule: str) -> Overrun:
        spent = self.tally.spent
        if rule == "max-tokens":
            limit = counted(self._limits.max_tokens or 0, "token")
            return Overrun(rule, limit, f"The run used {spent.tokens:,} tokens, and may use {limit}.")
        basis = "an assumed price for an unknown one" if spent.unpriced else "an estimate"
        cost, limit = dollars(spent.cost + spent.assumed_cost), f"${self._limits.max_cost:,g}"
        return Overrun(rule, limit, f"The run cost {cost} ({basis}), and may cost {limit}.")

    def _tell_of_blind_spots(self, is_last: bool) -> None:
        tally = self.tally
        if not (tally.sessions or is_last) and time.time() - self._began > FIRST_SESSION_SECONDS:
            self._tell_once(
                "unspin: no session has been seen yet. One in a container, on another machine or in a tmux "
                "that was already running is beyond every limit."
            )
        for model in tally.spent.unpriced if self._limits.max_cost else ():
            self._tell_once(
                f"unspin: the price of {model} is not known, so --max-cost assumes a high one: "
                f"${ASSUMED_INPUT_PRICE} a million tokens read and ${ASSUMED_OUTPUT_PRICE} a million "
                "written. --max-tokens needs no price."
            )
        for process in tally.unhooked[-1:]:
            folder = one_line("".join(process.folders[-1:]), 200)
            self._tell_once(
                f"unspin: {process.host.title} runs without the hook in {folder}. "
                "It counts towards the limits, but is not halted if it gets stuck."
            )

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._tell(message)
