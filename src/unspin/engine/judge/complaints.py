"""The loop through the person: a fix, "still broken", another fix, "still broken"."""

from __future__ import annotations

from unspin.engine.fields import Fields
from unspin.engine.patterns.speech import COMPLAINT

_WARN_AT = 2
_READ = 300
"""A complaint comes first. What follows it is often a pasted log."""
_FORGOTTEN_AFTER = 3


class Complaints(Fields):
    count: int = 0
    _other_messages: int = 0
    _edited: bool = False
    _due: bool = False

    def hear(self, message: str) -> None:
        """A complaint counts only if the agent has changed something since the last one."""
        self._due = False
        if self._edited and COMPLAINT.found(message[:_READ].lower()):
            self.count, self._other_messages, self._edited = self.count + 1, 0, False
            self._due = self.count >= _WARN_AT
        else:
            self._other_messages += 1
            self.count *= self._other_messages < _FORGOTTEN_AFTER

    def step(self, edited: bool) -> bool:
        """Whether the model is to be told now."""
        due, self._due, self._edited = self._due, False, self._edited or edited
        return due
