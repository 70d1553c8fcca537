"""What agents call."""

from typing import Any

from chalice.app import Request

from factkeep.service.api.messages import json_body
from factkeep.service.api.routing import route
from factkeep.service.api.tool_calls import answer_tool
from factkeep.service.bootstrap import Service
from factkeep.service.domain.admin_inputs import NewToken
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.replies import Progress
from factkeep.service.operations.context import ContextBlock, ContextRequest
from factkeep.service.operations.credentials import Token
from factkeep.service.tools.catalog import find_tool
from factkeep.service.tools.formats import Toolkit, ToolkitRequest, toolkit
from factkeep.service.tools.offer import offer_for


@route("POST", "/v1/tools/{name}", documented=False, viewer=True, counted=False)
def run_tool(
    service: Service, agent: AgentCaller, name: str, request: Request, call_id: str | None
) -> Any:
    """The spec shows each tool as a route of its own. Each is counted and guarded by its name."""
    return answer_tool(service, agent, find_tool(name), lambda: json_body(request), call_id)


@route("GET", "/v1/tools", viewer=True, counted=False)
def get_tools(service: Service, agent: AgentCaller, query: ToolkitRequest) -> Toolkit:
    """The tools that this caller can use, in a provider's format, and their instructions."""
    return toolkit(offer_for(agent), query.format, query.language, agent.today(service.clock()))


@route("POST", "/v1/context", viewer=True)
def context(service: Service, agent: AgentCaller, body: ContextRequest) -> ContextBlock:
    """The user's profile and the facts most relevant to a message, as a block for the prompt."""
    return service.context.block(agent, body)


@route("DELETE", "/v1/thread")
def forget_thread(service: Service, agent: AgentCaller) -> Progress:
    """Forget the current conversation's facts, except locked ones. Repeat until done."""
    return service.memory.forgetting.thread(agent)


@route("POST", "/v1/tokens", counted=False)
def mint_token(service: Service, agent: AgentCaller, body: NewToken) -> Token:
    """Mint a short-lived credential for one user and thread."""
    return service.credentials.mint(agent, body)
