"""What a host prints when it is asked for no format: the agent's last words, or the host's error."""

from __future__ import annotations

import re
from collections import deque
from typing import Any

from unspin.transcripts.reader import Reader
from unspin.transcripts.runner_text import Header, is_noise, iteration_in
from unspin.transcripts.skips import Skips

# A longer text is a log of the whole session, which ends with the last words.
_LONGEST_ANSWER = 8000
_MOST_LINES = 400
# Plain text has no error flag, so the hosts' and the shell's own words must do.
_ERROR = re.compile(
    r"^(?:API Error|\[?Error:|ERROR:|Execution error|You've hit your|Credit balance|Invalid API key"
    r"|Not logged in|Claude AI usage limit|\S+: (?:line \d+: )?\S+: command not found)",
    re.MULTILINE,
)
_ERROR_WITHIN = 600
# OpenCode and ralph-tui name each call on a line, without its result.
_CALL = re.compile(r"\|  [A-Za-z_]+ |\[(?!Error|[A-Z]+\])[A-Za-z_]{2,}\](?![(:])")
_PART = re.compile(r"--- (RAW OUTPUT|STDERR|SUBAGENT TRACE) ---")


class PlainText(Reader):
    """Reads plain text. Any text could be this, so it must be asked for or be part of a loop."""

    name = "text"
    is_printed = is_text = True

    def __init__(self, path: str, stem: str, skips: Skips) -> None:
        super().__init__(path, stem, skips)
        self.start_run()
        self._words: deque[str] = deque(maxlen=_MOST_LINES)
        self._calls = 0
        self._part = self._line_before = ""
        self._keeps_words = True

    def read(self, record: Any) -> None:
        line = record.rstrip()
        if part := _PART.fullmatch(line):
            self._begin_part(part[1])
        elif not self._part and (iteration := iteration_in(line, self._line_before)) is not None:
            self._begin_iteration(iteration)
        elif _CALL.match(line):
            self._calls += 1
            if self._keeps_words:
                self._words.clear()
        elif self._keeps_words and (_ERROR.match(line) or not is_noise(line)):
            self._words.append(line)
        self._line_before = line or self._line_before

    def _begin_part(self, part: str) -> None:
        """Begin a section of a ralph-tui log. Its stderr counts only if the agent said nothing."""
        if part == "RAW OUTPUT":
            self._words.clear()
            self._calls = 0
        self._part, self._keeps_words = part, part != "SUBAGENT TRACE" and not any(self._words)

    def _begin_iteration(self, iteration: int) -> None:
        if self.run.header and self.run.header.iteration == iteration:
            return  # Runners announce an iteration more than once.
        if self.run.header:
            self.finish()
            self.start_run()
        self._words.clear()  # Before the first iteration, only the runner speaks.
        self._calls, self.run.header = 0, Header(iteration)

    def finish(self) -> None:
        """End the session, even one without output, since it still counts in its loop."""
        text = "\n".join(self._words).strip()
        end = text if len(text) < _ERROR_WITHIN else text.rpartition("\n")[2]
        self.add_words(text[-_LONGEST_ANSWER:], error=bool(_ERROR.search(end)))
        self.run.turn.unlisted, self.run.turn.calls = True, self._calls or None
        self.end_turn()
