import json
import os
import time

import pytest

from tests.transcripts import writers
from tests.transcripts.writers import FAILURE, HEALTHY, PROJECT, STUCK, TOKENS, lines, step_log
from unspin.engine.policy import Policy
from unspin.errors import BadInput
from unspin.scan import one_file, reports
from unspin.transcripts.source import zstd


def test_the_summary_answers_first(scan, logs):
    after = len(STUCK) - scan("--json", logs).runs["stuck"]["halt"]
    done = scan(logs)
    first, second, *_ = done.out.splitlines()
    assert first == "1 of 2 runs got stuck and would have been halted."
    assert second.startswith(f"After the halt came {after} steps")
    assert second.endswith(f"{after * 10} seconds and {after * TOKENS} tokens.")
    assert "assert 3 == 4" in done.out
    assert done.out.endswith(f"unspin report {logs / 'stuck.jsonl'}\n")
    assert (done.code, done.err) == (0, "")


def test_time_and_tokens_are_never_estimated(scan, project):
    (project / "bare").write_text(writers.swe_agent(STUCK))
    assert "of all).\n" in scan("bare").out
    assert "not estimated" in scan("bare").out
    cost = scan("--json", "bare").runs["bare"]["after_halt"]
    assert (cost["seconds"], cost["tokens"]) == (None, None)


def test_work_after_the_person_spoke_again_is_not_counted_as_wasted(scan, logs):
    before = scan("--json", logs).runs["stuck"]
    with open(logs / "stuck.jsonl", "a") as log:
        log.write(step_log([(f"cat {n}.py", f"module {n}", 0) for n in "abc"], "stuck", start=1_800_000_000))
    after = scan("--json", logs).runs["stuck"]
    assert (after["steps"], after["after_halt"]) == (before["steps"] + 3, before["after_halt"])


def test_a_result_that_halts_several_runs_is_named_once(scan, logs):
    (logs / "again.jsonl").write_text(step_log(STUCK, "again"))
    (cause,) = scan(logs).out.partition("halted on the same result\n")[2].partition("\n\n")[0].splitlines()
    assert cause.split()[0] == "2"
    assert "assert 3 == 4" in cause


def test_steps_adds_a_verdict_for_every_step_of_a_long_run(scan, project):
    (project / "long").write_text(step_log(STUCK * 160))
    run = scan("--json", "--steps", "long").runs["r1"]
    actions = [step["action"] for step in run["timeline"]]
    assert len(actions) == run["steps"] == 2080
    assert [n for n, action in enumerate(actions, 1) if action == "block"] == run["blocks"] != []
    assert [n for n, action in enumerate(actions, 1) if action == "warn"] == run["warnings"] != []


def test_a_preset_shows_what_another_policy_would_have_done(scan, project):
    (project / "twice").write_text(step_log([FAILURE] * 2 + HEALTHY[1:]))
    assert scan("--json", "twice").runs["r1"]["halt"] is None
    assert scan("--json", "--preset", "strict", "twice").runs["r1"]["halt"] == 2


def test_the_projects_settings_apply_and_a_mode_that_never_halts_says_so(scan, project, logs):
    (project / "unspin.toml").write_text('mode = "warn"')
    assert "The mode warn never halts" in scan(logs).out
    assert scan(logs, "--mode", "enforce", "--fail-on-halt").code == 3


def test_fail_on_halt_exits_3_only_for_a_halt(scan, logs):
    assert scan("--fail-on-halt", logs).code == 3
    assert scan("--fail-on-halt", logs / "healthy.jsonl").code == 0


def test_folders_globs_and_files_are_each_read_once_in_order(scan, logs):
    done = scan("--json", "logs/stuck.jsonl", "**/h*.jsonl", "logs")
    assert [json.loads(line)["file"] for line in done.out.splitlines()] == [
        "logs/stuck.jsonl",
        "logs/healthy.jsonl",
    ]


def test_a_dash_reads_standard_input_also_beside_files_on_other_cores(unspin, logs):
    done = unspin("scan", "--json", "--jobs", 2, logs, "-", stdin=writers.claude_code(HEALTHY))
    assert [json.loads(line)["run"] for line in done.stdout.splitlines()] == ["healthy", "stuck", "claude-1"]


