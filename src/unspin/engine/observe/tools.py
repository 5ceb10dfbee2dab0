"""What kind of thing a tool does, judged by the words of its name."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal

from unspin.engine.patterns.cues import PLANNING
from unspin.engine.text import LazyPattern

Kind = Literal["read", "edit", "run", "act", "nudge", "delegate", "poll", "idle"]
"""
read      looks, and changes nothing
edit      changes a file
run       runs a command or code, which may do anything
act       any other tool that may change something
nudge     moves something on by one step, so the very same call is often right many times over
delegate  hands a task to another agent
poll      asks for the state or output of a running job
idle      does nothing, or only sleeps
"""


def _all(kind: Kind, words: str) -> dict[str, Kind]:
    return dict.fromkeys(words.split(), kind)


_WHOLE_NAMES = {
    **_all("delegate", "agent task subagent spawn_agent delegate delegate_task sessions_spawn invoke_agent"),
    **_all("poll", "task_output bash_output get_task_output write_stdin read_output wait_agent"),
    **_all("poll", "read_bash read_powershell read_agent"),
    **_all("delegate", "write_agent"),
    **_all("edit", "create insert append"),
}
_STORING = _all(
    "act",
    "add append archive assign create delete insert merge move post publish push put remove rename save send "
    "set submit update upload upsert",
)
# The first of these words in a name decides.
_VERBS = {
    **_all(
        "read",
        "browse cat count describe fetch find get glob grep inspect list lookup ls read retrieve scrape "
        "screenshot search show snapshot status view webfetch websearch",
    ),
    **_all("edit", "edit editor multiedit patch replace write"),
    **_all("run", "bash cmd exec execute powershell python repl run shell terminal"),
    **_all("nudge", "advance back click key next press redo scroll step swipe tap undo"),
    **_all("poll", "poll wait"),
    **_all("idle", "noop sleep think"),
    **_STORING,
}
_CAMEL_HUMP = LazyPattern(r"(?<=[a-z])(?=[A-Z])")
_SEPARATORS = str.maketrans("-.:/+ ", "______")


@lru_cache(maxsize=512)
def kind_of_tool(name: str) -> Kind:
    words = _words(name)
    return _WHOLE_NAMES.get("_".join(words)) or next(
        (_VERBS[word] for word in words if word in _VERBS), "act"
    )


@lru_cache(maxsize=512)
def stores(name: str) -> bool:
    """Whether the name says that the tool creates, changes or deletes something."""
    return any(word in _STORING for word in _words(name))


@lru_cache(maxsize=512)
def plans(name: str) -> bool:
    """Whether the tool only keeps the agent's own plan or thoughts."""
    words = _words(name)
    return not PLANNING.isdisjoint(words) and not set(words) & {"add", "create", "get", "list", "read"}


def searches(name: str) -> bool:
    return any(
        word in ("find", "glob", "grep", "query", "retrieve", "search", "websearch") for word in _words(name)
    )


def _words(name: str) -> list[str]:
    name = name[-200:].rpartition("__")[2]
    if not name[1:].islower():
        name = _CAMEL_HUMP.regex.sub("_", name)
    return name.lower().translate(_SEPARATORS).split("_")
