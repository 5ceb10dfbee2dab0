"""Sends the hook what each host but Claude Code would, and writes their transcripts.

`run` and `miss_edit` are one reply of the model. They return the sternest thing that the hook did about it.
"""

import itertools
import json
import threading
from pathlib import Path

from tests.hosts.accepted import assert_accepted
from unspin.hook import respond

TEST = "python -m unittest -q"
FAILURE = "FAIL: test_add\nAssertionError: -1 != 5\n\nFAILED (failures=1)"

_numbers = itertools.count()


class ScriptedHost:
    def __init__(self, folder, session="session-1", *, hooks=1):
        """`hooks` is how many are installed."""
        self.folder, self.session, self.hooks = folder, session, hooks
        self.transcript = folder.parent / f"{self.name}-{next(_numbers)}.jsonl"
        self.payloads, self.replies, self.interim = [], [], []

    @property
    def said(self):
        return json.dumps([self.replies, self.interim])

    def send(self, event, /, **fields):
        payload = {"hook_event_name": event, "cwd": str(self.folder), **self.context(), **fields}
        self.payloads.append(payload)
        answers = [respond(self.name, json.loads(json.dumps(payload))) for _ in range(self.hooks)]
        replies = [answer.stdout for answer in answers if answer and answer.stdout]
        self.interim += [answer.interim for answer in answers if answer and answer.interim]
        for reply in replies:
            assert_accepted(self.name, event, reply)
        self.replies += replies
        return replies[0] if replies else {}

    def context(self):
        return {"session_id": self.session, "transcript_path": self.transcript and str(self.transcript)}

    def write(self, record):
        if self.transcript:
            with self.transcript.open("a") as file:
                print(json.dumps(record), file=file)

    def spin(self, act=None, most=20):
        actions = []
        while len(actions) < most and "halt" not in actions:
            actions.append((act or self.run)())
        return actions


class ScriptedCodex(ScriptedHost):
    """It calls its tools from scripts, as the default model does."""

    name = "codex"
    agent = None

    def context(self):
        return {**super().context(), **({"agent_id": self.agent} if self.agent else {})}

    def prompt(self, text="Go on."):
        return self.send("UserPromptSubmit", prompt=text, turn_id=f"turn-{next(_numbers)}")

    def go_unattended(self):
        self.write({"type": "session_meta", "payload": {"source": "exec"}})

    def stop(self, words):
        return self.send("Stop", last_assistant_message=words)

    def give_up(self, error):
        self.write({"payload": {"type": "task_complete", "error": {"message": error}}})
        self.exit()

    def exit(self):
        self.send("SessionEnd")

    def compact(self):
        self.send("PostCompact")

    def run(self, command=TEST, output=FAILURE, exit_code=1, *, options=""):
        """Without `output`, the command is left running."""
        script = f"text(await tools.exec_command({{cmd: {json.dumps(command)}{options}}}));"
        return self.call(script, "Bash", command, output, exit_code=exit_code)

    def miss_edit(self, old="a * b"):
        patch = f"*** Begin Patch\n*** Update File: calc.py\n@@\n-{old}\n+a + b\n*** End Patch\n"
        rejection = f"apply_patch verification failed: Failed to find expected lines in calc.py:\n{old}"
        return self.call("await tools.apply_patch(patch);", "apply_patch", patch, rejection=rejection)

    def call(self, script, tool, command, output=None, *, exit_code=0, rejection=None):
        outer, inner = f"call_{next(_numbers)}", f"exec-{next(_numbers)}"
        self.write({"payload": {"type": "custom_tool_call", "call_id": outer, "input": script}})
        call = {"tool_name": tool, "tool_input": {"command": command}, "tool_use_id": inner}
        reply = self.send("PreToolUse", **call)
        denial = reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")
        if denial:
            rejection = f"Command blocked by PreToolUse hook: {denial}. Command: {command}"
        elif output is not None:
            item = {"id": inner, "cwd": self.folder.as_uri(), "exit_code": exit_code}
            self.write({"payload": {"type": "item_completed", "item": item}})
            reply = self.send("PostToolUse", **call, tool_response=output) or reply
        shown = f"Script failed\nScript error:\n{rejection}" if rejection else "Script completed"
        self.write({"payload": {"type": "custom_tool_call_output", "call_id": outer, "output": shown}})
        return (
            "halt"
            if "halted" in reply.get("systemMessage", "")
            else "block"
            if denial
            else "warn"
            if reply
            else "allow"
        )


