"""What is given to a command that handles secrets or the environment: its arguments and its input."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from unspin.engine.secrets.named_values import Span, is_stand_in
from unspin.engine.secrets.names import matches_near, split_words
from unspin.engine.secrets.plain_words import GRAMMAR, is_harmless, is_odd
from unspin.engine.text import LazyPattern

_TOPIC_HINTS = split_words("secret env var config cred pass token key vault kv param auth settings")
_VERB_HINTS = split_words("set put add create new update import bulk insert store write patch push encrypt")
_READER_HINTS = split_words("sudo stdin --with- passphrase-fd passwd kinit login cryptsetup kubeseal -creds")
_TOPIC = (
    r"(?:(?P<sure>(?:user-)?secrets?|env|environment|env-?vars?|vars?|variables?|credentials?|passwords?|pass"
    r"|keyring|secret-tool|vault|kv|parameter|config(?=:))|config|appsettings|settings|keys?|tokens?|auth)"
)
_VERB = rf"(?:{'|'.join(_VERB_HINTS)}|encrypt_string)"
_SUBCOMMANDS = (
    LazyPattern(
        rf"(?<![\w./-])(?:[a-z]{{1,20}}-)?{_TOPIC}(?: versions?| key| -[\w=-]{{1,40}})?(?::| {{1,4}}){_VERB}"
        r"""(?![^\s"'`])"""
    ),
    LazyPattern(
        rf"(?i)(?<![\w./-])(?:--)?{_VERB}(?:[:-]| {{1,4}}|(?=env))(?:az[a-z]{{1,20}}?)?{_TOPIC}(?:-value)?"
        r"""(?![^\s"'`])"""
    ),
)
# These take a secret on their input, and their arguments are something else.
_READER = LazyPattern(
    r"(?<![\w./])(?:sudo (?:-\w+ )?-k?S|--[\w-]{0,30}(?:stdin|with-token|with-api-key|passphrase-fd)"
    r"|(?:ch|smb|ht|vnc)?passwd|kinit|login|cryptsetup|kubeseal|systemd-creds|pass:stdin)(?![\w/.])"
)
_QUOTED = r"""'[^'\n]*+'|\\"(?>(?:[^\\\n]|\\(?!"))*)\\"|"(?>(?:[^"\\\n]|\\.)*)\""""
# A quote with a space or a comma after it closes the text that the command stands in.
_WORD = rf"""(?>(?:(?!\\?["'](?:[,}}]\s|[}}\n]|$))(?:{_QUOTED})|\$\([^()\n]*+\)|\\ |[^\s"'`|;&<>()\\])+)"""
_ARGUMENT = LazyPattern(rf"(?>(?:[ \t]|\\\n)+)(?!#|\d>)({_WORD})")
_SEPARATOR = LazyPattern(r"(?s).*(?:[|;&(`\"'\n]|[$+>:] )")
_PRINTER = LazyPattern(r"(?:\b(?:echo|printf|yes|Write-Output) |<<<|^\s*+(?=[\"']))")
_PRINTED = LazyPattern(rf" *+({_WORD})")
_FORMAT = LazyPattern(r"""-[neE]+|--|["']?(?:%[sb]|\\n|\s)+["']?""")
_INPUT = LazyPattern(r"<<<|<\((?:echo|printf) |\$\((?:echo|printf) ")
_HEREDOC = LazyPattern(r"""(?<!<)<<-? ?\\?["']?(\w{1,40})""")
_LINE = LazyPattern(r"(?m)^[ \t]*+(?:(?:export )?[\w.-]{1,100}+=(?=[^=\s]))?(\S.*)")
_ASSIGNMENT = LazyPattern(r"""(?:--from-literal=)?\\?["']?[A-Za-z_][\w.:/-]*+=(?![="']*$)""")
_IN_JSON = LazyPattern(r'": ?"([^"]++)')
_VALUE_OPTION = LazyPattern(r"(?i)-[bv]|--?(?:[a-z-]*value|body|data|text|payload|[a-z]+-?string)")
_SWITCHES = split_words("--secret --sensitive --force -f --global -g --path --plaintext --masked --prod --")
_NOT_FOR_VALUES = split_words("-label -labels -tags -l -file")
_KINDS = split_words("generic tls docker-registry production preview development staging")
_REACH = 2000
_LONGEST = 8000
_LEAD = 300


class _Call(NamedTuple):
    start: int
    end: int
    """Where the words that name the command end."""
    is_sure: bool
    """False if, as with `config set`, a value is masked only when it looks like a secret."""


def given_secrets(text: str, lowered: str) -> Iterator[Span]:
    """The spans of the secrets passed to such commands. A secret's name is not masked."""
    text = text.replace("', '", "    ").replace('", "', "    ")  # A list of arguments, as Python shows one.
    calls, done = sorted(_subcommands(text, lowered)), 0
    for call in calls:
        if call.end > done:
            arguments = _arguments_after(text, call.end)
            done = arguments[-1].end() if arguments else done
            yield from _values_among(arguments, call)
    if "|" in text or "<<" in text or "<(" in text:
        readers = matches_near(_READER, text, lowered, _READER_HINTS)
        calls += (_Call(*found.span(), True) for found in readers if stands_in_a_command(text, found.start()))
        yield from _inputs(text, sorted(calls))


