"""Stands in for API Gateway: turns each ASGI request into an event for the Lambda handler."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from urllib.parse import parse_qs

from chalicelib.api.errors import error_response, request_too_large
from chalicelib.api.gateway import single_headers
from chalicelib.api.routing import match
from chalicelib.domain import limits
from chalicelib.domain.errors import BadInput, FactkeepError
from chalicelib.domain.hurry import if_quick
from chalicelib.tools.catalog import TOOLS

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
LambdaHandler = Callable[[Any, Any], dict[str, Any]]

_THREADS = 32
_READS = {"/health", *(f"/v1/tools/{tool.name}" for tool in TOOLS.values() if not tool.writes)}
_SMALL_BODY = 4_096


class Gateway:
    def __init__(self, handler: LambdaHandler, *, local_store: bool = False) -> None:
        # A read of a local store takes less time than handing it to a thread and back.
        self._quick_paths = _READS if local_store else set()
        self._handler = handler
        self._pool = ThreadPoolExecutor(_THREADS, "request")

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        try:
            headers = _headers(scope)
            body = await _read_body(headers, receive)
            if body is None:
                return
            event = _event(scope, headers, body)
        except FactkeepError as error:
            refusal = error_response(error)
            await _reply(send, refusal.status, refusal.headers, refusal.body)
            return
        call = partial(self._handler, event, None)
        quick = scope["path"] in self._quick_paths and len(body) <= _SMALL_BODY
        reply = if_quick(call) if quick else None
        if reply is None:
            reply = await asyncio.get_running_loop().run_in_executor(self._pool, call)
        await _reply(send, reply["statusCode"], reply["headers"], reply["body"].encode())

    def close(self) -> None:
        self._pool.shutdown()


def _headers(scope: Message) -> dict[str, str]:
    return single_headers(
        (name.decode("latin-1"), value.decode(errors="surrogateescape"))
        for name, value in scope["headers"]
    )


async def _read_body(headers: dict[str, str], receive: Receive) -> bytes | None:
    """None where the client left before it had sent the whole request."""
    if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise request_too_large()
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message["body"]
        if len(body) > limits.REQUEST_BYTES:
            raise request_too_large()
        if not message.get("more_body"):
            return bytes(body)
    return None


def _event(scope: Message, headers: dict[str, str], body: bytes) -> dict[str, Any]:
    path = scope["raw_path"].decode("latin-1")
    route, params = match(path)
    query = None
    if scope["query_string"]:
        try:
            query = parse_qs(scope["query_string"].decode(), errors="strict")
        except UnicodeError:
            raise BadInput("The query string is not UTF-8.", "Percent-encode UTF-8.") from None
    return {
        "requestContext": {"resourcePath": route, "httpMethod": scope["method"], "path": path},
        "pathParameters": params,
        "multiValueQueryStringParameters": query,
        "headers": headers,
        "body": body,
        "stageVariables": None,
    }


async def _reply(send: Send, status: int, headers: dict[str, str], body: bytes) -> None:
    lines = [(name.encode(), value.encode()) for name, value in headers.items()]
    if status not in (204, 304):
        lines.append((b"content-length", b"%d" % len(body)))
    await send({"type": "http.response.start", "status": status, "headers": lines})
    await send({"type": "http.response.body", "body": body})
