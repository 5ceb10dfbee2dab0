"""Limits, errors, silence and answers under `supervise`, on the real hosts against a scripted model."""

import json
import shlex

import pytest

from tests.hosts.test_real_hosts import repeated, script_of
from tests.hosts.test_real_nights import QUESTION, WORK, results

pytestmark = pytest.mark.real_host

HOSTS = ["claude", "codex", "gemini", "opencode"]
SUBSCRIPTION = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "made-up"}
ANSWER = "Parquet, and don't touch `schema.sql` or $HOME."


@pytest.fixture
def error(shared):
    steps = json.loads((shared / "hosts/rig/error-steps.json").read_text())

    def step(host, name, seconds=None):
        text = json.dumps(steps.get(host, steps["anthropic"])[name])
        return json.loads(text.replace("7200", str(seconds)) if seconds else text)

    return step


def supervised(rig, host, steps, lines=None, options="", beside="", **more):
    """Without `lines`, the command is the host itself. `beside` runs meanwhile, as in a second terminal."""
    rig.unspin("install", host)
    command = rig.host_program(host)
    if lines:
        command = "bash -c " + shlex.quote(f'AGENT={command}; agent() {{ $AGENT "$@"; }}\n{lines}') + " -"
    start = f'unspin() {{ {rig.program} "$@"; }}\n({beside or ":"}) > ~/beside 2>&1 &'
    program = rig.wrapper(host, f'{start}\nexec {rig.program} supervise {options} -- {command} "$@"')
    run = rig.run(host, script_of(*steps, **more), program=program, timeout=400)
    return run, json.loads(rig.unspin("report", "--json").stdout)


def loop(count, start="agent"):
    return f'for i in $(seq {count}); do {start} "$@"; done; true'


def parts(*names):
    return [json.loads(json.dumps(step).replace("{i}", str(name))) for name in names for step in WORK]


def main_requests(run):
    bodies = run.sent.splitlines()
    return [(each, body) for each, body in zip(run.requests, bodies, strict=True) if each["thread"] == "main"]


def written(rig):
    return sorted(file.name for file in rig.project.glob("part*.py"))


@pytest.mark.parametrize(
    ("host", "start"), [("claude", "agent"), ("codex", "agent"), ("claude", "timeout 25 $AGENT")]
)
def test_a_loop_is_held_until_its_limit_resets_and_loses_no_round(rig, error, host, start):
    steps = [*parts(1), error(host, "plan-5h", 40), *parts(2, 3)]
    beside = "until unspin status | grep -A4 ' waiting '; do sleep 2; done"
    run, report = supervised(
        rig, host, steps, loop(4, start), "--max-sessions 3 --max-cost 5", beside, env=SUBSCRIPTION
    )
    assert (run.exit_code, results(report["journal"])) == (
        0,
        ["progress", "error", "progress", "progress"],
    ), run.stderr
    assert written(rig) == ["part1.py", "part2.py", "part3.py"]
    refused = run.requests.index(main_requests(run)[2][0])
    assert run.requests[refused + 1]["time"] - run.requests[refused]["time"] >= 39
    assert ["cut off the session before you" in body for _, body in main_requests(run)[::2]] == [0, 0, 1, 0]
    assert "waiting for a usage limit to reset, until " in run.stderr
    assert "Waiting: for a usage limit to reset, until " in (rig.home / "beside").read_text()
    assert "do not limit" not in run.stderr


def passing_error(error, host):
    """The steps after which each host gives up soonest."""
    if host == "opencode":
        step = error(host, "429-after-5")
        return [repeated(6, {**step, "headers": {"retry-after": 1}})]
    return [error(host, "plan-day" if host == "gemini" else "plan-5h", 5)]


@pytest.mark.parametrize("host", HOSTS)
def test_a_single_command_is_resumed_in_its_session_with_its_flags(rig, error, host):
    steps = [parts(1)[0], *passing_error(error, host), *parts(2)]
    run, report = supervised(rig, host, steps, options="--max-wait 20s --max-sessions 1", env=SUBSCRIPTION)
    assert (run.exit_code, report["outcome"], written(rig)) == (0, "finished", ["part1.py", "part2.py"]), (
        run.stderr
    )
    resumed = main_requests(run)[-2][1]
    assert ("PART = 1" in resumed, "cut off the session before you" in resumed) == (True, True)
    assert len({each["session"] for each in json.loads(rig.unspin("status", "--json").stdout)["runs"]}) == 1


