"""Finding words that look like a password, alone or near words about logging in."""

from __future__ import annotations

from collections.abc import Iterator

from unspin.engine.secrets.plain_words import is_odd, is_secret_like
from unspin.engine.secrets.random_words import is_named_as_id, is_random
from unspin.engine.text import LazyPattern

_SURE_CUES = (
    "assw", "pwd", "login", "log in", "logon", "sign in", "credential", "secret", "contrase", "senha",
    "de passe", "kennwort", "пароль", "密码",
)  # fmt: skip
_OF_KEYS = ("unlock", "protected by", "encrypt", "decrypt", "keystore", " pass ")
_CUES = (*_SURE_CUES, "user", "usuario", "account", "admin", "auth", "access", "sql", "connect", *_OF_KEYS)
# A whole word or value with a digit or a sign, that is not itself a name for something.
_MIXED = LazyPattern(
    r"""(?:(?<![!-~])|(?<=["'`:=,(]))(?=[A-Za-z._@-]{0,39}+[\d!#$%^&*+])[A-Za-z\d][!#-&*+.?@^-_~\-A-Za-z\d]{7,39}+"""
    r"""(?=[,;:)]?(?:["'`\\]|(?![!-~])))(?!\\?":)"""
)
# It has both cases, or a digit among its letters.
_DISGUISED = LazyPattern(r"(?=.*[a-z].*[a-z])(?:.*[A-Z]|.*[a-z]\d[a-z]{2})")
_OF_ALL_FOUR = LazyPattern(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z][^.]*[!#$%^&*][^.]*$")
_STREWN = LazyPattern(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d[A-Za-z]+\d)[A-Za-z\d]{8,19}$")
_JOINED = LazyPattern(r"(?=.*[A-Z])(?:[A-Za-z][a-z]{2,12}[-_]){2,5}\d{1,4}[!#$%&*]?$")
_NUMBERED = LazyPattern(r"(?!password)[a-z]{6,}\d{1,4}$")
_NAME_IN_CODE = LazyPattern(
    r"(?i)test|warning|user|account|admin$|&\w+=|&#|\.(?-i:[A-Z_]+)\d+$|!\.|![A-Z]\d+$|^[a-z_]+[#$+-]\d\W?$|\+.*\+"
    r"|^[\da-f]{7,12}(?:\.\.|$)|^[\da-f]{40}$|__|\d\.\d|\*\*|^\d\d-[a-z]{3}-\d+$"
)
_REFUSAL = LazyPattern(
    r"(?:http\S{0,4}|status|code|error)\W{1,3}40[13]\b|unauthori[sz]ed|forbidden|access denied|wrongpass"
    r"|(?:auth\w{0,20}|log[io]n|sign-?in) (?:fail|error|incorrect)"
    r"|(?:invalid|incorrect|wrong|bad|expired) (?:\w{1,20} )?(?:pass[wp]|credential|key|token|login|secret)"
)
_ARGUMENT = LazyPattern(r"""[^\s"'`=:,;|()]{8,200}+""")
_REACH = 300


def chosen_words(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    """Where each such word starts and ends."""
    has_cue = _has_cue(lowered, _CUES)
    for word in _MIXED.regex.finditer(text):
        start, value = word.start(), word[0].rstrip(".")
        is_likely = _DISGUISED.regex.match(value) or _is_quoted_word(text, start, value)
        is_used = text.endswith((" with ", " using "), 0, start)
        is_label = text.startswith(":", word.end())
        stands_out = (is_likely and is_used) or (
            not is_label and (_is_clear(value) or (is_likely and has_cue and _is_in_company(text, start)))
        )
        # Few words stand out, so the slow checks come last.
        if stands_out and not _is_code_or_id(text, start, value):
            yield start, start + len(value)


def refused_words(command: str, output: str) -> Iterator[str]:
    """The words of a command that may be the credential which its output turns down."""
    if _REFUSAL.regex.search(output.lower()):
        for word in _ARGUMENT.regex.finditer(command):
            is_plain = word[0].islower() and word[0].rstrip("0123456789-").replace("-", "").isalpha()
            is_name = _NAME_IN_CODE.regex.search(word[0]) or is_named_as_id(command, word.start())
            if is_secret_like(word[0]) and not (is_plain or is_name):
                yield word[0]


def _is_code_or_id(text: str, start: int, value: str) -> bool:
    is_hash = not value.strip("0123456789abcdef")
    is_code = is_hash or _NAME_IN_CODE.regex.search(value) or not is_odd(value)
    return bool(is_code) or is_named_as_id(text, start)


def _is_clear(value: str) -> bool:
    """Whether a word looks like a password without any context."""
    is_strewn = _STREWN.regex.match(value) and is_random(value, 8)
    return bool(is_strewn or _OF_ALL_FOUR.regex.match(value) or _JOINED.regex.match(value))


def _is_quoted_word(text: str, start: int, value: str) -> bool:
    """Whether this is a quoted lower-case word with a number, and not labelled as a user's name."""
    lead = text[max(0, start - 12) : start].lower()
    is_name = any(map(lead.__contains__, ("user", "name", "for ", "role", "host", "database")))
    return lead.endswith(("'", '"')) and not is_name and _NUMBERED.regex.match(value) is not None


def _is_in_company(text: str, start: int) -> bool:
    """Whether a word about logging in is on this line or the one before; "password" reaches one further."""
    lines = text[max(0, start - _REACH) : start].lower().split("\n")
    lines[-1] += text[start : start + _REACH // 4].lower().partition("\n")[0].partition(" ")[2]
    return _has_cue(" ".join(lines[-2:]), _CUES) or _has_cue(" ".join(lines[-3:]), _SURE_CUES)


def _has_cue(lowered: str, cues: tuple[str, ...]) -> bool:
    """Whether the text has a word about logging in. A path to the home folders does not count."""
    return any(
        map(lowered.replace("/users/", "").replace("/user/", "").replace("author", "").__contains__, cues)
    )
