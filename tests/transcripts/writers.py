"""One story, written as each agent would have logged it.

A story is a list of shell calls: (command, output, exit code). Each is a model reply of its own.
"""

import json
import shlex
import sqlite3

TASK = "Make the tests pass."
PROJECT = "/home/user/shop"
START = 1_790_000_000
TOKENS = 120
FAILURE = ("pytest -q", "FAILED test_cart.py::test_total - assert 3 == 4\n1 failed", 1)
STUCK = [("ls", "cart.py", 0), *[FAILURE] * 12]
HEALTHY = [FAILURE, ("sed -i s/3/4/ cart.py", "", 0), ("pytest -q", "1 passed", 0)]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def document(value):
    return json.dumps(value, indent=1)


def step_log(story, run="r1", start=START):
    steps = [
        {"tool": "bash", "input": {"command": command}, "output": output, "exit_code": code}
        | {"time": start + 10 * n, "tokens": TOKENS}
        for n, (command, output, code) in enumerate(story, 1)
    ]
    return lines({"run": run, **line} for line in [{"user": TASK}, *steps])


def _anthropic_turns(story):
    yield {"role": "user", "content": TASK}
    for n, (command, output, code) in enumerate(story):
        call = {"type": "tool_use", "id": f"t{n}", "name": "Bash", "input": {"command": command}}
        usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 20}
        yield {"role": "assistant", "id": f"m{n}", "content": [call], "usage": usage}
        text = f"Exit code {code}\n{output}" if code else output
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": text, "is_error": bool(code)}
        yield {"role": "user", "content": [result]}


def claude_code(story, **marks):
    marks = {"sessionId": "claude-1", "cwd": PROJECT, **marks}
    return lines(
        {"type": turn["role"], "uuid": f"u{n}", "message": turn, "timestamp": START + 5 * n, **marks}
        for n, turn in enumerate(_anthropic_turns(story))
    )


def claude_stream(story):
    turns = [{"type": turn["role"], "message": turn} for turn in _anthropic_turns(story)]
    start = {"type": "system", "subtype": "init", "cwd": PROJECT}
    return lines({**record, "session_id": "stream-1"} for record in [start, *turns])


def claude_session(name, story, words, start, prompt=TASK, model="claude-sonnet-4-5", cost=None, **marks):
    """The transcript of one `claude -p`, which lasts 10 seconds a call and 5 more."""
    last = {"role": "assistant", "id": "end", "content": [{"type": "text", "text": words}]}
    last["usage"] = {"input_tokens": 1000, "output_tokens": 100}
    turns = [{"role": "user", "content": prompt}, *list(_anthropic_turns(story))[1:], last]
    marks = {"sessionId": name, "cwd": PROJECT, "entrypoint": "sdk-cli", **marks}
    records = [
        {"type": turn["role"], "message": {**turn, "model": model}, "timestamp": start + 5 * n, **marks}
        for n, turn in enumerate(turns)
    ]
    total = {"type": "cost-state", "sessionId": name, "totalCostUSD": cost}
    return lines([*records, total] if cost else records)


def claude_result(words, name="stream-1", cost=0.25, turns=1, **more):
    """What `claude -p --output-format json` prints, and what ends its stream."""
    result = {"type": "result", "subtype": "success", "is_error": False, "result": words, "session_id": name}
    figures = {
        "total_cost_usd": cost,
        "num_turns": turns,
        "duration_ms": 4000,
        "usage": {"output_tokens": 50},
    }
    return lines([result | figures | more])


def qwen(story):
    records = [{"type": "user", "provenance": "real_user", "message": {"parts": [{"text": TASK}]}}]
    for n, (command, output, code) in enumerate(story):
        call = {"id": n, "name": "run_shell_command", "args": {"command": command}}
        response = {"error" if code else "output": f"Command: {command}\nOutput: {output}\nExit Code: {code}"}
        records += [
            {"type": "assistant", "message": {"parts": [{"functionCall": call}]}}
            | {"usageMetadata": {"totalTokenCount": TOKENS}},
            {
                "type": "tool_result",
                "message": {"parts": [{"functionResponse": {"id": n, "response": response}}]},
            }
            | {"toolCallResult": {"resultDisplay": {"exitCode": code}}},
        ]
    return lines({**record, "sessionId": "qwen-1", "cwd": PROJECT} for record in records)


def anthropic_messages(story):
    return document({"messages": list(_anthropic_turns(story))})


