"""What is special to each format."""

import gzip
import json

import pytest

from tests.transcripts import writers
from tests.transcripts.writers import HEALTHY, PROJECT, START, codex_line, document, lines
from unspin.engine.events import Compaction, Disturbance, PersonMessage, Step
from unspin.scan.formats import Transcript
from unspin.transcripts.skips import Unreadable


def claude_line(kind, content, message_id=None, **marks):
    message = {"role": kind, "id": message_id, "content": content, "usage": marks.pop("usage", None)}
    return {"type": kind, "sessionId": "s", "message": message, **marks}


def claude_call(call_id, message_id, **marks):
    call = {"type": "tool_use", "id": call_id, "name": "Read", "input": {"file_path": call_id}}
    return claude_line("assistant", [call], message_id, **marks)


def claude_result(call_id, **marks):
    return claude_line("user", [{"type": "tool_result", "tool_use_id": call_id, "content": call_id}], **marks)


def test_step_log_fields_are_read_however_they_are_spelt(read):
    line = {"Tool": "bash", "Output": "x", "exit_code": "1", "error": "False", "time": "2026-09-21T14:13:20Z"}
    assert read(lines([line])).steps == [Step("bash", {}, "x", 1, False, START)]
    assert read(lines([{"tool": "a", "output": "", "time": START * 1000}])).steps[0].time == START


def test_a_step_log_without_run_names_is_named_after_its_file(read):
    assert read(lines([{"tool": "a", "output": ""}, {"run": 7, "tool": "a"}])).owners == ["saved", "7"]


def test_parallel_calls_come_in_the_order_of_the_calls_as_one_batch(read):
    got = read(
        lines([
            claude_call("a", "m1", usage={"input_tokens": 5, "output_tokens": 1}),
            claude_call("b", "m1", usage={"input_tokens": 5, "output_tokens": 9}),
            claude_result("b"),
            claude_result("a"),
            claude_call("c", "m2"),
            claude_result("c"),
            claude_call("unanswered", "m3"),
        ])
    )  # fmt: skip
    assert [(step.output, step.batch, step.tokens) for step in got.steps] == [
        ("a", 1, 14),
        ("b", 1, None),
        ("c", 2, None),
    ]


def test_lines_that_claude_code_wrote_twice_are_read_once(read):
    assert len(read(writers.claude_code(HEALTHY) * 2).steps) == 3


def test_claude_codes_own_messages_are_not_the_person(read):
    got = read(
        lines([
            claude_line("user", "Stop hook feedback", isMeta=True),
            {"type": "system", "subtype": "compact_boundary", "sessionId": "s"},
            claude_line("user", "This session is being continued", isCompactSummary=True),
            claude_line("user", "<task-notification>done"),
            claude_line("user", "<command-name>/compact</command-name>"),
            claude_line("user", [{"type": "text", "text": "[Request interrupted by user]"}]),
            {**claude_line("user", "A copy"), "type": "api-request-blob"},
            claude_line("user", "Try again."),
        ])
    )  # fmt: skip
    assert got.events == [Compaction(), Disturbance(), PersonMessage("Try again.")]


@pytest.mark.parametrize(
    ("main", "side"),
    [
        ({}, {"isSidechain": True, "agentId": "x"}),
        ({"session_id": "s"}, {"session_id": "s", "parent_tool_use_id": "x"}),
    ],
)
def test_a_sub_agent_among_its_parents_lines_is_a_run_of_its_own(read, main, side):
    calls = [claude_call("a", "m1", **main), claude_call("b", "m2", **side)]
    got = read(lines([*calls, claude_result("b", **side), claude_result("a", **main)]))
    assert sorted(zip(got.owners, (step.output for step in got.steps), strict=True)) == [
        ("s", "a"),
        ("s/x", "b"),
    ]
    assert got.runs["s/x"].parent == "s"


