"""Secrets that a sentence names: "the password for root is …", "… is not a valid key"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from unspin.engine.secrets.named_values import Span, is_stand_in
from unspin.engine.secrets.names import PASSWORDS, matches_near, split_words
from unspin.engine.secrets.plain_words import core_of, ends_clause, is_odd, is_secret_like, may_be_chosen
from unspin.engine.secrets.random_words import is_machine_made, is_named_as_id
from unspin.engine.text import LazyPattern

_HINTS = (
    *PASSWORDS,
    *split_words(
        "pass pw psk secret cred key token otp login logon log-in sign-in signin authenticat phrase licen"
    ),
    *(
        " code",
        "pin ",
        "pin:",
        "log in",
        "sign in",
        "ged in",
        "ing in",
        "unauthori",
        "identified by",
    ),
)
_OF_KEY = (
    "api|access|secret|private|licen[cs]e|product|activation|recovery|unseal|master|encryption|signing|admin"
    "|root|auth|client|app|deploy|stream|shared|registration|enrollment|join|refresh|bearer|session|bot|setup"
)
_OF_CODE = "verification|recovery|backup|security|access|one-time|2fa|mfa|pairing|login|activation|unlock"
_NOUN = LazyPattern(
    rf"(?i)(?<![\w./$-])(?:(?P<password>{'|'.join(PASSWORDS)}|pass ?phrase|pw|"
    r"(?:admin|root|user|db|wifi|the|my) pass(?=:| is)|mot de passe|psk)s?"
    rf"|(?P<code>(?:{_OF_CODE}) codes?|(?-i:PIN)|otp)|(?:seed|recovery) phrase"
    rf"|(?P<login>log(?:ged|ging)?[ -]?[io]n|sign(?:ed|ing)?[ -]?in|credentials?|creds|authenticat(?:e|ing))"
    rf"|secret|identified by|(?:{_OF_KEY})[ -]?(?:key|token)s?"
    r"|(?P<faint>key|token|licen[cs]e|unauthori[sz]ed))(?![\w(\[/=-]|\.\w)"
)
_WORD = LazyPattern(r"""(?<!\w)(["'`])([^"'`\n]{1,200}+)\1(?!\w)|\S++""")
# After these comes whose secret it is, or where it is kept.
_OWNERS = split_words(
    "account app at bucket by client cluster database db file for from host id in instance name named "
    "namespace of on path pod project role server service table under user username version volume"
)
_LINKS = split_words("is it's was to now be as -> => = → - — reads remains")
_NAMING = LazyPattern(r" (?:is|as|was) ")
# Not so in "the password field is blank", which is about something else.
_ABOUT_IT = LazyPattern(r" ?[:=(-]| (?:for|of|to|on|is|was|has|will|now|set|reset to|changed|generated)\b")
_TROUBLE = LazyPattern(
    r"(?i)fail|error|invalid|cannot|can't|could|unable|not |no |wrong|incorrect|denied|must|should|missing"
    r"|requir|expir|enter|if |when "
)
# As in "the password is outdated".
_ENGLISH = LazyPattern(r"^[A-Za-z]+(?:ed|ing|ly|[ts]ion|ble|ive|ent|ory|ty|al|ess)$|^(?:un|re)[a-z]{2,6}$")
_LIST_OF_WORDS = LazyPattern(r"""[^\n:]{0,40}?(?::| is)\s{1,20}["']?((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b""")
_DIGITS = LazyPattern(r"\d{4,12}|[A-Z\d]{3,6}(?:-[A-Z\d]{3,6})+")
# Words joined into a passphrase, and a key that is printed in groups of four.
_GROUPS = LazyPattern(
    r"(?!(?:re|non|self|pre|auto|not|is|no|must|too|sign|log)-)"
    r"[A-Za-z]{3,12}(?:-[A-Za-z]{3,12}){1,7}(?<!ed)(?![\w/=(-]|\.\w)"
    r"|\d{3}[ -]\d{3}\b|(?:[A-Z\d]{4} ){3,15}[A-Z\d]{4}\b|(?:[a-z]{4} ){3}[a-z]{4}(?![^\n\"'.])"
)
_REACH = 400
_MOST_WORDS = 14
_MOST_WORDS_BEFORE = 7


def told_values(text: str, lowered: str) -> Iterator[Span]:
    """The spans of the secrets that sentences name."""
    for noun in matches_near(_NOUN, text, lowered, _HINTS):
        yield from _after(noun)
        yield from _before(noun)
        if noun[0].lower().endswith(("phrase", "mnemonic")) and (
            words := _LIST_OF_WORDS.regex.match(text, noun.end())
        ):
            yield words.span(1)


def _after(noun: re.Match[str]) -> Iterator[Span]:
    """The secret that follows the noun, on the next line if the sentence ends in a colon."""
    text, end, before = noun.string, noun.end(), ""
    for count, word in enumerate(_WORD.regex.finditer(text, end, end + _REACH)):
        is_below = "\n" in text[end : word.start()]
        if count > _MOST_WORDS or word[0].rstrip(":") == noun[0] or (is_below and not before.endswith(":")):
            return
        if word[0] == ":" and before.endswith(('id"', "id'")):
            return  # A field such as `"request_id":` is no part of the sentence.
        start, last = word.span(2) if word[2] else core_of(text, *word.span())
        value, is_linked = text[start:last], before.endswith(":") or before in _LINKS
        is_owner = before.rstrip(":") in _OWNERS and not (before.endswith(":") and count > 2)
        if not (is_owner or is_stand_in(value) or (is_below and not ends_clause(text, last))):
            if _is_key(text, start, last) or _fits(noun, word, (start, last), before, count):
                yield start, last
            elif not (noun["faint"] or noun["login"]) and (
                is_linked or (_is_handed_over(noun) and not count)
            ):
                yield from _in_groups(text, start)
        end, before = word.end(), word[0].lower()


def _fits(noun: re.Match[str], word: re.Match[str], span: Span, before: str, distance: int) -> bool:
    """Whether the word passes for a secret. The clearer the sentence, the less it must look like one."""
    value, is_linked = noun.string[slice(*span)], before.endswith(":") or before in _LINKS
    if noun["faint"]:
        return (
            before.endswith(":")
            and before[:-1].isalpha()
            and is_odd(value)
            and ends_clause(noun.string, span[1])
        )
    if is_odd(value):
        return before in ("with", "using") if noun["login"] else is_linked or distance < 3
    if noun["code"]:
        return (is_linked or not distance) and _DIGITS.regex.fullmatch(value) is not None
    return bool(noun["password"]) and is_linked and _is_announced(noun, *span, is_quoted=bool(word[2]))


def _before(noun: re.Match[str]) -> Iterator[Span]:
    """The secret that precedes the noun, as in "… is not a valid API key"."""
    text, first = noun.string, max(0, noun.start() - _REACH // 2)
    first = max(first, text.rfind("\n", first, noun.start()) + 1)
    if not _NAMING.regex.search(text, first, noun.start()):
        return
    words = list(_WORD.regex.finditer(text, first, noun.start()))[-_MOST_WORDS_BEFORE:]
    for word, following in pairwise(words):
        start, end = core_of(text, word.start() + word[0].rfind(':"') + 1, word.end())
        is_sure = not (noun["faint"] or noun["login"])
        if following[0] in ("is", "as", "was") and (
            _is_key(text, start, end) or (is_sure and is_odd(text[start:end]))
        ):
            yield start, end


def _is_handed_over(noun: re.Match[str]) -> bool:
    """Whether the sentence gives a password, as in "with the password …" but not "password reset-form"."""
    leads = tuple(f" {word} " for word in ("with", "and", "using", "with the", "use the"))
    return bool(noun["password"]) and noun.string.endswith(leads, 0, noun.start())


def _in_groups(text: str, start: int) -> Iterator[Span]:
    if found := _GROUPS.regex.match(text, start):
        yield found.span()


def _is_key(text: str, start: int, end: int) -> bool:
    value = text[start:end]
    return is_machine_made(value) and is_secret_like(value) and not is_named_as_id(text, start)


def _is_announced(noun: re.Match[str], start: int, end: int, *, is_quoted: bool) -> bool:
    """A plain word counts only at the end of a sentence that hands a password out, and reports no trouble."""
    text, value = noun.string, noun.string[start:end]
    between = text[noun.end() : start]
    if not (_ABOUT_IT.regex.match(between) and (is_quoted or ends_clause(text, end))):
        return False
    if not may_be_chosen(value) or _ENGLISH.regex.search(value):
        return False
    sentence = text[max(0, noun.start() - 40) : noun.start()].rpartition("\n")[2].rpartition(". ")[2]
    return not _TROUBLE.regex.search(sentence.replace(";", ":").rpartition(": ")[2] + between)
