"""Telling words of prose, code and settings from those that could be a secret."""

from __future__ import annotations

from unspin.engine.secrets.named_values import NO_VALUE, Span, is_stand_in
from unspin.engine.secrets.names import split_words
from unspin.engine.secrets.random_words import is_machine_made
from unspin.engine.text import LazyPattern

GRAMMAR = frozenset(
    split_words(
        "a an and are as at be because been but by can cannot could for from has have if in into is it must "
        "not of on or please should that the then this to was we were when which will with you your failed"
    )
)
"""Words that prose has, and commands do not."""

# A switch, a small number, a version, a path or an address. A secret within an address is found elsewhere.
_HARMLESS = LazyPattern(
    r"(?i:true|false|yes|no|on|off|null|none|y|n)|[\d.]{1,5}|v?\d+(?:\.\d+)+[\w.+-]*|@?(?:~|\.{0,2})/[\w./@:-]*"
    r"|@[\w./-]+|\w+://\S*|[\w./-]+\.(?:[a-z]{1,4}|local|internal)(?::\d+)*"
)
_SIGN = LazyPattern(r"[A-Za-z\d][!#$%^&*+?~@=]++[A-Za-z\d]|\d[!#$%&*?]|^[!#%^*+]\w+\d")
_OF_CODE = LazyPattern(
    r"[(\[{<>}\]\\|`\"']|::|\w\.[A-Za-z_]{2,}(?:$|[.:/])|^[$@.-]|^[\w.-]+=|[a-z]{3}/|^[A-Z\d_]+_[A-Z\d_]+$"
    r"|%[\dA-F]{2}|^[A-Z]{1,8}-?\d+$|^\d[\d.,:TZ+-]*[A-Za-z]{0,7}$|^0x|^\w+:\d+$|^[a-z]+\d?(?:_[a-z]+\d?)+$|^\w+@[a-z][a-z-]+$"
    r"|(?i:test_|error|exception|(?:int|float|utf|base|sha|md|rfc|iso|aes|rsa|ed|oauth|pkcs|tlsv?|http|\b[hre]s"
    r"|pbkdf|argon|python|\b[ixv]|ipv|\bec|log|sqlite|psycopg|boto|urllib|win|arm|amd)[_-]?\d+(?:\b|_))"
)
_CORE = LazyPattern(r"""\*{0,2}[\\"'`(\[<\u201c\u2018]*+""")
_CLOSING = "\\\"'`)]}>\u201d\u2019.,;:"
_DIGIT = LazyPattern(r"\d")
_LETTERS = LazyPattern(r"[A-Za-z]\S*[A-Za-z]")
_LEAST = 6
_MOST = 200


def is_harmless(value: str) -> bool:
    return len(value) < _MOST and _HARMLESS.regex.fullmatch(value) is not None


def is_odd(word: str) -> bool:
    """Whether it mixes letters with digits or signs in a way that neither prose nor code does."""
    word = word[:_MOST]
    if len(word) < _LEAST or word.isalpha() or " " in word or is_harmless(word):
        return False
    is_mixed = _LETTERS.regex.search(word) and (_DIGIT.regex.search(word) or _SIGN.regex.search(word))
    return bool(is_mixed and not _OF_CODE.regex.search(word))


def is_secret_like(word: str) -> bool:
    return is_odd(word) or ("=" not in word.rstrip("=") and not is_harmless(word) and is_machine_made(word))


def may_be_chosen(value: str) -> bool:
    """Whether it could be a password where a sentence announces one. A plain word could."""
    is_grammar = value.lower() in GRAMMAR or value.lower() in NO_VALUE
    return len(value) > 3 and not (is_grammar or is_harmless(value) or is_stand_in(value) or "(" in value)


def core_of(text: str, start: int, end: int) -> Span:
    """The word without the quotes, brackets and punctuation around it."""
    opening = _CORE.regex.match(text, start, end)
    start = opening.end() if opening else start
    return start, start + len(text[start:end].rstrip(_CLOSING).removesuffix("**"))


def ends_clause(text: str, end: int) -> bool:
    rest = text[end : end + 20].partition("\n")[0].strip("\\\"'`*")
    return not rest.strip(" .}") or rest.startswith((". ", ", ", " (", ")"))
