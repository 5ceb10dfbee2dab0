"""Running a host that nobody watches, so that a halt ends it and shows in the exit code."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from unspin.engine.patterns.causes import OVERTIME
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report, build_report
from unspin.errors import BadInput, Exit, Unavailable
from unspin.hosts.table import HOSTS, host_named
from unspin.install.hooks import Installation, installations
from unspin.live.notify import notify_all
from unspin.live.watch import NOTIFIES, ONE_SESSION, Watch
from unspin.process import child as children
from unspin.resident.lifetime import ending_own_servers
from unspin.settings import Settings, load_settings
from unspin.support.paths import working_folder

# A halted host gets this long to end by itself and print its result. Codex would only spend requests.
_SECONDS_TO_END = 10.0
# A hook enforces the time limit at the next call, with a better report. This is for a host that makes none.
_OVERTIME_SHARE = 0.1
_MOST_OVERTIME_SECONDS = 60.0
_POLL_SECONDS = 0.05
_WAY_ON = "To go on, run the command again, or resume the host's session with a message: that lifts the halt."


class SuperviseOptions(NamedTuple):
    max_steps: int | None = None
    max_minutes: float | None = None
    report_file: str | None = None
    notify: str | None = None


@ending_own_servers()
def supervise(command: Sequence[str], options: SuperviseOptions, tell: Callable[[str], None]) -> int:
    """Run the command to its end or its halt, and return the exit code. `tell` gets all for stderr."""
    settings = load_settings(working_folder(), max_steps=options.max_steps, max_minutes=options.max_minutes)
    hosts = [name for name in HOSTS if os.path.basename(command[0]) == host_named(name).program]
    hooks = _working_hooks(hosts)
    _check_report_file(options.report_file)
    modes = {_mode_of(hook, settings) for hook in hooks}
    if "enforce" not in modes:
        tell(f"unspin: the mode is {min(modes)}, so the hook will not halt this run")
    # A notify command that the hook started in the background would die with a CI job's container.
    tag = os.urandom(8).hex() + NOTIFIES + (ONE_SESSION if hosts else "")
    watch = Watch(tag=tag, max_steps=options.max_steps, max_minutes=options.max_minutes)
    with children.started(command, watch.environment) as child:
        exit_code = _wait_for_end(child, watch, options.max_minutes)
        halt = watch.halt()
        if halt and host_named(halt.host).ends_on_halt:
            child.wait(_SECONDS_TO_END)
        if halt or exit_code is None:
            child.end()
    if not watch.fired():
        tell(_never_fired(hooks))
    if halt:
        report = halt.report._replace(way_on=_WAY_ON)
    elif exit_code is None:
        report = _overtime_report(command, options.max_minutes)
    else:
        return exit_code
    _announce(report, options, settings, tell)
    return Exit.HALTED


def _wait_for_end(child: children.Child, watch: Watch, max_minutes: float | None) -> int | None:
    """The exit code, or None if the child runs on after a halt or past its time."""
    seconds = (max_minutes or float("inf")) * 60
    deadline = time.monotonic() + seconds + min(seconds * _OVERTIME_SHARE, _MOST_OVERTIME_SECONDS)
    while (exit_code := child.wait(_POLL_SECONDS)) is None:
        if watch.halt() or time.monotonic() > deadline:
            break
    return exit_code


def _working_hooks(hosts: list[str]) -> list[Installation]:
    """The installed hooks that can fire. For a wrapper, such as a script, any host's hook will do."""
    found = installations(working_folder(), hosts)
    if working := [hook for hook in found if not hook.problem]:
        return working
    if found:
        raise Unavailable(f"nothing was started, because the hook cannot work: {found[0].problem}")
    what = f"{hosts[0]} hook" if hosts else "hook"
    raise BadInput(
        f"nothing was started, because no {what} is installed in this project or for this user; "
        f"run `unspin install {hosts[0] if hosts else 'HOST'}` first"
    )


def _check_report_file(path: str | None) -> None:
    """Refuse a path that cannot be written now, since at the halt there is nobody to mend it."""
    if path is None:
        return
    if not os.path.basename(path) or os.path.isdir(path):
        raise BadInput(f"--report: {path!r} is not a file's name")
    nearest = file = os.path.abspath(path)
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.access(nearest, os.W_OK) or (nearest != file and not os.path.isdir(nearest)):
        raise Unavailable(f"--report: {path} cannot be written")


def _mode_of(hook: Installation, settings: Settings) -> str:
    return settings.policy.mode if "UNSPIN_MODE" in settings.sources else hook.mode or settings.policy.mode


def _never_fired(hooks: list[Installation]) -> str:
    setups = [host_named(host) for host in dict.fromkeys(hook.host for hook in hooks)]
    hints = [f"  {setup.title}: {setup.next_steps}" for setup in setups]
    return "\n".join(["unspin: no hook fired, so this run was not protected. See `unspin status`.", *hints])


def _announce(
    report: Report, options: SuperviseOptions, settings: Settings, tell: Callable[[str], None]
) -> None:
    text = report.markdown()
    tell(f"\nunspin halted this run.\n\n{text}")
    problems = [_save(options.report_file, text)] if options.report_file else []
    problems += notify_all(text, settings.notify, options.notify)
    for problem in filter(None, problems):
        tell(f"unspin: {problem}")


def _save(path: str, text: str) -> str | None:
    """Write the report in place, since it may be a pipe or a file that CI holds open."""
    try:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        return f"{path}: cannot be written: {error.strerror}"
    return None


def _overtime_report(command: Sequence[str], max_minutes: float | None) -> Report:
    limit = f"the limit of {max_minutes:g} minutes"
    attempt = failed_attempt(shlex.join(command), "Still running.", tool="supervise")
    return build_report(
        "max-minutes",
        f"The host was still running after {limit}.",
        [attempt],
        way_on="Run the command again, with a higher --max-minutes if the work needs longer.",
        check=limit,
        diagnosis=diagnose([attempt], known=OVERTIME, confidence="low"),
    )
