"""The four tools over MCP."""

from chalicelib.api.mcp import answer
from chalicelib.api.messages import Request, Response
from chalicelib.api.routing import route
from chalicelib.bootstrap import Service


@route("POST", "/mcp", documented=False)
def mcp(service: Service, request: Request) -> Response:
    """It checks its own caller, since MCP clients show only a JSON-RPC error."""
    return answer(service, request)
