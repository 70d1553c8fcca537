"""The ASGI side of the local server: reads a request, and runs the app on it in a thread."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import parse_qs

from factkeep.local.gateway import invoke
from factkeep.service.api.app import App
from factkeep.service.api.errors import error_response
from factkeep.service.api.messages import check_size
from factkeep.service.domain.errors import BadInput

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_THREADS = 32


class AsgiApp:
    def __init__(self, app: App) -> None:
        self._app = app
        self._pool = ThreadPoolExecutor(_THREADS, "request")

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = [
            (name.decode("latin-1"), value.decode(errors="surrogateescape"))
            for name, value in scope["headers"]
        ]
        try:
            announced = int(dict(headers).get("content-length", 0))
            body = await _read_body(scope["path"], announced, receive)
            if body is None:
                return
            request = scope["method"], scope["raw_path"].decode("latin-1"), _query(scope), headers
            loop = asyncio.get_running_loop()
            reply = await loop.run_in_executor(self._pool, invoke, self._app, *request, body)
        except BadInput as error:
            reply = error_response(error).to_dict()
        status, content = reply["statusCode"], reply["body"].encode()
        lines = [(name.encode(), value.encode()) for name, value in reply["headers"].items()]
        if status not in (204, 304):
            lines.append((b"content-length", b"%d" % len(content)))
        await send({"type": "http.response.start", "status": status, "headers": lines})
        await send({"type": "http.response.body", "body": content})

    def close(self) -> None:
        self._pool.shutdown()


async def _read_body(path: str, announced: int, receive: Receive) -> bytes | None:
    """None where the client left before it had sent the whole request."""
    check_size(path, announced)
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message["body"]
        check_size(path, len(body))
        if not message.get("more_body"):
            return bytes(body)
    return None


def _query(scope: Message) -> dict[str, list[str]]:
    try:
        return parse_qs(scope["query_string"].decode(), errors="strict")
    except UnicodeError:
        raise BadInput("The query string is not UTF-8.", "Percent-encode UTF-8.") from None
