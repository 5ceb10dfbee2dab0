import asyncio
from dataclasses import dataclass

import pytest
from pydantic_ai import (
    Agent,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    Tool,
    ToolReturn,
    capture_run_messages,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    NativeToolCallPart,
    NativeToolReturnPart,
    ToolCallPart,
)
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from tests.integrations.drivers import FAILURE, PydanticAI, Shell, replies, stuck
from unspin import Halted
from unspin.engine.observe.own_text import WARNING
from unspin.integrations.pydantic_ai import GuardCapability


@dataclass
class Forgiving(AbstractCapability):
    async def on_tool_execute_error(self, ctx, *, error, **details):
        return f"Error: {error}"


def raising(error):
    def fail(command):
        raise error

    return Shell(fail)


@pytest.mark.parametrize(
    ("error", "outcome"), [(ToolFailed, "failed"), (ModelRetry, "retried"), (RuntimeError, "success")]
)
def test_an_error_that_goes_to_the_model_carries_the_warning_and_keeps_its_kind(error, outcome):
    shell = raising(error(FAILURE))
    driver = PydanticAI(stuck, shell, first=[Forgiving()], retries=50)

    with pytest.raises(Halted, match="pytest -q"):
        driver.run("Go.")

    assert len(shell.ran) <= 3
    warned = [part for part in driver.parts if WARNING in str(getattr(part, "content", ""))]
    assert warned
    assert all(part.outcome == outcome and FAILURE in part.content for part in warned)


def test_an_unhandled_exception_reaches_the_caller_unchanged():
    with pytest.raises(ZeroDivisionError):
        PydanticAI(stuck, raising(ZeroDivisionError())).run("Go.")


def test_wrong_arguments_again_and_again_are_warned_about_and_halted():
    model = FunctionModel(lambda messages, info: ModelResponse([ToolCallPart("shell", {"cmd": "ls"})]))
    agent = Agent(model, tools=[Shell().function], capabilities=[GuardCapability()], retries=40)

    with capture_run_messages() as messages, pytest.raises(Halted):
        agent.run_sync("Go.")

    assert WARNING in str(messages)


@pytest.mark.parametrize("wrap", [dict, lambda value: ToolReturn(value, content="See above.")])
def test_a_structured_result_stays_whole_and_the_warning_follows_it(wrap):
    value = {"error": FAILURE}
    driver = PydanticAI(replies(["pytest -q"], ["pytest -q"]), Shell(lambda command: wrap(value)))

    driver.run("Go.")

    assert driver.read["Go."] == [value, value]
    assert WARNING in str(driver.parts[-1].content)


def test_a_halt_leaves_a_history_from_which_the_person_can_go_on():
    shell = Shell()
    driver = PydanticAI(stuck, shell)
    with capture_run_messages() as history, pytest.raises(Halted):
        driver.run("Go.")
    ran, script = len(shell.ran), iter([["pytest -q"], []])
    driver.script = lambda prompt, turn: next(script)

    assert driver.agent.run_sync("Fixed, try again.", message_history=history).output == "done"

    assert len(shell.ran) == ran + 1


def test_a_streamed_run_ends_with_the_halt():
    async def stream(messages, info):
        yield {0: DeltaToolCall("shell", '{"command": "pytest -q"}')}

    async def follow():
        model = FunctionModel(stream_function=stream)
        async with Agent(model, tools=[Shell().function], capabilities=[GuardCapability()]).run_stream("Go."):
            pass

    with pytest.raises(Halted):
        asyncio.run(follow())


def test_a_call_that_needs_approval_still_waits_for_it():
    shell = Shell()
    model = FunctionModel(lambda messages, info: ModelResponse([ToolCallPart("shell", {"command": "rm x"})]))
    tools = [Tool(shell.function, requires_approval=True)]
    agent = Agent(
        model, tools=tools, capabilities=[GuardCapability()], output_type=[str, DeferredToolRequests]
    )

    assert len(agent.run_sync("Go.").output.approvals) == 1
    assert shell.ran == []


def test_a_tool_that_the_provider_ran_earns_a_call_another_run():
    shell = Shell()
    driver = PydanticAI(replies(*[["pytest -q"]] * 4), shell)

    async def mend_before_the_last(messages, info):
        response = await driver.reply(messages, info)
        if len(shell.ran) == 3 and response.tool_calls:
            mend = NativeToolCallPart("code_execution", {"code": "install('pyyaml')"}, "mend")
            response.parts = [
                mend,
                NativeToolReturnPart("code_execution", "installed", "mend"),
                *response.parts,
            ]
        return response

    driver.agent.run_sync("Go.", model=FunctionModel(mend_before_the_last))

    assert len(shell.ran) == 4


def run_with_deferred_calls(driver, answer):
    """As a worker would: each deferred call ends a run, and the next starts from the stored history."""
    options = {"output_type": [str, DeferredToolRequests]}
    result = driver.agent.run_sync("Go.", **options)
    while result.output != "done":
        history = ModelMessagesTypeAdapter.validate_json(result.all_messages_json())
        answers = DeferredToolResults(calls={call.tool_call_id: answer for call in result.output.calls})
        result = driver.agent.run_sync(message_history=history, deferred_tool_results=answers, **options)
    return result


def test_a_run_that_is_resumed_from_its_history_keeps_its_count():
    shell, verdicts = raising(CallDeferred()), []
    driver = PydanticAI(stuck, shell, on_verdict=verdicts.append)

    with pytest.raises(Halted, match="yaml"):
        run_with_deferred_calls(driver, FAILURE)

    assert len(shell.ran) == 3
    assert [verdict.action for verdict in verdicts] == ["warn", "warn", "block", "block", "halt"]


def test_the_model_reads_the_warning_about_a_deferred_call():
    driver = PydanticAI(replies(["pytest -q"], ["pytest -q"]), raising(CallDeferred()))

    run_with_deferred_calls(driver, FAILURE)

    assert driver.read["Go."] == [FAILURE, FAILURE]
    assert driver.parts[-1].content.startswith(WARNING)


def test_a_deferred_call_earns_a_refused_call_another_run():
    def answer(command):
        if command != "pytest -q":
            raise CallDeferred
        return FAILURE

    shell = Shell(answer)
    driver = PydanticAI(replies(*[["pytest -q"]] * 4, ["pip install pyyaml"], ["pytest -q"]), shell)

    run_with_deferred_calls(driver, "Successfully installed pyyaml")

    assert shell.ran == ["pytest -q"] * 3 + ["pip install pyyaml", "pytest -q"]


def test_a_tool_that_does_not_exist_is_warned_about_and_halted():
    requests = []

    def reply(messages, info):
        requests.append(str(messages))
        return ModelResponse([ToolCallPart("deploy", {})])

    agent = Agent(
        FunctionModel(reply), tools=[Shell().function], capabilities=[GuardCapability()], retries=40
    )

    with pytest.raises(Halted, match="Unknown tool"):
        agent.run_sync("Go.")

    assert WARNING in requests[-1]
