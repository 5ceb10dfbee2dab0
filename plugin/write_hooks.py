"""Write the hook files of the plugin and the extension from the table of hosts. Run it when that changes."""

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


def hook_files():
    return {
        ROOT / file: with_hook(None, file, HOSTS[name].hooks, plugin_command(HOSTS[name], folder, prefix))
        for name, (file, folder, prefix) in PLUGINS.items()
    }


if __name__ == "__main__":
    for path, text in hook_files().items():
        path.write_text(text)
