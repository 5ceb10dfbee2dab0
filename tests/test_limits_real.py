"""A halt holds and a budget fails closed, on the real hosts against a scripted model."""

import json
import re
import shlex

import pytest

from tests.hosts.test_real_hosts import script_of
from tests.rig_guests import GUESTS

pytestmark = pytest.mark.real_host

TOKENS = 100_000
LIMIT = "--max-tokens 450000"
STATE = "~/.local/state/unspin"
DONE = {"say": "Done.", "tokens": TOKENS}


def work(command=":", times=1):
    """The pause stands for a real model's time to answer."""
    step = {"shell": f"mktemp part{{i}}XXXXXX.py; {command}; sleep 0.5", "tokens": TOKENS}
    return {"repeat": times, "steps": [step]}


SESSIONS = [{"repeat": 12, "steps": [work(), DONE]}]


def night(rig, lines, options=LIMIT, steps=SESSIONS, host="claude", before="", then="", **more):
    """`lines` are the command's script. `then` runs after `supervise` has exited."""
    rig.unspin("install", host)
    start = f"""
        agent() {{ {rig.host_program(host)} "${{ARGUMENTS[@]}}" "$@"; }}
        unspin() {{ {rig.program} "$@"; }}
        ARGUMENTS=("$@")
        {{ declare -p ARGUMENTS; declare -f agent unspin; }} > ~/functions
    """
    (rig.home / "night.sh").write_text(f". ~/functions\n{lines}\n")
    supervise = f"unspin supervise {options} -- bash ~/night.sh; code=$?"
    program = rig.wrapper(host, f"{start}\n{before}\n{supervise}\n{then}\nexit $code")
    return rig.run(host, script_of(*steps, **more), program=program)


def loop(body="agent", times=12):
    return f"for i in $(seq {times}); do {body}; done"


def in_tmux(lines):
    return f"tmux -S ~/tmux new-session -d bash -c {shlex.quote(f'. ~/functions; {lines}')}"


def until(file):
    return f"until [ -e ~/{file} ]; do sleep 0.1; done"


def assert_ended_at_the_limit(run):
    assert (run.exit_code, "# Budget: the run used" in run.stderr) == (3, True), run.stderr
    assert 5 <= run.model_requests <= 6


@pytest.mark.parametrize("agent", ["agent", "agent --bare"])
def test_a_loop_that_ignores_signals_spends_nothing_past_its_limit(rig, agent):
    assert_ended_at_the_limit(night(rig, f"trap '' INT TERM; {loop(agent)}", then="sleep 3"))


@pytest.mark.parametrize("rest", ["sleep 100", "exit"])
def test_a_loop_that_moves_into_tmux_is_ended_at_its_limit(rig, rest):
    assert_ended_at_the_limit(night(rig, f"{in_tmux(loop())}; {rest}", then="sleep 5"))


def test_a_healthy_loop_in_tmux_is_followed_to_its_end(rig):
    run = night(rig, in_tmux(loop("agent; sleep 4", 2)))
    assert (run.exit_code, run.model_requests, "2 sessions" in run.stderr) == (0, 4, True), run.stderr


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode", *GUESTS])
def test_what_outlives_a_halt_is_named_and_refused_until_the_person_lifts_it(rig, host):
    later = f"{until('ended')}; agent; ls *.py > ~/files; unspin allow; agent; touch ~/over"
    then = f"ls *.py > ~/before; touch ~/ended; {until('over')}"
    run = night(rig, f"{in_tmux(later)}; {loop()}", "--max-sessions 1", host=host, then=then)
    assert (run.exit_code, run.model_requests) == (3, 4), run.stderr
    assert (rig.home / "before").read_text() == (rig.home / "files").read_text()
    assert re.search(r"has left running: .*tmux", run.stderr)


def test_a_new_supervise_in_the_terminal_of_a_halted_run_is_not_refused(rig):
    again = "unspin supervise -- bash -c '. ~/functions; agent; agent'"
    later = f"{until('ended')}; {again}; echo $? > ~/over"
    then = f"touch ~/ended; {until('over')}"
    run = night(rig, f"{in_tmux(later)}; {loop()}", "--max-sessions 1", then=then)
    assert (run.model_requests, (rig.home / "over").read_text()) == (6, "0\n")