def test_bad_files_and_lines_in_a_folder_are_named_and_counted(scan, logs):
    (logs / "notes.md").write_text("# Notes")
    (logs / "torn.jsonl").write_text(step_log(HEALTHY, "torn").replace('"sed', "sed"))
    done = scan("logs")
    assert done.code == 0
    assert "logs/notes.md: not a transcript" in done.err
    assert "logs/torn.jsonl:3: not valid JSON" in done.err
    assert "of 3 runs" in done.out
    assert "Skipped 1 file and 1 line." in done.out


@pytest.mark.parametrize(("name", "cause"), [("notes.md", "not a transcript"), ("missing", "No such file")])
def test_a_named_file_that_is_no_transcript_exits_2_after_the_rest_is_read(scan, project, logs, name, cause):
    (project / "notes.md").write_text("# Notes")
    done = scan("--json", "--fail-on-halt", name, logs)
    assert (done.code, len(done.runs)) == (2, 2)
    assert done.err.startswith(f"{name}: ")
    assert cause in done.err


def test_a_folder_without_any_transcript_does_not_pass_for_a_clean_scan(scan, project):
    (project / "notes.md").write_text("# Notes")
    done = scan("--fail-on-halt", ".")
    assert (done.code, done.out) == (2, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "claude-cod"], "did you mean 'claude-code'"),
        (["--preset", "strikt"], "did you mean 'strict'"),
        (["--since", "lately"], "write it like 30m"),
        (["--steps"], "needs --json"),
        (["*.nothing"], "no file matches"),
        (["--html", "logs/stuck.jsonl", "logs/healthy.jsonl"], "would overwrite logs/stuck.jsonl"),
    ],
)
def test_wrong_use_says_what_to_do(scan, logs, arguments, message):
    done = scan(*arguments)
    assert done.code == 2
    assert message in done.err


def test_escapes_markup_and_secrets_never_reach_the_terminal(scan, project):
    key = "sk-" + "ant-api03-" + "Zq8" * 10
    nasty = f"error: \x1b[2J\x1b]0;title\x07\x9b[bold]hi[/bold] {key}"
    (project / "a\x1b[31m").write_text(step_log([("make", nasty, 1)] * 12, nasty) + "junk\n")
    done = scan(".")
    assert "[bold]hi[/bold]" in done.out
    assert not any(text in done.out + done.err for text in ("\x1b", "\x07", "\x9b", key[:20]))


def test_runs_whose_lines_are_mixed_are_judged_apart_even_if_few_fit_in_memory(scan, project, monkeypatch):
    logs = [step_log(STUCK, f"r{n}").splitlines(keepends=True) for n in range(5)]
    (project / "log").write_text("".join(line for log in logs for line in log))
    in_turn = scan("--json", "--steps", "log").out
    monkeypatch.setattr(one_file, "MAX_MIXED_RUNS", 2)
    assert scan("--json", "--steps", "log").out == in_turn
    (project / "log").write_text("".join(line for row in zip(*logs, strict=True) for line in row))
    assert scan("--json", "--steps", "log").out == in_turn


def test_a_transcript_gives_the_report_of_each_halt(logs, unspin):
    report = json.loads(unspin("report", "--json", logs / "stuck.jsonl").stdout)
    assert (report["run"], report["command"]) == ("stuck", "pytest -q")
    assert reports.reports_of(reports.find_runs(str(logs / "healthy.jsonl"), Policy())) == []
    with pytest.raises(BadInput, match="not a transcript"):
        reports.find_runs(__file__, Policy())


@pytest.fixture
def history(home):
    sub_agent = writers.claude_code(STUCK, isSidechain=True, agentId="a1", cwd=f"{PROJECT}/api")
    for name, content in {
        ".claude/projects/-shop/claude-1.jsonl": writers.claude_code(HEALTHY),
        ".claude/projects/-shop/claude-1/subagents/agent-a1.jsonl": sub_agent,
        ".claude/projects/-shop/claude-1/subagents/agent-a1.meta.json": "{}",
        ".claude/projects/-shop/just-opened.jsonl": "",
        ".claude/projects/-shop/only-a-title.jsonl": lines([{"type": "ai-title", "sessionId": "t"}]),
        ".codex/sessions/2026/09/21/rollout-1.jsonl": writers.codex(HEALTHY),
        ".gemini/tmp/blog/chats/session-1.jsonl": writers.gemini(HEALTHY),
        ".gemini/tmp/blog/.project_root": f"{PROJECT}-blog\n",
        ".local/share/opencode/auth.json": "{}",
    }.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)
    writers.opencode_database(HEALTHY, home / ".local/share/opencode/opencode.db").close()


