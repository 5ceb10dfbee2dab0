"""What had to be left out of a file, and why."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.text import counted

MAX_NAMED_LINES = 20
NO_TRANSCRIPT = "not a transcript"
PLAIN_LINE = "not a JSON object"


class Unreadable(Exception):
    """Raised for a file that cannot be read at all."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.skip = Skip(line, cause)


class Skip(NamedTuple):
    line: int | None
    cause: str

    def described(self, path: str) -> str:
        return f"{path}:{self.line}: {self.cause}" if self.line else f"{path}: {self.cause}"


class Skips:
    def __init__(self) -> None:
        self.named: list[Skip] = []
        self.count = 0
        """The number of skipped lines. Only the first few are named."""
        self.cut_short: Skip | None = None
        """Why the file was not read to its end."""
        self._misreads: dict[str, tuple[Skip, int]] = {}
        self._plain_lines = 0
        self._plain_is_normal = False

    def line(self, number: int | None, cause: str) -> None:
        self.count += 1
        if len(self.named) < MAX_NAMED_LINES:
            self.named.append(Skip(number, cause))

    def value(self, number: int | None, key: str, cause: str) -> None:
        """A value that was left out of a line which still counts. The first of each key is named."""
        first, count = self._misreads.get(key, (Skip(number, cause), 0))
        self._misreads[key] = first, count + 1

    def misreads(self) -> tuple[Skip, ...]:
        return tuple(
            first._replace(cause=f"{first.cause}; {counted(count, 'line')} read without {key!r}")
            for key, (first, count) in self._misreads.items()
        )

    def plain_line(self, number: int) -> None:
        if not self._plain_is_normal:
            self._plain_lines += 1
            self.line(number, PLAIN_LINE)

    def expect_plain_lines(self) -> None:
        """Allow lines that are not JSON, as in captured output with the program's own messages."""
        self._plain_is_normal = True
        self.count -= self._plain_lines
        self.named = [skip for skip in self.named if skip.cause != PLAIN_LINE]

    def rest(self, cause: str, number: int | None = None) -> None:
        self.cut_short = Skip(number, cause)
