"""What `supervise` makes sure of before the night begins, while a person is still there to fix it."""

from __future__ import annotations

import os

from unspin.errors import BadInput, Unavailable
from unspin.hosts.table import host_named
from unspin.install.hooks import Installation, installations
from unspin.review.reviewer import Reviewer
from unspin.settings import Settings
from unspin.supervise.options import SuperviseOptions
from unspin.support.paths import working_folder


def working_hooks(hosts: list[str]) -> list[Installation]:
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


def check_options(options: SuperviseOptions) -> None:
    for name in ("max_wait", "max_silence", "wait_for_answer"):
        options.seconds(name)
    if options.done_when is not None and not options.done_when.strip():
        raise BadInput("--done-when needs a command; an empty one would always pass")
    _check_report_file(options.report)


def _check_report_file(path: str | None) -> None:
    if path is None:
        return
    if not os.path.basename(path) or os.path.isdir(path):
        raise BadInput(f"--report: {path!r} is not a file's name")
    nearest = file = os.path.abspath(path)
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.access(nearest, os.W_OK) or (nearest != file and not os.path.isdir(nearest)):
        raise Unavailable(f"--report: {path} cannot be written")


def reviewer_of(given: str | None, settings: Settings) -> Reviewer | None:
    """The reviewer from `--review`, or else from the user's settings."""
    name = settings.review if given is None else given
    try:
        return None if name is None else Reviewer(name, settings.review_seconds, given is None).checked()
    except Unavailable as error:
        raise Unavailable(f"nothing was started, because {error}") from None


def mode_of(hook: Installation, settings: Settings) -> str:
    return settings.policy.mode if "UNSPIN_MODE" in settings.sources else hook.mode or settings.policy.mode


def never_fired(hooks: list[Installation]) -> str:
    setups = [host_named(host) for host in dict.fromkeys(hook.host for hook in hooks)]
    hints = [f"  {setup.title}: {setup.next_steps}" for setup in setups]
    return "\n".join(["unspin: no hook fired, so this run was not protected. See `unspin status`.", *hints])
