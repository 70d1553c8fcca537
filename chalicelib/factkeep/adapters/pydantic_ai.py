"""Memory for Pydantic AI."""

from collections.abc import Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextContent,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from factkeep.adapters.binding import Identify, bound
from factkeep.adapters.turn import (
    CONTEXT_CHARS,
    TIMEOUT,
    OnOutage,
    Options,
    Turn,
    Turns,
    as_users_words,
    joined,
    rewritten,
)
from factkeep.client.memory import MemoryCalls

# The service checks the arguments, and its errors say how to mend them.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())
_RETRIES_OF_BAD_JSON = 3


@dataclass
class MemoryToolset(AbstractToolset[Any]):
    """Gives each run its user's tools, instructions and facts.

    A toolset can only write instructions, so the changing facts go at their end.
    """

    memory: MemoryCalls
    _: KW_ONLY
    identify: Identify | None = None
    context_chars: int = CONTEXT_CHARS
    timeout: float = TIMEOUT
    on_outage: OnOutage = "continue"
    record: bool = True

    def __post_init__(self) -> None:
        options = Options(self.context_chars, self.timeout, self.on_outage, self.record)
        self._latest: tuple[Turn, list[ModelMessage]] | None = None
        # The plainest JSON Schema, which Pydantic AI converts for each provider.
        self._turns = Turns("anthropic", options)

    @property
    def id(self) -> str:
        return "factkeep"

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        # The run's turn is kept for as long as this copy lives.
        return copy(self)

    async def turn(self, ctx: RunContext[Any]) -> Turn:
        memory = bound(self.memory, self.identify, ctx.deps)
        turn = self._turns.find(self, memory)
        turn = turn or self._turns.keep(self, await self._turns.start(memory, _question(ctx)))
        self._latest = turn, ctx.messages
        return turn

    async def __aexit__(self, *raised: Any) -> None:
        """A run leaves its toolsets as it ends. By then its list of messages has the reply."""
        if self._latest and not any(raised):
            turn, messages = self._latest
            if messages and isinstance(reply := messages[-1], ModelResponse):
                await turn.record("" if reply.tool_calls else reply.text or "")
            else:
                await turn.record("")

    async def get_instructions(self, ctx: RunContext[Any]) -> list[InstructionPart]:
        turn = await self.turn(ctx)
        parts = InstructionPart(turn.steady), InstructionPart(turn.changing, dynamic=True)
        return [part for part in parts if part.content]

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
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
            for tool in (await self.turn(ctx)).toolkit.tools
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        result = await (await self.turn(ctx)).call_tool(name, tool_args)
        if result.is_error:
            raise ToolFailed(result.text)
        return result.text


class _ToolsOnly(MemoryToolset):
    """A capability's toolset. The capability copies it for each run, and writes the prompt."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return self

    async def get_instructions(self, ctx: RunContext[Any]) -> list[InstructionPart]:
        return []


class MemoryCapability(AbstractCapability[Any]):
    """Gives each run its user's tools, instructions and facts, and adds none to its history."""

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
        self._toolset = _ToolsOnly(
            memory,
            identify=identify,
            context_chars=context_chars,
            timeout=timeout,
            on_outage=on_outage,
            record=record,
        )

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        run = copy(self)
        run._toolset = copy(self._toolset)
        return run

    def get_toolset(self) -> AbstractToolset[Any]:
        return self._toolset

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        turn = await self._toolset.turn(ctx)
        newest = _newest_question(request_context.messages)
        added = turn.steady_before_late_block if newest else joined(turn.steady, turn.changing)

        def changed(part: Any) -> Any:
            if not isinstance(part, UserPromptPart):
                return part
            return replace(part, content=_content(part, turn.changing if part is newest else ""))

        messages = [
            replace(m, parts=list(map(changed, m.parts))) if isinstance(m, ModelRequest) else m
            for m in request_context.messages
        ]
        parameters = request_context.model_request_parameters
        if added:
            parts = [*(parameters.instruction_parts or ()), InstructionPart(added)]
            parameters = replace(parameters, instruction_parts=InstructionPart.sorted(parts))
        return replace(request_context, messages=messages, model_request_parameters=parameters)


def _content(question: UserPromptPart, block: str) -> Any:
    if isinstance(question.content, str):
        return rewritten(question.content, block)
    parts = [
        replace(part, content=as_users_words(part.content))
        if isinstance(part, TextContent)
        else part
        for part in rewritten(question.content)
    ]
    return [block, *parts] if block else parts


def _newest_question(messages: Sequence[ModelMessage]) -> UserPromptPart | None:
    parts = (part for message in reversed(messages) for part in reversed(message.parts))
    return next((part for part in parts if isinstance(part, UserPromptPart)), None)


def _question(ctx: RunContext[Any]) -> str:
    said = ctx.prompt
    # A chat UI sends the new message as the end of the history.
    if said is None and (newest := _newest_question(ctx.messages)):
        said = newest.content
    parts = [said] if isinstance(said, str) else said or ()
    return " ".join(part for part in parts if isinstance(part, str))
