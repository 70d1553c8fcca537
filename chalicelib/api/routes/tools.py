"""The tools' schemas and instructions."""

from chalicelib.api.routing import route
from chalicelib.domain.identity import AgentCaller
from chalicelib.tools.formats import Toolkit, ToolkitRequest, toolkit
from chalicelib.tools.offer import offer_for


@route("GET", "/v1/tools")
def get_tools(agent: AgentCaller, query: ToolkitRequest) -> Toolkit:
    """The tools that this caller can use, in a provider's format, and their instructions."""
    return toolkit(offer_for(agent), query.format, query.language)
