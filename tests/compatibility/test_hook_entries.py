"""The hook entries and the launcher as 0.2.0 wrote them, with its Python at /home/user/venv."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from unspin.install.hooks import installations, uninstall
from unspin.live import store
from unspin.live.faults import recent_faults

SAMPLES = Path(__file__).parent / "samples" / "hooks-0.2.0"
FILES = {
    "claude.json": ("claude", ".claude/settings.local.json", "UserPromptSubmit"),
    "claude-shared.json": ("claude", ".claude/settings.json", "UserPromptSubmit"),
    "codex.json": ("codex", ".codex/hooks.json", "UserPromptSubmit"),
    "gemini.json": ("gemini", ".gemini/settings.json", "BeforeAgent"),
}


def lay_down(sample, file):
    file.parent.mkdir(parents=True)
    file.write_text(
        (SAMPLES / sample).read_text().replace("/home/user/venv/bin/python", shlex.quote(sys.executable))
    )


@pytest.mark.parametrize("sample", FILES)
def test_a_stored_entry_is_found_fires_and_is_removed(sample, project, home):
    host, name, event = FILES[sample]
    lay_down(sample, project / name)
    lay_down("launcher", home / ".local/share/unspin/unspin")
    (found,) = installations(project)
    assert (found.host, found.mode, found.problem, found.by_hand) == (host, "warn", None, False)

    command = json.loads((project / name).read_text())["hooks"][event][0]["hooks"][0]["command"]
    message = json.dumps({"hook_event_name": event, "session_id": "s", "prompt": "Go."})
    subprocess.run(command, shell=True, input=message, text=True, cwd=project, check=True)
    assert store.last_fired(host=host) and recent_faults() == []

    uninstall([host], project, shared="shared" in sample)
    assert not (project / name).exists()
