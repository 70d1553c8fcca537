"""A request and a response, apart from whatever carried them."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

from msgspec import Struct

from chalicelib.domain import jsontext
from chalicelib.domain.errors import BadInput

JSON = "application/json"
_CALL_HEADERS = ("x-project-id", "x-agent-id", "x-user-id", "x-thread-id")
_LONGEST_IDEMPOTENCY_KEY = 256


class Request(Struct):
    method: str
    route: str
    """The path's template, such as /v1/tools/{name}."""
    params: Mapping[str, str] = {}
    query: Mapping[str, str] = {}
    headers: Mapping[str, str] = {}
    """With names in lower case."""
    body: bytes = b""
    path: str = ""
    """As the caller wrote it, with a gateway's stage prefix."""

    def json(self) -> Any:
        body = self.body.removeprefix(BOM_UTF8)
        return jsontext.decode(body) if body and not body.isspace() else {}

    def call_id(self) -> str | None:
        """The same for a call and its retries, and for no other caller's or other call."""
        given = self.headers.get("idempotency-key")
        if not given:
            return None
        if len(given) > _LONGEST_IDEMPOTENCY_KEY:
            raise BadInput(
                f"The Idempotency-Key is longer than {_LONGEST_IDEMPOTENCY_KEY} characters.",
                "Send a random value, such as a UUID.",
            )
        headers = [self.headers.get(name) for name in ("authorization", *_CALL_HEADERS)]
        call = ascii([given, self.method, self.route, sorted(self.params.items()), headers])
        return blake2b(call.encode() + self.body, digest_size=16).hexdigest()


class Response(Struct):
    status: int
    body: bytes = b""
    """UTF-8 text."""
    headers: dict[str, str] = {}
    error_code: str | None = None
    """For the log."""


def json_response(content: object, status: int = 200) -> Response:
    return Response(status, jsontext.encode(content), {"Content-Type": JSON})
