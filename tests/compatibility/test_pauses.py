import shutil
from pathlib import Path

from unspin.live.overrule import paused_until


def test_a_pause_stored_by_0_2_0_still_holds(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parent / "samples" / "pauses.json", tmp_path)
    monkeypatch.setenv("UNSPIN_HOME", str(tmp_path))
    assert (paused_until("/home/user/project"), paused_until("/home/user/other")) == (32000000000.0, None)
