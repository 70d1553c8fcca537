"""Reading Chalice's request, and making its response."""

from codecs import BOM_UTF8
from hashlib import blake2b
from typing import Any, cast

import chalice.app
from chalice.app import Request

from factkeep.service.domain import jsontext, limits
from factkeep.service.domain.errors import BadInput, TooLarge

JSON = "application/json"
FILE_PATH = "/v1/admin/import/read"
_CALLER_HEADERS = ("authorization", "x-project-id", "x-agent-id", "x-user-id", "x-thread-id")
_LONGEST_IDEMPOTENCY_KEY = 256


class Response(chalice.app.Response):
    error_code: str | None = None
    """For the log."""


def json_response(content: object, status: int = 200) -> Response:
    return Response(jsontext.encode(content).decode(), {"Content-Type": JSON}, status)


def check_size(path: str, size: int) -> None:
    most = limits.FILE_REQUEST_BYTES if path == FILE_PATH else limits.REQUEST_BYTES
    if size > most:
        raise TooLarge(
            f"The request is larger than the limit of {most / 2**20:.2g} MB.",
            "Send less in one call.",
        )


def check_request(request: Request) -> None:
    check_size(request.path, len(request.raw_body))
    # These headers say whose memory it is, so two values for one must not be settled by chance.
    seen: dict[str, str] = {}
    for given, values in (request.to_original_event().get("multiValueHeaders") or {}).items():
        name = given.lower()
        if name in _CALLER_HEADERS and any(seen.setdefault(name, v) != v for v in values):
            raise BadInput(f"The header {name} came twice.", "Send it once.")


def json_body(request: Request) -> Any:
    body = cast(bytes, request.raw_body).removeprefix(BOM_UTF8)
    return jsontext.decode_input(body) if body and not body.isspace() else {}


def query_arguments(request: Request) -> dict[str, str]:
    return {name: text for name, text in (request.query_params or {}).items() if text}


def call_id(request: Request) -> str | None:
    """The same for a call and its retries, and for no other caller's or other call."""
    call = whole_call(request)
    return blake2b(call, digest_size=16).hexdigest() if call else None


def whole_call(request: Request) -> bytes | None:
    """All that a retry repeats. It holds the credential, so it is never stored or logged."""
    given = request.headers.get("idempotency-key")
    if not given:
        return None
    if len(given) > _LONGEST_IDEMPOTENCY_KEY:
        raise BadInput(
            f"The Idempotency-Key is longer than {_LONGEST_IDEMPOTENCY_KEY} characters.",
            "Send a random value, such as a UUID.",
        )
    headers = [request.headers.get(name) for name in _CALLER_HEADERS]
    parameters = sorted((request.uri_params or {}).items())
    call = ascii([given, request.method, request.path, parameters, headers])
    return call.encode() + cast(bytes, request.raw_body)