def openai_messages(story):
    messages = [{"role": "system", "content": "You fix code."}, {"role": "user", "content": TASK}]
    for n, (command, output, _) in enumerate(story):
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [{"id": f"c{n}", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{n}", "content": output},
        ]
    return document(messages)


def codex_line(kind, /, **payload):
    return {"timestamp": "2026-09-21T14:13:20Z", "type": kind, "payload": payload}


def codex(story):
    records = [
        codex_line("session_meta", id="codex-1", cwd=PROJECT),
        codex_line("event_msg", type="user_message", message=TASK),
    ]
    for n, (command, output, code) in enumerate(story):
        arguments = json.dumps({"cmd": command})
        text = f"Chunk ID: {n}a\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        records += [
            codex_line(
                "response_item", type="function_call", name="exec_command", arguments=arguments, call_id=n
            ),
            codex_line("token_usage_record", usage={"input_tokens": 100, "output_tokens": 20}),
            codex_line("response_item", type="function_call_output", call_id=n, output=text),
        ]
    return lines(records)


def codex_exec(story):
    items = [
        {"type": "command_execution", "command": shlex.join(["/bin/bash", "-lc", command])}
        | {"aggregated_output": output, "exit_code": code}
        for command, output, code in story
    ]
    start = {"type": "thread.started", "thread_id": "exec-1"}
    return "Reading input...\n" + lines(
        [start, *({"type": "item.completed", "item": item} for item in items)]
    )


def codex_text(story, words="Done.", name="text-1"):
    """What plain `codex exec` prints."""
    banner = f"OpenAI Codex v0.98.0\n--------\nworkdir: {PROJECT}\nsession id: {name}\n--------\n"
    calls = "".join(
        f"exec\n{shlex.join(['/bin/bash', '-lc', command])} in {PROJECT} "
        f"{f'exited {code}' if code else 'succeeded'} in 12ms:\n{output}\n"
        for command, output, code in story
    )
    return f"{banner}user\n{TASK}\nmcp startup: no servers\n{calls}codex\n{words}\ntokens used\n1,200\n"


def opencode_run(story, words="Done.", name="ses_1"):
    """What `opencode run --format json` prints."""
    states = [
        {"status": "completed", "input": {"command": command}, "output": output, "metadata": {"exit": code}}
        for command, output, code in story
    ]
    replies = [("tool_use", {"tool": "bash", "state": state}, "tool-calls") for state in states]
    return lines(
        {
            "type": each,
            "timestamp": (START + n) * 1000,
            "sessionID": name,
            "part": {"messageID": f"m{n}"} | part,
        }
        for n, (kind, content, reason) in enumerate([*replies, ("text", {"text": words}, "stop")])
        for each, part in [
            ("step_start", {}),
            (kind, content),
            ("step_finish", {"reason": reason, "cost": 0.125, "tokens": {"input": TOKENS}}),
        ]
    )


def gemini(story):
    records = [
        {"sessionId": "gemini-1", "projectHash": "ab", "kind": "main"},
        {"id": "u", "type": "user", "content": [{"text": TASK}]},
    ]
    for n, (command, output, code) in enumerate(story):
        text = f"Output: {output}" + (f"\nExit Code: {code}" if code else "") + f"\nProcess Group PGID: {n}"
        result = [{"functionResponse": {"response": {"output": text}}}]
        call = {"name": "run_shell_command", "args": {"command": command}, "result": result}
        reply = {"id": f"g{n}", "type": "gemini", "tokens": {"total": TOKENS}}
        records += [reply, {**reply, "toolCalls": [call]}, {"id": f"r{n}", "type": "user", "content": result}]
    return lines(records)


def _opencode_messages(story):
    yield {"info": {"role": "user"}, "parts": [{"type": "text", "text": TASK}]}
    for command, output, code in story:
        state = {"status": "completed", "input": {"command": command}, "output": output}
        part = {"type": "tool", "tool": "bash", "state": {**state, "metadata": {"exit": code}}}
        yield {"info": {"role": "assistant", "tokens": {"total": TOKENS}}, "parts": [part]}


def opencode_export(story):
    info = {"id": "opencode-1", "directory": PROJECT}
    return document({"info": info, "messages": list(_opencode_messages(story))})


def opencode_database(story, path=":memory:"):
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript("""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = OFF;
        CREATE TABLE session (id text, parent_id text, directory text, time_created integer);
        CREATE TABLE message (id text, session_id text, time_created integer, data text);
        CREATE TABLE part (id text, message_id text, data text);
        CREATE TABLE credential (value text);
    """)
    database.execute("INSERT INTO session VALUES ('opencode-1', NULL, ?, 0)", (PROJECT,))
    for n, message in enumerate(_opencode_messages(story)):
        database.execute(
            "INSERT INTO message VALUES (?, 'opencode-1', ?, ?)", (n, n, json.dumps(message["info"]))
        )
        database.execute("INSERT INTO part VALUES (?, ?, ?)", (n, n, json.dumps(message["parts"][0])))
    return database


def opencode_dump(story):
    database = opencode_database(story)
    dump = "\n".join(database.iterdump()) + "\n"
    database.close()
    return dump


