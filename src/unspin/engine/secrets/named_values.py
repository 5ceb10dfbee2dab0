"""The values given to names that speak of a secret, in any syntax and to their true end."""

from __future__ import annotations

import re
from collections.abc import Iterator

from unspin.engine.secrets.names import (
    PASSWORDS,
    Suspicion,
    split_words,
    suspected_names,
    suspicion_of,
    words_of,
)
from unspin.engine.secrets.random_words import is_machine_made
from unspin.engine.text import LazyPattern

Span = tuple[int, int]

_QUOTE = r"""(?:\\{0,7}["'`]|&quot;)"""
# What may stand between a name and its value. In a `pair` the name is itself a value, as in Kubernetes.
_LINK = LazyPattern(
    rf"(?P<closed>{_QUOTE}?\]?|\[\d*\]|\*\*)(?:"
    rf"(?P<pair>(?:</\w+>\s{{0,80}}+<(?:string|value)>|[,\s]{{1,80}}+(?:--?|{_QUOTE})?"
    rf"(?i:(?:parameter)?value|body|content|default|secret-string){_QUOTE}?"
    r"(?: ?[:=] *+|(?<=-value) |(?<=-body) |(?<=-string) )))"
    r"|(?P<tag>(?: [^<>\n]{0,200})?>(?:<!\[CDATA\[)?\s{0,80}+(?=[^<]{1,4000}+</|[^\n]{1,400}\]\]>))"
    r"|(?P<equals>(?:(?:\??: ?[\w&\[\]|. ']{1,30}?| [\w\[\]]{1,10})(?= = ))?"
    r"[ \t]*+(?:=>|[:?+]?=(?![=~])|<-|%3[Dd]|:-)[ \t]*+)"
    r"|(?P<colon>(?: \([^()\n]{1,40}\)| for \S{1,60}?| is)?[ \t]*+[:\uff1a](?!:|//)(?:\*\*(?= ))?[ \t]*+)"
    rf"|(?P<argument>(?:\(|, ?|\)? (?:[=!]==?|(?P<fallback>\|\||\?\?|or)) )(?=[a-z@]?{_QUOTE}))"
    r"|(?P<space>[ \t]++(?P<verb>(?:is|is now|to|set to|was|as|\|) ++)?))"
)
_OPENING = LazyPattern(
    rf"""(?:[\[(]\s*+|(?P<call>[\w.:]{{1,30}}\())?(?:[bfru@$]|br)?(?P<quote>(?:\\?"){{3}}|'''|{_QUOTE})"""
)
_WRAPPER = LazyPattern(r"(?i)(?:from|str|string|some|secret|bytes|crypt|encode|hash\w*|md5|of)\($")
_AFTER_QUOTE = LazyPattern(r"""["']?(?:[\s,;)}\]>&|\\`]|[.:](?!\w{1,40}["'])|/>|</|$)""")
# The quote closes a text that ends in the name, as in `input("Password: ")`, or the value is empty.
_NOTHING_QUOTED = LazyPattern(r"""\s|$|[,;)}\]"'\\]{1,4}(?:[\s.,;:)]|$)""")
_QUOTE_BEFORE = LazyPattern(r"""\\*["']$""")
_NEXT_ITEM = LazyPattern(rf",\s*+(?={_QUOTE})")
_BLOCK = LazyPattern(
    r"(?P<mark>[|>][-+]?|\\)?[ \t]*+\n(?P<indent>[ \t]++)(?P<item>- |(?=[\"']))?(?![\w\"'-]+:\s)(?=\S)"
)
_SCHEME = LazyPattern(r"(?i)(?:basic|bearer|token|digest|negotiate|api-?key|bot) ++")
_BARE = LazyPattern(r"""(?>(?:[^\s,\\"'`]++|\\ |(?!,\\*"|\\*["'`](?:[\s,;)}\]]|$))\S)*)""")
_SETTING_START = LazyPattern(r"(?:\S{1,200}[:-]\d+[:-])?[\s\d|→>+<#*-]*+(?:export )?")
_SETTER = LazyPattern(r"(?:\b(?:set|setx|setenv|ENV|define)|config(?: --\w+)?)(?: -\w+)? (?:\S*:)?$")
_STAND_IN = LazyPattern(
    r"(?s)\[masked\]\W{0,3}|\$\{?[A-Z_][A-Z\d_]*+\}?|\$\{?[a-z_]++\}?|\$\d|\$[({].*|\$env:\w+|%\w+%|%[sqv]"
    r"|%\(\w+\)s|\{\{.*|\{[a-z_][\w.\[\]'\"()]*\}|<[\w -]+>|\W{0,3}|[*x.•]+"
)
_CODE = LazyPattern(
    r"[&*!]?[A-Za-z_][A-Za-z_.]*+(?:!?[(\[]|<[A-Za-z]|->)|\w+::|[A-Za-z_]+(?:\??\.[A-Za-z_]+)+$"
)
_MIXED = LazyPattern(r"(?=.*[A-Za-z])(?=.*(?:\d|[!@#$%^&*+]\w|\w[!@#$%^&*]))[^\s(){}\[\]\\]{6,}$")
_STRONG = LazyPattern(r"(?=.*[a-z])(?=.*\d)(?=.*[!@#$%^&*])[\w!@#$%^&*+-]{8,}$")
NO_VALUE = split_words(
    "a all already also an and any are async await being bool boolean bytes can cannot changed command "
    "correct could denied empty error expected expired failed false field for from hashed in incorrect int "
    "invalid is lambda longer may missing must never new nil no none not now null number of ok on only "
    "optional or please present prompt range required reset self set short should stored str string text "
    "the this to too true undefined unknown unset valid value varchar was weak will with wrong yes"
)
_HEADERS = ("authorization", "cookie")
_LONGEST = 8000
_LONGEST_IN_DOUBT = 300
_LONGEST_FIRST_WORD = 120


