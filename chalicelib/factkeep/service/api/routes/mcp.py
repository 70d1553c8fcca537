"""MCP over Streamable HTTP, with no session and no stream: each POST gets one JSON reply."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from chalice.app import Request
from msgspec import Raw
from pydantic import TypeAdapter

from factkeep import VERSION
from factkeep.compact import compact
from factkeep.service.api import mcp_protocol as protocol
from factkeep.service.api import messages
from factkeep.service.api.errors import error_response
from factkeep.service.api.mcp_protocol import Message, RpcError
from factkeep.service.api.messages import Response, json_response
from factkeep.service.api.routing import route
from factkeep.service.api.tool_calls import answer_tool
from factkeep.service.bootstrap import Service
from factkeep.service.domain import jsontext
from factkeep.service.domain.errors import Busy, FactkeepError, Forbidden, NotFound, Unavailable
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.inputs import parse
from factkeep.service.tools.catalog import TOOLS, find_tool
from factkeep.service.tools.formats import LanguageChoice
from factkeep.service.tools.offer import Offer, offer_for
from factkeep.service.tools.schemas import Json, closed, offered_tools
from factkeep.service.tools.wording import Language, instructions

_SERVER = {"name": "factkeep", "version": VERSION}
# What a caller is offered depends on its headers, which a client's cache may not tell apart.
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_LOOPBACK = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
# Whoever uses `factkeep mcp` sets its options, and sends no headers.
_STDIO_HINTS = {
    "user_required": "Add --user to `factkeep mcp` in the MCP client's settings.",
    "thread_required": "Use the user scope, or add --thread to `factkeep mcp`.",
    "bad_identity": "Give `factkeep mcp` a real id in --user or --thread.",
    "wrong_identity": "Start `factkeep mcp` without --user and --thread, or with another key.",
    "agent_required": "Put an agent key in FACTKEEP_KEY.",
    "unauthenticated": "Put a whole, unrevoked agent key in FACTKEEP_KEY.",
}


@route("POST", "/mcp", documented=False)
def mcp(service: Service, request: Request) -> Response:
    """It checks its own caller, since MCP clients show only a JSON-RPC error."""
    message_id = None
    try:
        try:
            body = protocol.read_body(request)
            message_id = body.id if isinstance(body, Message) else None
        finally:
            # A stranger is told that before anything else, under the request's id if it has one.
            caller = _caller(service, request)
        if isinstance(body, list):
            replies = list(_batch(service, caller, request, body))
            return json_response(replies) if replies else Response("", {}, 202)
        if body.id is None:
            return Response("", {}, 202)
        result = _result(service, caller, request, body, messages.call_id(request))
        return json_response(protocol.envelope(request, body.id) | {"result": result})
    except RpcError as error:
        reply = protocol.envelope(request, message_id) | {"error": error.content}
        return json_response(reply, error.status)
    except FactkeepError as error:
        reply = protocol.envelope(request, message_id) | {"error": _refusal(request, error)}
        return error_response(error, reply)


def _batch(
    service: Service, caller: AgentCaller, request: Request, members: list[Any]
) -> Iterator[Json]:
    """In order. One member's failure does not stop the others."""
    batch_id = messages.call_id(request)
    for position, member in enumerate(members):
        reply: Json = {"jsonrpc": "2.0", "id": None}
        try:
            message = protocol.read_message(member)
            if message.id is None:
                continue
            reply["id"] = message.id
            if message.method == "initialize":
                raise RpcError(protocol.INVALID_REQUEST, "Send `initialize` outside a batch.")
            call_id = batch_id and f"{batch_id}-{position}"
            reply["result"] = _result(service, caller, request, message, call_id)
        except RpcError as error:
            reply["error"] = error.content
        except FactkeepError as error:
            reply["error"] = _refusal(request, error)
        yield reply


def _problem(request: Request, error: FactkeepError) -> dict[str, str]:
    over_stdio = messages.query_arguments(request).get("transport") == "stdio"
    hint = _STDIO_HINTS.get(error.code) if over_stdio else None
    return error.as_json() | {"hint": hint or error.hint}