def codex_script(script, *between, output):
    blocks = [{"type": "input_text", "text": text} for text in output]
    return [
        codex_line("response_item", type="custom_tool_call", name="exec", call_id="c", input=script),
        *(codex_line("event_msg", type="item_completed", item=item) for item in between),
        codex_line("response_item", type="custom_tool_call_output", call_id="c", output=blocks),
    ]


def command_item(command, code=0):
    words = ["/bin/bash", "-lc", command]
    return {"type": "CommandExecution", "id": command, "command": words, "exit_code": code}


def test_the_calls_in_a_codex_script_are_the_steps_even_one_that_was_refused(read):
    script = 'await tools.exec_command({cmd: "ls"}); await tools.exec_command({"cmd": "echo \\"a\\""});'
    refusal = "Command blocked by PreToolUse hook: No."
    output = ["Script failed\n", f"Script error:\n{refusal}"]
    first, second = read(lines(codex_script(script, command_item("ls"), output=output))).steps
    assert (first.tool, first.input, first.exit_code) == ("exec_command", {"command": "ls"}, 0)
    assert (second.input, second.output, second.error) == ({"command": 'echo "a"'}, refusal, True)
    assert first.batch == second.batch


def test_a_command_that_codexs_sandbox_denied_is_a_step_although_it_has_no_item(read):
    output = ["Script completed\n", json.dumps({"exit_code": 1, "output": "Read-only file system"})]
    (step,) = read(
        lines(codex_script("text(await tools.exec_command({cmd: 'touch /a'}))", output=output))
    ).steps
    assert step[1:4] == ({"command": "touch /a"}, "Read-only file system", 1)


def test_a_codex_sub_agent_does_not_count_its_copy_of_the_parents_history(read):
    meta = codex_line(
        "session_meta", id="child", parent_thread_id="codex-1", subagent_history_start_ordinal=6
    )
    records = [meta, *map(json.loads, writers.codex(HEALTHY).splitlines())]
    got = read(lines({**record, "ordinal": n} for n, record in enumerate(records)))
    assert got.owners == ["child", "child"]
    assert got.runs["child"].parent == "codex-1"


def test_two_edits_of_one_file_in_codex_exec_are_different_calls(read):
    items = [{"id": f"item_{n}", "type": "file_change", "changes": [{"path": "a.py"}]} for n in range(2)]
    first, second = read(lines({"type": "item.completed", "item": item} for item in items)).steps
    assert first.input != second.input


def test_an_older_gemini_session_in_one_document_reads_the_same(read):
    header, *messages = map(json.loads, writers.gemini(HEALTHY).splitlines())
    assert read(document({**header, "messages": messages})).events == read(writers.gemini(HEALTHY)).events


def test_a_replaced_gemini_history_is_a_compaction_and_adds_no_steps(read):
    log = writers.gemini(HEALTHY)
    got = read(log + lines([{"$set": {"messages": list(map(json.loads, log.splitlines()[1:]))}}]))
    assert (len(got.steps), got.events[-2]) == (3, Compaction())


def test_opencodes_database_is_read_while_in_use_and_left_untouched(tmp_path, read):
    path = tmp_path / "data" / "open code?.db"
    path.parent.mkdir()
    expected = read(writers.opencode_export(HEALTHY)).events
    database = writers.opencode_database(HEALTHY, path)
    assert [event for _, event in Transcript(str(path)).events()] == expected
    database.close()
    stored = path.read_bytes()
    found = list(Transcript(str(path)).events())
    assert ([event for _, event in found], found[0][0].project) == (expected, PROJECT)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], stored)
    assert read(gzip.compress(stored)).events == expected


def test_no_other_table_of_opencodes_database_can_be_read(tmp_path):
    database = writers.opencode_database(HEALTHY, tmp_path / "db")
    database.executescript("""
        DROP TABLE session;
        CREATE VIEW session AS SELECT value id, NULL parent_id, '' directory, 0 time_created FROM credential;
    """)
    database.close()
    with pytest.raises(Unreadable, match=r"credential\.value is prohibited"):
        list(Transcript(str(tmp_path / "db")).events())


