"""Finding commands that would get round a stopped check, and the message that refuses them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unspin.engine.observe.shell_words import program_of
from unspin.strikes.commands import SimpleCommand, command_ids_in, commands_in, unwrapped
from unspin.strikes.counting import NamedCheck, StrikeCounts
from unspin.strikes.entries import parse_entries, read_bytes
from unspin.strikes.wording import report_and_wait, shown_name
from unspin.support.paths import LEDGER_NAME, project_folder

_LAUNCHERS = ("py", "uv", "uvx", "pipx", "poetry", "pdm", "hatch")
_OPTIONS_WITH_VALUE = ("--ledger", "--note", "--mode", "--skill")
_MAX_RUNS = 8
_COMMAND_ID = re.compile(rb'"command_id": *"(\w+)"')


class OwnCall(NamedTuple):
    """A call of unspin itself."""

    folder: str | None
    verb: str
    name: str
    options: dict[str, str]
    rest: list[str]


class Evasion(NamedTuple):
    """An action that is forbidden while `check` is stopped."""

    check: NamedCheck
    action: str
    ledger: str
    is_chosen: bool = False
    """Whether `--ledger` named another ledger than the project's."""

    def message(self) -> str:
        # The engine reads "not allowed to" as a refusal, and so never advises a change and a retry.
        rule = f"The check {shown_name(self.check.name)} is stopped, so you are not allowed to {self.action}."
        return f"{rule}\n{report_and_wait(self.check.name, self.ledger if self.is_chosen else None)}"


class _Ledgers:
    """Reads each ledger once, and parses it only if it can matter."""

    def __init__(self) -> None:
        self._data: dict[str, bytes] = {}
        self._tallies: dict[str, StrikeCounts] = {}

    def data(self, path: str) -> bytes:
        if path not in self._data:
            self._data[path] = read_bytes(path) if os.path.isfile(path) else b""
        return self._data[path]

    def tally(self, path: str) -> StrikeCounts:
        if path not in self._tallies:
            self._tallies[path] = StrikeCounts(parse_entries(self.data(path), path))
        return self._tallies[path]


def find_evasion(line: str | Sequence[str], folder: str) -> Evasion | None:
    ledgers = _Ledgers()
    commands = commands_in(line, folder)
    runs = [commands]
    for call in own_calls(commands):
        if evasion := _judge_own_call(call, call.folder or folder, ledgers):
            return evasion
        if call.verb == "run" and call.rest and len(runs) < _MAX_RUNS:
            runs.append(commands_in(call.rest, call.folder))
    for run in runs:
        places = {folder, *(command.folder or folder for command in run)}
        for root in sorted(set(map(project_folder, places))):
            if check := _stopped_check_of(run, root, ledgers):
                return Evasion(
                    check, "run its command again, under any name", os.path.join(root, LEDGER_NAME)
                )
    return None


def _stopped_check_of(commands: list[SimpleCommand], root: str, ledgers: _Ledgers) -> NamedCheck | None:
    path = os.path.join(root, LEDGER_NAME)
    recorded = {found.decode() for found in set(_COMMAND_ID.findall(ledgers.data(path)))}
    matching = recorded and recorded & command_ids_in(commands, root)
    return ledgers.tally(path).stopped_running(matching) if matching else None


def _judge_own_call(call: OwnCall, folder: str, ledgers: _Ledgers) -> Evasion | None:
    if "--help" in call.options or "-h" in call.options or "--dry-run" in call.options:
        return None
    default = os.path.join(project_folder(folder), LEDGER_NAME)
    path = os.path.join(folder, call.options.get("--ledger") or default)
    softens = call.verb == "install" and call.options.get("--mode", "").lower() in ("warn", "log")
    if call.verb == "uninstall" or softens:
        stopped = ledgers.tally(path).stopped()
        return Evasion(stopped[0], "switch unspin off", path, path != default) if stopped else None
    if call.verb not in ("run", "pass", "reset"):
        return None
    tally = ledgers.tally(path)
    check = tally.find(call.name)
    # Only the shell knows which name a variable holds.
    if check is None and call.verb != "run" and "$" in call.name:
        check = next(iter(tally.stopped()), None)
    if check is None or not check.stopped:
        return None
    action = (
        "run it again"
        if call.verb == "run"
        else f"{call.verb} it: only a person may, from their own terminal"
    )
    return Evasion(check, action, path, path != default)


def own_calls(commands: list[SimpleCommand]) -> Iterator[OwnCall]:
    """The calls of unspin itself among these commands, however it is launched."""
    for command in commands:
        for folder, words in [[command], *unwrapped(command)][-1]:
            if arguments := _own_arguments(words):
                yield _parse_own_call(folder, arguments)


def _own_arguments(words: list[str]) -> list[str]:
    program = program_of(words[0])
    if program == "unspin":
        return words[1:]
    if program in ("sh", "bash") and words[1:] and program_of(words[1]) == "unspin":  # a launcher script
        return words[2:]
    if (program in _LAUNCHERS or program.startswith("python")) and "unspin" in words:
        start = words.index("unspin")
        # As in `uv run --project . unspin`: only options and their values follow `run`.
        launches = re.fullmatch(r"(?:tool )?run(?: -\S++(?: [^\s-]\S*+)?)*", " ".join(words[1:start]))
        if program == "uvx" or words[start - 1] == "-m" or launches:
            return words[start + 1 :]
    return []


def _parse_own_call(folder: str | None, arguments: list[str]) -> OwnCall:
    options = {}
    plain: list[str] = []
    words = iter(arguments[1:])
    for word in words:
        if word == "--":
            plain += words
        elif word.startswith("-"):
            option, equals, value = word.partition("=")
            options[option] = next(words, "") if option in _OPTIONS_WITH_VALUE and not equals else value
        else:
            plain.append(word)
    return OwnCall(folder, arguments[0], plain[0] if plain else "", options, plain[1:])
