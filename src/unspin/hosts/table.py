"""The hosts that unspin can protect. Each is one row here and one folder of the same name beside this file.

In the folder, `hook.py` answers events, `launch.py` starts the host, `usage.py` counts what it spends,
`one_shot.py` asks it one question, and the row names the transcript readers. They are imported only when
asked for, since a hook must start quickly.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from unspin.engine.text import unknown_name
from unspin.errors import BadInput
from unspin.support.paths import home_folder

if TYPE_CHECKING:
    from unspin.hosts.launching import Launcher, OneShot
    from unspin.hosts.protocol import HookModule
    from unspin.transcripts.meter import Meter
    from unspin.transcripts.reader import Reader


class UserPath(NamedTuple):
    """A path in the person's own files: `below` the folder that `variable` names, or else `~/default`."""

    variable: str
    default: str
    below: str

    def __call__(self, environment: Mapping[str, str] = os.environ) -> str:
        home = home_folder() if environment is os.environ else environment.get("HOME") or home_folder()
        base = environment.get(self.variable) or os.path.join(home, self.default)
        return os.path.normpath(os.path.join(base, self.below))


class HookEntries(NamedTuple):
    """Hooks that are entries under `hooks` in a JSON settings file."""

    events: tuple[str, ...]
    options: Mapping[str, object]
    """More keys for each entry, such as the timeout."""
    comments: bool = False
    """Whether the host allows comments in the file."""


class Plugin(NamedTuple):
    """A hook that is a whole file of unspin's own, made from this template under `hosts/`."""

    template: str

    def source(self, command: str) -> str:
        text = _template(self.template).replace("// @RELAY@\n", _template("relay.js"))
        return text.replace('"@COMMAND@"', json.dumps(command))