def named_values(text: str, least: Suspicion = Suspicion.FAINT) -> Iterator[Span]:
    """Where each such value starts and ends."""
    done = 0
    for name in suspected_names(text):
        if name.start() >= done and (link := _LINK.regex.match(text, name.end())):
            assignment = _Assignment(name, link)
            for start, done in assignment.values() if assignment.suspicion >= least else ():
                yield start, done


def is_stand_in(value: str) -> bool:
    """Whether it only stands for a secret, like `$TOKEN`, `<password>` or `***`."""
    return _STAND_IN.regex.fullmatch(value) is not None


def _bare_word(line: str) -> str:
    word = _BARE.regex.match(line)
    return word[0] if word else ""


class _Assignment:
    """A name, and the separator (such as `=` or `:`) that may give it a value."""

    def __init__(self, name: re.Match[str], link: re.Match[str]) -> None:
        self.text, self.name, self.link, self.kind = name.string, name[0], link, link.lastgroup
        self.lead = self.text[max(0, name.start() - 240) : name.start()].rpartition("\n")[2]
        self.opening = None if self.kind == "tag" else _OPENING.regex.match(self.text, link.end())
        self.is_password = self.name.lower().rstrip(".").endswith(PASSWORDS)
        self.suspicion = min(self._suspicion_of_name(), self._most_for_link())
        self.reach = _LONGEST if self.suspicion is Suspicion.SURE else _LONGEST_IN_DOUBT

    def values(self) -> Iterator[Span]:
        if self.opening:
            yield from self._quoted_values(self.opening)
        elif self.kind != "space" and (block := _BLOCK.regex.match(self.text, self.link.end())):
            yield from self._block_value(block)
        else:
            yield from self._bare_value(self._after_scheme(self.link.end()))

    def _suspicion_of_name(self) -> Suspicion:
        name = self.name.lower()
        if name == "key" and self.lead.endswith(" "):  # As in "API key".
            return max(suspicion_of(f"{self.lead[-20:-1].rpartition(' ')[2].lower()}_key"), Suspicion.FAINT)
        is_text = bool(self.opening) or (self.link[0] == "=" and self._line(self.link.end(), 1).isalpha())
        if name in ("pass", "pin", "auth") and is_text and self.kind in ("equals", "colon"):
            return Suspicion.SURE
        return Suspicion.LIKELY if name == "--key" else suspicion_of(self.name)

    def _most_for_link(self) -> Suspicion:
        """The highest suspicion that a separator allows, since some are common in prose and code."""
        name = self.name
        is_in_path = self.lead.endswith("/") and not f" {self.lead}".endswith(("//", "</", " /"))
        if (name.endswith(".") and not name.endswith("..")) or (
            self.kind != "equals" and (is_in_path or name == "PASS")
        ):
            return Suspicion.NONE
        if self.kind in ("colon", "space") and name.lower().endswith("session") and not self.link["closed"]:
            return Suspicion.NONE
        if self._is_setting():
            return Suspicion.SURE
        is_prose = self.kind == "space" and not (self.is_password or self.link["verb"] or "_" in name)
        return Suspicion.FAINT if is_prose else Suspicion.LIKELY

    def _is_setting(self) -> bool:
        link, lead = self.link, self.lead
        if self.kind == "tag":
            return lead.endswith(("<", ":", '"'))
        if self.kind == "colon":
            is_plain = self.is_password or self.name.lower() in _HEADERS or len(words_of(self.name)) > 1
            return is_plain or bool(link["closed"] and self.opening) or self._starts_line()
        if self.kind == "argument":
            is_first = self.name.startswith("-") or lead.rstrip("\\\"'").endswith("(")
            is_key = is_first and bool(link["closed"]) and "," in link[0]
            return is_key or bool(link["fallback"]) or (self.is_password and "(" in link[0])
        if self.kind == "space":
            if link[0] == " " and (self.name.startswith("-") or _SETTER.regex.search(lead)):
                return True
            is_last = (
                len(self._line(link.end(), _LONGEST_IN_DOUBT).partition(", ")[0].strip(" |.").split()) == 1
            )
            is_told = is_last and (link["verb"] or self._starts_line())
            return self.is_password and not link["closed"] and bool(self.opening or is_told)
        return True

    def _quoted_values(self, opening: re.Match[str] | None) -> Iterator[Span]:
        """One quoted value, or each in a list of them."""
        is_list = self.text[self.link.end()] in "[("
        while opening:
            quote = opening["quote"]
            if quote.count(quote[-1]) < 3 and _NOTHING_QUOTED.regex.match(self.text, opening.end()):
                return
            start = self._after_scheme(opening.end())
            end = self._closing_quote(start, quote)
            # In `TOKEN = getenv("TOKEN")` the text is a name.
            is_looked_up = bool(opening["call"]) and not _WRAPPER.regex.search(opening["call"])
            if self._fits(start, end, Suspicion.LIKELY if is_looked_up else Suspicion.SURE):
                yield start, end
            comma = _NEXT_ITEM.regex.match(self.text, end + len(quote)) if is_list else None
            opening = comma and _OPENING.regex.match(self.text, comma.end())

    def _block_value(self, block: re.Match[str]) -> Iterator[Span]:
        """The indented lines under the name."""
        start, is_marked = block.end(), bool(block["mark"]) or block["item"] is not None
        end = start + len(self._line(start))
        while is_marked and self.text.startswith(f"\n{block['indent']}", end) and end - start < self.reach:
            end += 1 + len(self._line(end + 1))
        if self._fits(start, end, Suspicion.SURE if is_marked else Suspicion.LIKELY):
            yield start, end

    def _bare_value(self, start: int) -> Iterator[Span]:
        # Only a value that will be masked is read far, since the search goes on behind it.
        word = _bare_word(self._line(start, _LONGEST_FIRST_WORD))
        first = word.rstrip(",;:.)" if "{" in word else ",;:.)}")
        if first.lower() in NO_VALUE or not first.strip("|>") or (self.kind == "space" and first[0] == "-"):
            return
        most = Suspicion.FAINT if self._is_code(first) else Suspicion.SURE
        if word.endswith((",", ";")) and self.link[0].endswith(" ") and first.isidentifier():
            most = min(most, Suspicion.LIKELY if self.is_password else Suspicion.FAINT)
        if most < Suspicion.SURE or (is_stand_in(first) and first != "[masked]"):
            self.reach = _LONGEST_FIRST_WORD
        whole = self._bare_text(start)
        end = start + len(whole.rstrip(",;)\\ \n" if "{" in whole else ",;)}\\ \n"))
        if self._fits(start, end, most):
            yield start, end

    def _bare_text(self, start: int) -> str:
        """A value without quotes. Where it ends depends on the syntax around it."""
        line, link = self._line(start), self.link[0]
        if link.rstrip().endswith((">", "CDATA[")) and self.kind != "equals":
            return self.text[start : start + self.reach].partition("</")[0].partition("]]>")[0]
        if self.lead.endswith(("?", "&")):
            return _bare_word(line.partition("&")[0])
        if self.lead.endswith(";") and ";" in line:
            return line[: line.find("}") + 1] if line.startswith("{") else line.partition(";")[0]
        if self.suspicion is not Suspicion.SURE or self.link["closed"]:
            return _bare_word(line)
        if quote := _QUOTE_BEFORE.regex.search(self.lead[-8:]):
            return line[: self._closing_quote(start, quote[0]) - start]
        takes_line = self._starts_line() or self.kind == "pair" or self.name.lower().endswith(_HEADERS)
        is_spaced = link.endswith(" ") and self.kind != "space" and "--" not in link
        return line.partition(" #")[0].rstrip() if takes_line and is_spaced else _bare_word(line)

    def _is_code(self, word: str) -> bool:
        """Whether a bare value is a path, an expression or another name, as in `self.token = token`."""
        name = self.name.strip("-").replace("-", "_")
        if word == "{" or (word.startswith(("/", "~/", "./", "(", "[", "&[")) and "[masked]" not in word):
            return True
        if self.link[0] == "=" and name.isupper():
            return False
        if self.name.startswith("-"):
            return word == name.upper()
        is_passed_on = word.lower() == name.rpartition(".")[2].lower() or (
            "." in name and " =" in self.link[0]
        )
        is_name = word.replace("_", "").isalpha() and bool(suspicion_of(word))
        return (is_name and is_passed_on) or _CODE.regex.match(word) is not None

    def _fits(self, start: int, end: int, most: Suspicion) -> bool:
        value, suspicion = self.text[start:end], min(self.suspicion, most)
        if is_stand_in(value):
            return False
        if suspicion is Suspicion.LIKELY and "/" not in value and _MIXED.regex.match(value[:100]):
            return True
        return suspicion is Suspicion.SURE or is_machine_made(value) or bool(_STRONG.regex.match(value[:100]))

    def _closing_quote(self, start: int, quote: str) -> int:
        """A quote that is escaped, or that more of the value follows, does not close it."""
        text, end = self.text, start - 1
        while (end := text.find(quote, end + 1, start + self.reach)) >= 0:
            if text[end - 1] != "\\" and _AFTER_QUOTE.regex.match(text, end + len(quote)):
                return end
        return start + len(self._line(start))

    def _after_scheme(self, start: int) -> int:
        scheme = _SCHEME.regex.match(self.text, start) if "auth" in self.name.lower() else None
        return scheme.end() if scheme else start

    def _starts_line(self) -> bool:
        """Whether only indentation, a line number or a mark of a list or a diff stands before the name."""
        return _SETTING_START.regex.fullmatch(self.lead) is not None

    def _line(self, start: int, reach: int = 0) -> str:
        last = start + (reach or self.reach)
        end = self.text.find("\n", start, last)
        return self.text[start : last if end < 0 else end]
