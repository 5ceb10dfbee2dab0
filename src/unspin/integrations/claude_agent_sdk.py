"""The Claude Agent SDK: `guarded_query` in place of `query`, `GuardedClient` in place of `ClaudeSDKClient`.

The SDK drives Claude Code, so its hooks get the same answers as `unspin hook claude`, from state in memory.
"""

from __future__ import annotations

import time
import weakref
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from typing import Any, cast

from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookContext,
    HookInput,
    HookJSONOutput,
    HookMatcher,
    Message,
    ResultMessage,
    Transport,
    query,
)

from unspin.engine.policy import Policy
from unspin.engine.report.report import Report
from unspin.errors import Halted
from unspin.guard.announcer import Announcer, FailingOpen, OnVerdict
from unspin.guard.guard import check_settings
from unspin.hosts.claude import hook as claude
from unspin.hosts.protocol import Payload
from unspin.live import database
from unspin.live.session import Session

__all__ = ["GuardedClient", "guarded_query"]

# The other events concern outer loops, settings files and a person at a terminal.
_EVENTS = ("PreToolUse", "PostToolUseFailure", "PostToolBatch", "UserPromptSubmit", "PostCompact")


def guarded_query(
    *,
    prompt: str | AsyncIterable[dict[str, Any]],
    options: ClaudeAgentOptions | None = None,
    transport: Transport | None = None,
    policy: Policy | None = None,
    on_verdict: OnVerdict | None = None,
) -> AsyncIterator[Message]:
    """As `query`, but a stuck agent is warned, blocked and halted."""
    hooks = _Hooks(policy, on_verdict)
    return hooks.until_halted(query(prompt=prompt, options=hooks.added_to(options), transport=transport))


class GuardedClient(ClaudeSDKClient):
    """As `ClaudeSDKClient`, but a stuck agent is warned, blocked and halted. The next query lifts a halt."""

    def __init__(
        self,
        options: ClaudeAgentOptions | None = None,
        transport: Transport | None = None,
        *,
        policy: Policy | None = None,
        on_verdict: OnVerdict | None = None,
    ) -> None:
        self._unspin = _Hooks(policy, on_verdict)
        super().__init__(self._unspin.added_to(options), transport)

    def receive_messages(self) -> AsyncIterator[Message]:
        return self._unspin.until_halted(super().receive_messages())

    def receive_response(self) -> AsyncIterator[Message]:
        return self._unspin.until_halted(super().receive_response())


class _TurnHalted(Halted):
    result: ResultMessage
    """The turn's result, with its cost and the session's id."""


class _Hooks:
    """The hooks of one client. A hook cannot raise, so a halt is kept until the turn's result."""

    def __init__(self, policy: Policy | None, on_verdict: OnVerdict | None) -> None:
        check_settings(policy, on_verdict)
        self._policy = policy or Policy()
        self._announcer = Announcer(on_verdict)
        self._database = database.in_memory()
        weakref.finalize(self, self._database.close)
        self._report: Report | None = None
        self._has_stopped_turn = False

    def added_to(self, options: ClaudeAgentOptions | None) -> ClaudeAgentOptions:
        options = options or ClaudeAgentOptions()
        hooks: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
        for event in _EVENTS:
            hooks[event] = [*hooks.get(event, ()), HookMatcher(hooks=[self._hook])]
        return replace(options, hooks=hooks)

    async def until_halted(self, messages: AsyncIterator[Message]) -> AsyncIterator[Message]:
        """Yield the messages, but raise `Halted` for a halted turn's result, which reads as a success."""
        async with aclosing(cast(AsyncGenerator[Message, None], messages)):
            async for message in messages:
                if isinstance(message, ResultMessage) and self._has_stopped_turn and self._report:
                    self._has_stopped_turn = False
                    halt = _TurnHalted(self._report)
                    halt.result = message
                    raise halt
                yield message

    async def _hook(self, payload: HookInput, call_id: str | None, context: HookContext) -> HookJSONOutput:
        with FailingOpen():
            return cast(HookJSONOutput, self._reply(dict(payload)))
        return {}

    def _reply(self, payload: Payload) -> dict[str, object]:
        origin = claude.origin(payload)
        if origin is None:
            return {}
        session = Session(
            self._database,
            "claude",
            origin._replace(unattended=False),
            self._policy,
            time.time(),
            listener=self._announcer.announce,
        )
        answer = claude.answer(payload, session)
        reply = dict(answer.stdout or {}) if answer else {}
        for halt in session.save():
            if not halt.agent:
                self._report = halt.report
        if "stopReason" in reply and self._report and not payload.get("agent_id"):
            self._has_stopped_turn = True
            reply["stopReason"] = self._report.summary()  # `unspin report` knows nothing of this run
        return reply
