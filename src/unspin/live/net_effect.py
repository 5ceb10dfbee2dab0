"""What a loop remembers of its work tree, so that each session is judged by its net effect."""

from __future__ import annotations

from unspin.engine.events import TreeChange
from unspin.engine.fields import Fields
from unspin.engine.policy import Policy
from unspin.engine.text import digest
from unspin.live.work_tree import Look, Touched

_MOST_KEPT = 200
_JUST_MADE_SECONDS = 30


class TreeMemory(Fields):
    runners: tuple[int, ...] = ()
    """Name hashes of the loop script's own files, such as `log-7.json`, which change between sessions."""
    paths: tuple[str, ...] = ()
    """The latest files that sessions have changed. A state of the tree is one version of each."""
    originals: tuple[int, ...] = ()
    """The version of each of `paths` before the loop changed it."""
    states: tuple[int, ...] = (0,)
    """Hashes of the states of the tree that the loop has seen."""

    def begin(self, look: Look | None, now: float) -> None:
        """Take new, empty files for the loop script's own: it has just opened one for the output."""
        fresh = (file for file in look.touched if now - file.time < _JUST_MADE_SECONDS) if look else ()
        self.runners = tuple({file.mark for file in fresh if file.is_empty})[:_MOST_KEPT]

    def between_sessions(self, look: Look | None, policy: Policy, since: float = 0) -> bool:
        """Whether a file changed between sessions that had not also changed between the two before."""
        if look is None or look.is_first:
            return False
        files = (file for file in look.work(policy) if not (since and file.time <= since))
        changes = {file.mark for file in files if file.before != file.after}
        earlier, self.runners = self.runners, tuple(sorted(changes)[:_MOST_KEPT])
        self._visit(look)
        return not changes.issubset(earlier)

    def in_session(self, look: Look | None, policy: Policy, until: float = 0) -> TreeChange | None:
        """What the session changed for good. `until` is when it ended, if that was not just now."""
        if look is None or look.is_first:
            return None
        files = [file for file in look.work(policy) if not (until and file.time > until)]
        unchanged = [file.path for file in files if file.before == file.after]
        files = [file for file in files if file.before != file.after and not self._is_runners(file)]
        changed = [file for file in files if not file.is_ignored]
        originals = {file.path: file.before for file in changed} | dict(
            zip(self.paths, self.originals, strict=False)
        )
        # With more files than are kept, no state can be told from another.
        kept = dict.fromkeys([*self.paths, *(file.path for file in changed)])
        if len(kept) > _MOST_KEPT:
            kept, self.states = dict.fromkeys(file.path for file in changed[:_MOST_KEPT]), ()
        self.paths, self.originals = tuple(kept), tuple(originals[path] for path in kept)
        went_back = bool(changed) and self._visit(look)
        names = tuple(file.path for file in changed)
        return TreeChange(
            () if went_back else names,
            tuple(file.path for file in files if file.is_ignored)[:_MOST_KEPT],
            (*(names if went_back else ()), *unchanged[:_MOST_KEPT]),
            went_back,
            look.commits,
        )

    def catch_up(self, look: Look | None, policy: Policy, ended: float) -> tuple[TreeChange | None, bool]:
        """Split the changes at a session's end: its own, and whether someone else made any since."""
        return self.in_session(look, policy, ended), self.between_sessions(look, policy, ended)

    def _is_runners(self, file: Touched) -> bool:
        """Whether the file is the loop script's own. One that a session has changed before is not."""
        return file.mark in self.runners and file.path not in self.paths

    def _visit(self, look: Look) -> bool:
        """Remember this state of the tree, and return whether the loop had seen it before."""
        versions = zip(self.paths, self.originals, map(look.version, self.paths), strict=False)
        state = digest(
            "".join(sorted(f"{path} {now}\n" for path, original, now in versions if now != original))
        )
        if not (is_known := state in self.states):
            self.states = (*self.states, state)[-_MOST_KEPT:]
        return is_known
