import asyncio
import json
import subprocess
import sys

import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
    ToolRetryMiddleware,
)
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, RetryPolicy

from tests.conftest import ROOT
from tests.integrations.drivers import FAILURE, LangChain, LangGraph, Shell, replies, stuck
from unspin import Halted
from unspin.engine.observe.own_text import WARNING

THREAD = {"configurable": {"thread_id": "one"}}

WORKER = """
import json, sys
from langgraph.checkpoint.sqlite import SqliteSaver
from tests.integrations import drivers
from unspin import Halted

framework, database, stage = sys.argv[1:]
thread, shell, halt = {"configurable": {"thread_id": "one"}}, drivers.Shell(), None
with SqliteSaver.from_conn_string(database) as saver:
    agent = getattr(drivers, framework)(drivers.stuck, shell, checkpointer=saver).agent
    try:
        if stage == "start":
            agent.invoke({"messages": [("user", "Make the tests pass.")]}, thread, interrupt_after=["tools"])
            agent.invoke(None, thread, interrupt_after=["tools"])
        else:
            agent.invoke(None, thread)
    except Halted as error:
        halt = [attempt.number for attempt in error.report.tries]
print(json.dumps({"ran": len(shell.ran), "halt": halt}))
"""


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["LangChain", "LangGraph"])
def test_a_run_resumed_in_another_process_keeps_its_count(framework, tmp_path):
    def worker(stage):
        command = [sys.executable, "-c", WORKER, framework, tmp_path / "checkpoints.sqlite", stage]
        return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)

    assert worker("start") == {"ran": 2, "halt": None}
    resumed = worker("resume")

    assert resumed["ran"] <= 1
    assert resumed["halt"][:2] == [1, 2]


@pytest.mark.parametrize("framework", [LangChain, LangGraph])
def test_a_halted_thread_stays_halted_until_the_person_speaks(framework):
    shell = Shell()
    once = replies(["pytest -q"])
    script = lambda prompt, turn: (once if "Fixed" in prompt else stuck)(prompt, turn)  # noqa: E731
    driver = framework(script, shell, checkpointer=InMemorySaver())
    with pytest.raises(Halted):
        driver.run("Make the tests pass.", THREAD)
    ran = len(shell.ran)

    with pytest.raises(Halted):
        driver.agent.invoke(None, THREAD)
    assert len(shell.ran) == ran

    assert driver.run("Fixed, try again.", THREAD) == "done"
    assert len(shell.ran) == ran + 1


def test_a_halt_leaves_a_history_in_which_every_call_has_its_answer():
    driver = LangChain(stuck, Shell(), checkpointer=InMemorySaver())
    with pytest.raises(Halted):
        driver.run("Make the tests pass.", THREAD)

    messages = driver.agent.get_state(THREAD).values["messages"]

    assert [call["id"] for message in messages if message.type == "ai" for call in message.tool_calls] == [
        message.tool_call_id for message in messages if message.type == "tool"
    ]
    assert any(WARNING in message.content for message in messages)


def test_the_guards_state_stays_out_of_the_result():
    agent = LangChain(replies(["ls"]), Shell()).agent
    assert list(agent.invoke({"messages": [("user", "Look.")]})) == ["messages"]


def test_errors_that_retry_middleware_turns_into_messages_are_counted_once_and_end_in_a_halt():
    def fail(command):
        raise FileNotFoundError("no such file: config.yaml")

    shell = Shell(fail)
    retries = [ToolRetryMiddleware(max_retries=1, initial_delay=0), ModelRetryMiddleware(initial_delay=0)]
    driver = LangChain(stuck, shell, first=retries)

    with pytest.raises(Halted, match=r"config\.yaml"):
        driver.run("Make the tests pass.")

    assert len(shell.ran) == 3 * 2
    assert WARNING in driver.read["Make the tests pass."][1]


@pytest.mark.parametrize("way", ["run", "run_async"])
def test_the_halt_of_an_agent_inside_a_tool_reaches_the_caller_past_retries_and_parallel_calls(way):
    inner_shell = Shell()
    inner = LangChain(stuck, inner_shell)
    shell = Shell(lambda command: inner.run(command) if command == "delegate" else "fine")
    outer = LangChain(replies(["ls", "delegate", "pwd"]), shell, first=[ToolRetryMiddleware(initial_delay=0)])

    with pytest.raises(Halted):
        getattr(outer, way)("Make the tests pass.")

    assert len(inner_shell.ran) <= 3


