"""Printing to the terminal, without the control codes that a user, an agent or a tool may have written."""

from __future__ import annotations

import io
import json
import os
import sys
from typing import TextIO

from unspin.engine.text import printable
from unspin.support.files import discard_output


def say(text: str = "") -> None:
    """Print a result on stdout."""
    _write(sys.stdout, text)


def complain(text: str) -> None:
    """Print progress or an error on stderr."""
    _write(sys.stderr, text)


def say_json(value: object) -> None:
    say(json.dumps(value))


def with_prefix(text: str) -> str:
    """Rewrite the `unspin` commands in a message for a user who has only the plugin, and no such program."""
    if prefix := os.environ.get("UNSPIN_COMMAND_PREFIX"):
        for command in ("report", "allow", "answer", "pause"):
            text = text.replace(f"unspin {command}", prefix + command)
    return text


def tolerate_any_encoding() -> None:
    """Print `?` for any character that stdout or stderr cannot encode."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:  # started with it closed
        return
    try:
        print(printable(text), file=stream, flush=True)
    except BrokenPipeError:
        discard_output(stream.fileno())
