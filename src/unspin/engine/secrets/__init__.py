"""Masking secrets in text that will be stored or shown: by their structure first, then by a list."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache

from unspin.engine.patterns.pattern import Pattern
from unspin.engine.patterns.secrets import FIRST_RELEASE, PLACES, PREFIXES
from unspin.engine.secrets.chosen_words import chosen_words, refused_words
from unspin.engine.secrets.columns import secret_cells
from unspin.engine.secrets.commands import given_secrets
from unspin.engine.secrets.hex_keys import hex_keys
from unspin.engine.secrets.logins import login_passwords
from unspin.engine.secrets.named_values import Span, is_stand_in, named_values
from unspin.engine.secrets.names import Suspicion, suspicion_of
from unspin.engine.secrets.phrases import told_values
from unspin.engine.secrets.plain_words import is_secret_like
from unspin.engine.secrets.printed import printed_below_prompts, printed_secrets
from unspin.engine.secrets.random_words import is_machine_made, random_words
from unspin.engine.text import LazyPattern, digest, printable, shortened

MASK = "[masked]"

# Masking comes before the cut, with this margin, so that the cut cannot hide a secret's telltale start.
_MARGIN = 3000
_CUT_EDGE = 500
_LISTED = (*(row for row in FIRST_RELEASE if row.means), *PLACES, *PREFIXES)
_LEAST_VALUE = 6
_LONGEST_PLAIN_WORD = 10
_URL_PASSWORD = LazyPattern(r"://[^\s:/@]*+:(\S+)@")
_PLAIN_NAME = LazyPattern(r"[a-z]+(?:\d|[ .-][a-z]+)")
_variables: Mapping[str, str] = {}


def hide_values(variables: Mapping[str, str]) -> None:
    """From now on, mask the values of those of these environment variables that seem to be secrets."""
    global _variables
    _variables = variables
    _hidden_values.cache_clear()


def masked(text: str, source: str = "", known: Iterable[str] = ()) -> str:
    """The text with its secrets masked.

    `source` is the longer text that it was cut from, which may show that a value is a secret. `known` are
    secrets found elsewhere, as by `secrets_of_call`.
    """
    elsewhere = (span for span in _by_value(text, known) if _is_whole_word(text, *span))
    # Stored text is masked again, and a part of a mask may pass for a secret.
    return _without(text, [*_spans(text, source), *_by_value(text, [MASK, *_hidden_values()]), *elsewhere])


def secrets_of_call(command: str, output: str) -> set[str]:
    """The secrets found in a command or its output, to be masked in both."""
    command, output = _both_ends(command), _both_ends(output)
    found = (text[start:end].strip("\\\"'") for text in (command, output) for start, end in _spans(text, ""))
    printed = (output[start:end] for start, end in printed_secrets(_shadow(command), _shadow(output)))
    return {*filter(_is_worth_following, found), *printed, *refused_words(command, output)}


def excerpt(text: str, limit: int, known: Iterable[str] = ()) -> str:
    """A short, printable form of the text without its secrets: the only form that is stored or shown."""
    reach = limit + _MARGIN
    if len(text) <= reach + _MARGIN:
        return shortened(masked(printable(text), known=known), limit).strip("\n")
    # Masks may use up the margin, and what the cut has left of a secret must not come into view.
    head = masked(printable(text[: limit // 3 + _MARGIN]), known=known)[:-_CUT_EDGE]
    tail = masked(printable(text[limit // 3 - reach :]), known=known)[_CUT_EDGE:]
    return shortened(f"{head}\n{tail}", min(limit, 3 * len(head), 3 * len(tail) // 2), len(text)).strip("\n")


def excerpt_of_value(value: object, limit: int, known: Iterable[str] = ()) -> str:
    """`excerpt` for JSON values, such as the arguments of a call."""
    try:
        return excerpt(json.dumps(value, ensure_ascii=False, default=str), limit, known)
    except (TypeError, ValueError, RecursionError):
        return "(arguments that cannot be shown)"


def short_mark(text: str) -> str:
    """A hash that tells apart two texts which are equal once masked. It is too short to reveal either."""
    return f"{digest(text) & 0xFFF:03x}"


def forms_for_an_id(words: Sequence[str]) -> tuple[str, str]:
    """A command as it is hashed today, and as 0.1.0 hashed it. Neither depends on the environment.

    The hash of a weak password gives it away, so that is masked. A random word is safe to hash, and stays:
    masking it would make one command of two.
    """
    quoted = " ".join(f"'{word}'" if " " in word and "'" not in word else word for word in words)
    lowered = quoted.replace("İ", "I").lower()
    places = [*_listed(PLACES, quoted, lowered), *given_secrets(quoted, lowered)]
    today = _as_in_first_release(_without(quoted, [*named_values(quoted, Suspicion.SURE), *places]))
    first = _as_in_first_release(" ".join(words))
    return first if today == _as_in_first_release(quoted) else today, first


@lru_cache(maxsize=16)  # A call's text is searched for its secrets, and then masked.
def _spans(text: str, source: str) -> tuple[Span, ...]:
    shadow = _shadow(text)
    lowered = (shadow + source).replace("İ", "I").lower()  # Its small form is longer.
    return (
        *named_values(shadow),
        *secret_cells(shadow, lowered),
        *told_values(shadow, lowered),
        *login_passwords(shadow, lowered),
        *given_secrets(shadow, lowered),
        *printed_below_prompts(shadow),
        *random_words(shadow),
        *chosen_words(shadow, lowered),
        *hex_keys(shadow),
        *_listed(_LISTED, shadow, lowered),
    )


def _both_ends(text: str) -> str:
    return printable(text if len(text) <= 3 * _MARGIN else f"{text[:_MARGIN]}\n{text[-2 * _MARGIN :]}")


def _is_worth_following(value: str) -> bool:
    """Whether to mask this value wherever it occurs. A plain word or identifier would blank ordinary text."""
    is_plain = _PLAIN_NAME.regex.fullmatch(value) or (value.isidentifier() and not is_secret_like(value))
    # A random word is found wherever it stands, unless it is named as an id.
    return MASK not in value and _is_telling(value) and not is_plain and not any(random_words(value))


def _is_whole_word(text: str, start: int, end: int) -> bool:
    is_after_escape = text[max(0, start - 2) : start] in ("\\n", "\\t")
    return (is_after_escape or not text[start - 1 : start].isalnum()) and not text[end : end + 1].isalnum()


def _as_in_first_release(text: str) -> str:
    lowered = text.lower()
    for row in FIRST_RELEASE:
        if row.hinted(lowered):
            text = row.regex.sub(rf"\1{MASK}", text)
    return text


@cache
def _hidden_values() -> set[str]:
    values: set[str] = set()
    for name, value in list(_variables.items()):
        if "://" in value and "@" in value:
            values.update(_URL_PASSWORD.regex.findall(value))
        elif suspicion_of(name) is Suspicion.SURE or (suspicion_of(name) and _is_key(name, value)):
            values.update(line.strip() for line in value.splitlines() if not line.startswith("-----"))
    return {form for value in values if _is_telling(value) for form in (value, json.dumps(value)[1:-1])}


def _is_key(name: str, value: str) -> bool:
    """Whether a variable holds a key. A session id does not count, since reports must show it."""
    return "session" not in name.lower() and is_machine_made(value)


def _is_telling(value: str) -> bool:
    """Whether a value is unusual enough to mask everywhere. `postgres`, a path or a number is not."""
    is_word = len(value) <= _LONGEST_PLAIN_WORD and (value.isdigit() or (value.isalpha() and value.islower()))
    is_path = value.startswith(("/", "~/", "./")) and not any(random_words(f" {value[1:]}"))
    return len(value) >= _LEAST_VALUE and not (is_word or is_path or is_stand_in(value))


def _shadow(text: str) -> str:
    """The text with escaped white space turned into real white space, at the same positions."""
    if "\\" in text:
        for escape, space in (("\\\\n", "\n  "), ("\\r\\n", "\n   "), ("\\n", "\n "), ("\\t", " \t")):
            text = text.replace(escape, space)
    return text


def _listed(rows: Iterable[Pattern[bool]], shadow: str, lowered: str) -> Iterator[tuple[int, int]]:
    for row in rows:
        if row.hinted(lowered):
            for found in row.regex.finditer(shadow):
                if not is_stand_in(shadow[found.end(1) : found.end()].strip("\"'")):
                    yield found.end(1), found.end()


def _by_value(text: str, values: Iterable[str]) -> Iterator[Span]:
    for value in values:
        end = 0
        while (start := text.find(value, end)) >= 0:
            end = start + len(value)
            yield start, end


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
