"""The hooks of pi and Copilot CLI as 0.2.0 installed them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.hosts.test_pi import HALTED, needs_node, six_calls
from unspin.install.hooks import install, installations, uninstall
from unspin.live import store
from unspin.scan.formats import FORMATS

SAMPLES = Path(__file__).parent / "samples"
FILES = {
    "pi": ("pi-extension.js", ".pi/extensions/unspin.js"),
    "copilot": ("copilot-hooks.json", ".github/hooks/unspin.json"),
}


def lay_down(host, project):
    """After `install` has written the launcher, as on a teammate's machine."""
    install([host], project)
    sample, place = FILES[host]
    return Path(shutil.copy(SAMPLES / sample, project / place))


@pytest.mark.parametrize("host", FILES)
def test_a_stored_hook_is_found_and_removed_and_the_format_keeps_its_name(project, host):
    file = lay_down(host, project)
    assert [(found.host, found.problem) for found in installations(project)] == [(host, None)]
    uninstall([], project)
    assert (file.exists(), host in FORMATS) == (False, True)


def test_copilots_stored_command_still_fires(project):
    (group,) = json.loads(lay_down("copilot", project).read_text())["hooks"]["userPromptSubmitted"]
    payload = json.dumps({"sessionId": "s", "timestamp": 1, "prompt": "Go."})
    subprocess.run(
        group["hooks"][0]["command"], shell=True, input=payload, text=True, cwd=project, check=True
    )
    assert store.last_fired(host="copilot")


@needs_node
def test_pis_stored_extension_still_halts_a_run(project):
    assert six_calls(project, lay_down("pi", project).read_text()) == HALTED
