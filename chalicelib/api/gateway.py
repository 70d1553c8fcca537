"""The Chalice app: API Gateway's events in and out, and the maintenance schedule."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import chalice

from chalicelib.api.errors import error_response
from chalicelib.api.handler import Api
from chalicelib.api.messages import Request, Response
from chalicelib.api.routing import ROUTES, UNKNOWN, match
from chalicelib.domain.errors import BadInput

MAINTENANCE_SECONDS = 50
# Which of two would count is anyone's guess, and these say whose memory it is.
_SINGLE_HEADERS = {"authorization", "x-user-id", "x-thread-id"}

# `app.current_request` is shared between threads; what middleware is handed is not.
_current: ContextVar[chalice.app.Request] = ContextVar("request")


def make_app(api: Api) -> chalice.app.Chalice:
    app = chalice.app.Chalice("factkeep", configure_logs=False)
    # Every reply is text, and any content type is read as the route sees fit.
    app.api.binary_types = []

    def respond(**_: str) -> chalice.app.Response:
        try:
            request = _to_request(_current.get())
            response = _to_console(request) or api.handle(request)
        except BadInput as error:
            response = error_response(error)
        return chalice.app.Response(response.body.decode(), {**response.headers}, response.status)

    def carry_request(event: chalice.app.Request, proceed: Callable[[Any], Any]) -> Any:
        _current.set(event)
        # Chalice would refuse another method in its own words, with no hint.
        return proceed(event) if event.method in app.routes.get(event.path, ()) else respond()

    app.register_middleware(carry_request, "http")
    for path, methods in {**ROUTES, UNKNOWN: ["GET"]}.items():
        app.route(path, methods=[*methods, "OPTIONS"], content_types=[])(respond)
    return app


def run_maintenance(api: Api) -> dict[str, bool]:
    try:
        finished = api.service().maintenance.run(MAINTENANCE_SECONDS)
    except Exception as error:
        api.observer.failure("maintenance", error)
        # Lambda would log the original's message.
        raise RuntimeError("The maintenance pass failed.") from None
    api.observer.maintenance(finished)
    return {"finished": finished}


def single_headers(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    """By name in lower case."""
    headers: dict[str, str] = {}
    for given, value in lines:
        name = given.lower()
        if headers.setdefault(name, value) != value and name in _SINGLE_HEADERS:
            raise BadInput(f"The header {name} came twice.", "Send it once.")
    return headers


def _to_request(event: chalice.app.Request) -> Request:
    route, params = event.path, event.uri_params or {}
    if route == UNKNOWN and params:
        # The deployed gateway has no routes of its own: it passes every path on.
        route, params = match(f"/{params['proxy']}")
    lists = event.to_original_event().get("multiValueHeaders")
    body = event.raw_body
    return Request(
        event.method,
        route,
        params,
        dict(event.query_params or {}),
        single_headers((n, v) for n in lists for v in lists[n]) if lists else dict(event.headers),
        body if isinstance(body, bytes) else body.encode(),
        event.context.get("path", ""),
    )


def _to_console(request: Request) -> Response | None:
    """At /api, with no slash after the stage, the console's relative links would lose the stage."""
    if request.route == "/" and request.path[-1:] not in ("", "/"):
        return Response(308, headers={"Location": f"{request.path}/"})
    return None