def test_without_arguments_it_reads_the_four_hosts_history(scan, history):
    done = scan("--json")
    assert set(done.runs) == {"claude-1", "claude-1/a1", "codex-1", "gemini-1", "opencode-1"}
    assert (done.code, done.err) == (0, "")


def test_a_session_that_codex_has_compressed_is_read_and_counts_once(scan, history, home):
    before = scan().out
    plain = home / ".codex/sessions/2026/09/21/rollout-1.jsonl"
    plain.with_suffix(".jsonl.zst").write_bytes(zstd.compress(plain.read_bytes()))
    assert scan().out == before
    plain.unlink()
    assert scan().out == before


def test_history_is_found_where_the_hosts_variables_put_it(scan, history, home, monkeypatch):
    for variable, folder in {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex"}.items():
        monkeypatch.setenv(variable, str((home / folder).rename(home / variable)))
    assert {"claude-1", "codex-1"} <= set(scan("--json").runs)


def test_finding_no_history_says_where_it_looked(scan, home):
    done = scan()
    assert (done.code, done.out) == (0, "")
    for place in (".claude/projects", ".codex/sessions", ".gemini/tmp", ".local/share/opencode"):
        assert str(home / place) in done.err


def test_project_keeps_the_runs_in_that_folder_or_below(scan, history):
    assert set(scan("--json", "--project", PROJECT).runs) == {
        "claude-1",
        "claude-1/a1",
        "codex-1",
        "opencode-1",
    }
    assert set(scan("--json", "--project", "shop-blog").runs) == {"gemini-1"}
    assert "Left out by --since or --project: 5 runs." in scan("--project", ".").out


def test_since_goes_by_the_logs_times_and_else_by_the_files(scan, project):
    long_ago = time.time() - 9 * 86_400
    (project / "timed").write_text(step_log(HEALTHY, "old", long_ago) + step_log(HEALTHY, "new", time.time()))
    for name in ("fresh", "stale"):
        (project / name).write_text(writers.swe_agent(HEALTHY))
    os.utime(project / "stale", (long_ago, long_ago))
    assert set(scan("--json", "--since", "7d", ".").runs) == {"new", "fresh"}
    assert len(scan("--json", "--since", "2 weeks", ".").runs) == 4
    assert len(scan("--json", "--since", "2001-01-01", ".").runs) == 4


def test_a_value_of_a_step_log_that_cannot_be_read_is_named_and_its_step_still_counts(scan, project):
    step = {"tool": "bash", "input": "make", "output": "error", "exit_code": 2}
    odd = [
        {"time": "12/01/2026 9:30"},
        {"time": "yesterday"},
        {"time": "2026-12-01 09:30"},
        {"error": "maybe"},
    ]
    (project / "log").write_text(lines(step | each for each in odd))
    done = scan("--json", "log")
    assert (done.code, done.runs["log"]["steps"]) == (0, 4)
    time, error = done.err.splitlines()
    assert time.startswith("log:1: '12/01/2026 9:30' is not a time like 2026-12-01T09:30:00Z")
    assert time.endswith("2 lines read without 'time'")
    assert error == "log:4: 'maybe' is not true or false; 1 line read without 'error'"


def test_report_takes_one_run_of_a_file_that_holds_several(scan, project, unspin):
    (project / "log").write_text(step_log(STUCK, "a#1") + step_log(STUCK[:-1], "b"))
    assert scan("log").out.endswith("unspin report 'log#a#1'\n")
    assert json.loads(unspin("report", "--json", "log#a#1").stdout)["run"] == "a#1"


def test_report_takes_a_run_of_the_history_that_would_only_have_been_warned(history, home, unspin):
    warned = writers.claude_code([FAILURE] * 2 + HEALTHY, sessionId="abcdef0123-warned")
    (home / ".claude/projects/-shop/abcdef0123-warned.jsonl").write_text(warned)
    report = unspin("report", "abcdef01").stdout
    assert report.startswith("# Warned")
    assert "claude --resume abcdef0123-warned" in report
