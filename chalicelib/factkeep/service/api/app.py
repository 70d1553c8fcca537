"""The Chalice app. Every request passes through it: on Lambda, in the server and in process."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from time import perf_counter

from chalice.app import Chalice, Request

import factkeep.service.api.routes  # noqa: F401 - fills ROUTES
from factkeep.service.api.background import Background
from factkeep.service.api.errors import error_response, internal_error
from factkeep.service.api.messages import Response, check_request
from factkeep.service.api.observability import Observer
from factkeep.service.api.routing import ROUTES, Route
from factkeep.service.bootstrap import Service
from factkeep.service.domain.clock import RequestTime
from factkeep.service.domain.errors import DiskFull, FactkeepError, MethodNotAllowed, NotFound
from factkeep.service.settings import Settings

UNKNOWN_PATH = "/{proxy+}"
"""Takes each path that no route has, which API Gateway would answer with a bare 403."""
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Allow-Headers": (
        "Authorization, Content-Type, Idempotency-Key, X-User-Id, X-Thread-Id, X-Project-Id, "
        "X-Agent-Id, X-Time-Zone, MCP-Protocol-Version, Mcp-Method, Mcp-Name"
    ),
    "Access-Control-Max-Age": "600",
}

# Chalice's `current_request` is shared between threads; the request that middleware gets is not.
_request: ContextVar[Request] = ContextVar("request")


class App(Chalice):
    def __init__(self, settings: Settings, service: Service | None = None) -> None:
        # With no `env`, Chalice would change the variables of a program that embeds the service.
        super().__init__("factkeep", configure_logs=False, env={})
        self.settings = settings
        self.observer = Observer(settings)
        self.background = Background(self.service, self.observer)
        self._service = service
        self._opening = threading.Lock()
        # Every reply is text, and every body is read as JSON, whatever its content type.
        self.api.binary_types = []
        self.register_middleware(self._around_view, "http")
        for route in ROUTES:
            methods = ["GET", "HEAD"] if route.method == "GET" else [route.method]
            self.route(route.path, methods=methods, content_types=[])(self._view(route))
        self.route(UNKNOWN_PATH, content_types=[])(_no_such_route)

    def service(self) -> Service:
        """Opened on first use, so that importing the app for packaging touches no store."""
        if self._service is None:
            with self._opening:
                if self._service is None:
                    self._service = Service(self.settings)
                    self._service.flusher.start()
                    self._service.searcher.leave_backlogs()
        return self._service

    def shut_down(self) -> None:
        """Stores the usage that has been counted since the last time."""
        if self._service is not None:
            self._service.flusher.stop()

    def _view(self, route: Route) -> Callable[..., Response]:
        def view(**_: str) -> Response:
            # Chalice would turn an exception into its own 500, and log the message.
            try:
                check_request(request := _request.get())
                # The health check opens no store, but one that is open may know of a full disk.
                if route.path == "/health" and self._service and self._service.table.full():
                    raise DiskFull
                with RequestTime():
                    return route.run(request, self.service)
            except FactkeepError as error:
                return error_response(error)
            except Exception as error:
                self.observer.failure(route.path, error)
                return error_response(internal_error())

        view.__name__ = route.handler.__name__
        return view

    def _around_view(self, request: Request, call_view: Callable[[Request], Response]) -> Response:
        began = perf_counter()
        _request.set(request)
        known = request.method in self.routes[request.path]
        response = call_view(request) if known else self._other_method(request)
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers["X-Content-Type-Options"] = "nosniff"
        if self.settings.allowed_origins:
            self._allow_origin(request, response)
        took = perf_counter() - began
        self.observer.request(request, response, took)
        if self._service and (metrics := self._service.agent_calls.metrics):
            metrics.request(request.method, request.path, response.status_code, took)
        return response

    def _other_method(self, request: Request) -> Response:
        """Chalice would refuse it in its own words, with no hint."""
        if request.path == UNKNOWN_PATH:
            return _no_such_route()
        allowed = ", ".join(method for method in self.routes[request.path] if method != "HEAD")
        refusal = MethodNotAllowed("This route does not take that method.", f"Use {allowed}.")
        response = Response("", {}, 204) if request.method == "OPTIONS" else error_response(refusal)
        response.headers["Allow"] = allowed
        return response

    def _allow_origin(self, request: Request, response: Response) -> None:
        response.headers["Vary"] = "Origin"
        origin = request.headers.get("origin", "")
        if origin in self.settings.allowed_origins:
            response.headers["Access-Control-Allow-Origin"] = origin
            response.headers["Access-Control-Expose-Headers"] = "Retry-After"
            if request.method == "OPTIONS":
                response.headers.update(_PREFLIGHT)


def _no_such_route() -> Response:
    return error_response(NotFound("There is no such route.", "GET /openapi.json lists them."))
