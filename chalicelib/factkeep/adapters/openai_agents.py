"""Memory for the OpenAI Agents SDK."""

from dataclasses import dataclass, field
from typing import Any

from agents import Agent, AgentHooks, FunctionTool, RunContextWrapper, TContext, Tool
from agents.run_config import CallModelData, ModelInputData
from agents.tool_context import ToolContext

from factkeep.adapters.binding import Identify, bound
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
from factkeep.client.memory import MemoryCalls


@dataclass
class MemoryAgent(Agent[TContext]):
    """An `Agent` that gives each run its user's tools, instructions and facts."""

    memory: MemoryCalls = field(kw_only=True)
    identify: Identify | None = field(default=None, kw_only=True)
    context_chars: int = field(default=CONTEXT_CHARS, kw_only=True)
    timeout: float = field(default=TIMEOUT, kw_only=True)
    on_outage: OnOutage = field(default="continue", kw_only=True)
    record: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[no-untyped-call]
        options = Options(self.context_chars, self.timeout, self.on_outage, self.record)
        self._turns = Turns("openai-responses", options)
        # A clone is given the hooks of its original.
        own = self.hooks.own if isinstance(self.hooks, _Recording) else self.hooks
        self.hooks = _Recording(own or AgentHooks())

    async def get_all_tools(self, run_context: RunContextWrapper[TContext]) -> list[Tool]:
        turn = await self._turn(run_context)

        async def invoke(call: ToolContext[Any], arguments: str) -> str:
            # Bound again, since one of the application's tools may have signed the user in.
            memory = bound(self.memory, self.identify, call.context)
            current = self._turns.find(run_context, memory) or Turn(memory.as_async(), turn.options)
            return (await current.call_tool(call.tool_name, arguments)).text

        ours = [
            FunctionTool(tool["name"], tool["description"], tool["parameters"], invoke)
            for tool in turn.toolkit.tools
        ]
        return [*await super().get_all_tools(run_context), *ours]

    async def get_system_prompt(self, run_context: RunContextWrapper[TContext]) -> str | None:
        own, turn = await super().get_system_prompt(run_context), await self._turn(run_context)
        prompt = _Prompt(joined(own, turn.steady, turn.changing))
        prompt.steady, prompt.changing = joined(own, turn.steady_before_late_block), turn.changing
        return prompt or None

    async def _turn(self, run_context: RunContextWrapper[Any]) -> Turn:
        memory = bound(self.memory, self.identify, run_context.context)
        message = _text(_newest_question(run_context.turn_input))
        turn = self._turns.find(run_context, memory)
        if turn is None or turn.message != message:
            turn = self._turns.keep(run_context, await self._turns.start(memory, message))
            # An agent that runs as a tool is spoken to by another agent, not by the user.
            if not isinstance(run_context, ToolContext):
                # The hook at the end gets another context object, with the same `usage`.
                self._turns.keep(run_context.usage, turn)
        return turn


class _Recording(AgentHooks[Any]):
    """The application's own hooks, and then the recording of the turn."""

    def __init__(self, own: AgentHooks[Any]) -> None:
        self.own = own

    def __getattribute__(self, name: str) -> Any:
        passed_on = name.startswith("on_") and name != "on_end"
        return getattr(self.own, name) if passed_on else super().__getattribute__(name)

    async def on_end(self, context: Any, agent: Any, output: Any) -> None:
        await self.own.on_end(context, agent, output)
        if isinstance(agent, MemoryAgent):
            memory = bound(agent.memory, agent.identify, context.context)
            if turn := agent._turns.find(context.usage, memory):
                await turn.record(output if isinstance(output, str) else "")


class _Prompt(str):
    """A system prompt that knows its two parts, which is how they reach the filter."""

    steady: str
    changing: str


def facts_with_message(call: CallModelData[Any]) -> ModelInputData:
    """A `call_model_input_filter` that moves the changing facts behind the cached history.

    An agent can only write its system prompt. A run's filter can reach the user's message.
    """
    prompt, items = call.model_data.instructions, call.model_data.input
    newest = _newest_question(items)
    if not isinstance(prompt, _Prompt) or newest is None:
        return call.model_data

    def changed(item: Any) -> Any:
        block = prompt.changing if item is newest else ""
        return item | {"content": rewritten(item["content"], block, "input_text")}

    items = [changed(item) if _is_question(item) else item for item in items]
    return ModelInputData(items, prompt.steady or None)


def _is_question(item: Any) -> bool:
    return isinstance(item, dict) and item.get("role") == "user"


def _newest_question(items: list[Any]) -> Any:
    return next(filter(_is_question, reversed(items)), None)


def _text(question: Any) -> str | None:
    if question is None:
        return None
    said = question["content"]
    return said if isinstance(said, str) else " ".join(part.get("text", "") for part in said)