def _refusal(request: Request, error: FactkeepError) -> Json:
    problem = _problem(request, error)
    return RpcError(protocol.REFUSED, f"{error.message} {problem['hint']}", data=problem).content


def _caller(service: Service, request: Request) -> AgentCaller:
    origin = request.headers.get("origin")
    # Agreeing with Host proves nothing: a page that rebinds its name agrees with it too.
    if origin and not (origin in service.settings.allowed_origins or _LOOPBACK.fullmatch(origin)):
        raise Forbidden(
            "Pages from this origin may not call the service.",
            "Add the origin to FACTKEEP_ALLOWED_ORIGINS.",
            code="origin_not_allowed",
        )
    return service.auth.agent(request.headers)


def _result(
    service: Service, caller: AgentCaller, request: Request, message: Message, call_id: str | None
) -> Json:
    stateless = protocol.is_stateless(request, message)
    result: Json
    match message.method:
        case "tools/call":
            result = _call(service, caller, request, message.params, call_id)
        case "tools/list":
            result = {"tools": _tools(offer_for(caller), _language(request))}
            result |= _UNCACHED if stateless else {}
        case "server/discover":
            versions = [protocol.STATELESS, *protocol.WITH_HANDSHAKE]
            result = {
                "supportedVersions": versions,
                **_about(service, caller, request),
                **_UNCACHED,
            }
        case "initialize" if not stateless:
            asked = message.params.get("protocolVersion")
            version = asked if asked in protocol.WITH_HANDSHAKE else protocol.WITH_HANDSHAKE[0]
            result = {
                "protocolVersion": version,
                "serverInfo": _SERVER,
                **_about(service, caller, request),
            }
        case "ping" if not stateless:
            result = {}
        case _:
            # To a client with a handshake, 404 would mean that its session has ended.
            status = 404 if stateless else 200
            raise RpcError(protocol.METHOD_NOT_FOUND, "This server offers only tools.", status)
    if stateless:
        result |= {"resultType": "complete", "_meta": {f"{protocol.META}serverInfo": _SERVER}}
    return result


def _language(request: Request) -> Language:
    return parse(
        LanguageChoice, {"language": messages.query_arguments(request).get("language")}
    ).language


def _about(service: Service, caller: AgentCaller, request: Request) -> Json:
    text = instructions(offer_for(caller), _language(request), caller.today(service.clock()))
    if not text and caller.agent.memory_enabled:
        text = caller.why_nothing_is_reachable()
    return {"capabilities": {"tools": {}}, "instructions": text}


def _call(
    service: Service, caller: AgentCaller, request: Request, params: Json, call_id: str | None
) -> Json:
    try:
        tool = find_tool(name if isinstance(name := params.get("name"), str) else "")
    except NotFound as error:
        raise RpcError(protocol.INVALID_PARAMS, f"{error.message} {error.hint}", 200) from None
    arguments = {} if params.get("arguments") is None else params["arguments"]
    try:
        reply = jsontext.encode(answer_tool(service, caller, tool, lambda: arguments, call_id))
    except (Busy, Unavailable):
        raise
    except FactkeepError as error:
        return {
            "content": _text(jsontext.encode({"error": _problem(request, error)}).decode()),
            "isError": True,
        }
    return {
        "content": _text(compact(reply, caller.time_zone)),
        "structuredContent": Raw(reply),
        "isError": False,
    }


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


@cache
def _tools(offer: Offer, language: Language) -> list[Json]:
    return [
        {
            "name": tool.name,
            "description": description,
            "inputSchema": closed(schema),
            "outputSchema": _output_schema(tool.name),
            "annotations": {
                "readOnlyHint": not tool.writes,
                # Saving under a key that exists replaces its value.
                "destructiveHint": tool.writes,
                "idempotentHint": True,
                "openWorldHint": False,
            },
        }
        for tool, description, schema in offered_tools(offer, language)
    ]


@cache
def _output_schema(tool: str) -> Json:
    return TypeAdapter(TOOLS[tool].reply).json_schema(mode="serialization")
