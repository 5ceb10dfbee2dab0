"""What a command does with git: whether it only stages, commits or pushes, and which commit it makes."""

from __future__ import annotations

from unspin.engine.observe.calls import Call
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.shell import Effect, Program
from unspin.engine.text import LazyPattern

_READ = 4000
_RECORDING = ("add", "commit", "push")
_ANNOUNCED = LazyPattern(r"(?m)^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] ([^\n]+)")
_MESSAGE = LazyPattern(r""" -\w{0,3}m[ =]?["']?(?:\$\(cat <<-? ?["']?\w+["']?\s+)?([^"'\n]+)""")


def uses_version_control(call: Call) -> bool:
    return bool(_git_calls(call))


def is_bookkeeping(call: Call) -> bool:
    """Whether the command stages, commits or pushes, and runs no other program. That shows nothing new."""
    programs = call.command.programs if call.command else []
    others = [program for program in programs if _git_arguments(program)[0] not in _RECORDING]
    return len(others) < len(programs) and all(program.effect is not Effect.RUN for program in others)


def commit_in(seen: Observation) -> str:
    """The subject of the commit that this step made, if it made one."""
    if all(verb != "commit" for verb, *_ in _git_calls(seen.call)):
        return ""
    if announced := _ANNOUNCED.regex.search(seen.result.text):
        return announced[1]
    if seen.failed or "nothing to commit" in seen.result.text:
        return ""
    message = _MESSAGE.regex.search(seen.call.script, 0, _READ)
    return message[1] if message else "(no subject seen)"


def moves_in(call: Call) -> list[str]:
    """The git subcommands, in order, with which the call switches branch, stashes work or takes it back."""
    moves = []
    for verb, *rest in _git_calls(call):
        action = rest[0] if verb == "stash" and rest else ""
        if verb in ("checkout", "switch", "stash") and action not in ("list", "show"):
            moves.append(f"stash {action}" if action in ("pop", "apply", "drop") else verb)
    return moves


def _git_calls(call: Call) -> list[list[str]]:
    programs = call.command.programs if call.command and "git" in call.text else []
    return [arguments for arguments in map(_git_arguments, programs) if arguments[0]]


def _git_arguments(program: Program) -> list[str]:
    """The subcommand and what follows it, also behind a launcher such as `docker exec`. Else `[""]`."""
    words = program.arguments
    if program.name != "git":
        is_launched = program.effect is Effect.RUN and "git" in words
        words = words[words.index("git") + 1 :] if is_launched else []
    start = 0
    while start < len(words) and words[start].startswith("-"):
        start += 2 if words[start] in ("-c", "-C") else 1
    return words[start:] or [""]
