"""What a host prints when it is asked for no format: the agent's last words, or the host's error."""

from __future__ import annotations

import re
from typing import Any

from unspin.transcripts.reader import Reader

# A longer text is a log of the whole session, which ends with the last words.
_LONGEST_ANSWER = 8000
# Plain text has no error flag, so the hosts' and the shell's own words must do.
_ERROR = re.compile(
    r"^(?:API Error|Error:|ERROR:|Execution error|You've hit your|Credit balance|Invalid API key"
    r"|Not logged in|Claude AI usage limit|\S+: (?:line \d+: )?\S+: command not found)",
    re.MULTILINE,
)
_ERROR_WITHIN = 600


class PlainText(Reader):
    """Any text could be this, so it is never recognised: it is asked for, or stands in a chain."""

    name = "text"
    is_printed = True

    @staticmethod
    def recognises(record: Any) -> bool:
        return False

    def read(self, record: Any) -> None:
        text = record.strip()
        if text:
            self.add_words(
                text[-_LONGEST_ANSWER:], error=len(text) < _ERROR_WITHIN and bool(_ERROR.search(text))
            )
            self.end_turn(unlisted=True)
