import json
import re
import time

import pytest

from tests.hosts.scripted_claude import FAILURE, TEST, ScriptedClaude, idle_session
from unspin.errors import BadInput
from unspin.reports.halts import halt_of_run

LOOP = """loop "fix":
  goal: it passes
  done when "false" passes
  after 2 tries: stop and warn "stuck"
"""


def test_it_prints_the_five_parts_of_the_latest_halt(unspin, project):
    ScriptedClaude(project).spin()
    shown = unspin("report").stdout
    assert re.findall(r"^## (\d)", shown, re.MULTILINE) == list("12345")
    assert TEST in shown
    assert "AssertionError: -1 != 5" in shown


def test_with_no_halt_it_says_so(unspin):
    done = unspin("report", "--json")
    assert (done.returncode, done.stdout) == (0, "")
    assert "No run has been halted" in done.stderr


def reported(unspin, *arguments, **options):
    done = unspin("report", "--json", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_this_projects_halt_comes_before_a_later_one_elsewhere(unspin, project, tmp_path):
    ScriptedClaude(project, "here").spin()
    ScriptedClaude(tmp_path, "there").spin()
    (third := tmp_path / "third" / ".git").mkdir(parents=True)
    assert reported(unspin)["session"] == "here"
    assert reported(unspin, cwd=third.parent)["session"] == "there"


def test_the_main_checkout_sees_the_halts_of_its_worktrees(unspin, worktree, tmp_path):
    ScriptedClaude(worktree, "in-worktree").spin()
    ScriptedClaude(tmp_path, "elsewhere").spin()
    assert reported(unspin)["session"] == "in-worktree"
    assert json.loads(unspin("setbacks", "--json").stdout)["count"] == 1


def test_a_run_is_found_by_the_start_of_its_name_or_of_the_hosts_session_id(project):
    for session in ("run-one", "run-two"):
        ScriptedClaude(project, session).spin()
    halt = halt_of_run("run-o", project)
    assert halt.session == "run-one"
    assert halt_of_run(halt.run[:6], project) == halt
    with pytest.raises(BadInput, match="several runs"):
        halt_of_run("run-", project)
    assert halt_of_run("other", project) is None


def test_it_says_where_and_when_what_was_spent_and_how_to_resume(unspin, project, tmp_path):
    message = {"id": "1", "model": "claude-sonnet-4-5", "usage": {"input_tokens": 100_000}}
    (tmp_path / "s.jsonl").write_text(json.dumps({"type": "assistant", "message": message}) + "\n")
    claude = ScriptedClaude(project)
    claude.fields["transcript_path"] = str(tmp_path / "s.jsonl")
    claude.spin()
    report = reported(unspin)
    assert (report["project"], report["host"]) == (str(project), "claude")
    assert report["resume"] == f"cd {project} && claude --resume session-1"
    assert report["spent"].startswith("$0.30 (an estimate), 100,000 tokens")
    shown = unspin("report").stdout
    assert all(fact in shown for fact in ("Claude Code", time.strftime("%Y-%m-"), report["resume"]))


def test_a_halt_that_the_mode_held_back_is_shown_as_such_though_the_run_then_ended_stuck(unspin, project):
    claude = ScriptedClaude(project, modes=["warn"])
    claude.spin(most=8)
    claude.stop("I am stuck.")
    claude.stop("I am stuck.", stop_hook_active=True)
    assert unspin("report").stdout.startswith("# Would have halted")


def test_a_run_that_was_only_warned_has_a_report_and_a_quiet_one_says_so(unspin, project):
    ScriptedClaude(project, "warned").spin(until="warn")
    ScriptedClaude(project, "quiet").reply()
    assert unspin("report", "warned").stdout.startswith("# Warned")
    assert "no warning or halt to report" in unspin("report", "quiet").stdout
    assert "nor a run with a halt or a warning" in unspin("report", "unknown").stderr


def test_a_run_that_ended_stuck_is_the_latest_report(unspin, project):
    claude = ScriptedClaude(project)
    claude.spin(until="block")
    claude.stop("All tests pass.")
    claude.stop("I am stuck.", stop_hook_active=True)
    assert unspin("report").stdout.startswith("# Ended stuck")


def test_the_latest_halt_may_be_a_checks_a_dispatchs_or_a_loops(unspin, project):
    ScriptedClaude(project).spin()
    time.sleep(1)  # a ledger's times are in whole seconds
    for _ in range(2):
        unspin("run", "tests", "--", "false")
    assert reported(unspin)["check"] == "tests"
    (project / "plan.toml").write_text(
        '[[job]]\nname = "build"\ncommand = ["sh", "-c", "echo no rule; exit 2"]\n'
    )
    assert unspin("dispatch", "plan.toml").returncode == 3
    dispatch = reported(unspin)
    assert (dispatch["source"], "no rule" in dispatch["output"]) == ("dispatch", True)
    (project / "fix.loop").write_text(LOOP)
    assert unspin("loop", "run", "fix.loop", "--agent-command", "echo tried").returncode == 3
    assert reported(unspin)["source"] == "loop"
    assert reported(unspin, dispatch["run"]) == dispatch


@pytest.mark.parametrize(("details", "shown"), [("halt.md", "# Halted"), ("../halt.md", "was not kept")])
def test_an_old_dispatchs_markdown_is_shown_only_from_inside_the_project(unspin, project, details, shown):
    (project / details).write_text("# Halted")
    entry = {"version": 1, "time": 5, "source": "dispatch", "place": "a", "cause": "b", "error": "c"}
    (project / ".agentic").mkdir()
    (project / ".agentic/setbacks.jsonl").write_text(json.dumps({**entry, "details": details}))
    assert shown in unspin("report").stdout


def test_a_damaged_ledger_is_named_and_hides_no_other_halt(unspin, project):
    ScriptedClaude(project).spin()
    (project / "strikes.jsonl").write_text("not JSON\n")
    done = unspin("report")
    assert (done.stdout.startswith("# Halted"), "strikes.jsonl:1" in done.stderr) == (True, True)


@pytest.mark.parametrize("mode", ["enforce", "warn"])
def test_it_reports_on_a_transcript_in_any_mode(unspin, project, mode):
    (project / "unspin.toml").write_text(f'mode = "{mode}"')
    step = {"run": "r1", "tool": "Bash", "input": {"command": TEST}, "output": FAILURE, "exit_code": 1}
    (project / "log.jsonl").write_text(f"{json.dumps(step)}\n" * 12)
    report = json.loads(unspin("report", "log.jsonl", "--json").stdout)
    assert (report["run"], report["command"]) == ("r1", TEST)


def test_it_reports_on_a_stopped_check(unspin):
    for _ in range(2):
        unspin("run", "tests", "--", "false")
    assert json.loads(unspin("report", "--check", "tests", "--json").stdout)["check"] == "tests"


def test_any_session_of_a_halted_chain_leads_to_its_report(unspin, project):
    for number in range(3):
        idle_session(project, number)
    assert reported(unspin, "session-0") == reported(unspin)


def test_a_run_that_its_hook_let_pass_is_replayed_as_scan_does(unspin, project, home):
    ScriptedClaude(project).reply()
    step = {"tool": "Bash", "input": {"command": TEST}, "output": FAILURE, "exit_code": 1}
    (history := home / ".claude/projects/project").mkdir(parents=True)
    (history / "session-1.jsonl").write_text(f"{json.dumps(step)}\n" * 12)
    assert unspin("scan").stdout.endswith("unspin report session-1\n")
    assert reported(unspin, "session-1")["rule"] == "repeated-failure"


@pytest.mark.parametrize(("tries", "title"), [(1, "# Finished: "), (2, "# Warned")])
def test_a_file_whose_run_was_not_halted_has_a_report_all_the_same(unspin, project, tries, title):
    step = {"tool": "Bash", "input": {"command": TEST}, "output": FAILURE, "exit_code": 1}
    passed = {**step, "output": "OK", "exit_code": 0}
    events = [{"user": "Mend it.", "auto": True}, *[step] * tries, passed, {"said": "Mended."}]
    (project / "log.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
    assert unspin("report", "log.jsonl").stdout.startswith(title)
    assert (reported(unspin, "log.jsonl")["rule"] is None) == (tries == 1)
