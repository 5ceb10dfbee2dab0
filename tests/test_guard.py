import asyncio
import inspect
import json
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin import Guard, Halted, Policy
from unspin.engine.breaker import Breaker
from unspin.engine.observe.own_text import REFUSAL, WARNING

TEST = {"command": "pytest -q"}
FAILURE = "ModuleNotFoundError: No module named 'yaml'"


def step(guard, arguments=TEST, output=FAILURE, tool="bash", **details):
    verdict = guard.before(tool, arguments)
    return guard.after(tool, arguments, output, **details) if verdict.action == "allow" else verdict


def ladder(guard, steps=10, **details):
    return [step(guard, **details).action for _ in range(steps)]


def test_a_stuck_loop_is_warned_then_blocked_then_halted_with_a_report():
    guard = Guard()
    assert guard.report() is None
    guard.raise_if_halted()

    actions = ladder(guard, exit_code=1)

    assert list(dict.fromkeys(actions)) == ["allow", "warn", "block", "halt"]
    assert actions.index("block") <= 3
    assert (guard.report().command, guard.report().output) == ("pytest -q", FAILURE)
    with pytest.raises(Halted) as halt:
        guard.raise_if_halted()
    assert halt.value.report == guard.report()


def test_a_message_from_the_person_lifts_a_halt():
    guard = Guard()
    ladder(guard)

    guard.user_message("Fixed, try again.")

    assert guard.before("bash", TEST).action == "allow"
    assert guard.report() is None


def test_a_file_may_be_read_again_after_a_compaction():
    guard = Guard()
    read = {"tool": "read_file", "arguments": {"path": "notes.md"}, "output": "# Notes"}
    for number in range(8):
        assert step(guard, **read).action == "allow"
        step(guard, {"path": f"part_{number}.py"}, f"def part_{number}(): ...", "read_file")
        guard.compacted()


@pytest.mark.parametrize(
    "output",
    [
        ValueError("all is well"),
        subprocess.CompletedProcess("make", 2, b"all is well", b"\xff"),
        subprocess.CalledProcessError(2, "make", "all is well"),
    ],
)
def test_an_exception_or_a_failed_process_is_a_failure_whatever_its_text(output):
    guard = Guard()
    ladder(guard, output=output)
    assert guard.report().tries[0].outcome == "failure"
    assert "all is well" in guard.report().output


def test_results_that_differ_only_in_bytes_are_progress():
    guard = Guard()
    pictures = (b"\x89PNG" + bytes([number]) * 5000 for number in range(60))
    assert {step(guard, {}, picture, "next_frame").action for picture in pictures} == {"allow"}


def test_a_tool_that_changes_its_own_arguments_is_still_stopped():
    guard, runs = Guard(), 0
    while guard.before("bash", arguments := dict(TEST)).action == "allow" and runs < 10:
        runs += 1
        arguments.pop("command")
        guard.after("bash", arguments, FAILURE)
    assert runs <= 3


def test_a_call_that_never_ends_does_not_switch_blocking_off():
    guard = Guard()
    guard.before("bash", {"command": "npm install"})
    assert "block" in ladder(guard)


def test_threads_lose_no_step():
    guard = Guard(Policy(max_steps=801))

    def work(worker):
        return [
            step(guard, {"path": f"{worker}/{n}"}, f"def {worker}_{n}(): ...", "read_file")
            for n in range(100)
        ]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert {verdict.action for run in pool.map(work, "abcdefgh") for verdict in run} == {"allow"}
    finally:
        sys.setswitchinterval(interval)

    assert "halt" in ladder(guard, 2)


def test_verdicts_are_logged_and_passed_to_a_callback_that_may_use_the_guard(caplog):
    caplog.set_level(logging.INFO, "unspin")
    heard = []
    guard = Guard(on_verdict=lambda verdict: heard.append((verdict.action, guard.report() is not None)))

    actions = [action for action in ladder(guard) if action != "allow"]

    assert heard == [(action, action == "halt") for action in actions]
    assert [message.split()[1] for message in caplog.messages] == actions


@pytest.mark.parametrize(("mode", "delivered"), [("warn", {"allow", "warn"}), ("log", {"allow"})])
def test_a_softer_mode_reports_the_halt_that_it_holds_back(mode, delivered, caplog):
    heard = []
    guard = Guard(Policy(mode=mode), on_verdict=heard.append)

    assert set(ladder(guard)) == delivered

    guard.raise_if_halted()
    assert "halt" in [verdict.action for verdict in heard]
    assert guard.report().command == "pytest -q"
    assert "held back by the mode" in caplog.text


