"""Memory for LangChain's agents and LangGraph's graphs."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.tools import BaseTool, ToolException
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import get_runtime

from factkeep.adapters.binding import Identify, bound
from factkeep.adapters.blocking import wait
from factkeep.adapters.fallback_tools import fallback_toolkit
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
    client = memory.as_async()
    read = wait(
        Turn(client, options).attempt("its tools' exact schemas", lambda: client.toolkit(_FORMAT))
    )
    return _tools(
        read if isinstance(read, Toolkit) else fallback_toolkit(memory.language),
        lambda: Turn(current_memory(memory, identify).as_async(), options),
    )


def memory_prompt(
    memory: MemoryCalls,
    identify: Identify | None = None,
    *,
    context_chars: int = CONTEXT_CHARS,
    timeout: float = TIMEOUT,
    on_outage: OnOutage = "continue",
) -> Runnable[list[AnyMessage], list[AnyMessage]]:
    """For a graph of your own: from messages to a copy with the instructions and facts."""
    turns = Turns(_FORMAT, Options(context_chars, timeout, on_outage))

    async def extend(messages: list[AnyMessage]) -> list[AnyMessage]:
        turn = await _turn(turns, current_memory(memory, identify), messages, messages)
        own = messages[0] if messages and isinstance(messages[0], SystemMessage) else None
        system, rest = _prompt(own, messages[1:] if own else messages, turn)
        return [system, *rest] if system else rest

    return RunnableLambda(lambda messages: wait(extend(messages)), extend, "memory_prompt")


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
        record: bool = True,
    ) -> None:
        self._memory: Callable[[], Memory] = lambda: current_memory(memory, identify)
        self._turns = Turns(_FORMAT, Options(context_chars, timeout, on_outage, record))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return handler(_extended(request, wait(self._model_turn(request, self._memory()))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        return await handler(_extended(request, await self._model_turn(request, self._memory())))

    def after_agent(self, state: Any, runtime: Any) -> None:
        wait(self._record(state["messages"], self._memory()))

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        await self._record(state["messages"], self._memory())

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
        history = request.state["messages"] or request.messages
        return await _turn(self._turns, memory, history, request.messages)

    async def _record(self, history: list[AnyMessage], memory: Memory) -> None:
        if turn := self._turns.find(_newest_question(history), memory):
            await turn.record(str(history[-1].text) if isinstance(history[-1], AIMessage) else "")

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


async def _turn(
    turns: Turns, memory: Memory, history: list[AnyMessage], sent: list[AnyMessage]
) -> Turn:
    """`sent` is what the model gets of the `history`, which other middleware may have redacted."""
    # The turn is kept beside its message, since the state is checkpointed and streamed.
    opening, asked = _newest_question(history), _newest_question(sent)
    if opening and opening is not history[-1] and (turn := turns.find(opening, memory)):
        return turn
    turn = await turns.start(memory, str(asked.text) if asked else None)
    return turns.keep(opening, turn) if opening else turn


def _extended(request: ModelRequest[Any], turn: Turn) -> ModelRequest[Any]:
    system, messages = _prompt(request.system_message, request.messages, turn)
    tools = [*request.tools, *_tools(turn.toolkit, lambda: turn)]
    return request.override(system_message=system, messages=messages, tools=tools)


def _prompt(
    system: SystemMessage | None, messages: list[AnyMessage], turn: Turn
) -> tuple[SystemMessage | None, list[AnyMessage]]:
    """Copies, so nothing that is added here reaches the graph's state."""
    newest = _newest_question(messages)
    if added := turn.steady_before_late_block if newest else joined(turn.steady, turn.changing):
        own = system.content if system else ""
        blocks = joined(own, added) if isinstance(own, str) else [*own, _block(added)]
        system = system.model_copy(update={"content": blocks}) if system else SystemMessage(added)
    return system, [
        m.model_copy(update={"content": rewritten(m.content, turn.changing if m is newest else "")})
        if isinstance(m, HumanMessage)
        else m
        for m in messages
    ]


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
