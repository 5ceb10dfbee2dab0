"""What Python programs call, and the saved guards that every later version must open."""

import inspect
import json
from importlib import import_module
from pathlib import Path

import pytest

from unspin import Guard, Halted

SAMPLES = Path(__file__).parent / "samples"
SETTINGS = "policy=None, *, on_verdict=None"
TEST = {"command": "pytest -q"}

METHODS = {
    "__init__": f"self, {SETTINGS}",
    "before": "self, tool, arguments=None, *, batch=None",
    "after": "self, tool, arguments, output, *, exit_code=None, error=None, batch=None",
    "user_message": "self, text, *, auto=False, restarted=False",
    "agent_message": "self, text",
    "compacted": "self",
    "report": "self",
    "raise_if_halted": "self",
    "watch": "self, function",
    "to_json": "self",
    "from_json": f"text, {SETTINGS}",
}
INTEGRATIONS = {
    "langchain": {"GuardMiddleware": SETTINGS},
    "openai_agents": {"guarded": f"agent, {SETTINGS}"},
    "claude_agent_sdk": {
        "GuardedClient": "options=None, transport=None, *, policy=None, on_verdict=None",
        "guarded_query": "*, prompt, options=None, transport=None, policy=None, on_verdict=None",
    },
}


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))[1:-1]


def test_the_guard_has_the_same_methods_as_ever():
    names = ["__init__", *(name for name in dir(Guard()) if not name.startswith("_"))]
    assert {name: parameters_of(getattr(Guard, name)) for name in names} == METHODS


@pytest.mark.parametrize("name", INTEGRATIONS)
def test_an_integration_has_the_same_names_as_ever(name):
    module = import_module(f"unspin.integrations.{name}")
    assert {name: parameters_of(getattr(module, name)) for name in module.__all__} == INTEGRATIONS[name]


def test_the_capability_has_its_own_arguments_beside_those_of_pydantic_ai():
    module = import_module("unspin.integrations.pydantic_ai")
    first, *others = parameters_of(module.GuardCapability).split(", ")
    assert (module.__all__, first, others[-1]) == (["GuardCapability"], "policy=None", "on_verdict=None")


def test_a_guard_of_version_1_goes_on_with_its_count_and_its_policy():
    guard = Guard.from_json((SAMPLES / "guard-1-stuck.json").read_bytes())

    verdicts = [guard.after("bash", TEST, "KeyError: 'region'", exit_code=1) for _ in range(2)]

    assert [verdict.action for verdict in verdicts] == ["warn", "halt"]
    assert verdicts[-1].steps == (3, 4, 5, 6, 7)


def test_a_halted_guard_of_version_1_keeps_its_report_until_the_person_speaks():
    guard = Guard.from_json((SAMPLES / "guard-1-halted.json").read_bytes())

    with pytest.raises(Halted, match="KeyError: 'region'"):
        guard.raise_if_halted()
    guard.user_message("The region is set now.")

    assert guard.before("bash", TEST).action == "allow"


def test_a_langgraph_checkpoint_keeps_the_guard_under_the_same_keys():
    from langchain_core.messages import HumanMessage

    from unspin.integrations.langchain import GuardMiddleware

    saved = {"guard": (SAMPLES / "guard-1-stuck.json").read_text(), "count": 1, "last": "first"}
    state = {"messages": [HumanMessage("Go.", id="first")], "unspin": saved}

    written = GuardMiddleware().before_model(state, None)["unspin"]

    assert {**written, "guard": saved["guard"]} == saved
    assert list(json.loads(written["guard"])) == ["version", "policy", "run"]
    assert Guard.from_json(written["guard"]).after("bash", TEST, "KeyError: 'region'").action == "warn"