def _template(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


class Host(NamedTuple):
    name: str
    title: str
    program: str
    project_file: str
    """Where a project's hooks are installed: relative to it, with `/`."""
    user_file: UserPath
    hooks: HookEntries | Plugin
    next_steps: str
    """What the person must still do after `install`."""
    history: Mapping[UserPath, tuple[str, ...]]
    """The folders of its transcripts, each with their glob patterns."""
    formats: tuple[str, ...]
    """Its transcript readers, as `module:Class` in its folder."""
    resume: str
    """The command that reopens a session, with `{}` for the session's id."""
    session_options: tuple[str, ...] = ()
    """The options that choose a session. One that ends in `=` takes a value."""
    unsaved_options: tuple[str, ...] = ()
    """Options with which the host keeps no transcript."""
    unresumable_options: tuple[str, ...] = ()
    """Options with which the host takes its prompts from a program."""
    headless_words: tuple[str, ...] = ("-p", "--prompt")
    """Arguments that mark a session as unattended."""
    permission_flag: str = ""
    """The flag that grants an unattended run the permissions that it would ask for."""
    shared: bool = True
    """Whether teams commit the project's file, which must then name no path of this machine."""
    team_file: str = ""
    """The project file that a team commits, if `project_file` is private."""
    managed_files: tuple[str, ...] = ()
    """Glob patterns of the settings that an administrator writes."""
    ends_on_halt: bool = True
    """Whether a hook's reply can end its run."""
    heeds_interrupt: bool = True
    """Whether it makes no more model requests after SIGINT."""
    can_review: bool = True
    """Whether `one_shot.py` knows how to ask it one question with no tools."""

    @property
    def hook(self) -> HookModule:
        return cast("HookModule", self._module("hook"))

    @property
    def launcher(self) -> Launcher:
        return cast("Launcher", self._module("launch"))

    @property
    def one_shot(self) -> OneShot:
        return cast("OneShot", self._module("one_shot"))

    @property
    def meter(self) -> type[Meter]:
        return cast("type[Meter]", self._module("usage").SessionMeter)

    @property
    def readers(self) -> list[type[Reader]]:
        places = (place.split(":") for place in self.formats)
        return [getattr(self._module(module), reader) for module, reader in places]

    def history_files(self, environment: Mapping[str, str] = os.environ) -> list[str]:
        """Where a host with this environment writes its sessions. Each folder's first pattern has those."""
        import glob

        patterns = (f"{glob.escape(folder(environment))}/{own[0]}" for folder, own in self.history.items())
        return [path for pattern in patterns for path in glob.glob(pattern, recursive=True)]

    def _module(self, name: str) -> Any:
        __import__(name := f"unspin.hosts.{self.name}.{name}")
        return sys.modules[name]


COPILOT_SESSIONS = UserPath("COPILOT_HOME", ".copilot", "session-state")

_ROWS = (
    Host(
        name="claude",
        title="Claude Code",
        program="claude",
        project_file=".claude/settings.local.json",
        user_file=UserPath("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
        hooks=HookEntries(
            (
                "PreToolUse",
                "PostToolUseFailure",
                "PostToolBatch",
                "UserPromptSubmit",
                "Stop",
                "StopFailure",
                "ConfigChange",
                "PostCompact",
                "SessionEnd",
            ),
            {"timeout": 10},
        ),
        next_steps="Start a new Claude Code session; if it asks, trust the folder.",
        history={
            UserPath("CLAUDE_CONFIG_DIR", ".claude", "projects"): (
                "*/*.jsonl",
                "*/*/subagents/**/agent-*.jsonl",
            )
        },
        formats=("transcript:ClaudeCode", "transcript:ClaudeCodeStream", "transcript:ClaudeCodeResult"),
        resume="claude --resume {}",
        session_options=("--resume=", "-r=", "--session-id=", "--continue", "-c", "--fork-session"),
        unsaved_options=("--no-session-persistence",),
        unresumable_options=("--input-format",),
        headless_words=("-p", "--print"),
        permission_flag="`--permission-mode acceptEdits --allowedTools Bash`, "
        "or in a sandbox `--dangerously-skip-permissions`",
        shared=False,
        team_file=".claude/settings.json",
        managed_files=tuple(
            f"{folder}/managed-settings{rest}"
            for folder in ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
            for rest in (".json", ".d/*.json")
        ),
    ),
    Host(
        name="codex",
        title="Codex",
        program="codex",
        project_file=".codex/hooks.json",
        user_file=UserPath("CODEX_HOME", ".codex", "hooks.json"),
        hooks=HookEntries(
            ("PreToolUse", "PostToolUse", "UserPromptSubmit", "PostCompact", "Stop", "SessionEnd"),
            {"timeout": 10},
        ),
        next_steps="Start `codex` once, trust the folder, and accept unspin's hooks in the review "
        "(`/hooks`). Until then `codex exec` skips them without a word, "
        "unless it is given --trust and --dangerously-bypass-hook-trust.",
        history={
            UserPath("CODEX_HOME", ".codex", folder): ("**/*.jsonl", "**/*.jsonl.zst")
            for folder in ("sessions", "archived_sessions")
        },
        formats=("transcript:Codex", "exec_stream:CodexExec", "exec_text:CodexText"),
        resume="codex resume {}",
        session_options=("resume=", "fork=", "--last"),
        unsaved_options=("--ephemeral",),
        headless_words=("exec", "e"),
        permission_flag="`--sandbox workspace-write`",
        ends_on_halt=False,
    ),
    Host(
        name="gemini",
        title="Gemini CLI",
        program="gemini",
        project_file=".gemini/settings.json",
        user_file=UserPath("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
        hooks=HookEntries(
            ("BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent", "SessionEnd"),
            {"name": "unspin", "timeout": 10_000},
            comments=True,
        ),
        next_steps="Start `gemini` and trust the folder; for unattended runs set "
        "GEMINI_CLI_TRUST_WORKSPACE=true. With --skip-trust only a hook installed with --user runs.",
        history={
            UserPath("GEMINI_CLI_HOME", "", ".gemini/tmp"): ("*/chats/**/*.jsonl", "*/chats/session-*.json")
        },
        formats=("transcript:Gemini",),
        resume="gemini --resume {}",
        session_options=("--resume=", "-r=", "--session-id="),
        permission_flag="`--approval-mode auto_edit`, or for commands too `--approval-mode yolo`",
    ),
    Host(
        name="opencode",
        title="OpenCode",
        heeds_interrupt=False,
        program="opencode",
        project_file=".opencode/plugins/unspin.js",
        user_file=UserPath("XDG_CONFIG_HOME", ".config", "opencode/plugins/unspin.js"),
        hooks=Plugin("opencode/plugin.js"),
        next_steps="Restart OpenCode if it is running.",
        history={UserPath("XDG_DATA_HOME", ".local/share", "opencode"): ("opencode*.db",)},
        formats=("transcript:OpenCode", "run_stream:OpenCodeRun"),
        resume="opencode --session {}",
        session_options=("--session=", "-s=", "--continue", "-c", "--fork"),
        headless_words=("run",),
        permission_flag="`--auto`, or set `permission` in `opencode.json`",
    ),
    Host(
        name="pi",
        title="pi",
        program="pi",
        project_file=".pi/extensions/unspin.js",
        user_file=UserPath("PI_CODING_AGENT_DIR", ".pi/agent", "extensions/unspin.js"),
        hooks=Plugin("pi/extension.js"),
        next_steps="Start `pi` and trust the folder; for unattended runs pass --approve. "
        "Without either, only an extension installed with --user runs.",
        history={UserPath("PI_CODING_AGENT_DIR", ".pi/agent", "sessions"): ("*/*.jsonl",)},
        formats=("transcript:Pi",),
        resume="pi --session {}",
        session_options=("--session=", "--fork=", "--continue", "-c"),
        unsaved_options=("--no-session",),
        headless_words=("-p", "--print"),
        can_review=False,
    ),
    Host(
        name="copilot",
        title="Copilot CLI",
        program="copilot",
        project_file=".github/hooks/unspin.json",
        user_file=UserPath("COPILOT_HOME", ".copilot", "hooks/unspin.json"),
        hooks=HookEntries(
            (
                "preToolUse",
                "permissionRequest",
                "postToolUse",
                "postToolUseFailure",
                "userPromptSubmitted",
                "agentStop",
                "notification",
                "preCompact",
                "sessionEnd",
            ),
            # On a teammate's Windows the command would fail, and a hook that fails denies every call.
            {"powershell": "exit 0", "timeoutSec": 10},
        ),
        next_steps="Start `copilot` and trust the folder; for unattended runs pass --trust-folder. "
        "Without either, only a hook installed with --user runs.",
        history={COPILOT_SESSIONS: ("*/events.jsonl",)},
        formats=("transcript:Copilot",),
        resume="copilot --resume={}",
        session_options=("--resume=", "--session-id=", "--continue"),
        permission_flag="`--allow-tool`, or `--allow-all-tools`",
        can_review=False,
        ends_on_halt=False,
    ),
)
HOSTS = {host.name: host for host in _ROWS}


def host_named(name: str) -> Host:
    if name not in HOSTS:
        raise BadInput(unknown_name("host", name, HOSTS))
    return HOSTS[name]