def test_a_failing_callback_is_logged_and_the_verdict_stands(caplog):
    assert ladder(Guard(on_verdict=lambda verdict: 1 / 0)) == ladder(Guard())
    assert "ZeroDivisionError" in caplog.text


def test_a_fault_in_the_engine_is_logged_and_lets_the_call_through(monkeypatch, caplog):
    for name in ("before", "after", "person_prompted"):
        monkeypatch.setattr(Breaker, name, lambda *arguments, **options: 1 / 0)
    guard = Guard()

    guard.user_message("Go.")

    assert set(ladder(guard)) == {"allow"}
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(
    "settings", [{"policy": "strict"}, {"on_verdict": "log"}, {"on_verdict": asyncio.sleep}]
)
def test_a_wrong_setting_is_refused_at_once(settings):
    with pytest.raises(TypeError, match=f"{next(iter(settings))} must be"):
        Guard(**settings)


def test_no_secret_is_in_the_state_a_verdict_the_report_or_the_log(caplog):
    caplog.set_level(logging.INFO, "unspin")
    key, bearer, password, body = "sk-" + "a1B2" * 8, "t0ken" * 6, "hunter" + "2pass", "MIIE" + "vQ1x" * 15
    private_key = "-----BEGIN " + f"PRIVATE KEY-----\n{body}\n-----END " + "PRIVATE KEY-----"
    text = f"{key} Bearer {bearer} https://ada:{password}@example.com/ {private_key}"
    heard = []
    guard = Guard(on_verdict=heard.append)

    guard.user_message(text)
    ladder(guard, arguments={"command": f"deploy {text}", "env": text.encode()}, output=OSError(text))
    guard.user_message(text)
    guard.before("bash", {"command": f"retry {text}"})
    states = guard.to_json()
    ladder(guard, arguments={"body": text}, output={"error": text}, tool="post")

    shown = f"{states} {guard.to_json()} {heard} {guard.report()} {caplog.text}"
    assert [secret for secret in (key, bearer, password, body) if secret in shown] == []


def test_it_writes_no_file_and_loads_no_other_package(tmp_path, home):
    program = (
        "import sys; before = set(sys.modules); import unspin; guard = unspin.Guard()\n"
        "for _ in range(9): guard.before('bash', 'make'), guard.after('bash', 'make', OSError('no'))\n"
        "assert guard.report()\n"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)

    assert [name for name in loaded.stdout.split() if not name.startswith("_")] == ["unspin"]
    assert [*tmp_path.iterdir(), *home.iterdir()] == []


class TestWatch:
    @pytest.fixture(params=["plain", "async"])
    def watch(self, request):
        """Watches a function as a plain or an async tool, and gives a plain way to call it."""
        guard = Guard()

        def watch_async(function):
            async def bash(command):
                return function(command)

            watched = guard.watch(bash)
            assert inspect.iscoroutinefunction(watched)
            return lambda *args, **kwargs: asyncio.run(watched(*args, **kwargs))

        return guard.watch if request.param == "plain" else watch_async

    def test_a_stuck_tool_warns_refuses_and_raises_however_its_argument_is_given(self, watch):
        ran, results = [], []
        tool = watch(lambda command: ran.append(command) or FAILURE)

        with pytest.raises(Halted) as halt:
            for turn in range(40):
                results.append(tool("pytest -q") if turn % 2 else tool(command="pytest -q"))

        assert len(ran) <= 3
        assert results[0] == FAILURE
        assert results[1].startswith(f"{FAILURE}\n\n{WARNING}")
        assert results[-1].startswith(REFUSAL)
        assert halt.value.report.command == "pytest -q"

    def test_an_exception_is_raised_as_it_was_with_the_warning_as_a_note(self, watch):
        tool = watch(lambda command: {}[command])
        for _ in range(2):
            with pytest.raises(KeyError) as raised:
                tool("pytest -q")
        assert raised.value.__notes__[0].startswith(WARNING)

    def test_a_result_that_is_not_text_is_never_changed(self, watch):
        result = {"error": FAILURE}
        tool = watch(lambda command: result)
        assert tool("pytest -q") is tool("pytest -q") is result
        assert result == {"error": FAILURE}

    def test_calls_that_run_together_are_one_attempt(self):
        @Guard().watch
        async def fetch(page):
            await asyncio.sleep(0)
            return FAILURE

        async def fetch_all():
            return await asyncio.gather(*map(fetch, range(12)))

        assert asyncio.run(fetch_all()) == [FAILURE] * 12

    def test_a_loop_inside_a_watched_tool_is_halted(self):
        guard = Guard()
        bash = guard.watch(lambda command: FAILURE)

        with pytest.raises(Halted):
            guard.watch(lambda: [bash("pytest -q") for _ in range(40)])()

    def test_the_name_docstring_and_signature_stay(self):
        def search(query: str, *, limit: int = 5) -> str:
            """Finds pages."""

        watched = Guard().watch(search)

        assert (watched.__name__, watched.__doc__) == ("search", "Finds pages.")
        assert inspect.signature(watched) == inspect.signature(search)

    def test_any_callable_is_watched_and_all_its_arguments_count(self):
        guard = Guard()
        for tool in (max, partial(max, 0), lambda *numbers: max(numbers)):
            assert [guard.watch(tool)(n, 50) for n in range(3)] == [50] * 3

    def test_a_method_is_told_apart_by_its_object_which_is_never_quoted(self):
        guard = Guard()

        class Shop:
            def __init__(self, login):
                self.login = login

            @guard.watch
            def order(self, number):
                return FAILURE

        assert [Shop(login).order(1) for login in ("ada", "bob")] == [FAILURE] * 2
        with pytest.raises(Halted) as halt:
            for _ in range(40):
                Shop("opensesame").order(1)
        assert "opensesame" not in f"{halt.value.report} {guard.to_json()}"

    def test_a_generator_is_refused_since_its_result_cannot_be_seen(self):
        def lines():
            yield "one"

        with pytest.raises(TypeError, match="generator"):
            Guard().watch(lines)


