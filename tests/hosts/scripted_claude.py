"""Sends the hook what Claude Code would, in this process, with the real database."""

import itertools
import json
import os
from contextlib import nullcontext
from unittest import mock

from unspin.hook import respond

FAILURE = "Exit code 1\nFAIL: test_add\nAssertionError: -1 != 5\n\nFAILED (failures=1)"
TEST = "python -m unittest -q"

_ids = itertools.count(10_000)  # past those that the stored samples have seen


def call(tool="Bash", arguments=None, result=FAILURE):
    arguments = {"command": TEST} if arguments is None else arguments
    fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"toolu_{next(_ids)}"}
    return {**fields, "tool_response": result}


def shell(command, result=""):
    return call("Bash", {"command": command}, result)


def payload(event, folder, session="session-1", **fields):
    return {"hook_event_name": event, "session_id": session, "cwd": str(folder), **fields}


def batch_text(folder, *calls, session="session-1"):
    return json.dumps(payload("PostToolBatch", folder, session, tool_calls=calls or [call()]))


class ScriptedClaude:
    name = "claude"

    def __init__(self, folder, session="session-1", *, agent=None, modes=(None,)):
        """There is one installed hook for each of `modes`."""
        self.folder, self.session, self.modes = folder, session, modes
        self.fields = {"agent_id": agent} if agent else {}
        self.told = []
        self.shown = []
        """To the person."""
        self.stop_reason = None
        self.environment = {}

    def send(self, event, **fields):
        message = payload(event, self.folder, self.session, **self.fields, **fields)
        merged = {}
        with mock.patch.dict(os.environ, self.environment) if self.environment else nullcontext():
            replies = [respond("claude", message, mode) for mode in self.modes]
        for reply in filter(lambda reply: reply and reply.stdout, replies):
            self.shown += reply.stdout.get("systemMessage", "").splitlines()
            specific = reply.stdout.get("hookSpecificOutput", {})
            assert specific.get("hookEventName", event) == event
            assert specific.get("permissionDecision", "deny") == "deny"
            self.told += filter(None, map(specific.get, ("additionalContext", "permissionDecisionReason")))
            merged |= {**reply.stdout, **specific}
        self.stop_reason = merged.get("stopReason", self.stop_reason)
        return merged

    def prompt(self, text="Make the tests pass."):
        return self.send("UserPromptSubmit", prompt=text, prompt_id=f"prompt-{next(_ids)}")

    def go_unattended(self):
        self.environment = {"CLAUDE_CODE_SESSION_ATTENDED": "0"}

    def stop(self, words, **fields):
        return self.send("Stop", last_assistant_message=words, **fields)

    def give_up(self, error):
        self.send("StopFailure", last_assistant_message=error)
        self.exit()

    def exit(self):
        self.send("SessionEnd")

    def run(self, command=TEST, output=None, exit_code=1):
        closing = f"Exit code {exit_code}\n" * bool(exit_code)
        return self.reply(shell(command, FAILURE if output is None else closing + output))

    def reply(self, *calls):
        """One reply of the model. Returns the sternest thing that the hook did about it."""
        calls = [dict(one) for one in calls or [call()]]
        refused = False
        for one in calls:
            asked = {key: value for key, value in one.items() if key != "tool_response"}
            if one["tool_response"].startswith("<tool_use_error>"):
                continue
            answer = self.send("PreToolUse", **asked)
            if answer.get("continue") is False:
                return "halt"
            if "permissionDecision" in answer:
                refused = True
                one["tool_response"] = f"PreToolUse:Bash hook error: {answer['permissionDecisionReason']}"
            elif one["tool_response"].startswith(("Exit code", "File does not exist")):
                self.send("PostToolUseFailure", **asked, error=one["tool_response"])
        answer = self.send("PostToolBatch", tool_calls=calls)
        if answer.get("continue") is False:
            return "halt"
        return "block" if refused else "warn" if answer else "allow"

    def spin(self, make_call=call, until="halt", most=40):
        actions = []
        while len(actions) < most and until not in actions:
            actions.append(self.reply(make_call()))
        return actions


def idle_session(project, number):
    claude = ScriptedClaude(project, f"session-{number}")
    claude.go_unattended()
    if claude.prompt("Fix all that is left in TODO.md.").keys() & {"decision", "stopReason"}:
        return "refused"
    claude.stop("All tasks are done. There is nothing left to do.")
    claude.exit()
    return "ran"
