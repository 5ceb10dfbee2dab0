"""Limits on all that runs under one `supervise`: dollars, tokens, sessions and minutes."""

from __future__ import annotations

import math
import shlex
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from unspin.engine.patterns.causes import LIMIT, OVERTIME
from unspin.engine.policy import Policy
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report, build_report
from unspin.engine.text import counted
from unspin.errors import BadInput, Unavailable
from unspin.live import reviews
from unspin.live.lifting import stored_run
from unspin.live.store import RunRecord
from unspin.live.watch import Watch
from unspin.reports.spending import Spending, Spent, dollars
from unspin.support.prices import ASSUMED_INPUT_PRICE, ASSUMED_OUTPUT_PRICE, Usage, cost_of

FIRST_HOOK_SECONDS = 60.0
# A host writes its transcript late, and may add to it after its turn has ended.
_LAG_SECONDS = 5.0
_SESSIONS_WATCHED = 8
_OVERTIME_SHARE = 0.1
_MOST_OVERTIME_SECONDS = 60.0
_SECONDS_FOR_AN_EDIT = 300.0


class Overrun(NamedTuple):
    """A limit that was reached."""

    rule: str
    """The option, without its dashes."""
    limit: str
    reason: str

    def report(self, command: Sequence[str]) -> Report:
        attempt = failed_attempt(shlex.join(command), self.reason, tool="supervise")
        is_time = self.rule == "max-minutes"
        return build_report(
            self.rule,
            self.reason,
            [attempt],
            way_on=f"Run the command again, with a higher --{self.rule} if the work needs more.",
            check=f"the limit of {self.limit}",
            diagnosis=diagnose(
                [attempt], known=OVERTIME if is_time else LIMIT, confidence="low" if is_time else "high"
            ),
        )


def overtime(max_minutes: float | None, seconds: float, watch: Watch, policy: Policy) -> Overrun | None:
    """For a host that makes no call. At one, a hook enforces the limit, with a better report."""
    allowed = (max_minutes or math.inf) * 60
    over = seconds - allowed - min(allowed * _OVERTIME_SHARE, _MOST_OVERTIME_SECONDS)
    if over <= 0:
        return None
    with suppress(Unavailable):
        runs = (stored_run(run.name, policy) for run in watch.counted_runs() if run.in_call)
        if over < _SECONDS_FOR_AN_EDIT and any(run and run.is_editing for run in runs):
            return None
    limit = f"{max_minutes:g} minutes"
    return Overrun("max-minutes", limit, f"The host was still running after the limit of {limit}.")


class Budgets:
    """`tell` hears, once and as soon as it is known, of anything that cannot be counted."""

    def __init__(
        self, cost: float | None, tokens: int | None, sessions: int | None, tell: Callable[[str], None]
    ) -> None:
        for option, limit in (("cost", cost), ("tokens", tokens), ("sessions", sessions)):
            if limit is not None and not 0 < limit < math.inf:
                raise BadInput(f"--max-{option} must be a number above 0")
        self._cost, self._tokens, self._sessions, self._tell = cost, tokens, sessions, tell
        self._told: set[str] = set()
        self._first_seen: dict[str, float] = {}
        self._began = time.time()
        self._spending = Spending(since=self._began)
        self._on_reviews = 0.0, 0
        self.is_set = bool(cost or tokens or sessions)
        if cost or tokens:
            cost_of(Usage("any", input=1))  # loading the prices is slow, so do it before the clock runs

    def check(self, watch: Watch, *, is_last: bool = False) -> Overrun | None:
        """The limit that the watched runs have reached together, if any. `is_last`: they have all ended."""
        sessions = [run for run in watch.counted_runs() if not run.agent]
        # A loop may also resume one session again and again.
        begun = max(len(sessions), watch.chained_sessions()) if self._sessions else 0
        if self._sessions and begun > self._sessions and begun - watch.lost_sessions() > self._sessions:
            limit = counted(self._sessions, "session")
            return Overrun(
                "max-sessions", limit, f"The command began another session after the limit of {limit}."
            )
        if not (sessions or is_last) and time.time() - self._began > FIRST_HOOK_SECONDS:
            self._tell_once("unspin: no hook has fired yet, so no budget holds so far. See `unspin status`.")
        if not (self._cost or self._tokens):
            return None
        now = time.time()
        spent = self.spent(
            watch, (run for run in sessions if is_last or not run.ending or now - run.updated < _LAG_SECONDS)
        )
        self._tell_of_blind_spots(sessions, math.inf if is_last else now)
        if self._tokens and spent.tokens >= self._tokens:
            limit = counted(self._tokens, "token")
            return Overrun("max-tokens", limit, f"The run used {spent.tokens:,} tokens, and may use {limit}.")
        if self._cost and (cost := spent.cost + spent.assumed_cost) >= self._cost:
            basis = "an assumed price for an unknown one" if spent.unpriced else "an estimate"
            limit = f"${self._cost:,g}"
            return Overrun(
                "max-cost", limit, f"The run cost {dollars(cost)} ({basis}), and may cost {limit}."
            )
        return None

    def spent(self, watch: Watch, runs: Iterable[RunRecord]) -> Spent:
        """By these runs, those given earlier, and the reviewer."""
        spent = self._spending.update(runs)
        with suppress(Unavailable):
            self._on_reviews = reviews.spent_below(watch.tag, self._began)
        cost, tokens = self._on_reviews
        return spent._replace(cost=spent.cost + cost, tokens=spent.tokens + tokens)

    @property
    def is_cost_known(self) -> bool:
        return bool(self._spending.spent.tokens) and not self._spending.spent.unpriced

    def _tell_of_blind_spots(self, sessions: Sequence[RunRecord], now: float) -> None:
        for model in self._spending.spent.unpriced if self._cost else ():
            self._tell_once(
                f"unspin: the price of {model} is not known, so --max-cost assumes a high one: "
                f"${ASSUMED_INPUT_PRICE} a million tokens read and ${ASSUMED_OUTPUT_PRICE} a million "
                "written. --max-tokens needs no price."
            )
        for run in sessions[-_SESSIONS_WATCHED:]:
            has_replied = run.steps or (run.ending and run.ending != "halted" and not run.last_error)
            if has_replied and not self._spending.sees(run):
                since = self._first_seen.setdefault(run.name, time.time())
                if now - since > _LAG_SECONDS / 2:
                    self._tell_once(
                        f"unspin: a session of {run.host} has left no count of its tokens, so --max-cost and "
                        "--max-tokens do not limit it. They need the host to save its transcript."
                    )

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._tell(message)
