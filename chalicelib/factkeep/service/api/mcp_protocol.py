"""MCP's envelope: JSON-RPC, the revisions, and the headers that must agree with the body."""

from base64 import b64encode
from typing import Any, NamedTuple

from chalice.app import Request

from factkeep.service.api.messages import json_body
from factkeep.service.domain.errors import BadInput

STATELESS = "2026-07-28"
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
"""Newest first."""
_WITH_BATCHES = "2025-03-26"
_LARGEST_BATCH = 20
# Later revisions leave out an id that could not be read.
_WITH_NULL_IDS = WITH_HANDSHAKE[1:]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022
# Outside the range that JSON-RPC and MCP reserve.
REFUSED = -31000

META = "io.modelcontextprotocol/"


class RpcError(Exception):
    def __init__(self, code: int, message: str, status: int = 400, data: object = None) -> None:
        self.status = status
        self.content = {"code": code, "message": message} | ({"data": data} if data else {})


class Message(NamedTuple):
    id: str | int | None
    """None where no answer is wanted."""
    method: str
    params: dict[str, Any]


def read_body(request: Request) -> Message | list[Any]:
    """One message, or a batch whose members are still to be read."""
    try:
        body = json_body(request)
    except BadInput as error:
        raise RpcError(PARSE_ERROR, error.message) from None
    if not isinstance(body, list):
        return read_message(body)
    # That revision has no version header, so a request with none is taken to speak it.
    if request.headers.get("mcp-protocol-version", _WITH_BATCHES) != _WITH_BATCHES:
        raise RpcError(INVALID_REQUEST, f"Only revision {_WITH_BATCHES} has batches.")
    if not 0 < len(body) <= _LARGEST_BATCH:
        raise RpcError(INVALID_REQUEST, f"A batch holds 1 to {_LARGEST_BATCH} messages.")
    return body


def envelope(request: Request, message_id: str | int | None) -> dict[str, Any]:
    """The start of the reply to a message."""
    if message_id is None and request.headers.get("mcp-protocol-version") not in _WITH_NULL_IDS:
        return {"jsonrpc": "2.0"}
    return {"jsonrpc": "2.0", "id": message_id}


def read_message(body: Any) -> Message:
    if not isinstance(body, dict) or body.get("jsonrpc") != "2.0":
        raise RpcError(INVALID_REQUEST, "This is not a JSON-RPC 2.0 message.")
    if "method" not in body and body.keys() & {"result", "error"}:
        return Message(None, "", {})
    method, params = body.get("method"), body.get("params")
    if (
        not isinstance(method, str)
        or not isinstance(params, dict | None)
        or ("id" in body and type(body["id"]) not in (str, int))
    ):
        raise RpcError(
            INVALID_REQUEST, "`method` is text, `params` an object, and `id` text or an integer."
        )
    return Message(body.get("id"), method, params or {})


def is_stateless(request: Request, message: Message) -> bool:
    """Which kind of revision a request speaks. Raises where it breaks that revision's rules."""
    meta = message.params.get("_meta")
    meta = meta if isinstance(meta, dict) else {}
    header, version = (
        request.headers.get("mcp-protocol-version"),
        meta.get(f"{META}protocolVersion"),
    )
    if version is None and header != STATELESS and message.method != "server/discover":
        if header in (None, *WITH_HANDSHAKE) or message.method == "initialize":
            return False
        raise _unsupported(header)
    if not isinstance(version, str) or not isinstance(meta.get(f"{META}clientCapabilities"), dict):
        raise RpcError(
            INVALID_PARAMS,
            f"params._meta needs {META}protocolVersion and {META}clientCapabilities.",
        )
    _check_header(request, "MCP-Protocol-Version", version)
    _check_header(request, "Mcp-Method", message.method)
    if message.method == "tools/call" and isinstance(name := message.params.get("name"), str):
        _check_header(request, "Mcp-Name", name)
    if version != STATELESS:
        raise _unsupported(version)
    return True


def _check_header(request: Request, name: str, expected: str) -> None:
    wrapped = f"=?base64?{b64encode(expected.encode()).decode()}?="
    if request.headers.get(name.lower(), "").strip() not in (expected, wrapped):
        raise RpcError(HEADER_MISMATCH, f"The header {name} is missing, or differs from the body.")


def _unsupported(version: str | None) -> RpcError:
    data = {"supported": [STATELESS, *WITH_HANDSHAKE], "requested": ascii(version)[1:-1][:100]}
    return RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version.", data=data)
