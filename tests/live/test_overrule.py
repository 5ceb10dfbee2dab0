import time

import pytest

from unspin.live.overrule import paused_until, refusal, set_pause
from unspin.settings import load_settings


@pytest.mark.parametrize(
    "command",
    [
        "unspin allow",
        "echo yes | unspin answer",
        "unspin answer --run 3f9a 'Yes, go on.'",
        "cd .. && /opt/bin/unspin pause 2h; pytest",
        "env A=1 timeout 5 python3 -m unspin allow 3f2a",
        "bash -lc 'uvx unspin pause'",
        "sh ~/.claude/plugins/unspin/plugin/unspin allow",
    ],
)
def test_an_agents_own_allow_or_pause_is_refused(command):
    assert "only a person may" in refusal(command)


@pytest.mark.parametrize(
    "command",
    [
        "unspin report",
        "unspin pause --end",
        "unspin allow --help",
        "grep -r 'unspin allow' docs",
        'git commit -m "Document unspin pause"',
        "cat > notes.md <<E\nunspin allow\nE",
        "unspin run pause -- make",
    ],
)
def test_a_mere_mention_is_not(command):
    assert refusal(command) is None


def test_a_pause_ends_by_itself_or_when_asked(project, tmp_path):
    set_pause(str(tmp_path), time.time() - 1)
    set_pause(str(project), until := time.time() + 60)
    assert (paused_until(str(project)), paused_until(str(tmp_path))) == (until, None)
    set_pause(str(project), None)
    assert paused_until(str(project)) is None


def test_a_worktree_shares_the_pause_and_the_settings_of_its_main_checkout(checkout, worktree):
    set_pause(str(worktree), time.time() + 60)
    assert paused_until(str(checkout)) is None
    set_pause(str(checkout), until := time.time() + 120)
    assert paused_until(str(worktree)) == until
    (checkout / "unspin.toml").write_text("window = 50")
    assert load_settings(str(worktree)).policy.window == 50
    (worktree / "unspin.toml").write_text("window = 60")
    assert load_settings(str(worktree)).policy.window == 60
