"""Asking the person at the terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import NamedTuple

from unspin.engine.secrets import masked

_YES = ("y", "yes")
_NO = ("n", "no")


class NobodyToAsk(Exception):
    """A person must answer, and there is no terminal. The text is the question."""


class PersonReply(NamedTuple):
    yes: bool
    remark: str
    """Whatever else the person typed. It goes to the agent."""


class Person:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self.present = sys.stdin is not None and sys.stdin.isatty()

    def decide(self, question: str) -> PersonReply:
        reply = self._ask(question, "[y/N, or say why not]")
        return PersonReply(_word(reply) in _YES, "" if _word(reply) in _YES + _NO else reply)

    def advise(self, question: str) -> str:
        return self._ask(question, "[type a hint, or just Enter to go on]")

    def grants(self, question: str) -> bool:
        """Whether the person says yes. False if there is no terminal."""
        try:
            return _word(self._ask(question, "[y/N]")) in _YES
        except NobodyToAsk:
            return False

    def _ask(self, question: str, choices: str) -> str:
        if self.present:
            self._tell(f"{masked(question)} {choices}")
            if reply := sys.stdin.buffer.readline():
                return reply.decode(errors="replace").strip()
            self.present = False
        raise NobodyToAsk(question)


def _word(reply: str) -> str:
    return reply.lower().rstrip(".!")