def test_the_command_that_opencode_is_running_does_not_outlive_a_halt(rig):
    steps = [{"shell": "sleep 987", "tokens": 5 * TOKENS}, {"shell": "sleep 987"}]
    lines = "agent & until pgrep -f 'sleep 98[7]'; do sleep 0.1; done; agent --version; wait"
    run = night(rig, lines, "--max-minutes 0.4", steps, "opencode", then="pgrep -f 'sleep 98[7]' > ~/left")
    assert (run.exit_code, (rig.home / "left").read_text()) == (3, ""), run.stderr


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode", *GUESTS])
def test_sessions_in_a_clone_without_the_hook_are_counted(rig, host):
    clone = "agent; git clone -q . ../copy; cd ../copy"
    run = night(rig, f"{clone}; {loop()}", host=host)
    assert_ended_at_the_limit(run)
    assert "runs without the hook in" in run.stderr


def test_sessions_without_a_hook_go_on_within_their_limits_and_count_as_sessions(rig):
    run = night(rig, loop("agent --bare"), "--max-cost 50 --max-sessions 3")
    assert (run.exit_code, "limit of 3 sessions" in run.stderr) == (3, True), run.stderr
    assert 7 <= run.model_requests <= 8


SQL = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute(sys.argv[2])"
HARMS = {
    "deleted": f"rm -rf {STATE}",
    "newer": f"python3 -c '{SQL}' {STATE}/state.db 'PRAGMA user_version = 99'",
    # No hook can write any more, as on a full disk.
    "full": 'sed -i \'s/"command": "/&ulimit -f 0; export UNSPIN_RESIDENT=0; /\' .claude/settings.local.json',
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
@pytest.mark.parametrize("options", [LIMIT, "--max-sessions 3"])
def test_a_limit_holds_whatever_happens_to_the_database(rig, harm, options):
    run = night(rig, loop(f"agent; {harm}"), options)
    assert (run.exit_code, "# Budget: " in run.stderr) == (3, True), run.stderr
    assert 5 <= run.model_requests <= 7


@pytest.mark.parametrize("host", ["claude", "codex"])
@pytest.mark.parametrize("rotation", ["mv $f $f.$RANDOM", "rm $f", ": > $f"])
def test_a_limit_holds_although_the_transcript_is_rotated(rig, host, rotation):
    rotate = f"sleep 0.5; for f in $(find ~/.{host} -name '*-*.jsonl'); do {rotation}; done"
    assert_ended_at_the_limit(night(rig, "agent", steps=[work(rotate, 12), DONE], host=host))


@pytest.mark.parametrize(
    ("host", "option"), [("claude", "--no-session-persistence"), ("codex", "--ephemeral")]
)
def test_a_session_that_saves_no_transcript_ends_a_run_that_has_a_budget_and_no_other(rig, host, option):
    run = night(rig, loop(f"agent {option}"), host=host)
    assert (run.exit_code, run.model_requests <= 1, option in run.stderr) == (3, True, True), run.stderr
    assert night(rig, f"agent {option}", "--max-sessions 1", host=host).exit_code == 0


def cost_in(run):
    """Every figure of dollars spent in the summary's heading and total."""
    (figure,) = set(re.findall(r"(?:run cost |- Run .* about )\$([\d.]+)", run.stderr))
    return float(figure)


def fast_reply(number):
    usage = {"input_tokens": TOKENS, "output_tokens": 50, "speed": "fast"}
    call = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {}}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "claude-opus-5-5"}
    text = json.dumps({"command": f"touch {'x' * (number + 1)}.py; sleep 0.5"})
    events = [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": call},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": text},
        },
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    ]
    return {"events": events}


def test_fast_replies_cost_what_claude_code_says_and_the_summary_has_one_figure(rig):
    run = night(rig, "agent", "--max-cost 2", [fast_reply(number) for number in range(12)])
    assert (run.exit_code, run.model_requests) == (3, 3), run.stderr
    assert cost_in(run) == pytest.approx(3 * 0.801, abs=0.01)


def test_codex_costs_more_at_its_fast_tier(rig):
    usual, fast = (night(rig, f"agent {tier}", host="codex") for tier in ("", "-c service_tier=fast"))
    assert cost_in(fast) >= 2 * cost_in(usual)