def test_a_stream_ends_with_the_halt():
    async def follow():
        async for _ in LangChain(stuck, Shell()).agent.astream({"messages": [("user", "Go.")]}):
            pass

    with pytest.raises(Halted):
        asyncio.run(follow())


@pytest.mark.parametrize("framework", [LangChain, LangGraph])
def test_a_warning_follows_content_blocks_and_leaves_them_whole(framework):
    blocks = [
        {"type": "text", "text": FAILURE},
        {"type": "image", "base64": "aGk=", "mime_type": "image/png"},
    ]
    driver = framework(replies(["pytest -q"], ["pytest -q"]), Shell(lambda command: blocks))

    driver.run("Go.")

    *kept, added = driver.read["Go."][1]
    assert kept == blocks
    assert added["text"].startswith(WARNING)


def test_screenshots_that_differ_are_new_results():
    pictures = iter("abcdefghijkl")
    shell = Shell(
        lambda command: [{"type": "image", "base64": next(pictures) * 4000, "mime_type": "image/png"}]
    )
    verdicts = []

    LangChain(replies(*[["scroll down"]] * 12), shell, on_verdict=verdicts.append).run("Read the page.")

    assert (len(shell.ran), verdicts) == (12, [])


def test_a_call_that_a_person_has_edited_is_judged_as_edited():
    shell = Shell()
    review = HumanInTheLoopMiddleware({"shell": True})
    driver = LangChain(replies(*[["pytest -q"]] * 4), shell, first=[review], checkpointer=InMemorySaver())
    edit = {"type": "edit", "edited_action": {"name": "shell", "args": {"command": "pip install pyyaml"}}}

    driver.run("Go.", THREAD)
    assert shell.ran == []
    for decision in [{"type": "approve"}] * 3 + [edit]:
        driver.agent.invoke(Command(resume={"decisions": [decision]}), THREAD)

    assert shell.ran == ["pytest -q"] * 3 + ["pip install pyyaml"]


def test_a_summary_of_the_history_is_not_taken_for_the_person():
    summaries = SummarizationMiddleware(
        FakeListChatModel(responses=["Tests fail."]), trigger=("messages", 7), keep=("messages", 2)
    )
    shell = Shell()
    driver = LangChain(lambda prompt, turn: ["pytest -q"] * (len(shell.ran) < 40), shell, first=[summaries])

    with pytest.raises(Halted):
        driver.run("Make the tests pass.")


def test_damaged_state_in_a_checkpoint_is_logged_and_the_run_goes_on(caplog):
    driver = LangChain(replies(["ls"]), Shell(), checkpointer=InMemorySaver())
    driver.run("Look.", THREAD)
    driver.agent.update_state(THREAD, {"unspin": {"guard": '{"version": 99}', "count": 0, "last": None}})

    assert driver.run("Look again.", THREAD) == "done"

    assert "a newer unspin wrote this state" in caplog.text


@pytest.mark.parametrize("framework", [LangChain, LangGraph])
def test_a_loop_that_an_unguarded_run_got_out_of_does_not_halt_it_later(framework):
    history = [HumanMessage("Go.")]
    for turn, command in enumerate(["pytest -q"] * 9 + ["cat setup.py"]):
        call = {"name": "shell", "args": {"command": command}, "id": str(turn)}
        result = FAILURE if turn < 9 else "import yaml"
        history += [AIMessage("", tool_calls=[call]), ToolMessage(result, tool_call_id=str(turn))]
    shell = Shell(lambda command: "Successfully installed pyyaml")

    framework(replies(*[[]] * 10, ["pip install pyyaml"]), shell).agent.invoke({"messages": history})

    assert shell.ran == ["pip install pyyaml"]


@pytest.mark.parametrize("framework", [LangChain, LangGraph])
def test_the_halt_of_a_subgraph_reaches_the_caller_past_a_retry_policy_and_a_parallel_node(framework):
    shell = Shell()
    graph = StateGraph(MessagesState)
    retries = RetryPolicy(initial_interval=0, retry_on=Exception)
    graph.add_node("worker", framework(stuck, shell).agent, retry_policy=retries)
    graph.add_node("other", lambda state: {})
    graph.add_edge(START, "worker").add_edge(START, "other")

    with pytest.raises(Halted):
        graph.compile().invoke({"messages": [("user", "Go.")]})

    assert len(shell.ran) <= 3
