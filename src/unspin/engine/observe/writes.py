"""Which files a call writes, as far as its text tells, and which files are only an agent's notes."""

from __future__ import annotations

from fnmatch import fnmatchcase

from unspin.engine.observe.calls import Call
from unspin.engine.policy import Policy
from unspin.engine.text import LazyPattern

_READ = 4000
_MOST_PATHS = 50
_HINTS = (">", "sed ", "perl ", "tee ", "cp ", "mv ", "rm ", "touch ", "patch", "apply", "chmod ", "<<")
_PATCHED = LazyPattern(r"\*\*\* (?:Update|Add|Delete) File: ([^\n\\]{1,300})")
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
    text = call.text or "\n".join(value for value in _values(call) if value.startswith("*** Begin"))
    if "*** Begin Patch" in text[:300]:
        return _PATCHED.regex.findall(text)[:_MOST_PATHS]
    if call.command is None:
        return [call.path] if call.path else []
    text = text[:_READ]
    paths = _NAMED_FILE.regex.findall(text) if "(" in text and _SCRIPT_WRITES.regex.search(text) else []
    if any(map(text.__contains__, _HINTS)):
        heredoc = text.find("\n", text.find("<<")) if "<<" in text else -1
        for redirected, program, rest in _WRITING.regex.findall(text[:heredoc] if heredoc > 0 else text):
            paths += [redirected] if redirected else _operands(program, rest)
    paths = [path.strip("\"'") for path in paths[:_MOST_PATHS]]
    return [path for path in paths if not path.startswith("/dev/")]


def is_notes(path: str, policy: Policy) -> bool:
    """A pattern that ends in `/` names a folder, any other a file's name or the end of its path."""
    path = "/" + path[-500:].replace("\\", "/").lower().lstrip("/")
    name = path.rpartition("/")[2]
    for pattern in map(str.lower, policy.notes):
        if pattern.endswith("/"):
            found = fnmatchcase(path, f"*/{pattern}*")
        else:
            found = fnmatchcase(path, f"*/{pattern}") if "/" in pattern else fnmatchcase(name, pattern)
        if found:
            return True
    return False


def _values(call: Call) -> list[str]:
    values = call.arguments.values() if isinstance(call.arguments, dict) else ()
    return [value for value in values if isinstance(value, str)]


def _operands(program: str, rest: str) -> list[str]:
    words = [word for word in _WORDS.regex.findall(rest) if word[0] != "-" and not word.isdigit()]
    if program in ("sed", "perl"):
        return words[1:] if _IN_PLACE.regex.search(rest) else []
    return words[-1:] if program in ("cp", "chmod") else words
