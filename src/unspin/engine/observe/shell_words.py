"""The parser of shell scripts: the exact words of each command. It expands nothing and runs nothing.

Ledgers hold hashes of these words, so a valid script must always be split as it is today.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile

from unspin.engine.text import LazyPattern

OPEN = ["("]
CLOSE = [")"]
INPUTS = ("<", "<<", "<<<")
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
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

_BLANK = r"(?>(?:[ \t\r]++|\\\n)*)"
_QUOTED = r"""\\.|'[^']*+'|"(?>(?:[^"\\]++|\\.)*)\""""
_WORD = rf"""(?>(?:[^ \t\r\n;&|<>()'"\\$]++|\$(?!\()|{_QUOTED})+)"""
# `plain` takes a whole row of words without quotes at once, which is most of any script.
_TOKEN = LazyPattern(
    rf"""(?s){_BLANK}(?>(?P<comment>#[^\n]*+)?)"""
    r"""(?:(?P<plain>(?>(?:[^\s;&|<>()'"\\$#]++(?:[ \t]++|(?![^;&|\n])))+))"""
    r"|(?P<redirect>(?:\d\d?(?=[<>]))?(?P<operator><<<|<<-?|[<>]&|>>|>\||[<>](?!\()|&>>?)"
    rf"(?:{_BLANK}(?!#)(?P<target>{_WORD}))?)"
    r"|(?P<end>&&|\|\||[;&|\n])"
    r"|(?P<last>\Z)"
    r"|(?P<open>(?:[A-Za-z_]\w*+=)?[$<>]\(|\()|(?P<close>\))"
    rf"|(?P<word>[A-Za-z_]\w*+\+?=\([^()]*+\)|{_WORD})"
    r"|(?P<unclosed>.+))"
)
_COMPUTED = LazyPattern(r"[ \t]*+(\$\([^\n)]{0,200}\)[^\s;&|<>]{0,200})")
_QUOTING = LazyPattern(f"(?s){_QUOTED}")
_ESCAPE = LazyPattern(r'\\([$`"\\])|\\\n')
# How agents pass a commit message or a report. The quotes in its text must not end the outer ones.
_QUOTED_DOCUMENT = LazyPattern(r"""(?s)"\$\(cat <<-? ?['"]?(\w++)['"]?\n.*?(?:\n\t*+\1\n|\Z)""")
_SHELL_NAME = r"(?:(?:ba|da|z|k)?sh|powershell|pwsh|cmd)(?:\.exe)?"
_SHELL_AROUND = LazyPattern(
    rf"""(?i)\s*(?:& )?(?:(["'])(?:[^"'\n]{{0,200}}[/\\])?{_SHELL_NAME}\1"""
    rf"|(?:\S{{0,200}}[/\\])?{_SHELL_NAME})"
    r"(?: +(?:-\w+|/\w|bypass)){0,6}? +(?:-[a-z]{0,3}c|-command|/c) "
)
_SCRIPT_OPTION = LazyPattern(r"-[a-z]*+(?<=c)")
_DOCUMENTS = ("<<", "<<-")
_KEYWORDS = frozenset(("!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done"))


class Script:
    """A parsed script. One with an unclosed quote has no commands from there on."""

    def __init__(self, text: str) -> None:
        self.commands: list[list[str]] = []
        """Each simple command as its unquoted words, with `OPEN` and `CLOSE` around those of a subshell.

        What a command reads (`< file`, a here-document) stays among its words, since it decides the result.
        """
        self.outputs: list[str] = []
        """The files to which output is redirected."""
        self.is_and_list = True
        """Whether only `&&` stands between its commands."""
        self.last_keyword = ""
        """The word, such as `done`, that closes it, if one does."""
        self.is_whole = False
        """Whether it was parsed to its end."""
        self._words: list[str] = []
        self._interrupted: list[list[str]] = []
        self._readers: list[list[str]] = []
        self._separator = "&&"
        documents: list[str] = []
        for token in _tokens(text, documents):
            if token.lastgroup == "unclosed":
                break
            _TAKERS[token.lastgroup](self, token)
        for words, document in zip(self._readers, documents, strict=False):
            words.append(document)

    def _take_plain(self, token: re.Match[str]) -> None:
        row = token["plain"].split()
        if self._words:
            self._words += row
        else:
            self._words = list(dropwhile(_KEYWORDS.__contains__, row)) if row[0] in _KEYWORDS else row
            self.last_keyword = "" if self._words else row[-1]

    def _take_word(self, token: re.Match[str]) -> None:
        word = token["word"]
        if not self._words:
            self.last_keyword = word if word in _KEYWORDS else ""
        if self._words or not self.last_keyword:
            self._words.append(_unquoted(word))

    def _take_redirect(self, token: re.Match[str]) -> None:
        operator, target = token["operator"], token["target"] and _unquoted(token["target"])
        if target is None:
            # The substitution in `> $(pwd)/a.py` is a token of its own.
            if operator[-1] in ">|" and (computed := _COMPUTED.regex.match(token.string, token.end())):
                self.outputs.append(computed[1])
        elif operator in _DOCUMENTS:
            self._words.append("<<")
            self._readers.append(self._words)
        elif operator in INPUTS and target != "/dev/null":
            self._words += [operator, target]
        elif operator[-1] in ">|" and not target.startswith("/dev/"):
            self.outputs.append(target)

    def _open(self, token: re.Match[str]) -> None:
        # The parenthesis stands in for what the subshell yields, so the outer command equals no other.
        if self._words or token["open"] != "(":
            self._words.append(token["open"])
        self._interrupted.append(self._words)
        self._words = []
        self.commands.append(OPEN)

    def _close(self, token: re.Match[str]) -> None:
        self._end_command(token)
        if self._interrupted:
            self._words = self._interrupted.pop()
            self.commands.append(CLOSE)

    def _end_command(self, token: re.Match[str]) -> None:
        if self._words:
            self.commands.append(self._words)
            self.is_and_list &= self._separator == "&&"
        if token["end"] and (self._words or self.last_keyword or self.commands[-1:] == [CLOSE]):
            self._separator = token["end"]
        self._words, self.is_whole = [], token.lastgroup == "last"


