"""How surely a name, such as `DB_PASSWORD` or `cacheKey`, speaks of a secret."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache

from unspin.engine.text import LazyPattern


class Suspicion(IntEnum):
    """The lower it is, the more the value must itself look like a secret."""

    NONE = 0
    FAINT = 1
    """Only a value that looks made by a machine is masked."""
    LIKELY = 2
    """A value that mixes letters with digits or signs is masked too."""
    SURE = 3
    """Any value is masked."""


def split_words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


PASSWORDS = split_words(
    "password passwd passphrase passcode passwort kennwort contraseña contrasena senha wachtwoord "
    "пароль 密码 パスワード requirepass masterauth storepass keypass rootpw bindpw mnemonic"
)
# These count at the end of a longer word too, as in `PGPASSWORD`.
_SURE_ENDINGS = (
    *PASSWORDS,
    *split_words("secret token credential apikey accesskey secretkey privatekey authkey"),
)
_SURE_WORDS = split_words("pwd pw psk cookie authorization creds")
# These have other meanings, and are sure only after another word, as in `DB_PASS`.
_SURE_IF_QUALIFIED = split_words("pass pat pin salt pepper otp totp jwt bearer userpass")
_FAINT_WORDS = split_words(
    "key auth sig signature session sessionid sid hmac webhook dsn license licence code"
)
_KINDS_OF_KEY = split_words(
    "access account admin aes api app application auth client consumer crypto decryption deploy encrypt "
    "encryption hmac jwt license licence master preshared private recovery role secret security service "
    "session shared sign signing ssh storage subscription webhook write"
)
_HARMLESS_BEFORE = split_words(
    "allow bos cache cancellation eos first foreign has idempotency is max min next num object pad page "
    "partition primary pub public publishable routing schema second show sort total unk use"
)
# After the telling word, these make it a name for something about the secret.
_HARMLESS_AFTER = split_words(
    "address age alg algorithm arn at budget cache class cmd command count dir domain enabled endpoint env "
    "error exception expiration expires expiry failed field file format header helper host id ids in index "
    "input kind label len length lifetime limit list manager max method min mode model name names output "
    "path pattern policy port prefix prompt provider ref regex region required reset scope service size "
    "source status stdin store test time timeout ttl type uri url usage used user username validators var "
    "version c cpp cs go h html java js json jsx md php py rb rs rst sh spec toml ts tsx txt xml yaml yml"
)
# After the telling word, these leave it the name of the secret itself.
_FORMS = set(
    split_words("b base confirm confirmation data hash hex key pem plain prod raw str string text value")
)
_HINTS = split_words(
    "pass secret token cred key auth pw psk cookie pat pin salt pepper otp jwt bearer sig sess sid hmac "
    "webhook dsn licen code kennwort contrase senha wachtwoord пароль 密码 パスワード mnemonic phrase"
)
_LONGEST_NAME = 100
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_NAME = LazyPattern(rf"[\w.-]{{1,{2 * _LONGEST_NAME}}}")
_WORD = LazyPattern(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")


def suspected_names(text: str) -> Iterator[re.Match[str]]:
    lowered, hinted = text.replace("İ", "I").lower(), set()
    for hint in _HINTS:
        place = -1
        while (place := lowered.find(hint, place + 1)) >= 0:
            hinted.add(place)
    end = 0
    for place in sorted(hinted):
        if place >= end:
            start = max(end, place - _LONGEST_NAME)
            start += len(lowered[start:place].rstrip(_NAME_CHARACTERS))
            if name := _NAME.regex.match(text, start):
                end = name.end()
                if suspicion_of(name[0]):
                    yield name


def matches_near(
    pattern: LazyPattern, text: str, lowered: str, hints: Iterable[str]
) -> Iterator[re.Match[str]]:
    """The matches on those lines that hold a hint. Most lines hold none, and a search of them all is slow."""
    lines = {}
    for hint in hints:
        end = 0
        while (place := lowered.find(hint, end, len(text))) >= 0:
            end = text.find("\n", place) + 1 or len(text)
            lines[end] = place
    for end, place in sorted(lines.items()):
        yield from pattern.regex.finditer(text, text.rfind("\n", 0, place) + 1, end)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.regex.findall(name)]


@lru_cache(maxsize=4096)
def suspicion_of(name: str) -> Suspicion:
    lowered = name.lower()
    if not any(map(lowered.__contains__, _HINTS)):
        return Suspicion.NONE
    words = words_of(name)
    found = Suspicion.NONE
    for place, word in enumerate(words):
        before, after = words[place - 1] if place else "", words[place + 1 :]
        suspicion = _of_word(word, before, name.isupper())
        if before in _HARMLESS_BEFORE or not set(after).isdisjoint(_HARMLESS_AFTER):
            continue
        if not (set(after) <= _FORMS or (name.isupper() and word.endswith(_SURE_ENDINGS))):
            suspicion = Suspicion(max(suspicion - 1, 0))
        found = max(found, suspicion)
    is_test = words[:1] == ["test"] and len(words) > 2 and not name.isupper()
    return min(found, Suspicion.FAINT) if is_test else found


def _of_word(word: str, before: str, is_variable: bool) -> Suspicion:
    single = word if word.endswith("ss") or word == "creds" else word.removesuffix("s")
    if word == "tokens" and before not in _KINDS_OF_KEY:
        return Suspicion.FAINT
    if single.endswith(_SURE_ENDINGS) or single in _SURE_WORDS:
        return Suspicion.SURE
    if single == "key" and before and (before in _KINDS_OF_KEY or is_variable):
        return Suspicion.SURE
    if word == "sshpass" and is_variable:
        return Suspicion.SURE
    if word == "phrase" and before in ("seed", "recovery", "secret", "pass"):
        return Suspicion.SURE
    if word in _SURE_IF_QUALIFIED:
        return Suspicion.SURE if before and (is_variable or word == "pass") else Suspicion.LIKELY
    if word == "auth" and (before or is_variable):
        return Suspicion.SURE if is_variable or before == "x" else Suspicion.LIKELY
    is_faint = single in _FAINT_WORDS or word.endswith(("key", "sessid", "sessionid"))
    return Suspicion.FAINT if is_faint else Suspicion.NONE
