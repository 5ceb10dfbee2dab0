"""Running one agent's command, retrying it once, and finding out whether it failed."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from unspin.dispatch.deliveries import Expect, failure_of_run, has_status_or_vote, parsed_or_none
from unspin.engine.observe.transport import TAIL, Fault, classify_failure, classify_host_error
from unspin.errors import Halted
from unspin.hosts.results import host_result
from unspin.live.watch import Watch
from unspin.process.commands import Command, Finished, run_command, shown
from unspin.process.inner_halts import inner_halt
from unspin.retry.failures import Failure, failure_of_fault, failure_of_halt
from unspin.retry.tries import Backoff, Tries
from unspin.support.files import StrPath

_LAST_WORDS_SECONDS = 2.0
_CURL = re.compile(r"(?:\S*/)?curl ")
_CURL_HTTP_ERROR = 22
_CURL_FAULTS = {
    6: Fault("unreachable", "name-lookup"),
    7: Fault("unreachable", "connection-refused"),
    18: Fault("passing", "cut-short"),
    28: Fault("passing", "timeout"),
    52: Fault("passing", "connection-dropped"),
    56: Fault("passing", "connection-reset"),
}
# Heads before the last are those of a proxy, a redirect or `100 Continue`.
_ERROR_HEAD = re.compile(
    r"(?>(?:HTTP/[\d.]++ [123]\d\d.*+\n(?>(?:[^\r\n].*+\n)*)\r?\n)*)HTTP/[\d.]++ ([45]\d\d)\b"
)
_ERROR_PAGE = re.compile(r"<title>\s{0,20}(?:error )?([45]\d\d)\b", re.IGNORECASE)
_ERROR_KEYS = {"error", "type", "code", "requestid", "retryafter"}


class Delivered(NamedTuple):
    text: str
    """What the command printed on stdout, not yet masked."""
    note: str
    """What went wrong at first, if the retry was needed."""
    seconds: float


class HookWatch:
    """Finds out whether one try of an agent failed, or was halted by a hook or an unspin inside it."""

    def __init__(self, folder: StrPath, tag: str | None = None) -> None:
        self._folder = folder
        self._watch = Watch(tag=tag)
        self.environment = self._watch.environment
        self._halted_at: float | None = None

    def runs_past_halt(self) -> bool:
        """Whether the agent still runs some seconds after a halt, as Codex does: no hook can end it."""
        if self._halted_at is None and self._watch.halt():
            self._halted_at = time.monotonic()
        return self._halted_at is not None and time.monotonic() - self._halted_at > _LAST_WORDS_SECONDS

    def failure(self, call: str, finished: Finished, expect: Expect) -> Failure | None:
        # A host that a hook has halted may well exit 0, so the hook's word comes first.
        if halt := self._watch.halt():
            return failure_of_halt(halt.report)
        if report := inner_halt(finished.passed_up, self._folder, finished.exit_code):
            return failure_of_halt(report)
        return _host_error(finished) or _hidden_failure(call, finished) or failure_of_run(finished, expect)


def run_agent(
    command: Command,
    *,
    name: str,
    way_on: str,
    cwd: StrPath,
    timeout: float | None,
    stdin: str,
    env: Mapping[str, str],
    tell: Callable[[str], None],
    halting: threading.Event,
) -> Delivered:
    """Run the agent and return its output. Raises `Halted`, and leaves notifying to the caller.

    `name` begins the report's sentences. `tell` hears of the retry, which `halting` calls off.
    """
    tries = Tries(name, shown(command), Backoff())
    while True:
        watch = HookWatch(cwd)
        environment = {**env, **watch.environment}
        finished = run_command(
            command, cwd=cwd, timeout=timeout, stdin=stdin, env=environment, unless=watch.runs_past_halt
        )
        failure = watch.failure(tries.call, finished, "text")
        if failure is None:
            return Delivered(finished.stdout, tries.note(), finished.seconds)
        if not tries.may_retry(failure, halting, tell):
            raise Halted(tries.report(way_on))


def _host_error(finished: Finished) -> Failure | None:
    result = host_result(finished.stdout) or (None if finished.ok else host_result(finished.stderr))
    if finished.ending != "exited" or not (result and result.is_error):
        return None
    fault = classify_host_error(result.text, result.status)
    failure = (
        failure_of_fault(fault, result.text) if fault else Failure("error", "reported an error", result.text)
    )
    return failure._replace(exit_code=finished.exit_code)


def _hidden_failure(call: str, finished: Finished) -> Failure | None:
    """A failure that the output or the exit code hides, as curl's do without `--fail` or under `-s`."""
    is_curl = _CURL.match(call) is not None
    if finished.ok:
        return _printed_error(finished, is_curl)
    is_silent = is_curl and finished.ending == "exited" and not finished.stderr.strip()
    return _failure_of_silent_curl(finished) if is_silent else None


def _failure_of_silent_curl(finished: Finished) -> Failure | None:
    if fault := _CURL_FAULTS.get(finished.exit_code):
        error = f"{finished.output}\ncurl exited with code {finished.exit_code}"
        return failure_of_fault(fault, error.lstrip())
    if finished.exit_code == _CURL_HTTP_ERROR and not classify_failure(finished.stdout):
        what = "got an HTTP error whose status curl hides; give it -sS in place of -s"
        return Failure("error", what, finished.output)
    return None


def _printed_error(finished: Finished, is_curl: bool) -> Failure | None:
    """The failure, if the output is an HTTP error page or body. Text that only mentions errors is none."""
    start = finished.stdout[:TAIL]
    status = _ERROR_HEAD.match(start) or (is_curl and start.lstrip()[:1] == "<" and _ERROR_PAGE.search(start))
    if not status and not _is_error_body(parsed_or_none(start, around=0), is_curl):
        return None
    if fault := classify_failure(start, status=int(status[1]) if status else None):
        return failure_of_fault(fault, finished.output)
    return Failure("error", "printed an error in place of a delivery", finished.output)


def _is_error_body(body: object, is_curl: bool) -> bool:
    if not isinstance(body, dict) or not body.get("error") or has_status_or_vote(body):
        return False
    return is_curl or {re.sub("[_-]", "", key.lower()) for key in body} <= _ERROR_KEYS
