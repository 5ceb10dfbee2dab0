"""What holds in each framework that runs in this process."""

import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.integrations.drivers import (
    FAILURE,
    LangChain,
    LangGraph,
    OpenAIAgents,
    PydanticAI,
    Shell,
    replies,
    stuck,
)
from unspin import Guard, Halted, Policy
from unspin.engine.observe.own_text import REFUSAL, WARNING

pytestmark = pytest.mark.parametrize("framework", [LangChain, LangGraph, OpenAIAgents, PydanticAI])
both_ways = pytest.mark.parametrize("way", ["run", "run_async"])


@both_ways
def test_a_stuck_agent_is_warned_then_refused_then_halted(framework, way):
    shell, verdicts = Shell(), []
    driver = framework(stuck, shell, on_verdict=verdicts.append)

    with pytest.raises(Halted) as halt:
        getattr(driver, way)("Make the tests pass.")

    assert 2 <= len(shell.ran) <= 3
    assert "pytest -q" in halt.value.report.command
    assert "No module named 'yaml'" in halt.value.report.output
    first, *later = driver.read["Make the tests pass."]
    assert first == FAILURE
    warned = [text for text in later if text.startswith(FAILURE) and text.count(WARNING) == 1]
    refused = [text for text in later if text.startswith(REFUSAL)]
    assert warned and refused and warned + refused == later
    expected = ["warn"] * len(warned) + ["block"] * len(refused) + ["halt"]
    assert [verdict.action for verdict in verdicts] == expected
    assert pickle.loads(pickle.dumps(halt.value)).report == halt.value.report


@pytest.mark.slow
@both_ways
def test_a_healthy_run_of_200_calls_is_untouched(framework, way):
    commands, verdicts = [f"cat part_{number}.py" for number in range(200)], []
    shell = Shell(lambda command: f"def {command[4:-3]}(): ...")
    driver = framework(replies(*zip(commands)), shell, on_verdict=verdicts.append)

    assert getattr(driver, way)("Read the code.") == "done"

    assert shell.ran == commands
    assert driver.read["Read the code."] == [f"def part_{number}(): ..." for number in range(200)]
    assert verdicts == []


@pytest.mark.slow
@pytest.mark.parametrize("together", ["threads", "tasks"])
def test_twenty_runs_of_one_agent_at_once_do_not_mix(framework, together):
    """Each healthy run makes the failing call once: were state shared, the later ones would be refused."""
    healthy = replies(["pytest -q"], ["cat setup.py"], ["cat README.md"])
    shell = Shell(lambda command: FAILURE if command == "pytest -q" else f"text of {command}")
    driver = framework(lambda prompt, turn: (stuck if "stuck" in prompt else healthy)(prompt, turn), shell)
    prompts = [f"{kind} {name}" for name in "abcdefghij" for kind in ("stuck", "healthy")]

    async def as_tasks():
        return await asyncio.gather(*map(driver.start, prompts), return_exceptions=True)

    if together == "tasks":
        ends = asyncio.run(as_tasks())
    else:
        with ThreadPoolExecutor(20) as pool:
            ends = [run.exception() or run.result() for run in [pool.submit(driver.run, p) for p in prompts]]

    with pytest.raises(Halted):
        driver.run("stuck alone")
    for prompt, end in zip(prompts, ends, strict=True):
        if "stuck" in prompt:
            assert isinstance(end, Halted)
            assert driver.read[prompt] == driver.read["stuck alone"]
        else:
            assert end == "done"
            assert driver.read[prompt] == [FAILURE, "text of cat setup.py", "text of cat README.md"]


def test_the_same_call_six_times_in_one_reply_is_one_attempt(framework):
    shell = Shell()
    driver = framework(replies(["pytest -q"] * 6), shell)

    assert driver.run("Is it flaky?") == "done"

    assert driver.read["Is it flaky?"] == [FAILURE] * 6


def test_a_refused_call_runs_again_after_something_that_may_mend_it(framework):
    shell = Shell(lambda command: FAILURE if command == "pytest -q" else "Successfully installed pyyaml")
    driver = framework(replies(*[["pytest -q"]] * 4, ["pip install pyyaml"], ["pytest -q"]), shell)

    driver.run("Make the tests pass.")

    assert shell.ran == ["pytest -q"] * 3 + ["pip install pyyaml", "pytest -q"]


def test_the_strict_preset_halts_at_the_second_failure(framework):
    shell = Shell()
    with pytest.raises(Halted):
        framework(stuck, shell, policy=Policy(preset="strict")).run("Make the tests pass.")
    assert len(shell.ran) == 2


def test_log_mode_tells_the_callback_and_changes_nothing(framework):
    verdicts = []
    driver = framework(
        replies(*[["pytest -q"]] * 9), Shell(), policy=Policy(mode="log"), on_verdict=verdicts.append
    )

    assert driver.run("Make the tests pass.") == "done"

    assert driver.read["Make the tests pass."] == [FAILURE] * 9
    assert {"warn", "halt"} <= {verdict.action for verdict in verdicts}


def test_a_wrong_policy_is_refused_before_any_run(framework):
    with pytest.raises(TypeError, match="must be a Policy"):
        framework(stuck, Shell(), policy="strict")


def test_progress_later_in_a_reply_outweighs_the_failure_before_it(framework):
    edits = [[f"sed -i s/{n}/{n + 1}/ app.py", "pytest -q"] for n in range(5)]
    shell = Shell(lambda command: FAILURE if command == "pytest -q" else f"text of {command}")
    driver = framework(replies(*edits, ["pytest -q", "cat setup.py"]), shell)

    assert driver.run("Make the tests pass.") == "done"


def test_a_fault_in_unspin_is_logged_and_the_agent_carries_on(framework, monkeypatch, caplog):
    monkeypatch.setattr(Guard, "raise_if_halted", lambda guard: 1 / 0)
    driver = framework(replies(["pytest -q"]), Shell())

    assert driver.run("Make the tests pass.") == "done"

    assert driver.read["Make the tests pass."] == [FAILURE]
    assert "ZeroDivisionError" in caplog.text
