"""Adding to and removing from a JSON file's text, so that its layout and comments stay as they are."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from unspin.errors import BadInput

MAX_DEPTH = 100

_STRING_OR_COMMENT = re.compile(r'"(?>(?:[^"\\\n]++|\\.)*)"?|//[^\r\n]*+|/\*(?s:.*?)(?:\*/|\Z)')
_TOKEN = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"|[{}\[\]]|[^\s{}\[\],:"]++')
_BLANKS = " \t\r\n"


@dataclass
class Node:
    """Where one JSON value stands in the text."""

    start: int
    """Where the value begins, or its key if it has one."""
    end: int = 0
    key: str | None = None
    opening: int = 0
    """Where the value itself begins."""
    children: list[Node] = field(default_factory=list)

    def child(self, key: str) -> Node | None:
        """The member with this key. Of two, the last counts, as it does for the hosts."""
        return next((child for child in reversed(self.children) if child.key == key), None)


class JsonText:
    """A JSON document that is edited as text. Every change makes a new `root`; older nodes are stale."""

    def __init__(self, text: str, name: str, *, comments: bool) -> None:
        self._name = name
        self._comments = comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._indent = indent[1] if indent else "  "
        self._load(text)

    def value(self, node: Node) -> Any:
        return json.loads(self._code[node.opening : node.end])

    def line(self, node: Node) -> int:
        return self.text.count("\n", 0, node.start) + 1

    def append(self, parent: Node, value: object, key: str | None = None) -> None:
        text, outer = self.text, self._indent_at(parent.start)
        inner = outer + self._indent
        item = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=self._indent)
        item = f"\n{item}".replace("\n", self._newline + inner)
        at = len(text[: parent.end - 1].rstrip(_BLANKS))
        if parent.children:
            comma = parent.children[-1].end
            self._load(f"{text[:comma]},{text[comma:at]}{item}{text[at:]}")
        else:
            # The blank line tells `is_mere_wrapper` that the brackets were the person's own.
            self._load(f"{text[:at]}{item}{self._newline * 2}{outer}{text[at:]}")

    def replace(self, node: Node, value: str) -> None:
        self._load(self.text[: node.opening] + json.dumps(value) + self.text[node.end :])

    def is_mere_wrapper(self, node: Node) -> bool:
        """Whether a list or object holds one value and nothing more: no comment, and no blank line."""
        only = node.children[0]
        sides = self.text[node.opening + 1 : only.start], self.text[only.end : node.end - 1]
        return all(not side.strip() and side.count("\n") < 2 for side in sides)

    def remove(self, parent: Node, node: Node) -> None:
        """Remove a member, so that the text is as it was before `append` added it."""
        text, end = self.text, node.end
        start = len(text[: node.start].rstrip(_BLANKS))
        closing = self._newline * 2 + self._indent_at(parent.start)
        if len(parent.children) == 1 and text.startswith(closing, end):
            end += len(closing)
        if self._ends_line_comment(start) and not text[end:].lstrip(" \t").startswith(("\n", "\r")):
            start = node.start
        if node is not parent.children[0]:
            comma = self._code.rindex(",", 0, node.start)
            self._load(text[:comma] + text[comma + 1 : start] + text[end:])
        elif len(parent.children) > 1:
            comma = self._code.index(",", end)
            self._load(text[:start] + text[end:comma] + text[comma + 1 :])
        else:
            self._load(text[:start] + text[end:])

    def _ends_line_comment(self, position: int) -> bool:
        parts = _STRING_OR_COMMENT.finditer(self.text, 0, position)
        return any(part.end() == position and part[0].startswith("//") for part in parts)

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _load(self, text: str) -> None:
        self.text = text
        self._code = _STRING_OR_COMMENT.sub(_blank_comment, text) if self._comments else text
        if text.startswith("\ufeff"):
            self._code = f" {self._code[1:]}"
        try:
            json.loads(self._code, parse_constant=_refuse_constant)
        except json.JSONDecodeError as error:
            raise BadInput(f"{self._name}:{error.lineno}: not valid JSON: {error.msg}") from None
        except ValueError as error:
            raise BadInput(f"{self._name}: not valid JSON: {error}") from None
        except RecursionError:
            raise self._too_deep() from None
        self.root = self._tree()

    def _tree(self) -> Node:
        top = Node(0)
        path, member = [top], None
        for token in _TOKEN.finditer(self._code):
            if token[0] in "}]":
                path.pop().end = token.end()
            elif member is None and len(path) > 1 and self._code[path[-1].opening] == "{":
                member = Node(token.start(), key=json.loads(token[0]))
            else:
                node, member = member or Node(token.start()), None
                node.opening, node.end = token.span()
                path[-1].children.append(node)
                if token[0] in "{[":
                    path.append(node)
                if len(path) > MAX_DEPTH:
                    raise self._too_deep()
        return top.children[0]

    def _too_deep(self) -> BadInput:
        return BadInput(f"{self._name}: nested deeper than the limit of {MAX_DEPTH}")


def _blank_comment(match: re.Match[str]) -> str:
    found = match[0]
    unclosed = found.startswith("/*") and not found[2:].endswith("*/")
    return found if found[0] == '"' or unclosed else re.sub(r"[^\r\n]", " ", found)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")
