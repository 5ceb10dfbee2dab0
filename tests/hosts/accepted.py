"""What each host accepts from a hook, as found by running it."""

_CLAUDE_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch")
_TURN_EDGES = ("UserPromptSubmit", "Stop")


def assert_accepted(host, event, reply):
    """`reply` is the JSON object on the hook's stdout, or None."""
    if reply is not None:
        assert reply
        assert all(reply.get(key, "words").strip() for key in ("reason", "stopReason", "systemMessage"))
        _CHECKS[host](event, reply)


def refuses(reply):
    """In the words of any host."""
    reply = reply or {}
    specific = reply.get("hookSpecificOutput", {})
    keys = {"continue", "decision", "halt", "refuse", "permissionDecision", "behavior", "handled"}
    return bool(keys & {*reply, *specific})


def _specific(event, reply, denying_event):
    if (specific := reply.get("hookSpecificOutput")) is None:
        return
    assert specific["hookEventName"] == event
    if "permissionDecision" in specific:
        assert (event, specific["permissionDecision"]) == (denying_event, "deny")
        assert set(specific) == {"hookEventName", "permissionDecision", "permissionDecisionReason"}
        assert specific["permissionDecisionReason"].strip()
    else:
        assert set(specific) == {"hookEventName", "additionalContext"}
        assert specific["additionalContext"].strip()


def _stop(event, reply, stopping_events):
    if "continue" in reply:
        assert (reply["continue"], event in stopping_events, "stopReason" in reply) == (False, True, True)


def _claude(event, reply):
    if event == "ConfigChange":
        assert (reply["decision"], set(reply)) == ("block", {"decision", "reason"})
        return
    assert event in (*_CLAUDE_TOOL_EVENTS, *_TURN_EDGES)
    assert set(reply) <= {"hookSpecificOutput", "continue", "stopReason", "systemMessage"}
    _specific(event, reply, "PreToolUse")
    _stop(event, reply, ("PreToolUse", "PostToolUse", "PostToolBatch", *_TURN_EDGES))


def _codex(event, reply):
    assert event in ("PreToolUse", "PostToolUse", *_TURN_EDGES)
    keys = {"systemMessage", *({"decision", "reason"} if event == "Stop" else {"hookSpecificOutput"})}
    assert set(reply) <= {*keys, "continue", "stopReason"}
    _stop(event, reply, _TURN_EDGES)
    _specific(event, reply, "PreToolUse")


def _gemini(event, reply):
    keys = {"systemMessage"}
    keys |= {"decision", "reason", "continue", "stopReason"} if event.endswith(("Tool", "Agent")) else set()
    keys |= {"hookSpecificOutput"} if event in ("AfterTool", "BeforeAgent") else set()
    assert set(reply) <= keys
    assert (reply.get("decision"), "reason" in reply) in ((None, False), ("deny", True), ("block", True))
    _specific(event, reply, None)
    _stop(event, reply, ("BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent"))


def _opencode(event, reply):
    keys = {
        "tool.execute.before": {"refuse", "halt"},
        "tool.execute.after": {"warn", "halt"},
        "event": {"warn", "halt"},
        "chat.message": {"refuse", "tell"},
        "turn.ended": {"tell"},
    }
    assert set(reply) <= {*keys[event], "show", "notice"}
    assert all(reply.values())


def _pi(event, reply):
    keys = {
        "tool_call": "refuse halt",
        "result": "tell halt",
        "input": "refuse tell halt",
        "stop": "tell halt",
    }
    assert set(reply) <= {*keys[event].split(), "show", "notice"}
    assert all(reply.values())


def _copilot(event, reply):
    shapes = {
        "preToolUse": [
            {"permissionDecision", "permissionDecisionReason"},
            {"modifiedArgs"},
            {"additionalContext"},
        ],
        "permissionRequest": [{"behavior", "message", "interrupt"}],
        "userPromptSubmitted": [{"handled", "responseContent"}, {"additionalContext"}],
        "agentStop": [{"decision", "reason"}],
        "postToolUse": [{"additionalContext"}],
        "postToolUseFailure": [{"additionalContext"}],
    }
    assert set(reply) in shapes[event]
    assert all(reply.values())
    assert (reply.get("permissionDecision", "deny"), reply.get("behavior", "deny")) == ("deny", "deny")


_CHECKS = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "pi": _pi,
    "copilot": _copilot,
}
