"""A tool call as the detector sees it: its key, its kind, and its command or file."""

from __future__ import annotations

from typing import Any, NamedTuple

from unspin.engine.observe.shell import Command, Effect, command_of
from unspin.engine.observe.shell_words import script_of, unwrapped
from unspin.engine.observe.tools import Kind, kind_of_tool
from unspin.engine.patterns import cues
from unspin.engine.text import LazyPattern, digest

# A model's comment on a call, and a limit on its time or output, do not make it another call.
_COMMENTS = frozenset({"explanation", "justification", "reasoning", "risk", "security_risk", "thought"})
_LIMITS = frozenset(
    {"max_output_tokens", "max_tokens", "timeout", "timeout_ms", "yield_time_ms", "yieldMs", "prefix_rule"}
    | {"initial_wait"}
)
_INCIDENTAL = _COMMENTS | _LIMITS
# Beside a command or one of the `_SUBJECTS` these are comments too. Elsewhere they are the content.
_INCIDENTAL_BESIDE_A_SUBJECT = _INCIDENTAL | {"description", "instruction", "reason", "summary"}

_PATHS = (
    "file_path",
    "path",
    "filePath",
    "filename",
    "file",
    "absolute_path",
    "target_file",
    "notebook_path",
)
_SUBJECTS = frozenset({*_PATHS, "code", "message", "pattern", "prompt", "query", "url"})
LENGTHS_OF_TIME = frozenset({"delay", "duration", "duration_ms", "milliseconds", "ms", "seconds", "time"})
_SHORT_SCRIPT = 400
_SCRIPTS = ("command", "cmd", "code")
_SUBCOMMANDS = ("command", "action")
_SHELL_KINDS: dict[Effect, Kind] = {
    Effect.NONE: "idle",
    Effect.PAUSE: "idle",
    Effect.READ: "read",
    Effect.RUN: "run",
    Effect.WRITE: "edit",
}
# A longer sleep does not make a poll another call.
SLEEP = LazyPattern(r"sleep [\d.]+[smh]?")
PATCHED_FILE = LazyPattern(r"\*\*\* (?:Update|Add|Delete) File: ([^\n\\]{1,300})")


class Call(NamedTuple):
    tool: str
    arguments: Any
    """The arguments, without comments and limits."""
    key: int
    """Equal for calls that ask for the same thing."""
    kind: Kind
    text: str
    """The command, or the arguments if they are one string. Else empty."""
    command: Command | None = None
    path: str = ""
    """The file that it reads or edits, where the arguments name one."""
    reply: str = ""
    """The reason in a comment `# unspin: REASON`, which is no part of the call."""

    @property
    def script(self) -> str:
        """The text, without the `bash -c` or the like that a host may have put around a command."""
        return unwrapped(self.text) if self.command else self.text

    @property
    def pauses(self) -> bool:
        if self.command:
            return self.command.pauses
        if self.kind == "run":  # Code that waits for a job, such as `time.sleep(60)`.
            return cues.SLEEP.found(str(self.arguments)[:_SHORT_SCRIPT].lower())
        return (
            self.kind == "poll"
            or (self.kind == "idle" and kind_of_tool(self.tool) == "poll")
            or "sleep" in self.tool.lower()
        )

    @property
    def may_change(self) -> bool:
        return self.kind not in ("read", "idle") or self.pauses

    @property
    def goes_to_background(self) -> bool:
        """Whether it starts a job that the agent may then rightly poll."""
        return self.command is not None and (self.text.rstrip().endswith(" &") or "nohup " in self.text[:300])

    @property
    def is_screenshot(self) -> bool:
        """Whether it takes a picture, by a tool of that name or as an action of a computer-use tool."""
        action = self.arguments.get("action") if isinstance(self.arguments, dict) else None
        return action == "screenshot" or "creenshot" in self.tool

    @property
    def runs_code(self) -> bool:
        return self.command.runs if self.command else self.kind in ("run", "poll")


def call_of(tool: str, arguments: object) -> Call:
    if isinstance(arguments, str):
        text, reply = _without_reply(arguments)
        return _call_of(tool, text)._replace(reply=reply) if reply else _call_of(tool, arguments)
    if isinstance(arguments, dict) and (name := next(filter(arguments.__contains__, _SCRIPTS), None)):
        script = arguments[name]
        words = script if isinstance(script, list) and script else [script]
        if isinstance(words[-1], str) and "nspin:" in words[-1] and (split := _without_reply(words[-1]))[1]:
            bare = [*words[:-1], split[0]] if words is script else split[0]
            return _call_of(tool, {**arguments, name: bare})._replace(reply=split[1])
    return _call_of(tool, arguments)


