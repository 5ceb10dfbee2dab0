"""Words that look like a password that a person chose, on a line that speaks of logging in or below one."""

from __future__ import annotations

from collections.abc import Iterator

from unspin.engine.text import LazyPattern

_CUES = (
    "passw", "pwd", "login", "log in", "logon", "sign in", "user", "credential", "account", "admin", "secret",
    "sql", "connect", "contrase", "usuario", "senha", "de passe", "kennwort", "пароль", "密码",
)  # fmt: skip
# Capitals and small letters, with a sign among them or digits at the end.
_CHOSEN = LazyPattern(
    r"""(?:(?<![!-~])|(?<=["'`:=,(]))(?=[^\s"'`A-Z]{0,39}[A-Z])(?=[^\s"'`]{0,39}[a-z]{2})"""
    r"(?:[A-Za-z\d.-]{2,30}+[!#$%^&*+]++[\w!#$%^&*+.@-]{2,30}|[A-Za-z][A-Za-z.@_-]{4,30}+\d{2,8}+[!#$%^&*?]{0,3}+"
    r"""|[A-Za-z\d]{6,30}+(?<=\d)[!#$%^&*]{1,3}+)(?=[.,;)]?(?:["'`\\]|(?![!-~])))"""
)
_NAME_IN_CODE = LazyPattern(
    r"(?i)test|error|exception|user|account|admin$|(?:int|float|utf|base|sha|md|rfc|iso|aes|rsa|ed|win|[xv])-?\d+$"
    r"|%[\da-f]{2}|&\w+=|\.(?-i:[A-Z_]+)\d+$|!\."
)
_LEAST = 8
_REACH = 300


def chosen_words(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    """Where each such word starts and ends."""
    if not _has_cue(lowered):
        return
    for word in _CHOSEN.regex.finditer(text):
        if len(word[0]) >= _LEAST and not _NAME_IN_CODE.regex.search(word[0]):
            lead = " ".join(text[max(0, word.start() - _REACH) : word.start()].split("\n")[-2:]).lower()
            if _has_cue(lead):
                yield word.span()


def _has_cue(lowered: str) -> bool:
    """The folder that holds everyone's home is none."""
    return any(map(lowered.replace("/users/", "").replace("/user/", "").__contains__, _CUES))
