"""`unspin demo`."""

from __future__ import annotations

import textwrap

from unspin.cli.terminal import console, say
from unspin.demo import MOST_SESSIONS, MOST_TRIES, Scene, play_failing_test, play_night
from unspin.engine.text import printable

_LOOKS = {
    "call": ("agent", "bold"),
    "session": ("loop", "cyan"),
    "edit": ("agent", "bold"),
    "words": ("agent", "bold"),
    "result": ("", "dim"),
    "warn": ("WARN", "yellow"),
    "block": ("BLOCK", "magenta"),
    "halt": ("HALT", "red"),
}
_MARGIN = 7
_WIDTH = 100


def command() -> None:
    """Watch two scripted agents get stuck and be halted.

    It needs no agent, key or network.

    Example: unspin demo
    """
    say("The agents are scripted. The tests, the hook and the verdicts are real.\n")
    say(f"1. A night under `unspin supervise`. Left alone, its loop would run {MOST_SESSIONS} sessions.\n")
    for scene in play_night():
        _show(scene)
    say(f"\n2. An agent that is stuck. Left alone, it would run one failing test {MOST_TRIES} times.\n")
    for scene in play_failing_test():
        _show(scene)
    say("\nTo protect your own agent, run `unspin install` in its project.")


def _show(scene: Scene) -> None:
    if scene.kind == "report":
        say(f"\nWhat `unspin report` prints:\n\n{scene.text}")
        return
    label, style = _LOOKS[scene.kind]
    screen = console()
    text = {"call": "$ {}", "words": '"{}"'}.get(scene.kind, "{}").format(printable(scene.text))
    width = max(20, min(screen.width, _WIDTH) - _MARGIN)
    for line in text.splitlines():
        for part in textwrap.wrap(line, width, subsequent_indent="    ", break_on_hyphens=False):
            screen.print(f"{label:<{_MARGIN}}{part}", style=style)
            label = ""
