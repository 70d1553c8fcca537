"""Memory for the OpenAI Agents SDK."""

from dataclasses import dataclass, field
from typing import Any

from agents import Agent, FunctionTool, RunContextWrapper, TContext, Tool
from agents.tool_context import ToolContext

from factkeep.adapters.binding import CONTEXT_CHARS, Identify, bound, memory_prompt, prompt
from factkeep.client.memory import AsyncMemory, MemoryCalls


@dataclass
class MemoryAgent(Agent[TContext]):
    """An `Agent` that gives each run its user's tools, instructions and facts."""

    memory: MemoryCalls = field(kw_only=True)
    identify: Identify | None = field(default=None, kw_only=True)
    context_chars: int = field(default=CONTEXT_CHARS, kw_only=True)

    async def get_all_tools(self, run_context: RunContextWrapper[TContext]) -> list[Tool]:
        ours = [
            FunctionTool(tool["name"], tool["description"], tool["parameters"], self._invoke)
            for tool in await self._bound(run_context).tools("openai-responses")
        ]
        return [*await super().get_all_tools(run_context), *ours]

    async def get_system_prompt(self, run_context: RunContextWrapper[TContext]) -> str | None:
        memory, question = self._bound(run_context), _question(run_context.turn_input)
        own = await super().get_system_prompt(run_context)
        return prompt(own, await memory_prompt(memory, question, self.context_chars)) or None

    async def _invoke(self, call: ToolContext[Any], arguments: str) -> str:
        return (await self._bound(call).call_tool(call.tool_name, arguments)).text

    def _bound(self, run_context: RunContextWrapper[Any]) -> AsyncMemory:
        return bound(self.memory, self.identify, run_context.context).as_async()


def _question(items: list[Any]) -> str | None:
    for item in reversed(items):
        if isinstance(item, dict) and item.get("role") == "user":
            said = item["content"]
            return said if isinstance(said, str) else " ".join(p.get("text", "") for p in said)
    return None
