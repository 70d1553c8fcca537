"""The context block."""

from chalicelib.api.routing import route
from chalicelib.bootstrap import Service
from chalicelib.domain.identity import AgentCaller
from chalicelib.services.context import ContextBlock, ContextRequest


@route("POST", "/v1/context")
def context(service: Service, agent: AgentCaller, body: ContextRequest) -> ContextBlock:
    """The user's profile and the facts most relevant to a message, as a block for the prompt."""
    return service.context.block(agent, body)