_TAKERS: dict[str | None, Callable[[Script, re.Match[str]], None]] = {
    "plain": Script._take_plain,
    "word": Script._take_word,
    "redirect": Script._take_redirect,
    "open": Script._open,
    "close": Script._close,
    "end": Script._end_command,
    "last": Script._end_command,
}


def without_quoted(script: str) -> str:
    """The script without its quoted text, comments and here-documents."""
    tokens = (token[0].replace(token["comment"] or "", "") for token in _tokens(script, []))
    return _QUOTING.regex.sub("", "".join(tokens)).strip()


def inner_script(words: Sequence[str]) -> str | None:
    """The script in `sh -c SCRIPT`, `bash -lc SCRIPT`, `eval SCRIPT` and the like."""
    if len(words) > 1 and words[0] == "eval":
        return " ".join(words[1:])
    if len(words) < 3 or program_of(words[0]) not in SHELLS or not words[1].startswith("-"):
        return None
    return words[-1] if _SCRIPT_OPTION.regex.fullmatch(words[-2]) else None


def script_of(words: Sequence[str]) -> str:
    """The script that a list of arguments stands for."""
    script = inner_script(words)
    return " ".join(words) if script is None else script


def unwrapped(text: str) -> str:
    """The script inside `bash -lc '…'`, `powershell.exe -Command '…'` and the like."""
    head = text[:220].lower()
    found = _SHELL_AROUND.regex.match(text) if "sh" in head or "cmd" in head else None
    if found is None:
        return text
    rest = text[found.end() :].strip()
    if not rest.startswith(("'", '"')):
        return rest
    # Words after the quoted script belong to the outer shell.
    return text if _QUOTING.regex.sub("", rest) else _unquoted(rest)


def program_of(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def _tokens(script: str, documents: list[str]) -> Iterator[re.Match[str]]:
    """The lines of a here-document are text, however much they look like commands: `documents` gets them."""
    return _tokens_around_documents(script, documents) if "<<" in script else _TOKEN.regex.finditer(script)


def _tokens_around_documents(script: str, documents: list[str]) -> Iterator[re.Match[str]]:
    if '"$(cat <<' in script:
        script = _QUOTED_DOCUMENT.regex.sub(
            lambda found: '"' + found[0].replace('"', "").replace("\\", ""), script
        )
    position, delimiters = 0, []
    while token := _TOKEN.regex.match(script, position):
        yield token
        position = token.end()
        if token.lastgroup == "last":
            break
        if token["operator"] in _DOCUMENTS and token["target"]:
            delimiters.append(_unquoted(token["target"]))
        elif token["end"] == "\n":
            for delimiter in delimiters:
                document, position = _document_at(script, position, delimiter)
                documents.append(document)
            delimiters = []


def _document_at(script: str, start: int, delimiter: str) -> tuple[str, int]:
    """The text of a here-document, and where the script goes on after it."""
    end = start
    while end < len(script) and (found := script.find(delimiter, end)) >= 0:
        line = script.rfind("\n", 0, found) + 1
        end = script.find("\n", found) + 1 or len(script)
        if script[line:end].lstrip("\t").rstrip("\r\n") == delimiter:
            return script[start:line].removesuffix("\n"), end
    return script[start:].removesuffix("\n"), len(script)


def _unquoted(word: str) -> str:
    if word[0] in "'\"" and word.find(word[0], 1) == len(word) - 1 and "\\" not in word:
        return word[1:-1]
    return _QUOTING.regex.sub(_content, word) if "'" in word or '"' in word or "\\" in word else word


def _content(quoted: re.Match[str]) -> str:
    text = quoted[0]
    if text[0] == "\\":
        return text[1].strip("\n")
    return _ESCAPE.regex.sub(r"\1", text[1:-1]) if text[0] == '"' and "\\" in text else text[1:-1]