class ScriptedGemini(ScriptedHost):
    name = "gemini"
    in_sub_agent = False

    def context(self):
        return {**super().context(), "timestamp": f"moment {next(_numbers):09}"}

    def prompt(self, text="Go on."):
        return self.send("BeforeAgent", prompt=text)

    def go_unattended(self):
        """It is, unless a prompt is logged as typed."""

    def stop(self, words):
        self.write({"id": f"message-{next(_numbers)}", "type": "gemini", "content": words})
        return self.send("AfterAgent", prompt_response=words)

    def give_up(self, error):
        """No hook fires."""

    def exit(self):
        self.send("SessionEnd")

    def compact(self):
        self.write({"$set": {"messages": []}})

    def run(self, command=TEST, output=FAILURE, exit_code=1):
        closing = f"Exit Code: {exit_code}\n" * bool(exit_code) + f"Process Group PGID: {next(_numbers)}"
        text = f"<untrusted_context>\nOutput: {output}\n{closing}\n</untrusted_context>"
        arguments = {"command": command, "description": f"Try {next(_numbers)}"}
        return self.call("run_shell_command", arguments, {"llmContent": text})

    def miss_edit(self, old="a * b"):
        text = "Could not find an exact match for 'old_string' in 'calc.py'."
        arguments = {"file_path": "calc.py", "old_string": old, "new_string": "a + b"}
        return self.call("replace", arguments, {"llmContent": text, "error": {"message": text}})

    def call(self, tool, arguments, response=None):
        """Without `response`, no hook fires afterwards."""
        if not self.in_sub_agent:
            self.message = {"id": f"message-{next(_numbers)}", "type": "gemini"}
            self.write(self.message)
        call = {"tool_name": tool, "tool_input": arguments}
        denial = self.send("BeforeTool", **call)
        reply = denial or (response and self.send("AfterTool", **call, tool_response=response)) or {}
        return "halt" if "continue" in reply else "block" if denial else "warn" if reply else "allow"


class ScriptedOpenCode(ScriptedHost):
    """With the fields that the plugin adds."""

    name = "opencode"
    agent = None
    message = None
    unattended = False

    def context(self):
        return {"rootSessionID": self.session, "messageID": self.message}

    def own(self):
        return {"sessionID": self.agent or self.session}

    def prompt(self, text="Go on.", *, from_plugin=False, **marks):
        output = {
            "message": {"id": f"msg_{next(_numbers)}"},
            "parts": [{"type": "text", "text": text, **marks}],
        }
        return self.send(
            "chat.message",
            input=self.own(),
            output=output,
            unattended=self.unattended,
            fromPlugin=from_plugin,
        )

    def go_unattended(self):
        self.unattended = True

    def stop(self, words):
        return self.send("turn.ended", input=self.own(), words=words, unattended=self.unattended)

    def give_up(self, error):
        self.send("turn.ended", input=self.own(), error=error, unattended=self.unattended)
        self.exit()

    def exit(self):
        self.send("exit", input=self.own())

    def compact(self):
        self.send("event", event={"type": "session.compacted", "properties": self.own()})

    def run(self, command=TEST, output=FAILURE, exit_code=1):
        arguments = {"command": command, "description": f"Try {next(_numbers)}"}
        return self.call("bash", arguments, {"output": output, "metadata": {"exit": exit_code}})

    def miss_edit(self, old="a * b"):
        arguments = {"filePath": "calc.py", "oldString": old, "newString": "a + b"}
        return self.call("edit", arguments, error="Could not find oldString in the file.")

    def call(self, tool, arguments, result=None, *, error=None):
        self.message = f"msg_{next(_numbers)}"
        call = {"tool": tool, "callID": "call_0", **self.own()}  # some providers begin anew in each reply
        refusal = self.send("tool.execute.before", input=call, output={"args": arguments})
        if error := refusal.get("refuse", error):
            state = {"status": "error", "input": arguments, "error": error}
            properties = {**self.own(), "part": {**call, "messageID": self.message, "state": state}}
            reply = self.send("event", event={"type": "message.part.updated", "properties": properties})
        else:
            reply = self.send("tool.execute.after", input={**call, "args": arguments}, output=result)
        return "halt" if "halt" in reply | refusal else "block" if refusal else "warn" if reply else "allow"


