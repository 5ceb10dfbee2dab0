"""What a shell command may do to the world, as far as its text tells."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from unspin.engine.text import LazyPattern


class Effect(IntEnum):
    """In rising order: a command has the effect of its strongest part."""

    NONE = 0
    PAUSE = 1
    READ = 2
    RUN = 3
    WRITE = 4


class Command(NamedTuple):
    effect: Effect
    pauses: bool
    runs: bool
    """Some part starts a program that may do anything."""
    last: str
    """The program that sets the exit code."""
    exit_tells: bool
    """An exit code of 0 proves that all of it worked."""


def _all(effect: Effect, names: str) -> dict[str, Effect]:
    return dict.fromkeys(names.split(), effect)


_PROGRAMS = {
    **_all(Effect.NONE, ": done echo esac exit false fi for printf set true } ) clear write-output"),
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
_KEYWORDS = frozenset(("!", "(", "{", "do", "elif", "else", "if", "then", "until", "while"))
# Programs that run the rest of their arguments, each with those of its options that take a value.
WRAPPERS = {
    **dict.fromkeys(("command", "exec", "nohup"), ()),
    "env": ("-u",),
    "nice": ("-n",),
    "stdbuf": ("-i", "-o", "-e"),
    "sudo": ("-u", "-g"),
    "time": ("-f", "-o"),
    "timeout": ("-k", "-s"),
    "xargs": ("-I", "-n", "-P", "-L"),
}
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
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
_MOST_PARTS = 60
_HEREDOC = LazyPattern(r"<<-? ?\\?['\"]?(\w{1,40})")
_QUOTED = LazyPattern(r"""'[^']*+'|"(?>(?:[^"\\]++|\\[\s\S])*)"|\\[\s\S]|#(?<![^\s]#)[^\n]*+""")
_QUOTES = ("'", '"')
_QUOTED_PIECE = LazyPattern(r"""'[^']*+'|"(?>(?:[^"\\]++|\\[\s\S])*)"|\\[\s\S]""")
_ESCAPE = LazyPattern(r"""\\(["$`\\])""")
_SHELL_NAME = r"(?:(?:ba|da|z|k)?sh|powershell|pwsh|cmd)(?:\.exe)?"
_SHELL_AROUND = LazyPattern(
    rf"""(?i)\s*(?:& )?(?:(["'])(?:[^"'\n]{{0,200}}[/\\])?{_SHELL_NAME}\1"""
    rf"|(?:\S{{0,200}}[/\\])?{_SHELL_NAME})"
    r"(?: +(?:-\w+|/\w|bypass)){0,6}? +(?:-[a-z]{0,3}c|-command|/c) "
)
_INTO_FILE = LazyPattern(r">(?!&|>? ?/dev/)")


def command_of(text: str) -> Command:
    text = unwrapped(text)
    bare = without_quoted(text[:_LONGEST])
    effect = Effect.WRITE if ">" in bare and _INTO_FILE.regex.search(bare) else Effect.NONE
    exit_tells = not ("|" in bare or ";" in bare or "\n" in bare)
    pauses, runs, last = False, len(text) > _LONGEST, ""
    parts = _parts(bare)
    for part in parts[:_MOST_PARTS]:
        if words := part.split():
            last, part_effect = _program(words)
            pauses = pauses or part_effect is Effect.PAUSE
            runs = runs or part_effect is Effect.RUN
            effect = max(effect, part_effect)
    if len(parts) > _MOST_PARTS or (
        effect < Effect.READ and ('"$(' in text or text.lstrip("& ")[:1] in _QUOTES)
    ):
        runs = True
    if runs:
        # A program whose output goes to a log is still, above all, being run.
        effect = Effect.WRITE if effect is Effect.WRITE and "<<" in bare else Effect.RUN
    return Command(effect, pauses, runs, last, exit_tells and last not in _HTTP_CLIENTS)


def programs_in(text: str) -> list[str]:
    parts = _parts(without_quoted(unwrapped(text)))[:_MOST_PARTS]
    return [_program(words)[0] for words in map(str.split, parts) if words]


def unwrapped(text: str) -> str:
    """The command inside `bash -lc '…'`, `powershell.exe -Command '…'` and the like."""
    found = _SHELL_AROUND.regex.match(text) if " -" in text[:200] or " /" in text[:200] else None
    if found is None:
        return text
    rest = text[found.end() :].strip()
    if rest[:1] not in _QUOTES:
        return rest
    pieces = _QUOTED_PIECE.regex.findall(rest)
    if "".join(pieces) != rest:  # More follows the quoted command.
        return text
    return "".join(
        _ESCAPE.regex.sub(r"\1", each[1:-1]) if each[0] == '"' else each[1:-1] or each[1:]
        for each in pieces
        if each not in ("''", '""')
    )


def script_of(words: list[str]) -> str:
    """The command that a list of arguments stands for."""
    if len(words) == 3 and words[0].rpartition("/")[2] in SHELLS and words[1] in ("-c", "-lc"):
        return words[2]
    return " ".join(words)


def without_quoted(text: str) -> str:
    start = 0
    while "<<" in text and (heredoc := _HEREDOC.regex.search(text, start)):
        body = text.find("\n", heredoc.end())
        if body < 0:
            break
        end = text.find(f"\n{heredoc[1]}", body)
        text = text[:body] + (text[end + 1 + len(heredoc[1]) :] if end >= 0 else "")
        start = heredoc.end()
    if "'" in text or '"' in text or "\\" in text or "#" in text:
        text = _QUOTED.regex.sub("", text)
    return text.strip()


def _parts(bare: str) -> list[str]:
    for separator in (">&", "&>"):
        bare = bare.replace(separator, ">")
    for separator in ("&", "|", ";", "$(", "`", " -exec "):
        if separator in bare:
            bare = bare.replace(separator, "\n")
    return bare.replace("\n\n", "\n").split("\n")


def _program(words: list[str]) -> tuple[str, Effect]:
    valued: tuple[str, ...] = ()
    for position, word in enumerate(words):
        if (program := word.rpartition("/")[2]) in WRAPPERS:
            valued = WRAPPERS[program]
        elif not (
            word in _KEYWORDS or "=" in word or word[0] in "-0123456789>" or words[position - 1] in valued
        ):
            break
    else:
        return "", Effect.NONE
    name = word.lstrip("(").rpartition("/")[2].lower()
    rest = words[position + 1 :]
    if name == "git":
        return name, next((_GIT[word] for word in rest[:3] if word in _GIT), Effect.RUN)
    if name in _WRITING_OPTIONS and any(word.startswith(_WRITING_OPTIONS[name]) for word in rest):
        return name, Effect.WRITE
    return name, _PROGRAMS.get(name, Effect.RUN)
