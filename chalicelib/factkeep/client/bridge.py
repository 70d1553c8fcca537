"""MCP's stdio transport, passed on to POST /mcp one line at a time, in order."""

from base64 import b64encode
from typing import Any, BinaryIO

import msgspec

from factkeep.client.base import given
from factkeep.client.errors import FactkeepError, error_from
from factkeep.client.memory import Memory
from factkeep.client.plans import Call, Plan

_VERSION = "io.modelcontextprotocol/protocolVersion"
_INTERNAL_ERROR = -32603


class _Params(msgspec.Struct):
    name: Any = None
    meta: dict[str, Any] | None = msgspec.field(default=None, name="_meta")


class _Envelope(msgspec.Struct):
    id: str | int | None = None
    method: str | None = None
    params: _Params | None = None


def bridge(memory: Memory, source: BinaryIO, sink: BinaryIO) -> None:
    for line in source:
        if not line.isspace() and (reply := _pass_on(memory, line)):
            sink.write(reply + b"\n")
            sink.flush()


def _pass_on(memory: Memory, line: bytes) -> bytes | None:
    try:
        envelope = msgspec.json.decode(line, type=_Envelope)
        if envelope.id is None:
            # The service keeps no state that a notification could change.
            return None
    except (ValueError, RecursionError):
        # A batch, or a malformed line whose refusal the service words.
        envelope = _Envelope()
    try:
        return memory._run(_exchange(line, envelope, memory.language))
    except FactkeepError as error:
        problem = {"code": _INTERNAL_ERROR, "message": str(error), "data": error.as_json()}
        known_id = given(id=envelope.id)
        return msgspec.json.encode({"jsonrpc": "2.0", **known_id, "error": problem})


def _exchange(line: bytes, envelope: _Envelope, language: str) -> Plan[bytes]:
    params, headers = envelope.params or _Params(), {}
    if version := (params.meta or {}).get(_VERSION):
        repeated = {
            "mcp-protocol-version": version,
            "mcp-method": envelope.method,
            "mcp-name": params.name,
        }
        headers = {name: _header(text) for name, text in repeated.items() if isinstance(text, str)}
    query = {"language": language, "transport": "stdio"}
    reply = yield Call("POST", "/mcp", line, query, keyed=True, headers=headers)
    if reply.status != 202 and not reply.body.startswith((b'{"jsonrpc"', b'[{"jsonrpc"')):
        raise error_from(reply.status, reply.body)
    return bytes(reply.body)


def _header(text: str) -> str:
    plain = text.isascii() and text.isprintable() and text == text.strip()
    return text if plain else f"=?base64?{b64encode(text.encode()).decode()}?="
