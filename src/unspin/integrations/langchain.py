"""LangChain and LangGraph: `create_agent(model, tools, middleware=[GuardMiddleware()])`.

The guard lives in the graph's state and nowhere else, so it follows checkpoints, forks and resumes. Parallel
tool calls cannot all write to it. Each therefore asks a copy for its verdict, and the step before the next
model request records the whole reply.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain.agents.middleware.types import PrivateStateAttr, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import Command

from unspin.engine.observe.own_text import without_warning
from unspin.engine.policy import Policy
from unspin.engine.verdict import Verdict
from unspin.errors import Halted
from unspin.guard.announcer import FailingOpen, OnVerdict, log
from unspin.guard.guard import Guard, check_settings
from unspin.guard.recalling import RecallingGuard
from unspin.guard.values import as_json
from unspin.guard.watching import with_warning
from unspin.support.content_blocks import text_of

__all__ = ["GuardMiddleware"]

_Result = ToolMessage | Command[Any]


class _GraphHalted(Halted, GraphBubbleUp):
    """A halt that LangGraph's retries and error handlers let through."""


class _State(AgentState[Any]):
    unspin: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]
    """`guard`, as JSON; and of the messages that it has read, their `count` and the id of the `last`."""


class GuardMiddleware(AgentMiddleware[Any, Any, Any]):
    """Warns, blocks and halts a stuck agent. One instance serves any number of runs.

    In a graph of your own, give its `wrap_tool_call` and `awrap_tool_call` to the `ToolNode`.
    """

    state_schema = _State

    def __init__(self, policy: Policy | None = None, *, on_verdict: OnVerdict | None = None) -> None:
        check_settings(policy, on_verdict)
        self._policy = policy or Policy()
        self._on_verdict = on_verdict

    def before_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        with FailingOpen():
            messages = state["messages"]
            guard, warned = self._caught_up(state.get("unspin"), messages)
            _raise_if_halted(guard)
            last = messages[-1].id if messages else None
            saved = {"guard": guard.to_json(), "count": len(messages), "last": last}
            return {"unspin": saved, "messages": warned} if warned else {"unspin": saved}
        return None

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        call = self._call(request)
        if call is None:
            return handler(request)
        return call.refusal or call.advised(handler(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        call = self._call(request)
        if call is None:
            return await handler(request)
        return call.refusal or call.advised(await handler(request))

    def _call(self, request: ToolCallRequest) -> _ToolCall | None:
        """The call with its verdict, or None if unspin itself failed."""
        with FailingOpen():
            saved, messages = _field(request.state, "unspin"), _messages(request.state)
            place = _place_of_reply(messages)
            guard, _ = self._caught_up(saved, messages[:place], quiet=True)
            reply = messages[place] if place < len(messages) else None
            return _ToolCall(
                guard, request.tool_call, reply, _batch(reply, place), in_agent=saved is not None
            )
        return None

    def _caught_up(
        self, saved: Mapping[str, Any] | None, messages: Sequence[BaseMessage], *, quiet: bool = False
    ) -> tuple[RecallingGuard, list[ToolMessage]]:
        """The guard after these messages, and the newest results with the warnings that they earned."""
        guard, start = self._restored(saved), _first_unread(saved, messages)
        if saved and len(messages) < saved["count"]:
            guard.compacted()
        # Only the results that the model is about to read are news; all before them is history.
        is_news = saved and not quiet and messages and isinstance(messages[-1], ToolMessage)
        news = max(start, _place_of_reply(messages)) if is_news else len(messages)
        with guard.recalling():
            list(_read(guard, messages, start, news))
        return guard, list(_read(guard, messages, news, len(messages)))

    def _restored(self, saved: Mapping[str, Any] | None) -> RecallingGuard:
        if saved:
            try:
                return RecallingGuard.from_json(saved["guard"], self._policy, on_verdict=self._on_verdict)
            except ValueError as error:
                log.error("unspin: %s; this run's count starts again", error)
        return RecallingGuard(self._policy, on_verdict=self._on_verdict)


class _ToolCall:
    """One tool call. In an agent, `before_model` warns and halts; a bare `ToolNode` has only this."""

    def __init__(
        self,
        guard: RecallingGuard,
        call: ToolCall,
        reply: BaseMessage | None,
        batch: str | int,
        *,
        in_agent: bool,
    ) -> None:
        self._guard, self._call, self._batch, self._in_agent = guard, call, batch, in_agent
        calls: list[ToolCall] = getattr(reply, "tool_calls", [])
        place = next((place for place, each in enumerate(calls) if each["id"] == call["id"]), len(calls))
        # An earlier call of the reply may earn this one a rerun, and a later one may yet make progress.
        _recall(guard, calls[:place], batch)
        self.refusal = self._refusal()
        _recall(guard, calls[place + 1 :], batch)

    def _refusal(self) -> ToolMessage | None:
        call = self._call
        verdict = self._guard.before(call["name"], call["args"], batch=self._batch)
        if verdict.action == "allow":
            return None
        if not self._in_agent:
            _raise_if_halted(self._guard)
        return ToolMessage(verdict.message, tool_call_id=call["id"], name=call["name"], status="error")

    def advised(self, result: _Result) -> _Result:
        if self._in_agent or not isinstance(result, ToolMessage):
            return result
        with FailingOpen():
            verdict = _after(self._guard, self._call, result, self._batch)
            _raise_if_halted(self._guard)
            if verdict.action == "warn":
                return _warned(result, verdict)
        return result


def _read(
    guard: RecallingGuard, messages: Sequence[BaseMessage], start: int, end: int
) -> Iterator[ToolMessage]:
    """Tells the guard of these messages, and yields each result that earns a warning, with it."""
    calls: dict[str | None, ToolCall] = {}
    batch: str | int = start
    for place, message in enumerate(messages[start:end], start):
        if isinstance(message, AIMessage):
            calls, batch = {call["id"]: call for call in message.tool_calls}, _batch(message, place)
            guard.went_on()
            _recall(guard, message.tool_calls, batch)
        elif isinstance(message, ToolMessage) and (call := calls.pop(message.tool_call_id, None)):
            verdict = _after(guard, call, message, batch)
            if verdict.action == "warn":
                yield _warned(message, verdict)
        elif isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs:
            guard.user_message(text_of(as_json(message.content)))


def _recall(guard: RecallingGuard, calls: Sequence[ToolCall], batch: str | int) -> None:
    with guard.recalling():  # each call announces its own verdict
        for call in calls:
            guard.before(call["name"], call["args"], batch=batch)


def _after(guard: Guard, call: ToolCall, result: ToolMessage, batch: str | int) -> Verdict:
    # "success" is only the default status: a tool that returns an error's text has it too.
    error = True if result.status == "error" else None
    output = without_warning(text_of(as_json(result.content)))
    return guard.after(call["name"], call["args"], output, error=error, batch=batch)


def _warned(result: ToolMessage, warning: Verdict) -> ToolMessage:
    if isinstance(result.content, str):
        return result.model_copy(update={"content": with_warning(result.content, warning)})
    return result.model_copy(update={"content": [*result.content, {"type": "text", "text": warning.message}]})


def _raise_if_halted(guard: Guard) -> None:
    try:
        guard.raise_if_halted()
    except Halted as halt:
        raise _GraphHalted(halt.report) from None


def _first_unread(saved: Mapping[str, Any] | None, messages: Sequence[BaseMessage]) -> int:
    if not saved:
        return 0
    for place in reversed(range(len(messages))):
        if messages[place].id == saved["last"]:
            return place + 1
    return 0  # a summary has replaced all that was read


def _place_of_reply(messages: Sequence[BaseMessage]) -> int:
    """The index of the model's latest reply, or the number of messages if there is none."""
    places = reversed(range(len(messages)))
    return next((place for place in places if isinstance(messages[place], AIMessage)), len(messages))


def _batch(reply: BaseMessage | None, place: int) -> str | int:
    return reply.id if reply and reply.id else place


def _field(state: object, name: str) -> Any:
    return state.get(name) if isinstance(state, Mapping) else getattr(state, name, None)


def _messages(state: object) -> Sequence[BaseMessage]:
    messages = state if isinstance(state, list) else _field(state, "messages")
    if not messages:
        log.error('unspin: the graph\'s state has no "messages", so this call is not guarded')
    return messages or []
