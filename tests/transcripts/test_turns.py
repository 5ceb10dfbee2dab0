"""Where a turn ends, with which words and at what cost, and who spoke next."""

import json

import pytest

from tests.transcripts import writers
from tests.transcripts.writers import HEALTHY, START, TASK, claude_result, claude_session, codex_line, lines
from unspin.engine.events import AutoPrompt, PersonMessage, Step, TurnEnd


def ends(found):
    return [event for event in found.events if isinstance(event, TurnEnd)]


def prompts(found):
    return [
        (type(event), event.text) for event in found.events if isinstance(event, PersonMessage | AutoPrompt)
    ]


def claude_prompt(text, **marks):
    return lines([{"type": "user", "sessionId": "s", "message": {"content": text}, **marks}])


def test_a_result_alone_is_a_session_whose_calls_are_not_listed(read):
    found = read("a wrapper's line\n" + claude_result("All done.", turns=4))
    assert (found.format, found.skips.count) == ("claude-code-json", 0)
    assert found.events == [TurnEnd("All done.", None, 0.25, 50, 4.0, unlisted=True, calls=3)]


def test_a_stream_without_a_call_is_a_session(read):
    start = {"type": "system", "subtype": "init", "session_id": "stream-1"}
    (end,) = read(lines([start]) + claude_result("Nothing to do.")).events
    assert (end.text, end.cost, end.error, end.unlisted) == ("Nothing to do.", 0.25, False, False)


@pytest.mark.parametrize(
    ("more", "text"),
    [
        ({"result": "Credit balance is too low"}, "Credit balance is too low"),
        ({"subtype": "error_during_execution", "errors": ["No such session"]}, "No such session"),
        ({"subtype": "error_max_turns"}, "error_max_turns"),
    ],
)
def test_a_result_tells_the_hosts_error(read, more, text):
    (end,) = read(claude_result("", is_error=True, **more)).events
    assert (end.text, end.error) == (text, True)


@pytest.mark.parametrize(("tokens", "costs"), [(100, [0.75]), (50, [0.25, 0.75])])
def test_a_total_runs_on_within_a_process_but_not_across_a_resume(read, tokens, costs):
    first = claude_result("a", modelUsage={"m": {"outputTokens": 50}})
    second = claude_result("b", cost=0.75, modelUsage={"m": {"outputTokens": tokens}})
    assert [end.cost for end in ends(read(first + second))] == costs


INIT = lines([{"type": "system", "subtype": "init", "session_id": "stream-1"}])
NOTICE = lines([{"type": "system", "subtype": "task_notification", "session_id": "stream-1"}])


def reply(words):
    return lines([{"type": "assistant", "session_id": "stream-1", "message": {"content": words}}])


def process(words, tokens=None, **more):
    totals = {"modelUsage": {"m": {"outputTokens": tokens}}} if tokens else {}
    return INIT + reply(words) + claude_result(words, **totals, **more)


@pytest.mark.parametrize(
    "log",
    [
        pytest.param(process("a") + NOTICE + process("b", cost=0.75), id="told by the notice"),
        pytest.param(process("a", 50) + process("b", 100, cost=0.75), id="told by the totals"),
    ],
)
def test_a_process_that_a_background_task_wakes_has_one_end(read, log):
    (end,) = read(log).events
    assert (end.text, end.cost, end.seconds) == ("b", 0.75, 8)


@pytest.mark.parametrize(
    "log",
    [
        pytest.param(process("a") + process("b"), id="plainly"),
        pytest.param(
            process("a", 900) + NOTICE + process("b", 50), id="after a task that ended with the first"
        ),
        pytest.param(INIT + reply("a") + process("b", 50), id="after the first was killed"),
    ],
)
def test_a_process_that_resumes_an_id_is_a_session_of_its_own(read, log):
    found = read(log)
    assert ([end.text for end in found.events], [*found.runs]) == (["a", "b"], ["stream-1", "stream-1#2"])


def test_a_result_lists_the_calls_that_were_denied(read):
    calls = [("Bash", {"command": "npm test"}), ("Write", {"file_path": "src/a.py", "content": "x"})]
    calls += [("Bash", {"command": f"make\n{n}"}) for n in range(30)]
    denials = [{"tool_name": tool, "tool_input": arguments} for tool, arguments in calls]
    (end,) = read(claude_result("May I?", permission_denials=denials)).events
    assert (end.denied[:3], len(end.denied)) == (("Bash: npm test", "Write: src/a.py", "Bash: make 0"), 20)


