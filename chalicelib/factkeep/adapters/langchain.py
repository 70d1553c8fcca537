"""Memory for LangChain's agents and LangGraph's graphs."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import get_runtime

from factkeep.adapters.binding import CONTEXT_CHARS, Identify, bound, prompt
from factkeep.client.memory import Memory, MemoryCalls
from factkeep.client.results import Context, Toolkit
from factkeep.client.toolcalls import WRITES, ToolResult

# The plainest JSON Schema, which LangChain converts for each provider.
_FORMAT: Any = "anthropic"


def current_memory(memory: MemoryCalls, identify: Identify | None = None) -> Memory:
    """Inside a node or tool: the memory of the run's context, or else of its `configurable`."""
    context = getattr(get_runtime(), "context", None)
    return bound(memory, identify, context, get_config().get("configurable", {}))


def memory_tools(memory: MemoryCalls, identify: Identify | None = None) -> list[BaseTool]:
    """For a graph of your own. The schemas are read now, and the user on each call."""
    return _tools(memory.as_sync().toolkit(_FORMAT), lambda: current_memory(memory, identify))


class MemoryMiddleware(AgentMiddleware[Any, Any]):
    """Gives each run of `create_agent` its user's tools, instructions and facts."""

    def __init__(
        self,
        memory: MemoryCalls,
        *,
        identify: Identify | None = None,
        context_chars: int = CONTEXT_CHARS,
    ) -> None:
        self._memory: Callable[[], Memory] = lambda: current_memory(memory, identify)
        self._context_chars = context_chars

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        memory, chars = self._memory(), self._context_chars
        context = memory.context(_question(request), max_chars=chars) if chars else None
        return handler(self._extended(request, memory.toolkit(_FORMAT), context))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        memory, chars = self._memory().as_async(), self._context_chars
        toolkit, context = await asyncio.gather(
            memory.toolkit(_FORMAT),
            memory.context(_question(request), max_chars=chars) if chars else asyncio.sleep(0),
        )
        return await handler(self._extended(request, toolkit, context))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        call = request.tool_call
        if call["name"] not in WRITES:
            return handler(request)
        return _message(request, self._memory().call_tool(call["name"], call["args"]))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        call, memory = request.tool_call, self._memory().as_async()
        if call["name"] not in WRITES:
            return await handler(request)
        return _message(request, await memory.call_tool(call["name"], call["args"]))

    def _extended(
        self, request: ModelRequest[Any], toolkit: Toolkit, context: Context | None
    ) -> ModelRequest[Any]:
        system = request.system_message
        if added := prompt(toolkit.instructions, context.text if context else None):
            own = system.content if system else ""
            blocks = prompt(own, added) if isinstance(own, str) else [*own, _block(added)]
            system = (
                system.model_copy(update={"content": blocks}) if system else SystemMessage(added)
            )
        tools = [*request.tools, *_tools(toolkit, self._memory)]
        return request.override(system_message=system, tools=tools)


class _MemoryTool(BaseTool):
    memory: Callable[[], Memory]

    # Positional-only, so that no argument that a model invents can collide with `self`.
    def _run(self, /, **arguments: Any) -> str:
        return _text(self.memory().call_tool(self.name, arguments))

    async def _arun(self, /, **arguments: Any) -> str:
        return _text(await self.memory().as_async().call_tool(self.name, arguments))


def _tools(toolkit: Toolkit, memory: Callable[[], Memory]) -> list[BaseTool]:
    return [
        _MemoryTool(
            name=tool["name"],
            description=tool["description"],
            args_schema=tool["input_schema"],
            memory=memory,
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


def _question(request: ModelRequest[Any]) -> str | None:
    return next((str(m.text) for m in request.messages[::-1] if isinstance(m, HumanMessage)), None)
