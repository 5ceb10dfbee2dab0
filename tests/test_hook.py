"""The hook as a process: it fails open, and it stays light."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.hosts.scripted_claude import ScriptedClaude, batch_text, call, payload, shell
from unspin import hook
from unspin.live import store
from unspin.live.faults import recent_faults
from unspin.resident import client
from unspin.support.paths import state_folder

TEXT = st.text(st.characters() | st.sampled_from("\ud800\udfff\0\x1b"), max_size=20)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("command") | TEXT, inner, max_size=3),
    max_leaves=6,
)
CALL_FIELDS = dict.fromkeys(("tool_name", "tool_input", "tool_use_id", "tool_response"), TEXT | VALUES)
EVENTS = (
    "PreToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "UserPromptSubmit",
    "PostCompact",
    "SessionEnd",
)
PAYLOADS = st.fixed_dictionaries(
    {"hook_event_name": st.sampled_from(EVENTS), "session_id": TEXT, **CALL_FIELDS},
    optional={
        **dict.fromkeys(("cwd", "agent_id", "prompt"), TEXT | VALUES),
        "tool_calls": st.lists(st.fixed_dictionaries({}, optional=CALL_FIELDS), max_size=3) | VALUES,
    },
)


@pytest.fixture
def run_hook(monkeypatch, capsys):
    def run(data, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return client.main(list(arguments or ["claude"])), capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    "junk",
    [b"", b"not json", b"[]", b"\xff\xfe\x00", b'{"a": ' * 100_000, b"9" * 10_000],
    ids=lambda junk: repr(junk[:8]),
)
def test_junk_lets_the_call_proceed_and_is_noted(run_hook, junk):
    assert run_hook(junk) == (0, "")
    assert "passed over" in recent_faults()[0].message


def test_a_payload_past_the_limit_is_passed_over(run_hook, project):
    huge = batch_text(project, call(result="x" * client.MAX_PAYLOAD_BYTES))
    assert run_hook(huge.encode()) == (0, "")
    assert "32 MiB" in recent_faults()[0].message


def test_a_batch_past_the_limit_is_passed_over(run_hook, project):
    assert run_hook(batch_text(project, *[call()] * 1001).encode()) == (0, "")
    assert "1,000 calls" in recent_faults()[0].message


@pytest.mark.parametrize("arguments", [[], ["clod"], ["claude", "--bogus"], ["claude", "--mode", "x"]])
def test_wrong_arguments_never_exit_2(unspin, project, arguments):
    done = unspin("hook", *arguments, stdin=batch_text(project))
    assert (done.returncode, done.stdout) == (0, "")
    assert recent_faults()


def test_output_that_is_not_text_is_counted_like_any_other(run_hook, project):
    for _ in range(3):
        text = batch_text(project, call(result="bad \ud83d BYTES"))
        run_hook(text.encode().replace(b"BYTES", b"\xff\xc3"))
    assert store.recent_runs(1)[0].steps == 3
    assert recent_faults() == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(PAYLOADS)
def test_no_payload_causes_a_fault(run_hook, message):
    code, reply = run_hook(json.dumps(message).encode())
    assert code == 0
    assert isinstance(json.loads(reply or "{}"), dict)
    assert recent_faults() == []


@pytest.mark.parametrize("folder", ["/a\0b", "/\ud800", "/\udcff", "/gone/" + "x" * 5000], ids=range(4))
def test_a_folder_that_cannot_exist_does_not_stop_the_watch(folder):
    assert ScriptedClaude(folder).spin()[-1] == "halt"


def test_with_broken_settings_it_only_warns(project):
    (project / "unspin.toml").write_text('mode = "enforce\n')
    assert set(ScriptedClaude(project).spin(most=12)) == {"allow", "warn"}
    (fault,) = recent_faults()
    assert "unspin.toml" in fault.message


def test_it_imports_only_the_light_parts_of_the_standard_library(project):
    program = "import sys; from unspin.__main__ import main; old = set(sys.modules); main(); "
    program += "print(*set(sys.modules) - old)"
    source = str(Path(hook.__file__).parents[1])
    done = subprocess.run(
        [sys.executable, "-S", "-c", program, "hook", "claude"],
        input=batch_text(project),
        env={**os.environ, "PYTHONPATH": source},
        capture_output=True,
        text=True,
    )
    imported = {name.partition(".")[0] for name in done.stdout.split()}
    assert imported - sys.stdlib_module_names == {"unspin"}
    assert not imported & {"dataclasses", "pathlib", "logging", "subprocess", "inspect", "tomllib"}
    assert store.recent_runs(1)[0].steps == 1


def test_no_secret_is_stored_or_shown(project):
    secrets = ["sk-" + "ant-" + "a1B2" * 9, "tok" + "9Zq8" * 8, "hunter" + "2pass", "MIIE" + "vQ7k" * 15]
    key = f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{secrets[3]}\n-----END RSA {'PRIVATE'} KEY-----"
    command = f"API={secrets[0]} curl -H 'Authorization: Bearer {secrets[1]}' https://me:{secrets[2]}@db/"
    for agent in (None, "a1"):
        claude = ScriptedClaude(project, agent=agent)
        claude.prompt(f"Use {command}")
        claude.reply(call("Write", {"file_path": "key.pem", "content": key}, "Created."))
        assert claude.spin(lambda: shell(command, f"Exit code 1\n{key}\nError: {command}"))[-1] == "halt"
        stored = b"".join(file.read_bytes() for file in Path(state_folder()).iterdir()).decode("latin-1")
        assert not [secret for secret in secrets if secret in f"{stored}{claude.told}{claude.stop_reason}"]


def test_the_exit_code_is_3_only_to_have_the_reason_of_a_halt_shown(unspin, project):
    ScriptedClaude(project).spin()
    ended = json.dumps(payload("SessionEnd", project))
    done = unspin("hook", "claude", stdin=ended, env={"CLAUDE_CODE_SESSION_ATTENDED": "0"})
    assert (done.returncode, done.stdout) == (3, "")
    assert "unspin report" in done.stderr
