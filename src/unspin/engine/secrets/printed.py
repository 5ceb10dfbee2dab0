"""What a command prints when it is asked for a secret, or for the environment."""

from __future__ import annotations

from collections.abc import Iterator

from unspin.engine.secrets.commands import stands_in_a_command
from unspin.engine.secrets.named_values import NO_VALUE, Span, is_stand_in
from unspin.engine.secrets.names import Suspicion, split_words, suspicion_of
from unspin.engine.secrets.plain_words import GRAMMAR, is_harmless, is_secret_like
from unspin.engine.text import LazyPattern

_HINTS = (
    *split_words("secret env var config cred pass token key vault kv param base64 pwgen"),
    "op ",
    "ops ",
    " rand ",
)
_TOPIC = r"(?:(?:user-)?secrets?|env|vars?|variables?|credentials?|passwords?|keyring|vault|kv|parameters?)"
_VERB = r"(?:get|show|view|reveal|access|read|pull|export|download|decrypt|print|lookup|fill)"
_ASKS = LazyPattern(
    rf"(?<![\w./-])(?:(?P<sure>{_TOPIC}(?: versions?)?[ :]{_VERB}|config:get|auth token|secret-tool lookup"
    rf"|{_VERB}[ -](?:[a-z]{{1,20}}-)?(?:secret|password|token|parameter)s?(?:-value)?|op read|op item get"
    r"|(?:go)?pass show|find-\w{1,20}-password|openssl rand|pwgen)"
    rf"|{_TOPIC}[ :](?:list|ls)|(?:keys?|tokens?)[ :](?:list|create|show|generate)|heroku config|printenv"
    r"|sops (?:-d|--decrypt)|base64 (?:-d|--decode)|(?:env|variables)(?= *+(?:$|[|;&\n])))(?![^\s\"'`;|)])"
)
# The name of what is read says that it is a secret.
_READS = LazyPattern(
    r"""(?<![\w./-])(?:(?:printenv|config get|output(?: -raw)?) |echo "?\$\{?|cat )([\w./~-]{1,200}+)"""
)
_PROMPT = LazyPattern(
    r"(?m)^(?:\S{0,80}[$#%]|\++|[>\u276f]) (.{1,400})\n((?:(?!\S{0,80}[$#%] |\+ ).*+\n?){1,20})"
)
_VALUE = LazyPattern(
    r"""(?m)^[ \t|│]*+(?:(?:export )?["']?(?P<name>[\w./:-]{1,100}?)["']?"""
    r"""(?: ?= ?|: ++|\s{2,40}+(?<!\n)| *+[|│] *+))?"""
    r"""["']?(?P<value>[^\s"']{4,}+(?: [a-z]++){0,23})["']?,?[ |│]*+$"""
)
_IN_JSON = LazyPattern(r""""(?P<name>[\w.-]{1,100}+)\\?": ?\\?"(?P<value>[^"\\\n]{4,}+)""")
_ABOUT = LazyPattern(
    r"(?i)error|warn|fatal|fail|usage|hint|note|code|status|reason|message|name$|kind|type|version|time|date"
    r"|created|id$|arn$|^key$|^---"
)


def printed_secrets(command: str, output: str) -> Iterator[Span]:
    """The spans of the secrets in the output. Names and messages are not masked."""
    if not (suspicion := _asks_for_secrets(command)):
        return
    for found in (*_VALUE.regex.finditer(output), *_IN_JSON.regex.finditer(output)):
        value = found["value"]
        if _ABOUT.regex.search(found["name"] or "") or is_stand_in(value) or is_harmless(value):
            continue
        if is_secret_like(value) or (suspicion is Suspicion.SURE and not _is_message(value)):
            yield found.span("value")


def printed_below_prompts(text: str) -> Iterator[Span]:
    """`printed_secrets` for a text that shows commands with their output, such as a build log."""
    for found in _PROMPT.regex.finditer(text) if "\n" in text else ():
        for start, end in printed_secrets(found[1], found[2]):
            yield found.start(2) + start, found.start(2) + end


def _asks_for_secrets(command: str) -> Suspicion:
    if not any(map(command.lower().__contains__, _HINTS)):
        return Suspicion.NONE
    for read in _READS.regex.finditer(command):
        folder, _, name = read[1].rpartition("/")
        if folder.endswith("/secrets") or suspicion_of(name.removesuffix(".txt")) is Suspicion.SURE:
            return Suspicion.SURE
        if name.startswith(".env") or name.endswith((".env", ".key")):
            return Suspicion.LIKELY
    asked = (found for found in _ASKS.regex.finditer(command) if stands_in_a_command(command, found.start()))
    return max(
        (Suspicion.SURE if each["sure"] else Suspicion.LIKELY for each in asked), default=Suspicion.NONE
    )


def _is_message(value: str) -> bool:
    words = value.lower().rstrip(".!").split()
    is_sentence = len(words) > 1 and (value[0].isupper() or value.split()[0].endswith(":"))
    is_said = any(word in GRAMMAR or word in NO_VALUE for word in words)
    return is_sentence or is_said or value.endswith(":") or not any(map(str.isalnum, value))