def _inputs(text: str, calls: list[_Call]) -> Iterator[Span]:
    """What is piped in, a here-string, and the lines of a heredoc."""
    done = piped = 0
    for call in calls:
        lead = text[max(piped, call.start - _REACH) : call.start].replace("\\\n", "  ")
        lead = lead.rpartition(" && ")[2].rpartition(" || ")[2].rpartition("; ")[2]
        start, pipe = call.start - len(lead), lead.rfind("|")
        rest = text[call.end : call.end + _LEAD].partition("\n")[0].partition("&&")[0]
        piped = start + pipe + 1 if pipe >= 0 and call.is_sure else piped
        if pipe >= 0 and "\n" not in lead[pipe + 1 :].lstrip() and (found := _printer(lead[:pipe])) >= 0:
            yield from _printed(text, start + found, start + pipe, call)
        if given := _INPUT.regex.search(rest):
            yield from _printed(text, call.end + given.end(), call.end + _REACH, call)
        heredoc = _HEREDOC.regex.search(lead.rpartition("\n")[2] + rest)
        if heredoc and call.is_sure and (body := text.find("\n", call.end, call.end + _REACH)) >= done:
            for line in _LINE.regex.finditer(text, body):
                done = line.end()
                if line[0].strip().partition('"')[0] == heredoc[1]:
                    break
                yield from _value(text, *line.span(1), call)


def stands_in_a_command(text: str, start: int) -> bool:
    """Whether a program and its subcommands come before this place, and not prose such as `failed to`."""
    lead = text[max(0, start - _LEAD) : start]
    separator = _SEPARATOR.regex.match(lead)
    words = lead[separator.end() if separator else 0 :].split()
    is_prose = bool(words) and (words[0].istitle() or words[0] in ("#", "//", "*"))
    return GRAMMAR.isdisjoint(word.lower() for word in words) and not is_prose


def _subcommands(text: str, lowered: str) -> list[_Call]:
    calls = []
    for pattern in _SUBCOMMANDS if any(map(lowered.__contains__, _VERB_HINTS)) else ():
        for found in matches_near(pattern, text, lowered, _TOPIC_HINTS):
            if not found[0].split()[0].istitle() or "-" in found[0]:
                is_sure = bool(found["sure"]) or " --secret " in text[found.start() : found.end() + 80]
                calls.append(_Call(*found.span(), is_sure))
    return [call for call in calls if stands_in_a_command(text, call.start)]


def _arguments_after(text: str, start: int) -> list[re.Match[str]]:
    arguments, end = [], start
    while found := _ARGUMENT.regex.match(text, end, start + _LONGEST):
        arguments.append(found)
        end = found.end()
    return arguments


def _values_among(arguments: list[re.Match[str]], call: _Call) -> Iterator[Span]:
    """What is marked as a value, and what follows the secret's name."""
    before, names = "", 0
    for found in arguments:
        text, word = found.string, found[1]
        if (word in GRAMMAR and before[:1] != "-") or word.endswith(":"):
            return
        spans = _marked_values(found, before)
        is_option = word.startswith("-") or (before.startswith("-") and before not in _SWITCHES)
        if not (spans or is_option or word in _KINDS):
            names += 1
            # What is encrypted has no name.
            is_value = names > 1 or "encrypt" in text[call.start : call.end]
            spans = [found.span(1)] * (is_value and not (word.isupper() and word.replace("_", "").isalpha()))
        for span in spans:
            yield from _value(text, *span, call)
        before = "" if "=" in word else word


def _marked_values(argument: re.Match[str], before: str) -> list[Span]:
    """What an option such as `--value` takes, what is assigned to a name, and the values in JSON."""
    word, (start, end) = argument[1], argument.span(1)
    option, equals, _ = word.partition("=")
    if before.startswith("-") and word.startswith("'{\""):
        return [value.span(1) for value in _IN_JSON.regex.finditer(argument.string, start, end)]
    if _VALUE_OPTION.regex.fullmatch(before):
        return [(start, end)]
    if equals and _VALUE_OPTION.regex.fullmatch(option):
        return [(start + len(option) + 1, end)]
    name = _ASSIGNMENT.regex.match(word)
    # After a name such as `MAILER`, the whole word is the value.
    if not name or (before.isupper() and before.isidentifier()) or before.endswith(_NOT_FOR_VALUES):
        return []
    return [(start + name.end(), end - (word[-1] in "\"'" and word[-1] in name[0]))]


def _printer(lead: str) -> int:
    """Where the text starts that the last line of `lead` prints, as with `echo`. -1 if there is none."""
    start = lead.rfind("\n", 0, len(lead.rstrip())) + 1
    # An escaped line end within quotes has been set free.
    while (
        start > max(0, len(lead) - _LEAD)
        and lead[start:].startswith(" ")
        and not _PRINTER.regex.search(lead[start:].lstrip("\"' "))
    ):
        start = lead.rfind("\n", 0, start - 1) + 1
    found = _PRINTER.regex.search(lead[start:])
    return start + found.end() if found else -1


def _printed(text: str, start: int, last: int, call: _Call) -> Iterator[Span]:
    line, end = text[start:last].replace("\n ", "  "), 0
    while found := _PRINTED.regex.match(line, end):
        end = found.end()
        if not _FORMAT.regex.fullmatch(found[1]):
            yield from _value(text, start + found.start(1), start + end, call)


def _value(text: str, start: int, end: int, call: _Call) -> Iterator[Span]:
    value = text[start:end].strip("\\\"'")
    if not (is_stand_in(value) or is_harmless(value)) and (call.is_sure or is_odd(value)):
        yield start, end
