import json
import os
import sys
import time
from pathlib import Path

import pytest

from tests.hosts.scripted_hosts import ScriptedCodex
from unspin.live import store
from unspin.live.faults import recent_faults
from unspin.live.notify import Subject, notify
from unspin.reports.halts import located
from unspin.support.paths import user_settings_file

# The hook leaves the notify command running, on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

SUBJECT = Subject("circling", "/work", "3f9a")


def set_notify(command):
    file = Path(user_settings_file())
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"notify = {json.dumps(command)}")


def eventually(find):
    deadline = time.monotonic() + 120
    while not (found := find()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


def test_a_halt_hands_its_report_to_the_command_without_waiting_for_it(project, home):
    set_notify("until [ -e answered ]; do sleep 0.1; done; cat > part; mv part notified.md")
    codex = ScriptedCodex(project)
    codex.spin(lambda: codex.run("test $(touch injected)"))
    (home / "answered").touch()
    assert eventually((home / "notified.md").exists)
    text = (home / "notified.md").read_text()
    assert text == located(store.halts()[0]).markdown()
    assert f"cd {project} && codex resume session-1" in text
    assert not (home / "injected").exists()


def test_status_shows_a_command_that_failed(project):
    set_notify("echo no route >&2; exit 6")
    ScriptedCodex(project).spin()
    assert [fault.message for fault in eventually(recent_faults)] == ["the notify command exited 6: no route"]


def test_a_command_that_hangs_is_ended():
    assert (
        notify("sleep 300", "report", SUBJECT, timeout=0.1)
        == "the notify command was ended after 0.1 seconds"
    )


def test_a_command_need_not_read_the_report():
    assert notify("true", "long \ud800 " * 100_000, SUBJECT) is None


def test_what_a_failing_command_prints_is_masked():
    secret = "hunter" + "22pass"
    problem = notify(f"echo cannot reach https://me:{secret}@chat/; false", "report", SUBJECT)
    assert ("cannot reach" in problem, secret in problem) == (True, False)


def test_on_a_simulated_windows_a_command_runs_and_one_that_hangs_is_ended(tmp_path, monkeypatch):
    (tmp_path / "taskkill").write_text('#!/bin/sh\necho "$@" > "$0.called"; kill "$4"\n')
    (tmp_path / "taskkill").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(sys, "platform", "win32")
    for name in ("killpg", "memfd_create"):
        monkeypatch.delattr(os, name, raising=False)
    assert notify("grep -q report", "report", SUBJECT) is None
    assert "was ended" in notify("exec sleep 300", "report", SUBJECT, timeout=0.1)
    assert (tmp_path / "taskkill.called").read_text().startswith("/T /F /PID ")