class ScriptedPi(ScriptedHost):
    """With the fields that the extension adds."""

    name = "pi"
    reply = None
    unattended = False

    def context(self):
        return {"session": self.session, "reply": self.reply}

    def prompt(self, text="Go on.", source="interactive"):
        return self.send(
            "input", text=text, source=source, id=str(next(_numbers)), unattended=self.unattended
        )

    def go_unattended(self):
        self.unattended = True

    def stop(self, words):
        return self.send("stop", message={"content": [{"text": words}]}, unattended=self.unattended)

    def give_up(self, error):
        self.send("stop", message={"stopReason": "error", "errorMessage": error}, unattended=self.unattended)
        self.exit()

    def exit(self):
        self.send("session_shutdown")

    def compact(self):
        self.send("session_compact")

    def run(self, command=TEST, output=FAILURE, exit_code=1):
        closing = f"\n\nCommand exited with code {exit_code}" * bool(exit_code)
        return self.call("bash", {"command": command}, output + closing, bool(exit_code))

    def miss_edit(self, old="a * b"):
        arguments = {"path": "calc.py", "edits": [{"oldText": old, "newText": "a + b"}]}
        return self.call("edit", arguments, "Could not find the exact text in calc.py.", True)

    def call(self, tool, arguments, text, is_error):
        self.reply = f"reply-{next(_numbers)}"
        call = {"toolName": tool, "toolCallId": "call_0"}
        refusal = self.send("tool_call", **call, input=arguments)
        result = {
            **call,
            "content": [{"text": refusal.get("refuse", text)}],
            "isError": is_error or bool(refusal),
        }
        reply = self.send("result", message=result, input=arguments)
        return "halt" if "halt" in reply | refusal else "block" if refusal else "warn" if reply else "allow"


class ScriptedCopilot(ScriptedHost):
    """In its terminal UI, until it goes unattended."""

    name = "copilot"
    agent = None
    unattended = False

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.transcript = Path.home() / ".copilot" / "session-state" / self.session / "events.jsonl"
        self.transcript.parent.mkdir(parents=True, exist_ok=True)

    def context(self):
        agent = {"sessionId": self.agent, "agentId": self.agent, "parentAgentId": self.session}
        return {"sessionId": self.session, "timestamp": next(_numbers), **(agent if self.agent else {})}

    def prompt(self, text="Go on.", *, typed=True):
        state = {
            "open-sessions-state": {} if self.unattended else {self.session: {}},
            "command-history-state": {"commandHistory": [text] if typed and not self.unattended else []},
        }
        for name, content in state.items():
            (Path.home() / ".copilot" / f"{name}.json").write_text(json.dumps(content))
        reply = self.send("userPromptSubmitted", prompt=text)
        self.write({"type": "user.message", "data": {"content": text}})
        return reply

    def go_unattended(self):
        self.unattended = True

    def stop(self, words):
        record = {"type": "assistant.message", "data": {"content": words}}
        return self._end(record, "agentStop", stopReason="end_turn")

    def give_up(self, error):
        self._end({"type": "session.error", "data": {"message": error}}, "sessionEnd", reason="error")

    def _end(self, record, event, **fields):
        """As on the real host, the transcript is written while the hook is already running."""
        fields["timestamp"] = next(_numbers)
        records = [record, {"type": "hook.start", "data": {"hookType": event, "input": fields}}]
        writer = threading.Timer(0.01, lambda: list(map(self.write, records)))
        writer.start()
        reply = self.send(event, **fields)
        writer.join()
        return reply

    def exit(self):
        self.send("sessionEnd", reason="complete")

    def compact(self):
        self.send("preCompact", trigger="auto")

    def run(self, command=TEST, output=FAILURE, exit_code=1):
        text = f"{output}\n<shellId: {next(_numbers)} completed with exit code {exit_code}>"
        arguments = {"command": command, "description": f"Try {next(_numbers)}"}
        return self.call("bash", arguments, toolResult={"resultType": "success", "textResultForLlm": text})

    def miss_edit(self, old="a * b"):
        return self.call(
            "edit", {"path": "calc.py", "old_str": old, "new_str": "a + b"}, error="No match found"
        )

    def call(self, tool, arguments, **result):
        call = {"toolName": tool, "toolArgs": arguments}
        denial = reply = self.send("preToolUse", **call)
        if "permissionDecision" not in denial:
            if tool == "bash" and self.send("permissionRequest", toolName=tool, toolInput=arguments):
                return "halt"
            reply = self.send("postToolUseFailure" if "error" in result else "postToolUse", **call, **result)
        return "halt" if "has halted" in str(reply) else "block" if denial else "warn" if reply else "allow"


SCRIPTED = {
    host.name: host for host in (ScriptedCodex, ScriptedGemini, ScriptedOpenCode, ScriptedPi, ScriptedCopilot)
}
