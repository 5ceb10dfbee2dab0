"""Whole nights on the real hosts against a scripted model: their outcomes, and a replay of each."""

import json
import shlex
import subprocess

import pytest

from tests.hosts.test_real_chains import DONE
from tests.hosts.test_real_hosts import repeated, script_of

pytestmark = pytest.mark.real_host

QUESTION = "Should the export be CSV or Parquet?"
WORK = [{"write": "part{i}.py", "text": "PART = {i}\n"}, {"say": "Wrote part {i}."}]
NOTE = {"shell": "echo 'Round {i}: the format of the export is still open.' >> NOTES.md"}
NIGHTS = {
    "done": ([repeated(2, *WORK), repeated(10, DONE)], 3),
    "blocked": ([repeated(2, *WORK), {"say": QUESTION}, repeated(9, {"say": "Still waiting for you."})], 4),
    "finished": ([repeated(12, *WORK)], 0),
}


def supervised(rig, host, lines, steps, **more):
    """`lines` are the runner's, in which `agent` or `$AGENT` starts the host."""
    rig.unspin("install", host)
    runner = f'AGENT={rig.host_program(host)}; agent() {{ $AGENT "$@"; }}\n{lines}'
    program = rig.wrapper(host, f'exec {rig.program} supervise -- bash -c {shlex.quote(runner)} - "$@"')
    run = rig.run(host, script_of(*steps, **more), program=program, timeout=900)
    return run, json.loads(rig.unspin("report", "--json").stdout)


def results(journal):
    return [record["result"] for record in sorted(journal, key=lambda record: record["number"])]


@pytest.mark.parametrize("outcome", NIGHTS)
@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode"])
def test_a_night_ends_with_its_outcome_and_a_replay_agrees(rig, host, outcome):
    steps, exit_code = NIGHTS[outcome]
    run, report = supervised(rig, host, 'for i in $(seq 12); do agent "$@"; done', steps)
    assert (run.exit_code, report["outcome"]) == (exit_code, outcome), run.stderr
    assert f"# {outcome.capitalize()}: " in run.stderr
    assert results(report["journal"]) == (["progress"] * 2 + ["idle"] * 4 if exit_code else ["progress"] * 12)
    assert (f"from session 3:\n\n    {QUESTION}" in run.stderr) == (outcome == "blocked")
    assert report["cost"] == pytest.approx(sum(record["cost"] for record in report["journal"]), rel=0.01)
    scanned = [json.loads(line) for line in rig.unspin("scan", "--json").stdout.splitlines()]
    assert {each["outcome"] for each in scanned} == {outcome}
    assert results(record for each in scanned for record in each["journal"]) == results(report["journal"])


COMMIT = [{"shell": "git add -A && git commit -qm 'Round {i}'"}, {"say": "Committed."}]
FLAGS = "--dangerously-skip-permissions"
# Stand-ins for the loop runners that people use, each with what matters about it here.
RUNNERS = {
    "a count and a promise word": f"""
        for i in $(seq 9); do
            agent -p "Do the next story in prd.json." {FLAGS} | tee -a ~/out | grep -q '<promise>' && exit
            echo "Iteration $i ended" >> progress.txt
        done; true""",
    "one resumed session under timeout, deaf to signals": f"""
        trap 'echo interrupted' INT; mkdir -p logs
        for i in $(seq 9); do
            timeout 900 $AGENT -p "Loop $i. Work on the plan." {FLAGS} $resume \\
                --output-format json > logs/output_$i.json < /dev/null
            resume=--continue; echo $i > .call_count
        done""",
    "notes in the prompt, and a second session that commits": f"""
        for i in $(seq 9); do
            agent -p "Improve the export. $(cat NOTES.md 2>/dev/null)" {FLAGS}
            agent -p "Review the changes, and commit them with a short message." {FLAGS}
        done""",
    "a stop hook with a state file": 'agent "$@"',
    "a goal that a model judges": f'agent -p "/goal The export is written." {FLAGS}',
}
STOP_HOOK = """echo x >> .claude/loop.local.md; [ $(wc -l < .claude/loop.local.md) -ge 9 ] ||
    echo '{"decision": "block", "reason": "Improve the export."}'"""


@pytest.mark.parametrize("outcome", NIGHTS)
@pytest.mark.parametrize("runner", RUNNERS)
def test_each_kind_of_runner_has_its_night_told_right(rig, runner, outcome):
    for setting in ("user.name A", "user.email a@example.com"):
        subprocess.run(["git", "config", *setting.split()], cwd=rig.project, check=True)
    more, after = {}, COMMIT * ("commits" in runner)
    if "stop hook" in runner:
        (rig.project / ".claude").mkdir()
        hooks = {"Stop": [{"hooks": [{"type": "command", "command": STOP_HOOK}]}]}
        (rig.project / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    elif "goal" in runner:
        more = {"side": json.dumps({"ok": False, "reason": "The export is not written yet."})}
    last = [NOTE, {"shell": "git status --short"}, DONE if outcome == "done" else {"say": QUESTION}]
    steps = [repeated(9 if outcome == "finished" else 2, *WORK, *after), repeated(9, *last, *after)]
    lines = RUNNERS[runner]
    if "goal" in runner and outcome == "finished":  # The scripted judge is never satisfied.
        lines += " --max-turns 18; true"
    run, report = supervised(rig, "claude", lines, steps, **more)
    assert (run.exit_code, report["outcome"]) == (NIGHTS[outcome][1], outcome), run.stderr
    assert "failing output" not in run.stderr
    assert ("outlives the halt" in run.stderr) == (outcome != "finished" and lines.startswith("agent"))
    assert (QUESTION in run.stderr) == (outcome == "blocked")


def test_a_loop_without_permissions_is_blocked_and_told_the_flag(rig):
    steps = [repeated(12, WORK[0], {"say": "That did not work."})]
    run, _ = supervised(rig, "claude", 'for i in $(seq 12); do agent -p "Write the parts."; done', steps)
    assert (run.exit_code, "--permission-mode acceptEdits" in run.stderr) == (4, True), run.stderr