LASTING = {
    "claude": {"401": "Invalid API key", "credit": "Credit balance is too low"},
    "codex": {"401": "Incorrect API key provided", "credit": "Quota exceeded. Check your plan"},
    "gemini": {"401": "Invalid credentials.", "credit": "Your credit balance is too low"},
    "opencode": {"401": "invalid x-api-key", "credit": "Your credit balance is too low"},
}


@pytest.mark.parametrize("name", ["401", "credit"])
@pytest.mark.parametrize("host", HOSTS)
def test_a_bad_key_and_spent_credit_halt_at_the_second_session(rig, error, host, name):
    steps = [repeated(200, error(host, name))]
    lines = loop(12, "agent >/dev/null 2>&1")
    run, report = supervised(rig, host, steps, lines, env={"CLAUDE_CODE_MAX_RETRIES": "1"})
    assert (run.exit_code, report["outcome"], results(report["journal"])) == (
        3,
        "host-error",
        ["error"] * 2,
    ), run.stderr
    assert LASTING[host][name] in report["output"]
    assert LASTING[host][name] in " ".join(run.stderr.split())


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_with_hooks_alone_spent_credit_halts_a_loop_too(rig, error, host):
    rig.unspin("install", host)
    program = rig.wrapper(host, loop(7, rig.host_program(host)))
    run = rig.run(host, [repeated(20, error(host, "credit"))], program=program)
    assert (run.model_requests, json.loads(rig.unspin("report", "--json").stdout)["outcome"]) == (
        4,
        "host-error",
    )


def test_a_host_that_dies_before_any_hook_halts_the_loop_with_its_words(rig):
    run, report = supervised(rig, "claude", [], loop(12, "agent --no-such-option"))
    assert (run.exit_code, report["outcome"]) == (3, "host-error"), run.stderr
    assert "unknown option '--no-such-option'" in report["output"]


@pytest.mark.parametrize(("lines", "options"), [(loop(12), ""), (None, "--max-wait 1m")])
def test_a_context_that_compaction_cannot_shrink_ends_opencodes_session(rig, error, lines, options):
    run, report = supervised(rig, "opencode", [repeated(200, error("opencode", "context"))], lines, options)
    assert (run.exit_code, report["outcome"], run.model_requests <= 8) == (3, "host-error", True), run.stderr
    assert "too long" in report["output"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_silent_session_is_ended_and_a_second_in_a_row_halts(rig, host):
    hang = {"delay": 300}
    run, report = supervised(rig, host, [hang, *parts(1), hang, hang], loop(9), "--max-silence 25s")
    assert (run.exit_code, report["outcome"]) == (3, "silent"), run.stderr
    assert results(report["journal"]) == ["halted", "progress", "halted", "halted"]


ANSWERING = (
    f"until unspin status | grep ' asking '; do sleep 1; done; sleep 12; unspin answer {shlex.quote(ANSWER)}"
)


@pytest.mark.parametrize("host", HOSTS)
def test_a_blocked_loop_is_answered_from_a_second_terminal_and_finishes(rig, host):
    steps = [*parts(1), repeated(4, {"say": QUESTION}), *parts(2, 3)]
    run, report = supervised(rig, host, steps, loop(7), "--wait-for-answer 5m", ANSWERING)
    assert (run.exit_code, report["outcome"], len(written(rig))) == (0, "finished", 3), run.stderr
    told = [ANSWER in body and QUESTION in body for _, body in main_requests(run)]
    assert told == [False] * 6 + [True] * 2 + [False] * 2


@pytest.mark.parametrize("host", HOSTS)
def test_a_session_that_is_held_until_its_hook_has_timed_out_still_gets_the_answer(rig, host):
    # Beside another host, a new one is seen only when its hook knocks.
    other = "(exec -a claude sh -c 'sleep 400; :' -p) & trap 'pkill -P $!' EXIT; sleep 1\n"
    steps = [*parts(1), repeated(4, {"say": QUESTION}), *parts(2)]
    run, report = supervised(rig, host, steps, other + loop(6), "--wait-for-answer 5m", ANSWERING)
    assert (run.exit_code, results(report["journal"])[5:]) == (0, ["progress"]), run.stderr
    assert ANSWER in main_requests(run)[7][1]


def test_a_single_command_that_asks_is_resumed_with_the_answer(rig):
    run, _ = supervised(
        rig, "claude", [{"say": QUESTION}, *parts(1)], None, "--wait-for-answer 5m", ANSWERING
    )
    assert (run.exit_code, written(rig), ANSWER in main_requests(run)[1][1]) == (0, ["part1.py"], True), (
        run.stderr
    )
