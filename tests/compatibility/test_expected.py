"""The fingerprints that `allow` has written must go on matching. If this fails, they need a new version."""

import json
import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent / "samples" / "expected-v1"


@pytest.mark.parametrize("is_allowed", [False, True])
def test_each_stored_entry_still_covers_its_run(unspin, project, is_allowed):
    if is_allowed:
        shutil.copy(SAMPLES / "settings.toml", project / "unspin.toml")
    runs = map(json.loads, unspin("scan", SAMPLES / "runs.jsonl", "--json").stdout.splitlines())
    assert [run["halt"] is None for run in runs if "halt" in run] == [is_allowed] * 8
