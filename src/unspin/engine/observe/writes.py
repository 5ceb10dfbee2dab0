"""Which files a call writes, as far as its text tells, and which files are only an agent's notes."""

from __future__ import annotations

import re
from functools import lru_cache

from unspin.engine.observe.calls import PATCHED_FILE, Call
from unspin.engine.policy import Policy
from unspin.engine.text import LazyPattern

_READ = 4000
_MOST_PATHS = 50
_HINTS = (">", "sed ", "perl ", "tee ", "cp ", "mv ", "rm ", "touch ", "patch", "apply", "chmod ", "<<")
_WORD = r"""(?:"[^"\n]*+"|'[^'\n]*+'|[^\s"';&|<>()]++)"""
_WORDS = LazyPattern(_WORD)
# Quoted text is matched only to be passed over.
_WRITING = LazyPattern(
    rf""">(?<![-=]>)>?[ \t]*+({_WORD})"""
    rf"""|(?<![\w-])(sed|perl|tee|cp|mv|rm|touch|chmod|patch|git apply)((?>(?:[ \t]++{_WORD})+))"""
    r"""|"[^"]*+"|'[^']*+'"""
)
_IN_PLACE = LazyPattern(r" (?:-\w{0,3}i|--in-place)")
_SCRIPT_WRITES = LazyPattern(r"""\.write\w*\(|\bwriteFile|\bopen\([^)\n]{1,200}, ?["'][wa]""")
_NAMED_FILE = LazyPattern(r"""["']([\w./~-]{1,200}\.\w{1,5})["']""")


def written_paths(call: Call) -> list[str]:
    """The files that an edit tool, a patch, a shell command or a script in one writes or removes."""
    if call.command is None and call.kind != "edit":
        return []
    text = call.script or "\n".join(value for value in _values(call) if value.startswith("*** Begin"))
    if "*** Begin Patch" in text[:300]:
        return PATCHED_FILE.regex.findall(text)[:_MOST_PATHS]
    if call.command is None:
        return [call.path] if call.path else []
    text = text[:_READ]
    is_script = ("write" in text or "open(" in text) and _SCRIPT_WRITES.regex.search(text)
    paths = _NAMED_FILE.regex.findall(text) if is_script else []
    bare = text.replace("2>&1", "").replace("2>/dev/null", "")
    if any(hint in bare for hint in _HINTS):
        heredoc = text.find("\n", text.find("<<")) if "<<" in text else -1
        for redirected, program, rest in _WRITING.regex.findall(text[:heredoc] if heredoc > 0 else text):
            paths += [redirected] if redirected else _operands(program, rest)
    return [path for each in paths[:_MOST_PATHS] if not (path := each.strip("\"'")).startswith("/dev/")]


def removed_paths(call: Call) -> list[str]:
    """Those of the written paths that a shell command removes."""
    if call.command is None or "rm " not in call.text:
        return []
    found = _WRITING.regex.findall(call.script[:_READ])
    return [
        path.strip("\"'")
        for _, program, rest in found
        if program == "rm"
        for path in _operands(program, rest)
    ]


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


def _operands(program: str, rest: str) -> list[str]:
    words = [word for word in _WORDS.regex.findall(rest) if word[0] != "-" and not word.isdigit()]
    if program in ("sed", "perl"):
        return words[1:] if _IN_PLACE.regex.search(rest) else []
    return words[-1:] if program in ("cp", "chmod") else words
