"""The Chalice app: API Gateway's events in and out, and the maintenance schedule."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import chalice

from chalicelib.api.handler import Api
from chalicelib.api.messages import Request
from chalicelib.api.routing import ROUTES, UNKNOWN

MAINTENANCE_SECONDS = 50

# `app.current_request` is shared between threads; what middleware is handed is not.
_current: ContextVar[chalice.app.Request] = ContextVar("request")


def make_app(api: Api) -> chalice.app.Chalice:
    app = chalice.app.Chalice("factkeep", configure_logs=False)
    # Every reply is text, and any content type is read as the route sees fit.
    app.api.binary_types = []

    def respond(**_: str) -> chalice.app.Response:
        response = api.handle(_to_request(_current.get()))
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
        return {"finished": api.service().maintenance.run(MAINTENANCE_SECONDS)}
    except Exception as error:
        api.observer.failure("maintenance", error)
        # Lambda would log the original's message.
        raise RuntimeError("The maintenance pass failed.") from None


def _to_request(event: chalice.app.Request) -> Request:
    body = event.raw_body
    return Request(
        event.method,
        event.path,
        event.uri_params or {},
        dict(event.query_params or {}),
        dict(event.headers),
        body if isinstance(body, bytes) else body.encode(),
        event.context.get("path", ""),
    )