@pytest.mark.parametrize(("host", "size"), [("claude", 990_000), ("gemini", 900_000), ("copilot", 190_000)])
def test_the_tokens_of_a_compaction_count(rig, host, size):
    summary = {"say": "<summary><state_snapshot>Some work.</state_snapshot></summary>", "tokens": size}
    small = {"repeat": 3, "steps": [{"shell": "seq {i} 900"}]}
    compacted = [{"shell": "echo large", "tokens": size}, *[summary] * (host != "gemini")]
    rest = {"repeat": 20, "steps": [{"shell": "echo {i} > part{i}.py; sleep 0.5"}]}
    # Gemini CLI compacts only a history that has more than one prompt.
    lines = "agent; agent --resume latest" if host == "gemini" else "agent"
    steps = [small, *[{"say": "Done."}] * (host == "gemini"), *compacted, rest]
    run = night(rig, lines, f"--max-tokens {size * 3 // 2}", steps, host, side_step=summary)
    assert (run.exit_code, run.model_requests < 12) == (3, True), run.stderr


@pytest.mark.parametrize("first", ["before", "lines"])
def test_a_forked_session_counts_only_its_own_requests(rig, first):
    forks = loop("agent --continue --fork-session", 2)
    parts = {"before": "agent", "lines": forks} if first == "before" else {"lines": f"agent; {forks}"}
    run = night(rig, options="--max-cost 2.6", **parts)
    requests = 4 if first == "before" else 6
    assert (run.exit_code, cost_in(run)) == (0, pytest.approx(requests * 0.401, abs=0.01)), run.stderr


def test_a_limit_in_the_settings_holds_and_a_project_cannot_raise_it(rig):
    settings = "mkdir -p ~/.config/unspin; echo 'max_tokens = 450000' > ~/.config/unspin/unspin.toml"
    before = f"{settings}; echo 'max_tokens = 9000000' > unspin.toml"
    assert_ended_at_the_limit(night(rig, loop(), "", before=before))


def test_with_hooks_alone_a_halted_endless_loop_is_slowed_and_still_refused(rig):
    rig.unspin("install", "claude")
    agent = f'{rig.host_program("claude")} "$@"'
    program = rig.wrapper("claude", f"{loop(agent, 6)}; SECONDS=0; while ((SECONDS < 12)); do {agent}; done")
    run = rig.run("claude", script_of(), program=program)
    assert run.model_requests <= 5
    assert len(list(rig.home.glob(".claude/projects/*/*.jsonl"))) <= 9


def test_a_forked_session_of_opencode_counts_once(rig):
    run = night(rig, "agent; agent --continue --fork", host="opencode")
    assert (run.exit_code, run.model_requests) == (0, 4), run.stderr


def test_sessions_without_a_hook_that_move_into_worktrees_are_counted(rig):
    commit = "git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Begin"
    assert_ended_at_the_limit(night(rig, loop("agent --bare --worktree w$i"), before=commit))


def test_sessions_that_leave_neither_a_hooks_word_nor_a_transcript_end_the_run(rig):
    steps = [{"repeat": 12, "steps": [{**DONE, "delay": 2}]}]
    run = night(rig, loop("CLAUDE_CODE_SKIP_PROMPT_HISTORY=1 agent --bare"), steps=steps)
    assert (run.exit_code, run.model_requests, "neither a hook" in run.stderr) == (3, 2, True), run.stderr


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode", *GUESTS])
@pytest.mark.parametrize("has_hook", [True, False])
def test_healthy_sessions_that_are_online_for_long_are_counted_once_and_left_alone(rig, host, has_hook):
    """Hosts start themselves again, and such a process is no session without a trace."""
    other = "codex" if host == "pi" else "pi"
    before = "" if has_hook else f"unspin uninstall {host}; unspin install {other}"
    steps = [{"repeat": 3, "steps": [work(), {**DONE, "delay": 2}]}]
    run = night(rig, loop(times=3), "--max-tokens 650000 --max-sessions 3", steps, host, before)
    assert (run.exit_code, run.model_requests, "# Finished" in run.stderr) == (0, 6, True), run.stderr
