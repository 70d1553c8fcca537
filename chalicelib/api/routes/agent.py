"""What agents call."""

from typing import Any

from chalicelib.api.messages import Request
from chalicelib.api.routing import route
from chalicelib.bootstrap import Service
from chalicelib.domain.admin_inputs import NewToken
from chalicelib.domain.identity import AgentCaller
from chalicelib.domain.replies import Progress
from chalicelib.services.credentials import Token
from chalicelib.tools.catalog import call_tool, find_tool


@route("POST", "/v1/tools/{name}", documented=False)
def run_tool(
    service: Service, agent: AgentCaller, name: str, request: Request, call_id: str | None
) -> Any:
    """The spec shows each tool as a route of its own."""
    return call_tool(service.memory, agent, find_tool(name), request.json(), call_id)


@route("DELETE", "/v1/thread")
def forget_thread(service: Service, agent: AgentCaller) -> Progress:
    """Forget the current conversation's facts, except locked ones. Repeat until done."""
    return service.memory.forget_thread(agent)


@route("POST", "/v1/tokens")
def mint_token(service: Service, agent: AgentCaller, body: NewToken) -> Token:
    """Mint a short-lived credential for one user and thread."""
    return service.credentials.mint(agent, body)
