"""A user's name with a password beside it: "login is alice / …", "credentials: admin:…"."""

from __future__ import annotations

from collections.abc import Iterator

from unspin.engine.secrets.named_values import NO_VALUE, Span
from unspin.engine.secrets.names import matches_near, split_words
from unspin.engine.secrets.plain_words import GRAMMAR, core_of, ends_clause, is_odd, may_be_chosen
from unspin.engine.text import LazyPattern

_HINTS = split_words("login logon log-in logged sign cred account auth user password")
_MARKS = r"""[`"'*(]{0,2}"""
_PAIR = LazyPattern(
    r"(?i)(?<![\w./$-])(?:log(?:ged)?[ -]?[io]ns?|sign[ -]?in|credentials?|creds|account|auth|user(?:name)?"
    r"|password)\b(?P<link>/pass\w{0,4}:?|[^\n/]{0,60}?(?:[:=]| (?:is|are|as|with|use|using|was|were))|)"
    rf"[ \t]++{_MARKS}(?P<user>[\w.@+\\-]{{2,60}}+){_MARKS}(?P<sign> [/:] |[/:])(?P<value>[^\s/]\S{{2,100}}+)"
)
# These are plainly users, with no word about logging in.
_PLAIN_USER = LazyPattern(
    r"(?<![\w./:-])(?:(?:admin|root|administrator)(?: / |:)|[\w.+-]{1,40}+@[\w.-]{4,60}+ / )"
    r"""([^\s/)"'`,]{6,60}+)"""
)
_LOGIN = LazyPattern(r"(?i)log|sign|cred|user.*pass")
_LABELS = (*NO_VALUE, *split_words("host id name path port role server user username"))


def login_passwords(text: str, lowered: str) -> Iterator[Span]:
    """The spans of the passwords. The user name is not masked."""
    for found in matches_near(_PLAIN_USER, text, lowered, (" / ", "admin:", "root:", "administrator:")):
        if is_odd(found[1]):
            yield found.span(1)
    for pair in matches_near(_PAIR, text, lowered, (*_HINTS, "log in")):
        start, end = core_of(text, *pair.span("value"))
        value, is_spaced = text[start:end], len(pair["sign"]) > 1
        if "/" in value or (pair["user"].lower() in _LABELS and not is_spaced):
            continue
        is_announced = pair["link"].endswith((" is", " are")) or (pair["link"] and ends_clause(text, end))
        is_told = (is_spaced or is_announced) and _LOGIN.regex.search(text, pair.start(), pair.start("user"))
        if is_odd(value) or (is_told and pair["user"] not in GRAMMAR and may_be_chosen(value)):
            yield start, end
