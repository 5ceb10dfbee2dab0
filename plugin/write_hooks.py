"""Write the hook files of the plugin and the extension from the table of hosts. Run it when that changes."""

import json
from pathlib import Path

from unspin.hosts.table import HOSTS
from unspin.install.hook_command import plugin_command
from unspin.install.hook_files import with_hook

ROOT = Path(__file__).resolve().parent.parent
# For each host: its file, its name for the plugin's folder, and how its slash commands begin.
PLUGINS = {
    "claude": ("plugin/claude-hooks.json", "${CLAUDE_PLUGIN_ROOT}", "/unspin:"),
    "codex": ("plugin/codex-hooks.json", "$PLUGIN_ROOT", ""),
    "gemini": ("gemini-extension/hooks/hooks.json", "${extensionPath}", "/unspin:"),
}
# Claude Code's commands run from this event: in their own files, a shell would read what the person typed.
SLASH_EVENT = "UserPromptExpansion"


def hook_files():
    files = {
        ROOT / file: with_hook(None, file, HOSTS[name].hooks, plugin_command(HOSTS[name], folder, prefix))
        for name, (file, folder, prefix) in PLUGINS.items()
    }
    file, folder, prefix = PLUGINS["claude"]
    settings = json.loads(files[ROOT / file])
    names = sorted(path.stem for path in ROOT.glob("plugin/commands/*.md"))
    settings["hooks"][SLASH_EVENT] = [slash_hook(name, folder, prefix) for name in names]
    return files | {ROOT / file: json.dumps(settings, indent=2) + "\n"}


def slash_hook(name, folder, prefix):
    """The model is given what it prints. The first line keeps a report in JSON from being read as a reply."""
    run = f'UNSPIN_COMMAND_PREFIX={prefix} sh "{folder}/plugin/unspin" {name} --from-claude'
    command = f"echo 'unspin {name} printed:'; {run} 2>&1 || true"
    return {"matcher": f"^unspin:{name}$", "hooks": [{"type": "command", "command": command, "timeout": 120}]}


if __name__ == "__main__":
    for path, text in hook_files().items():
        path.write_text(text)
