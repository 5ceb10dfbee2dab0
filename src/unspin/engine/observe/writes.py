"""Which files a call writes, as far as its text tells, and which files are only an agent's notes."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import takewhile

from unspin.engine.observe.calls import PATCHED_FILE, Call
from unspin.engine.observe.shell import Effect, Program
from unspin.engine.observe.shell_words import INPUTS
from unspin.engine.policy import Policy
from unspin.engine.text import LazyPattern

_READ = 4000
_MOST_PATHS = 50
_WRITERS = frozenset({"apply", "chmod", "cp", "mv", "patch", "perl", "rm", "sed", "tee", "touch"})
_IN_PLACE = LazyPattern(r"-\w{0,3}i|--in-place")
_SCRIPT_WRITES = LazyPattern(
    r"""\.write\w*\(|writeFile(?<!\wwriteFile)|open\((?<!\wopen\()[^)\n]{1,200}, ?["'][wa]"""
)
_NAMED_FILE = LazyPattern(r"""["']([\w./~-]{1,200}\.\w{1,5})["']""")


def written_paths(call: Call) -> list[str]:
    """The files that an edit tool, a patch, a shell command or a script in one writes or removes."""
    command = call.command
    if command is None and call.kind != "edit":
        return []
    text = call.text or "\n".join(value for value in _values(call) if value.startswith("*** Begin"))
    if "*** Begin Patch" in text[:300]:
        return PATCHED_FILE.regex.findall(call.script or text)[:_MOST_PATHS]
    if command is None:
        return [call.path] if call.path else []
    if call.kind not in ("edit", "run"):
        return []
    paths = []
    if "write" in text or "open(" in text:
        script = call.script[:_READ]
        paths = _NAMED_FILE.regex.findall(script) if _SCRIPT_WRITES.regex.search(script) else []
    for program in command.programs:
        if program.effect >= Effect.RUN:
            paths += _written_by(program)[1]
    return [path for path in (paths + command.outputs)[:_MOST_PATHS] if not path.startswith("/dev/")]


def removed_paths(call: Call) -> list[str]:
    """Those of the written paths that a shell command removes."""
    programs = call.command.programs if call.command and "rm " in call.text else []
    return [path for name, paths in map(_written_by, programs) if name == "rm" for path in paths]


def is_notes(path: str, policy: Policy) -> bool:
    """Whether the file is one of those in which an agent keeps track of its work."""
    return _is_notes(path[-500:], (*policy.notes, *policy.extra_notes))


@lru_cache(maxsize=256)
def _is_notes(path: str, notes: tuple[str, ...]) -> bool:
    return _matcher(notes).search(path.replace("\\", "/").lower()) is not None


@lru_cache(maxsize=8)
def _matcher(notes: tuple[str, ...]) -> re.Pattern[str]:
    words = "|".join(note.lower() for note in notes if note.isalnum())
    prose = rf"(?<![a-z])(?:{words})s?(?![a-z])[^/]*\.(?:md|txt)$"
    # Manifests and data are named after what they describe, such as `session-service.yaml`.
    data = rf"(?:^|/)\.?(?:{words})s?\.(?:jsonl?|ya?ml)$"
    forms = [prose, data] if words else []
    for note in notes:
        if note and not note.isalnum():
            parts = re.split(r"\*+", note.lower().removeprefix("./"))
            forms.append("(?:^|/)" + "[^/]*".join(map(re.escape, parts)) + ("" if note[-1] == "/" else "$"))
    return re.compile("|".join(forms) or "(?!)")


def _values(call: Call) -> list[str]:
    values = call.arguments.values() if isinstance(call.arguments, dict) else ()
    return [value for value in values if isinstance(value, str)]


def _written_by(program: Program) -> tuple[str, list[str]]:
    """The name of the writing program or subcommand, as in `git rm` or `docker cp`, and its files."""
    name, words = program.name, program.arguments
    if name not in _WRITERS:
        if program.effect < Effect.RUN or _WRITERS.isdisjoint(words):
            return "", []
        name = next(word for word in words if word in _WRITERS)
        words = words[words.index(name) + 1 :]
    if name == "apply" and program.name != "git":
        return "", []
    words = list(takewhile(lambda word: word not in INPUTS, words))
    operands = [word for word in words if word[:1] not in "-" and not word.isdigit()]
    if name in ("sed", "perl"):
        return name, operands[1:] if any(map(_IN_PLACE.regex.match, words)) else []
    return name, operands[-1:] if name in ("cp", "chmod") else operands
