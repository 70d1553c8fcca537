"""Memory for Pydantic AI."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from factkeep.adapters.binding import CONTEXT_CHARS, Identify, bound, memory_prompt
from factkeep.client.memory import AsyncMemory, MemoryCalls

# The service checks the arguments, and its errors say how to mend them.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())
_RETRIES_OF_BAD_JSON = 3


@dataclass
class MemoryToolset(AbstractToolset[Any]):
    """Gives each run its user's tools, instructions and facts."""

    memory: MemoryCalls
    _: KW_ONLY
    identify: Identify | None = None
    context_chars: int = CONTEXT_CHARS

    @property
    def id(self) -> str:
        return "factkeep"

    async def get_instructions(self, ctx: RunContext[Any]) -> str | None:
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or ()
        question = " ".join(part for part in parts if isinstance(part, str))
        return await memory_prompt(self._bound(ctx), question, self.context_chars) or None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        # The plainest JSON Schema, which Pydantic AI converts for each provider.
        return {
            tool["name"]: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=tool["name"],
                    description=tool["description"],
                    parameters_json_schema=tool["input_schema"],
                ),
                max_retries=_RETRIES_OF_BAD_JSON,
                args_validator=_ANY_OBJECT,
            )
            for tool in await self._bound(ctx).tools("anthropic")
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        result = await self._bound(ctx).call_tool(name, tool_args)
        if result.is_error:
            raise ToolFailed(result.text)
        return result.text

    def _bound(self, ctx: RunContext[Any]) -> AsyncMemory:
        return bound(self.memory, self.identify, ctx.deps).as_async()
