"""When the command has exited: a single host command may be started again, in the session that it had."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress

from unspin.engine.report.report import Report
from unspin.errors import Unavailable
from unspin.hosts.table import HOSTS, Host
from unspin.live import journal
from unspin.process.child import Child
from unspin.supervise.host_errors import HostErrors, report_of
from unspin.supervise.plan import Plan
from unspin.supervise.sessions import Running
from unspin.supervise.waiting import Waiting

_GO_ON = b"Go on with the task from where you stopped.\n"
_NOT_HELD = "A runner that exits at an error cannot be held. Let it go on, as with `claude … || true`."


class Resuming:
    def __init__(
        self, plan: Plan, child: Child, errors: HostErrors, waiting: Waiting, tell: Callable[[str], None]
    ) -> None:
        self._plan, self._child, self._errors, self._waiting, self._tell = plan, child, errors, waiting, tell
        self.is_due = False
        self.halt: Report | None = None

    def goes_on(self, latest: Running, exit_code: int) -> bool:
        """Whether the command has been started again, or will be after a wait."""
        plan, errors, host = self._plan, self._errors, HOSTS[latest.host]
        may_wait = plan.options.max_wait is not None and plan.may_step_in
        options = {word.partition("=")[0] for word in plan.command}
        can_resume = not plan.is_wrapper and options.isdisjoint(
            host.unsaved_options + host.unresumable_options
        )
        self.is_due = can_resume and (self.is_due or self._asks() or self._was_cut_off(latest, may_wait))
        if not self.is_due:
            self.halt = self._halt_at_exit(exit_code, may_wait)
        elif not self._waiting.what_for:
            self.is_due, errors.is_untried, latest.ended_for = False, False, ""
            self._tell(f"unspin: resuming session {latest.session}")
            self._child.start(resumed(host, plan.command, latest.session), _input())
            return True
        return self.is_due

    def _halt_at_exit(self, exit_code: int, may_wait: bool) -> Report | None:
        """The halt for a host error, if any. Without `--max-wait`, only if the command exited 0."""
        if not (self._errors.is_untried and self._plan.may_step_in):
            return None
        last = self._errors.failures[-1]
        if self._plan.is_wrapper and last.kind != "other" and may_wait and exit_code:
            return report_of(last, "The runner exited on an error that would have passed.", _NOT_HELD)
        if not self._plan.is_wrapper and last.kind == "other" and last.words and (may_wait or not exit_code):
            return report_of(last, "The host ended on an error that will not pass.")
        return None

    def _asks(self) -> bool:
        if not self._plan.options.wait_for_answer:
            return False
        with suppress(Unavailable):
            for last in journal.entries(self._plan.night.name)[-1:]:
                if last.record.question and last.time > self._waiting.went_on:
                    self._waiting.ask(None, max(last.record.start or 0, self._waiting.went_on))
                    return True
        return False

    def _was_cut_off(self, latest: Running, may_wait: bool) -> bool:
        if may_wait and self._errors.pause_for(latest.account):
            self._waiting.must_wait(latest.account)
            return not self._waiting.gave_up
        return may_wait and bool(latest.ended_for)


def resumed(host: Host, command: Sequence[str], session: str) -> list[str]:
    """The command that resumes a session, with the same flags and prompt."""
    end = command.index("--") if "--" in command else len(command)
    kept: list[str] = []
    place, takes_value = None, False
    for word in command[:end]:
        name, equals, _ = word.partition("=")
        if name in host.session_options or f"{name}=" in host.session_options:
            place = len(kept) if place is None else place
            takes_value = not equals and name not in host.session_options
            continue
        if not takes_value or word.startswith("-"):
            kept.append(word)
        takes_value = False
    place = len(kept) if place is None else place
    own = [word.format(session) for word in host.resume.split()[1:]]
    return [*kept[:place], *own, *kept[place:], *command[end:]]


def _input() -> bytes | None:
    """The standard input for a resumed host. The session already knows a prompt that came that way."""
    with suppress(OSError):
        if not stat.S_ISCHR(os.fstat(0).st_mode):
            return _GO_ON
    return None