def test_a_dump_is_loaded_as_data_and_never_run(read, tmp_path):
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT x, x, x FROM n"
    got = read(
        writers.opencode_dump(HEALTHY) + f"ATTACH '{tmp_path}/made' AS m;\nINSERT INTO part {endless};\n"
    )
    assert (len(got.steps), got.skips.count) == (3, 1)
    assert not (tmp_path / "made").exists()


def test_each_conversation_in_a_file_is_a_run_with_a_name_of_its_own(read):
    messages = json.loads(writers.openai_messages(HEALTHY[:1]))
    records = [{"id": "a", "messages": messages}, {"id": "a", "messages": messages}, messages, messages]
    assert read(lines(records)).owners == ["a", "a#2", "saved", "saved#2"]


def test_one_message_a_line_is_one_run(read):
    got = read(lines(json.loads(writers.anthropic_messages(HEALTHY))["messages"]))
    assert (got.format, got.owners) == ("anthropic-messages", ["saved"] * 3)


def test_items_of_the_responses_api_and_legacy_function_calls_are_steps(read):
    messages = [
        {"type": "function_call", "call_id": "1", "name": "find", "arguments": '{"q": 1}'},
        {"type": "function_call_output", "call_id": "1", "output": "none"},
        {"role": "assistant", "function_call": {"name": "find", "arguments": "{cut"}},
        {"role": "function", "name": "find", "content": "bad"},
    ]
    assert [step[:3] for step in read(document(messages)).steps] == [
        ("find", {"q": 1}, "none"),
        ("find", "{cut", "bad"),
    ]


@pytest.mark.parametrize(
    ("write", "role"),
    [
        (writers.openai_messages, "assistant"),
        (writers.opencode_export, "assistant"),
        (writers.atif, "agent"),
        (writers.openhands, "agent"),
    ],
)
def test_a_role_may_be_in_any_letter_case_and_an_unknown_one_is_named(read, write, role):
    log = write(HEALTHY)
    assert read(log.replace(f': "{role}"', f': " {role.title()}"')).events == read(log).events
    assert "unknown role 'robot'" in read(log.replace(f': "{role}"', ': "robot"')).skips.named[0].cause


def test_a_bad_entry_costs_a_document_only_that_entry(read):
    trajectory = json.loads(writers.swe_agent(HEALTHY))
    trajectory["trajectory"].insert(1, {})
    got = read(document(trajectory))
    assert (len(got.steps), got.skips.named) == (3, [(1, "entry 2: 'action' is missing")])


def test_atif_keeps_sub_agents_apart_and_skips_copied_context(read):
    parent, child = json.loads(writers.atif(HEALTHY)), json.loads(writers.atif(HEALTHY[:1]))
    parent["steps"][1]["is_copied_context"] = True
    got = read(document({**parent, "subagent_trajectories": [{**child, "trajectory_id": "child"}]}))
    assert (got.owners, got.runs["child"].parent) == (["atif-1", "atif-1", "child"], "atif-1")


def test_several_atif_calls_with_one_screen_are_one_step(read):
    trajectory = json.loads(writers.atif(HEALTHY[:1]))
    trajectory["steps"][1]["tool_calls"] *= 2
    trajectory["steps"][1]["observation"] = {"results": [{"content": "screen"}]}
    (step,) = read(document(trajectory)).steps
    assert (len(step.input["calls"]), step.output) == (2, "screen")


def test_a_mini_swe_agent_reply_with_two_commands_runs_neither(read):
    trajectory = json.loads(writers.mini_swe_agent_1(HEALTHY))
    trajectory["messages"][1]["content"] *= 2
    assert len(read(document(trajectory)).steps) == 2


def test_a_command_that_openhands_left_running_has_no_exit_code(read):
    assert read(writers.openhands([("npm start", "listening", -1)])).steps[0].exit_code is None
