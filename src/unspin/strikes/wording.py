"""How names, commands and stops are put into words, which the commands and the hook share."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from unspin.engine.secrets import excerpt, masked
from unspin.engine.text import one_line

STOP = "STOP AND REPORT"
MAX_NAME_CHARACTERS = 300


def safe_name(name: str) -> str:
    """A check's name on one line, with any secret masked."""
    return one_line(excerpt(name, MAX_NAME_CHARACTERS) if holds_secret(name) else name, MAX_NAME_CHARACTERS)


def holds_secret(name: str) -> bool:
    # Names such as `password: reset form` are prose, though they look like a setting.
    words = one_line(name if "://" in name else name.replace(":", " "), MAX_NAME_CHARACTERS)
    return excerpt(words, MAX_NAME_CHARACTERS) != words


def shown_name(name: str) -> str:
    return quoted(safe_name(name))


def quoted(text: str) -> str:
    """The text, fit to be pasted into a shell. Double quotes work in the most shells."""
    return f'"{text}"' if set(text).isdisjoint('"$`\\!') else shlex.quote(text)


def shown_command(arguments: Sequence[str]) -> str:
    """A command as a shell line. Each argument is also masked alone, since quoting can hide a secret."""
    words: list[str] = []
    for argument in arguments:
        option = f" {words[-1]} " if words and words[-1].startswith("-") else ""
        words.append(masked(option + argument).removeprefix(option))
    if os.name == "nt":
        from subprocess import list2cmdline

        return masked(list2cmdline(words))
    return masked(" ".join(quoted(word) if "'" in word else shlex.quote(word) for word in words))


def ledger_option(ledger: str | None) -> str:
    return f" --ledger {quoted(ledger)}" if ledger else ""


def report_command(name: str, ledger: str | None = None) -> str:
    """The command that prints a check's report. `ledger` is given only if it is not the project's own."""
    return f"unspin report --check {shown_name(name)}{ledger_option(ledger)}"


def report_and_wait(name: str, ledger: str | None = None) -> str:
    return (
        f"{STOP}: give the person your report, starting from `{report_command(name, ledger)}`, "
        "then wait for their answer."
    )
