"""A tool's call, whether it came over plain HTTP or MCP."""

from collections.abc import Callable
from typing import Any

from factkeep.service.bootstrap import Service
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.tools.catalog import Tool, call_tool


def answer_tool(
    service: Service,
    caller: AgentCaller,
    tool: Tool,
    arguments: Callable[[], Any],
    call_id: str | None,
) -> Any:
    """`arguments` is read inside the count, so that a malformed call is counted as an error."""
    return service.agent_calls.run(
        caller,
        tool.name,
        lambda: call_tool(service.memory, caller, tool, arguments(), call_id),
        writes=tool.writes,
    )