def test_a_turn_keeps_the_price_of_its_day(read):
    noons = 1798718400, 1798804800  # on both sides of the day on which this model's price doubled
    runs = (read(claude_session("s", [], "Done.", noon, model="gemini-3.6-flash")) for noon in noons)
    before, after = (ends(found)[0].cost for found in runs)
    assert after == pytest.approx(2 * before)


def test_a_transcripts_cost_is_the_hosts_or_else_an_estimate_or_else_unknown(read):
    def priced(**more):
        found = read(claude_session("s", [], "Done.", START, **more))
        return ends(found)[0].cost, found.runs["s"].cost_is_estimate, found.runs["s"].unpriced

    assert priced(cost=0.5) == (0.5, False, set())
    assert priced() == (pytest.approx(1000 * 3e-6 + 100 * 15e-6), True, set())
    assert priced(model="home-grown") == (None, False, {"home-grown"})


def test_claude_codes_stop_hooks_and_wake_ups_are_not_the_person(read):
    found = read(
        claude_session("s", HEALTHY, "Done.", START)
        + claude_prompt("Stop hook feedback:\nGo on.", isMeta=True)
        + claude_prompt("Look again.", isMeta=True, turnOrigin="scheduled")
        + claude_prompt("Thanks.")
    )
    kinds = [PersonMessage, Step, Step, Step, TurnEnd, AutoPrompt, AutoPrompt, PersonMessage]
    assert [*map(type, found.events)] == kinds
    assert [event.scheduled for event in found.events[5:7]] == [False, True]


@pytest.mark.parametrize(("entrypoint", "speaker"), [("sdk-cli", AutoPrompt), ("cli", PersonMessage)])
def test_the_same_prompt_again_is_a_programs_only_where_nobody_attends(read, entrypoint, speaker):
    again = claude_prompt(TASK, timestamp=START + 60)
    found = read(claude_session("s", [], "Done.", START, entrypoint=entrypoint) + again)
    assert prompts(found) == [(PersonMessage, TASK), (speaker, TASK)]


def test_codex_tells_its_last_words_a_hooks_prompt_and_an_error(read):
    reply = codex_line("response_item", type="message", role="assistant", content=[{"text": "Fixed."}])
    hook = codex_line(
        "event_msg", type="item_completed", item={"type": "HookPrompt", "fragments": [{"text": "Go on."}]}
    )
    failure = codex_line("event_msg", type="task_complete", error={"message": "usage limit"})
    found = read(writers.codex(HEALTHY) + lines([reply, hook, failure]))
    assert [(end.text, end.error) for end in ends(found)] == [("Fixed.", False), ("usage limit", True)]
    assert prompts(found) == [(PersonMessage, TASK), (AutoPrompt, "Go on.")]


def test_codex_exec_tells_its_last_words_and_tokens(read):
    said = {"type": "item.completed", "item": {"type": "agent_message", "text": "Fixed."}}
    over = {"type": "turn.completed", "usage": {"input_tokens": 5, "output_tokens": 2}}
    assert ends(read(writers.codex_exec(HEALTHY) + lines([said, over]))) == [TurnEnd("Fixed.", tokens=7)]


@pytest.mark.parametrize(("pause", "speaker"), [(1, AutoPrompt), (20, PersonMessage)])
def test_gemini_marks_no_hooks_prompt_so_it_is_told_by_its_haste_and_its_words(read, pause, speaker):
    messages = [
        message
        for n in range(2)
        for message in (
            {"id": f"a{n}", "type": "gemini", "content": "Still red.", "timestamp": START + 100 * n},
            {
                "id": f"b{n}",
                "type": "user",
                "content": f"<hook_context>{n}</hook_context>\n\nGo on.",
                "timestamp": START + 100 * n + pause,
            },
        )
    ]
    found = read(writers.gemini(HEALTHY) + lines(messages))
    assert [end.text for end in ends(found)] == ["Still red."] * 2
    assert prompts(found)[1:] == [(PersonMessage, "Go on."), (speaker, "Go on.")]


def test_opencode_tells_its_own_cost_and_its_error(read):
    session = json.loads(writers.opencode_export([]))
    info = {"role": "assistant", "cost": 0.125, "tokens": {"input": 10}}
    session["messages"] += [
        {"info": info, "parts": [{"type": "text", "text": "Fixed."}]},
        session["messages"][0],
        {
            "info": {"role": "assistant", "error": {"name": "APIError", "data": {"message": "429"}}},
            "parts": [],
        },
    ]
    found = read(json.dumps(session))
    assert [(end.text, end.cost, end.error) for end in ends(found)] == [
        ("Fixed.", 0.125, False),
        ("429", None, True),
    ]
    assert not found.runs["opencode-1"].cost_is_estimate
