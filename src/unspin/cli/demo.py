"""`unspin demo`."""

from __future__ import annotations

import textwrap

from unspin.cli.terminal import console, say
from unspin.demo import MOST_TRIES, Scene, play
from unspin.engine.text import printable

_LOOKS = {
    "call": ("agent", "bold"),
    "result": ("", "dim"),
    "warn": ("WARN", "yellow"),
    "block": ("BLOCK", "magenta"),
    "halt": ("HALT", "red"),
}
_MARGIN = 7
_WIDTH = 100


def command() -> None:
    """Watch a scripted agent get warned, blocked and halted. Needs no host, key or network.

    Example: unspin demo
    """
    say(f"This agent is scripted: left alone, it would run one failing test {MOST_TRIES} times.")
    say("The test, the hook and the verdicts are real.\n")
    for scene in play():
        if scene.kind == "report":
            say(f"\nWhat `unspin report` prints:\n\n{scene.text}")
        else:
            _show(scene)
    say("\nTo protect your own agent, run `unspin install` in its project.")


def _show(scene: Scene) -> None:
    label, style = _LOOKS[scene.kind]
    screen = console()
    text = f"$ {scene.text}" if scene.kind == "call" else printable(scene.text)
    width = max(20, min(screen.width, _WIDTH) - _MARGIN)
    for line in text.splitlines():
        for part in textwrap.wrap(line, width, subsequent_indent="    ", break_on_hyphens=False):
            screen.print(
                f"{label:<{_MARGIN}}{part}".encode(screen.encoding, "replace").decode(screen.encoding),
                style=style,
            )
            label = ""
