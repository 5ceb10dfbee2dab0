"""Whether a shell command reads, writes, runs a program or sleeps, as far as its text tells."""

from __future__ import annotations

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from unspin.engine.observe.shell_words import CLOSE, INPUTS, OPEN, WRAPPERS, Script, unwrapped, without_quoted


class Effect(IntEnum):
    """What a program may do, in rising order. A command has the effect of its strongest part."""

    NONE = 0
    PAUSE = 1
    READ = 2
    RUN = 3
    WRITE = 4


class Program(NamedTuple):
    name: str
    """In lower case and without its folder. Empty for a part that only sets variables."""
    arguments: list[str]
    effect: Effect


class Command(NamedTuple):
    effect: Effect
    pauses: bool
    runs: bool
    """Whether some part starts a program that may do anything."""
    last: str
    """The program that runs last, and so nearly always sets the exit code."""
    exit_tells: bool
    """Whether an exit code of 0 proves that every part worked."""
    programs: list[Program]
    outputs: list[str]
    """The files to which output is redirected."""


def _all(effect: Effect, names: str) -> dict[str, Effect]:
    return dict.fromkeys(names.split(), effect)


_PROGRAMS = {
    **_all(Effect.NONE, ": echo esac exit false for printf set true clear write-output"),
    **_all(Effect.PAUSE, "sleep wait start-sleep"),
    **_all(
        Effect.READ,
        "[ [[ ack ag awk basename bat cat cd cmp column comm cut date df diff dir dirname du egrep fd fgrep "
        "file find free grep head hexdump hostname id jq less ls lsof md5sum more netstat nl nproc objdump "
        "od pgrep printenv ps pwd readelf readlink realpath rg sed sha256sum sort ss stat strings tac tail "
        "test tr tree type uname uniq wc whereis which whoami xxd zcat zgrep get-childitem get-content "
        "select-string get-item get-location measure-object select-object test-path",
    ),
    **_all(
        Effect.WRITE,
        "apply_patch chmod chown cp ln mkdir mv patch rm rmdir tee touch truncate set-content out-file",
    ),
}
_GIT = {
    **_all(Effect.READ, "blame cat-file diff grep log ls-files ls-tree rev-list rev-parse show status"),
    **_all(Effect.WRITE, "add apply checkout clean mv reset restore rm stash"),
}
_WRITING_OPTIONS = {
    "sed": ("-i", "--in-place", "-Ei", "-ri", "-ni"),
    "perl": ("-i", "-pi", "-0pi"),
    "find": ("-delete",),
    "sort": ("-o",),
    "awk": ("-i",),
}
# These exit 0 when the server answers with an error.
_HTTP_CLIENTS = ("curl", "http", "xh")

_LONGEST = 20_000
_MOST_WORDS_OF_EXEC = 20


def command_of(script: str) -> Command:
    return _command_of(script[: _LONGEST + 1])


def programs_in(text: str) -> list[str]:
    return [program.name for program in command_of(unwrapped(text)).programs]


@lru_cache(maxsize=128)
def _command_of(text: str) -> Command:
    script = Script(text)
    programs = _programs(script.commands)
    if "`" in text:  # To the parser, the old form of `$(…)` is part of a word.
        programs[:0] = _programs(Script(";".join(without_quoted(text).split("`")[1::2])).commands)
    effects = {program.effect for program in programs}
    effect = Effect.WRITE if script.outputs else max(effects, default=Effect.NONE)
    # The part that was not read, or a substitution inside a word, may start anything. Arithmetic is work too.
    is_unread = not script.is_whole or len(text) > _LONGEST
    runs = is_unread or Effect.RUN in effects or (effect < Effect.READ and ('"$(' in text or "$((" in text))
    if runs:
        # A program whose output goes to a log is being run. `cat > a.py <<E` and then a run is an edit.
        is_writing = effect is Effect.WRITE and any("<<" in words for words in script.commands)
        effect = Effect.WRITE if is_writing else Effect.RUN
    last = script.last_keyword or (programs[-1].name if programs else "")
    exit_tells = script.is_and_list and not is_unread and last not in _HTTP_CLIENTS
    return Command(effect, Effect.PAUSE in effects, runs, last, exit_tells, programs, script.outputs)


def _programs(commands: list[list[str]]) -> list[Program]:
    programs: list[Program] = []
    for words in commands:
        if words is OPEN or words is CLOSE:
            continue
        programs.append(_program(words))
        if "-exec" in words:
            starts = [at + 1 for at, word in enumerate(words) if word == "-exec"]
            programs += [_program(words[at : at + _MOST_WORDS_OF_EXEC]) for at in starts]
    return programs


def _program(words: list[str]) -> Program:
    position = 0 if words and words[0] in _PROGRAMS else _position_of_program(words)
    if position is None:
        return Program("", [], Effect.NONE)
    name, arguments = words[position].rpartition("/")[2].lower(), words[position + 1 :]
    effect = _PROGRAMS.get(name, Effect.RUN)
    if name == "git":
        effect = next((_GIT[word] for word in arguments[:3] if word in _GIT), Effect.RUN)
    elif (options := _WRITING_OPTIONS.get(name)) and any(word.startswith(options) for word in arguments):
        effect = Effect.WRITE
    return Program(name, arguments, effect)


def _position_of_program(words: list[str]) -> int | None:
    """The index of the first word that is no assignment, input, wrapper or option of a wrapper."""
    valued: tuple[str, ...] = INPUTS
    for position, word in enumerate(words):
        if (program := word.rpartition("/")[2]) in WRAPPERS:
            valued = WRAPPERS[program]
        elif not ("=" in word or word[:1] in "-0123456789<(" or words[position - 1] in valued):
            return position
    return None
