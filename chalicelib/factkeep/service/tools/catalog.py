"""The four tools: what each takes, what it gives, and what runs it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from factkeep.service.domain.arguments import DeleteMemory, ListMemories, RetrieveMemory, SaveMemory
from factkeep.service.domain.errors import NotFound
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.inputs import Input, parse
from factkeep.service.domain.replies import Deleted, Listed, Retrieved, Saved
from factkeep.service.operations.forgetting import Forgetting
from factkeep.service.operations.memory import Memory
from factkeep.service.operations.reading import Reading
from factkeep.service.operations.saving import Saving

# n8n adds these to the arguments that the model gave, which therefore cannot mend the call.
_INJECTED = frozenset({"toolCallId", "sessionId", "chatInput", "action", "tool"})


class Tool(NamedTuple):
    name: str
    arguments: type[Input]
    reply: type[Any]
    run: Callable[..., Any]
    part: str
    """The field of `Memory` that `run` is a method of."""
    writes: bool


TOOLS = {
    tool.name: tool
    for tool in (
        Tool("save_memory", SaveMemory, Saved, Saving.save, "saving", writes=True),
        Tool(
            "retrieve_memory", RetrieveMemory, Retrieved, Reading.retrieve, "reading", writes=False
        ),
        Tool("list_memories", ListMemories, Listed, Reading.list_facts, "reading", writes=False),
        Tool("delete_memory", DeleteMemory, Deleted, Forgetting.delete, "forgetting", writes=True),
    )
}


def find_tool(name: str) -> Tool:
    if name not in TOOLS:
        raise NotFound(
            "There is no such tool.", f"The tools are {', '.join(TOOLS)}.", code="unknown_tool"
        )
    return TOOLS[name]


def call_tool(
    memory: Memory, caller: AgentCaller, tool: Tool, arguments: Any, call_id: str | None = None
) -> Any:
    if isinstance(arguments, dict) and not _INJECTED.isdisjoint(arguments):
        arguments = {name: given for name, given in arguments.items() if name not in _INJECTED}
    call = parse(tool.arguments, arguments)
    if tool.writes:
        return tool.run(getattr(memory, tool.part), caller, call, call_id)
    return tool.run(getattr(memory, tool.part), caller, call)
