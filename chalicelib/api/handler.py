"""From a request to its response: routing, errors, CORS and the log."""

import threading
from time import perf_counter

import chalicelib.api.routes  # noqa: F401 - registers every route
from chalicelib.api.errors import error_response, internal_error, request_too_large
from chalicelib.api.messages import Request, Response
from chalicelib.api.observability import Observer
from chalicelib.api.routing import ROUTES
from chalicelib.bootstrap import Service
from chalicelib.domain import limits
from chalicelib.domain.clock import RequestTime
from chalicelib.domain.errors import FactkeepError, MethodNotAllowed, NotFound
from chalicelib.settings import Settings

_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Allow-Headers": (
        "Authorization, Content-Type, Idempotency-Key, X-User-Id, X-Thread-Id, X-Project-Id, "
        "X-Agent-Id, MCP-Protocol-Version, Mcp-Method, Mcp-Name"
    ),
    "Access-Control-Max-Age": "600",
}


class Api:
    def __init__(self, settings: Settings, service: Service | None = None) -> None:
        self.settings = settings
        self.observer = Observer(settings)
        self._service = service
        self._opening = threading.Lock()

    def service(self) -> Service:
        """Opened on first use, so that importing the app for packaging touches no store."""
        if self._service is None:
            with self._opening:
                self._service = self._service or Service(self.settings)
        return self._service

    def handle(self, request: Request) -> Response:
        began = perf_counter()
        try:
            with RequestTime():
                response = self._route(request)
        except FactkeepError as error:
            response = error_response(error)
        except Exception as error:
            self.observer.failure(request.route, error)
            response = error_response(internal_error())
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers["X-Content-Type-Options"] = "nosniff"
        if self.settings.allowed_origins:
            self._allow_origin(request, response)
        self.observer.request(request, response, perf_counter() - began)
        return response

    def _route(self, request: Request) -> Response:
        methods = ROUTES.get(request.route)
        if methods is None:
            raise NotFound("There is no such route.", "GET /openapi.json lists the routes.")
        if len(request.body) > limits.REQUEST_BYTES:
            raise request_too_large()
        if route := methods.get("GET" if request.method == "HEAD" else request.method):
            return route.run(request, self.service)
        allowed = ", ".join(methods)
        if request.method == "OPTIONS":
            response = Response(204)
        else:
            response = error_response(
                MethodNotAllowed("This route does not take that method.", f"Use {allowed}.")
            )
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
