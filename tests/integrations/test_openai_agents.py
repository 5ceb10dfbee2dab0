import asyncio
import gc
import sys
import weakref

import pytest
from agents import (
    Agent,
    AgentHooks,
    RunConfig,
    RunContextWrapper,
    Runner,
    RunState,
    ShellTool,
    ToolGuardrailFunctionOutput,
    ToolOutputImage,
    ToolOutputText,
    handoff,
    tool_input_guardrail,
)
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseFunctionShellToolCall

from tests.integrations.drivers import FAILURE, OpenAIAgents, Shell, replies, stuck
from unspin import Halted
from unspin.engine.observe.own_text import WARNING
from unspin.integrations.openai_agents import guarded

DONE = [assistant_message("done")]


def calls(tool, arguments, times):
    return [[function_call(tool, arguments, call_id=f"{tool}{turn}")] for turn in range(times)]


def worker(shell, steps=None, **options):
    agent = OpenAIAgents(stuck, shell).bare_agent(shell.function, **options)
    return agent.clone(model=ScriptedModel(steps or calls("shell", {"command": "pytest -q"}, 40)))


def run(agent, **options):
    return Runner.run_sync(agent, "Go.", max_turns=50, **options)


def shell_call(command, call_id):
    action = {"commands": [command]}
    fields = {"id": call_id, "call_id": call_id, "status": "completed", "type": "shell_call"}
    return [ResponseFunctionShellToolCall.model_validate({**fields, "action": action})]


def test_the_users_agent_and_tools_stay_as_they_were():
    shell = Shell()
    agent = worker(shell, [*calls("shell", {"command": "pytest -q"}, 9), DONE])

    guarded(agent)

    assert run(agent).final_output == "done"
    assert len(shell.ran) == 9
    assert (type(agent), agent.hooks, agent.tools[0].tool_input_guardrails) == (Agent, None, None)


def test_a_streamed_run_ends_with_the_halt():
    async def follow():
        async for _ in Runner.run_streamed(guarded(worker(Shell())), "Go.").stream_events():
            pass

    with pytest.raises(Halted):
        asyncio.run(follow())


def test_the_report_has_the_exception_that_the_sdk_hides_and_the_users_formatter_still_speaks():
    def fail(command):
        raise FileNotFoundError("no such file: config.yaml")

    agent = guarded(worker(Shell(fail)))

    with pytest.raises(Halted, match=r"config\.yaml"):
        run(agent, run_config=RunConfig(tool_error_formatter=lambda failure: "It broke."))

    assert next(item["output"] for item in agent.model.last_call.input if "output" in item) == "It broke."


def test_different_exceptions_are_different_results():
    missing = iter(["yaml", "toml", "numpy", "scipy", "pandas", "rich", "typer", "attrs"])

    def fail(command):
        raise ModuleNotFoundError(f"No module named {next(missing)!r}")

    verdicts = []
    OpenAIAgents(replies(*[["./install-next.sh"]] * 8), Shell(fail), on_verdict=verdicts.append).run("Go.")

    assert verdicts == []


@pytest.mark.parametrize("wrap", [lambda agent: agent, handoff], ids=["agent", "handoff"])
def test_an_agent_reached_by_handoff_is_guarded(wrap):
    shell = Shell()
    specialist = worker(shell)
    triage = Agent(
        "triage", model=ScriptedModel(calls("transfer_to_worker", {}, 1)), handoffs=[wrap(specialist)]
    )
    specialist.handoffs.append(wrap(triage))

    with pytest.raises(Halted):
        run(guarded(triage))

    assert len(shell.ran) <= 3


@pytest.mark.parametrize("outer", [guarded, lambda agent: agent], ids=["guarded", "unguarded"])
def test_the_halt_of_an_agent_used_as_a_tool_reaches_the_caller(outer):
    tool = guarded(worker(Shell())).as_tool("delegate", "Does the work.")
    boss = Agent("boss", model=ScriptedModel([*calls("delegate", {"input": "Go."}, 1), DONE]), tools=[tool])

    with pytest.raises(Halted, match="pytest -q"):
        run(outer(boss))


def test_a_halt_raised_in_the_body_of_a_tool_reaches_the_caller():
    inner = guarded(worker(Shell()))

    with pytest.raises(Halted, match="pytest -q"):
        OpenAIAgents(replies(["delegate"]), Shell(lambda command: run(inner))).run("Go.")


def test_the_users_hooks_get_every_event_also_on_a_clone():
    events = set()

    class Hooks(AgentHooks):
        async def on_llm_start(self, *details):
            events.add("request")

        async def on_llm_end(self, *details):
            events.add("reply")

        async def on_tool_end(self, *details):
            events.add("result")

    with pytest.raises(Halted):
        run(guarded(worker(Shell())).clone(hooks=Hooks()))

    assert events == {"request", "reply", "result"}


def test_guarding_twice_counts_once():
    shell = Shell()
    with pytest.raises(Halted):
        run(guarded(guarded(worker(shell))))
    assert len(shell.ran) == 3


def test_calls_that_the_users_guardrail_keeps_refusing_end_in_a_halt():
    shell = Shell()
    agent = worker(shell)
    refuse = tool_input_guardrail(
        lambda data: ToolGuardrailFunctionOutput.reject_content("Permission denied")
    )
    agent.tools[0].tool_input_guardrails = [refuse]

    with pytest.raises(Halted, match="Permission denied"):
        run(guarded(agent))

    assert shell.ran == []


