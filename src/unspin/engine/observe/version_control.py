"""Commands that only put work on record, and the commits that they make."""

from __future__ import annotations

from unspin.engine.observe.calls import Call
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.shell import Effect, command_of, without_quoted
from unspin.engine.text import LazyPattern

_READ = 4000
_GIT = r"(?<![\w-])git(?: +-[cC] +\S*| +--[\w=-]+)* +"
_ANY = LazyPattern(_GIT)
_RECORDING = LazyPattern(rf"{_GIT}(?:add|commit|push)\b[^\n;&|]*")
_COMMIT = LazyPattern(rf"{_GIT}commit\b")
_MOVING = LazyPattern(rf"{_GIT}(checkout|switch|stash(?: pop| apply| list| show| drop)?)\b")
_ANNOUNCED = LazyPattern(r"(?m)^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] ([^\n]+)")
_MESSAGE = LazyPattern(r""" -\w{0,3}m[ =]?["']?(?:\$\(cat <<-? ?["']?\w+["']?\s+)?([^"'\n]+)""")


def uses_version_control(call: Call) -> bool:
    return call.command is not None and "git " in call.text and bool(_ANY.regex.search(_bare(call)))


def is_bookkeeping(call: Call) -> bool:
    """Whether a use of version control stages, commits or pushes, and runs nothing else. It is no news."""
    rest, found = _RECORDING.regex.subn("", _bare(call))
    return found > 0 and command_of(rest).effect is not Effect.RUN


def commit_in(seen: Observation) -> str:
    """The subject of the commit that this step made, if it made one."""
    if not _COMMIT.regex.search(_bare(seen.call)):
        return ""
    if announced := _ANNOUNCED.regex.search(seen.result.text):
        return announced[1]
    if seen.failed or "nothing to commit" in seen.result.text:
        return ""
    message = _MESSAGE.regex.search(seen.call.script, 0, _READ)
    return message[1] if message else "(no subject seen)"


def moves_in(call: Call) -> list[str]:
    """The subcommands with which it takes work out of the tree or back in, in their order."""
    return [str(verb) for verb in _MOVING.regex.findall(_bare(call)) if not verb.endswith(("list", "show"))]


def _bare(call: Call) -> str:
    return without_quoted(call.script[:_READ])
