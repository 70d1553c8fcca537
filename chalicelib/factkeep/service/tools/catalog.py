"""The four tools: what each takes, what it gives, and what runs it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from factkeep.service.domain.arguments import DeleteMemory, ListMemories, RetrieveMemory, SaveMemory
from factkeep.service.domain.errors import NotFound
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.inputs import Input, parse
from factkeep.service.domain.replies import Deleted, Listed, Retrieved, Saved
from factkeep.service.operations.memory import Memory


class Tool(NamedTuple):
    name: str
    arguments: type[Input]
    reply: type[Any]
    run: Callable[..., Any]
    writes: bool


TOOLS = {
    tool.name: tool
    for tool in (
        Tool("save_memory", SaveMemory, Saved, Memory.save, writes=True),
        Tool("retrieve_memory", RetrieveMemory, Retrieved, Memory.retrieve, writes=False),
        Tool("list_memories", ListMemories, Listed, Memory.list_facts, writes=False),
        Tool("delete_memory", DeleteMemory, Deleted, Memory.delete, writes=True),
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
    call = parse(tool.arguments, arguments)
    if tool.writes:
        return tool.run(memory, caller, call, call_id)
    return tool.run(memory, caller, call)