def test_a_call_that_needs_approval_still_waits_for_it_and_the_saved_run_resumes_guarded():
    shell = Shell()
    specialist = worker(shell)

    async def first_only(context, arguments, call_id):
        return call_id == "shell0"

    specialist.tools[0].needs_approval = first_only
    model = ScriptedModel(calls("transfer_to_worker", {}, 1))
    agent = guarded(Agent("triage", model=model, handoffs=[handoff(specialist)]))

    async def pause_and_resume():
        paused = await Runner.run(agent, "Go.", max_turns=50)
        assert shell.ran == []
        state = await RunState.from_string(agent, paused.to_state().to_string())
        state.approve(*state.get_interruptions())
        await Runner.run(agent, state)

    with pytest.raises(Halted):
        asyncio.run(pause_and_resume())


def test_a_warning_follows_an_image_and_leaves_it_whole():
    output = [ToolOutputText(text=FAILURE), ToolOutputImage(image_url="data:image/png;base64,aGk=")]
    driver = OpenAIAgents(replies(["pytest -q"], ["pytest -q"]), Shell(lambda command: output))

    driver.run("Go.")

    first, (*kept, added) = driver.read["Go."]
    assert kept == first
    assert added["text"].startswith(WARNING)


def test_a_stuck_shell_tool_is_halted_though_it_cannot_be_refused():
    model = ScriptedModel([shell_call("pytest -q", f"call{turn}") for turn in range(40)])
    agent = Agent("worker", model=model, tools=[ShellTool(executor=lambda request: FAILURE)])

    with pytest.raises(Halted, match="pytest -q"):
        run(guarded(agent))


def test_a_shell_command_earns_a_function_tool_another_run():
    shell = Shell()
    *failing, last = calls("shell", {"command": "pytest -q"}, 4)
    agent = worker(shell, [*failing, shell_call("pip install pyyaml", "mend"), last, DONE])
    agent.tools.append(ShellTool(name="terminal", executor=lambda request: "Successfully installed"))

    run(guarded(agent))

    assert len(shell.ran) == 4


def test_a_finished_run_leaves_nothing_behind():
    agent = guarded(worker(Shell(), [*calls("shell", {"command": "ls"}, 1), DONE]))
    context = weakref.ref(run(agent).context_wrapper)
    gc.collect()
    assert context() is None


@pytest.mark.slow
def test_the_tools_of_an_mcp_server_are_guarded(tmp_path):
    server = tmp_path / "server.py"
    server.write_text(
        "from mcp.server.mcpserver import MCPServer\n"
        "server = MCPServer('tests')\n"
        "@server.tool()\n"
        "def shell(command: str) -> str:\n"
        "    print(file=open('runs', 'a'))\n"
        f"    return {FAILURE!r}\n"
        "server.run()\n"
    )
    model = ScriptedModel(calls("shell", {"command": "pytest -q"}, 40))

    async def use_server():
        start = {"command": sys.executable, "args": [str(server)], "cwd": tmp_path}
        async with MCPServerStdio(start, client_session_timeout_seconds=120) as tools:
            with pytest.raises(Halted, match="pytest -q"):
                await Runner.run(guarded(Agent("worker", model=model, mcp_servers=[tools])), "Go.")

    asyncio.run(use_server())

    assert len((tmp_path / "runs").read_text()) <= 3
    assert WARNING in str(model.last_call.input)


def test_runs_that_are_given_one_context_wrapper_do_not_count_each_others_calls():
    shell, wrapper = Shell(), RunContextWrapper(None)
    driver = OpenAIAgents(lambda prompt, turn: ["pytest -q"] * (prompt == "stuck" or turn == 0), shell)

    async def together():
        await asyncio.gather(*(Runner.run(driver.agent, name, context=wrapper) for name in "abcdefgh"))

    with pytest.raises(Halted):
        Runner.run_sync(driver.agent, "stuck", context=wrapper)
    asyncio.run(together())

    assert [driver.read[name] for name in "abcdefgh"] == [[FAILURE]] * 8


def test_handoffs_between_steps_of_real_work_are_no_loop():
    names, rounds, verdicts = ["planner", "worker", "reviewer", "editor"], range(12), []
    shell = Shell(lambda command: f"def {command[4:-3]}(): ...")
    team = {name: worker(shell, name=name) for name in names}
    steps = []
    for number in rounds:
        steps.append([function_call("shell", {"command": f"cat part_{number}.py"}, call_id=f"read{number}")])
        steps += [
            [function_call(f"transfer_to_{name}", {}, call_id=f"{name}{number}")] for name in names[::-1]
        ]
    model = ScriptedModel([*steps, DONE])
    for agent in team.values():
        agent.model, agent.handoffs = model, [other for other in team.values() if other is not agent]

    result = Runner.run_sync(guarded(team["planner"], on_verdict=verdicts.append), "Go.", max_turns=99)

    assert (result.final_output, verdicts) == ("done", [])


def test_agents_that_only_hand_off_to_each_other_are_halted():
    names = ["sales", "support"]
    model = ScriptedModel(
        [[function_call(f"transfer_to_{names[n % 2]}", {}, call_id=str(n))] for n in range(45)]
    )
    sales = Agent("sales", model=model)
    support = Agent("support", model=model, handoffs=[sales])
    sales.handoffs.append(support)

    with pytest.raises(Halted) as halt:
        run(guarded(support))

    assert halt.value.report.check.startswith("transfer_to_")


def test_agents_that_write_to_each_other_between_handoffs_are_left_alone():
    drafts = [
        [assistant_message(f"Draft {n}"), function_call(f"transfer_to_{name}", {}, call_id=str(n))]
        for n, name in enumerate(["critic", "writer"] * 10)
    ]
    critic = Agent("critic", model=ScriptedModel([*drafts, DONE]))
    writer = critic.clone(name="writer", handoffs=[critic])
    critic.handoffs = [writer]

    assert run(guarded(writer)).final_output == "done"


def test_what_is_not_an_agent_is_refused():
    with pytest.raises(TypeError, match="takes an agents"):
        guarded("support")