class TestState:
    @given(
        st.lists(st.tuples(st.sampled_from(["pytest", "ls", "touch a"]), st.sampled_from([FAILURE, "ok"])))
    )
    def test_a_run_that_moves_at_every_step_gets_the_same_verdicts(self, steps):
        stayed, moved = Guard(), Guard()
        for command, output in steps:
            arguments = {"command": command}
            verdict = stayed.before("bash", arguments)
            assert moved.before("bash", arguments) == verdict
            moved = Guard.from_json(moved.to_json())
            if verdict.action == "allow":
                assert moved.after("bash", arguments, output) == stayed.after("bash", arguments, output)
        assert moved.report() == stayed.report()

    def test_the_policy_moves_with_it_unless_another_is_given(self):
        guard = Guard(Policy(preset="strict", ignore_tools=["wait*"]))
        step(guard)

        assert step(Guard.from_json(guard.to_json())).action == "halt"
        assert step(Guard.from_json(guard.to_json().encode(), Policy())).action == "warn"

    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            ("", "Expecting value"),
            ("[]", "did not come from"),
            ('{"version": 1}', "did not come from"),
            ('{"version": 2}', "upgrade unspin"),
            ('{"version": 1, "policy": {"presett": 1}, "run": {}}', "did you mean 'preset'"),
            ('{"version": 1, "policy": {}, "run": {}}', ""),
            ("[" * 100_000, "(recursion|overflow)"),
            (" " * 10_000_001, "never over"),
        ],
        ids=lambda text: text[:20],
    )
    def test_text_that_is_not_a_state_is_refused_with_the_cause(self, text, cause):
        with pytest.raises(ValueError, match=f"cannot restore the guard: .*{cause}"):
            Guard.from_json(text)

    @given(st.data())
    def test_damaged_state_is_refused_or_else_usable(self, data):
        guard = Guard()
        ladder(guard, data.draw(st.sampled_from([4, 10])))
        holder = state = json.loads(guard.to_json())
        while True:
            key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
            if not (isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 4))):
                break
            holder = holder[key]
        holder[key] = data.draw(st.sampled_from([None, -1, 1e99, "x", [], {}, [[1]], True]))

        try:
            restored = Guard.from_json(json.dumps(state))
        except ValueError:
            return
        str(restored.report())
        ladder(restored)
        restored.compacted()
        str(restored.report())
        assert json.loads(restored.to_json())


def test_a_loop_of_sessions_that_only_say_done_is_noted_warned_and_halted():
    guard, heard = Guard(), []
    for _ in range(5):
        heard.append(guard.user_message("Do the next task.", restarted=True).action)
        heard.append(guard.agent_message("All tasks are done.").action)
        guard = Guard.from_json(guard.to_json())
    assert heard == ["allow", "allow", "warn", "allow", "warn", "warn", "warn", "halt", "halt", "halt"]
    assert "All tasks are done." in guard.report().markdown()
    assert guard.user_message("Keep going.", auto=True).action == "halt"
    assert guard.user_message("Here is another task.").action == "allow"
    assert guard.report() is None


def test_an_agent_that_stops_stuck_is_sent_back_once():
    guard = Guard()
    for _ in range(2):
        guard.after("shell", {"command": "pytest"}, "1 failed", exit_code=1)
    assert [guard.agent_message("All tests pass.").rule for _ in range(2)] == ["stuck", None]