def pi(story):
    messages = [{"role": "user", "content": [{"type": "text", "text": TASK}]}]
    for n, (command, output, code) in enumerate(story):
        call = {"type": "toolCall", "id": n, "name": "exec", "arguments": {"command": command}}
        messages += [
            {"role": "assistant", "content": [call], "usage": {"input": 10, "cacheRead": 90, "output": 20}},
            {"role": "toolResult", "toolCallId": n, "content": output, "details": {"exitCode": code}},
        ]
    start = {"type": "session", "id": "pi-1", "cwd": PROJECT}
    return lines([start, *({"type": "message", "message": message} for message in messages)])


def pi_stream(story):
    start, *entries = map(json.loads, pi(story).splitlines())
    kinds = ("message_start", "message_end")
    return lines([start, *({**entry, "type": kind} for entry in entries for kind in kinds)])


def copilot(story):
    events = [("session.start", {"sessionId": "copilot-1", "context": {"cwd": PROJECT}})]
    events.append(("user.message", {"content": TASK}))
    for n, (command, output, code) in enumerate(story):
        usage = {"apiCallId": f"m{n}", "inputTokens": 100, "cacheReadTokens": 90, "outputTokens": 20}
        call = {"toolCallId": f"t{n}", "name": "bash", "arguments": {"command": command}}
        result = {"content": f"{output}\n<shellId: {n} completed with exit code {code}>"}
        events += [
            ("session.usage_record", {"usage": usage}),
            ("assistant.message", {"apiCallId": f"m{n}", "content": "", "toolRequests": [call]}),
            ("tool.execution_complete", {"toolCallId": f"t{n}", "success": True, "result": result}),
        ]
    return lines({"type": kind, "data": data, "parentId": None} for kind, data in events)


def atif(story):
    steps = [
        {
            "source": "agent",
            "tool_calls": [{"tool_call_id": n, "function_name": "bash", "arguments": {"command": command}}],
            "observation": {"results": [{"source_call_id": n, "content": output}]},
            "metrics": {"prompt_tokens": 100, "completion_tokens": 20},
        }
        for n, (command, output, _) in enumerate(story)
    ]
    head = {"schema_version": "ATIF-v1.7", "session_id": "atif-1", "agent": {"name": "any"}}
    return document({**head, "steps": [{"source": "user", "message": TASK}, *steps]})


def swe_agent(story):
    entries = [{"action": command, "observation": output} for command, output, _ in story]
    return document({"environment": "main", "trajectory": entries})


def mini_swe_agent_1(story):
    messages = [{"role": "user", "content": TASK}]
    for command, output, code in story:
        messages += [
            {"role": "assistant", "content": f"THOUGHT: Next.\n\n```bash\n{command}\n```"},
            {"role": "user", "content": f"<returncode>{code}</returncode>\n<output>\n{output}</output>"},
        ]
    return document({"messages": messages})


def mini_swe_agent_2(story):
    messages = [{"role": "user", "content": TASK}]
    for n, (command, output, code) in enumerate(story):
        messages += [
            {"role": "user", "content": "No tool calls found.", "extra": {"interrupt_type": "FormatError"}},
            {"role": "assistant", "extra": {"actions": [{"command": command, "tool_call_id": f"c{n}"}]}},
            {"role": "tool", "tool_call_id": f"c{n}", "content": output, "extra": {"returncode": code}},
        ]
    return document({"trajectory_format": "mini-swe-agent-1.1", "messages": messages})


def openhands(story):
    events = [{"id": 0, "source": "user", "action": "message", "args": {"content": TASK}}]
    for n, (command, output, code) in enumerate(story, 1):
        extras = {"metadata": {"exit_code": code}}
        events += [
            {"id": n, "source": "agent", "action": "run", "args": {"command": command}},
            {"source": "agent", "cause": n, "observation": "run", "content": output, "extras": extras},
        ]
    return document(events)


def openhands_sdk(story):
    events = [{"kind": "MessageEvent", "source": "user", "llm_message": {"content": TASK}}]
    for n, (command, output, code) in enumerate(story):
        call = {"source": "agent", "tool_name": "terminal", "tool_call_id": n}
        events += [
            {**call, "kind": "ActionEvent", "action": {"command": command}},
            {**call, "kind": "ObservationEvent", "observation": {"content": output, "exit_code": code}},
        ]
    return lines([{"instance_id": "sdk-1", "history": events}])


FORMAT_OF = {
    step_log: "step-log",
    claude_code: "claude-code",
    claude_stream: "claude-code-stream-json",
    codex: "codex",
    codex_exec: "codex-exec-json",
    codex_text: "codex-exec-text",
    opencode_run: "opencode-run-json",
    gemini: "gemini-cli",
    opencode_export: "opencode",
    opencode_dump: "opencode",
    pi: "pi",
    qwen: "qwen-code",
    pi_stream: "pi",
    copilot: "copilot",
    atif: "atif",
    swe_agent: "swe-agent",
    mini_swe_agent_1: "mini-swe-agent",
    mini_swe_agent_2: "mini-swe-agent",
    openhands: "openhands",
    openhands_sdk: "openhands",
    openai_messages: "openai-messages",
    anthropic_messages: "anthropic-messages",
}
