"""Memory for LangChain's agents and LangGraph's graphs."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import get_runtime

from factkeep.adapters.binding import Identify, bound
from factkeep.adapters.blocking import wait
from factkeep.adapters.turn import (
    CONTEXT_CHARS,
    TIMEOUT,
    OnOutage,
    Options,
    Turn,
    Turns,
    joined,
    rewritten,
)
from factkeep.client.memory import Memory, MemoryCalls
from factkeep.client.results import Format, Toolkit
from factkeep.client.toolcalls import WRITES, ToolResult

# The plainest JSON Schema, which LangChain converts for each provider.
_FORMAT: Format = "anthropic"


def current_memory(memory: MemoryCalls, identify: Identify | None = None) -> Memory:
    """Inside a node or tool: the memory of the run's context, or else of its `configurable`."""
    context = getattr(get_runtime(), "context", None)
    return bound(memory, identify, context, get_config().get("configurable", {}))


def memory_tools(
    memory: MemoryCalls,
    identify: Identify | None = None,
    *,
    timeout: float = TIMEOUT,
    on_outage: OnOutage = "continue",
) -> list[BaseTool]:
    """For a graph of your own. The schemas are read now, and the user on each call."""
    options = Options(timeout=timeout, on_outage=on_outage)
    return _tools(
        memory.as_sync().toolkit(_FORMAT),
        lambda: Turn(current_memory(memory, identify).as_async(), options),
    )


class MemoryMiddleware(AgentMiddleware[Any, Any]):
    """Gives each run of `create_agent` its user's tools, instructions and facts."""

    def __init__(
        self,
        memory: MemoryCalls,
        *,
        identify: Identify | None = None,
        context_chars: int = CONTEXT_CHARS,
        timeout: float = TIMEOUT,
        on_outage: OnOutage = "continue",
    ) -> None:
        self._memory: Callable[[], Memory] = lambda: current_memory(memory, identify)
        self._turns = Turns(_FORMAT, Options(context_chars, timeout, on_outage))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return handler(_extended(request, wait(self._model_turn(request, self._memory()))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        return await handler(_extended(request, await self._model_turn(request, self._memory())))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        call = request.tool_call
        if call["name"] not in WRITES:
            return handler(request)
        result = wait(self._tool_turn(request).call_tool(call["name"], call["args"]))
        return _message(request, result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        call = request.tool_call
        if call["name"] not in WRITES:
            return await handler(request)
        result = await self._tool_turn(request).call_tool(call["name"], call["args"])
        return _message(request, result)

    async def _model_turn(self, request: ModelRequest[Any], memory: Memory) -> Turn:
        # The turn is kept beside its message, since the state is checkpointed and streamed.
        history = request.state["messages"] or request.messages
        opening = _newest_question(history)
        if opening is None:
            return await self._turns.start(memory, None)
        if opening is not history[-1] and (turn := self._turns.find(opening, memory)):
            return turn
        # Other middleware may have redacted the request's copy of the message.
        asked = _newest_question(request.messages)
        turn = await self._turns.start(memory, str(asked.text) if asked else None)
        return self._turns.keep(opening, turn)

    def _tool_turn(self, request: ToolCallRequest) -> Turn:
        memory, opening = self._memory(), _newest_question(request.state["messages"])
        return self._turns.find(opening, memory) or Turn(memory.as_async(), self._turns.options)


class _MemoryTool(BaseTool):
    turn: Callable[[], Turn]

    # Positional-only, so that no argument that a model invents can collide with `self`.
    def _run(self, /, **arguments: Any) -> str:
        return _text(wait(self.turn().call_tool(self.name, arguments)))

    async def _arun(self, /, **arguments: Any) -> str:
        return _text(await self.turn().call_tool(self.name, arguments))


def _extended(request: ModelRequest[Any], turn: Turn) -> ModelRequest[Any]:
    """A copy of the request, so nothing that is added here reaches the graph's state."""
    newest = _newest_question(request.messages)
    added = turn.steady_before_late_block if newest else joined(turn.steady, turn.changing)
    system = request.system_message
    if added:
        own = system.content if system else ""
        blocks = joined(own, added) if isinstance(own, str) else [*own, _block(added)]
        system = system.model_copy(update={"content": blocks}) if system else SystemMessage(added)
    messages = [
        m.model_copy(update={"content": rewritten(m.content, turn.changing if m is newest else "")})
        if isinstance(m, HumanMessage)
        else m
        for m in request.messages
    ]
    tools = [*request.tools, *_tools(turn.toolkit, lambda: turn)]
    return request.override(system_message=system, messages=messages, tools=tools)


def _tools(toolkit: Toolkit, turn: Callable[[], Turn]) -> list[BaseTool]:
    return [
        _MemoryTool(
            name=tool["name"],
            description=tool["description"],
            args_schema=tool["input_schema"],
            turn=turn,
            handle_tool_error=True,
        )
        for tool in toolkit.tools
    ]


def _block(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _text(result: ToolResult) -> str:
    if result.is_error:
        raise ToolException(result.text)
    return result.text


def _message(request: ToolCallRequest, result: ToolResult) -> ToolMessage:
    call, status = request.tool_call, "error" if result.is_error else "success"
    return ToolMessage(result.text, name=call["name"], tool_call_id=call["id"], status=status)


def _newest_question(messages: list[AnyMessage]) -> HumanMessage | None:
    return next((m for m in reversed(messages) if isinstance(m, HumanMessage)), None)