def _without_reply(script: str) -> tuple[str, str]:
    """Splits off a comment `# unspin: REASON` on the first or last line. One further in is a file's text."""
    found = cues.REPLY.regex.search(script) if "nspin:" in script else None
    if not found or ("\n" in script[: found.start() + 1].lstrip() and script[found.end() :].strip()):
        return script, ""
    rest = script[found.end() :]
    return f"{script[: found.start()]}\n{rest}".strip(), found[1].strip()


def _call_of(tool: str, arguments: object) -> Call:
    kind = kind_of_tool(tool)
    if not isinstance(arguments, dict):
        return _call_with_text(tool, kind, arguments)
    script = _script_in(arguments, kind)
    has_subject = script is not None or (kind != "act" and not _SUBJECTS.isdisjoint(arguments))
    incidental = _INCIDENTAL_BESIDE_A_SUBJECT if has_subject else _INCIDENTAL
    if not incidental.isdisjoint(arguments):
        kept = {name: value for name, value in arguments.items() if name not in incidental}
        arguments = kept or arguments  # The thought of a `think` tool is all that tells two calls apart.
    asked = "\0".join(sorted([f"{name}\0{value}" for name, value in arguments.items()]))
    key = digest(tool + (SLEEP.regex.sub("sleep", asked) if script and "sleep " in script else asked))
    if script is not None:
        command = command_of(unwrapped(script))
        kind = _SHELL_KINDS[command.effect] if script.strip() else "poll"
        return Call(tool, arguments, key, kind, script, command)
    path = next((value for name in _PATHS if isinstance(value := arguments.get(name), str)), "")
    kind = _kind_by_arguments(kind, arguments, path)
    if kind == "edit" and not path:
        path = _patched_file(next((value for value in arguments.values() if isinstance(value, str)), ""))
    return Call(tool, arguments, key, kind, "", None, path)


def _call_with_text(tool: str, kind: Kind, arguments: object) -> Call:
    text = arguments.strip() if isinstance(arguments, str) else repr(arguments)
    key = digest(f"{tool} {text}")
    if path := _patched_file(text):
        return Call(tool, arguments, key, "edit", text, None, path)
    if kind == "run" and "await " not in text[:200]:  # Codex's `exec` also takes JavaScript.
        command = command_of(unwrapped(text))
        return Call(tool, arguments, key, _SHELL_KINDS[command.effect], text, command)
    return Call(tool, arguments, key, "poll" if _only_polls(text) else kind, text)


def _only_polls(script: str) -> bool:
    """Whether one of Codex's scripts of tool calls only polls a running job."""
    return script.count("tools.") == 1 and cues.SCRIPTED_POLL.found(script[:_SHORT_SCRIPT].lower())


def _script_in(arguments: dict[Any, Any], kind: Kind) -> str | None:
    script = arguments.get("command", arguments.get("cmd"))
    if isinstance(script, list):
        script = script_of([str(word) for word in script])
    # A tool server's shell may have any name. A `command` of one word is a subcommand, such as `view`.
    is_shell = isinstance(script, str) and (kind == "run" or (kind == "act" and " " in script))
    return script if is_shell else None


def _kind_by_arguments(kind: Kind, arguments: dict[Any, Any], path: str) -> Kind:
    if kind == "poll":
        # A browser's `wait` names no job, so errors on the page that it shows are no failure of its own.
        if arguments and arguments.keys() <= LENGTHS_OF_TIME:
            return "idle"
        return "run" if arguments.get("chars") else kind  # Codex's `write_stdin` types into a program.
    if kind in ("act", "edit"):
        for name in _SUBCOMMANDS:
            verb = arguments.get(name)
            if isinstance(verb, str) and len(verb) < 30 and kind_of_tool(verb) != "act":
                return kind_of_tool(verb)
    if kind == "act" and path and "content" in arguments:  # Such as GitHub's `create_or_update_file`.
        return "edit"
    return kind


def _patched_file(text: str) -> str:
    found = PATCHED_FILE.regex.search(text, 0, 1000) if "*** Begin Patch" in text[:300] else None
    return found[1] if found else ""
