"""The route decorator. A handler's parameters say what it needs, and so what the spec shows.

service        the wired product
request        the raw request
agent, admin   the caller, which must be of that kind
project        an admin inside the path's {project}
body, query    the JSON body or the query string, parsed into the annotated model
call_id        what marks the call as a retry, if anything
any other      the path parameter of that name
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from chalicelib.api.messages import Request, Response, json_response
from chalicelib.bootstrap import Service
from chalicelib.domain.inputs import parse

Handler = TypeVar("Handler", bound=Callable[..., Any])

UNKNOWN = "/{proxy+}"
"""The template of every path that no route has."""
_PARAMETER = re.compile(r"\{(\w+)\}")


class Route(NamedTuple):
    method: str
    path: str
    handler: Callable[..., Any]
    needs: dict[str, Any]
    reply: Any
    documented: bool

    def run(self, request: Request, open_service: Callable[[], Service]) -> Response:
        needs = self.needs
        given: dict[str, Any] = {}
        # The caller comes first: a stranger learns nothing from how their input is refused.
        if "agent" in needs:
            given["agent"] = open_service().auth.agent(request.headers)
        elif "admin" in needs:
            given["admin"] = open_service().auth.admin(request.headers)
        elif "project" in needs:
            auth = open_service().auth
            given["project"] = auth.enter(auth.admin(request.headers), request.params["project"])
        for name, annotation in needs.items():
            if name not in given:
                given[name] = _supply(name, annotation, request, open_service)
        reply = self.handler(**given)
        return reply if isinstance(reply, Response) else json_response(reply)


ROUTES: dict[str, dict[str, Route]] = {}
"""By path template, then method. Importing `api.routes` fills it."""


def route(method: str, path: str, *, documented: bool = True) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        needs = dict(handler.__annotations__)
        reply = needs.pop("return")
        ROUTES.setdefault(path, {})[method] = Route(method, path, handler, needs, reply, documented)
        return handler

    return register


def parameters_of(path: str) -> list[str]:
    return _PARAMETER.findall(path)


def match(path: str) -> tuple[str, dict[str, str]]:
    """A path's template and parameters, as the gateway would find them."""
    path = path.rstrip("/") or "/"
    if path in ROUTES and "{" not in path:
        return path, {}
    for template, pattern in _patterns():
        if found := pattern.fullmatch(path):
            return template, found.groupdict()
    return UNKNOWN, {}


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    # A fixed segment wins over a parameter: facts/delete is not facts/{id}.
    templates = sorted((t for t in ROUTES if "{" in t), key=lambda t: (t.count("{"), len(t)))
    return [(t, re.compile(_PARAMETER.sub(r"(?P<\1>[^/]+)", t))) for t in templates]


def _supply(name: str, model: Any, request: Request, open_service: Callable[[], Service]) -> Any:
    match name:
        case "service":
            return open_service()
        case "request":
            return request
        case "body":
            return parse(model, request.json())
        case "query":
            return parse(model, {key: text for key, text in request.query.items() if text})
        case "call_id":
            return request.call_id()
    # `project_id` and `agent_id` are the bare {project} and {agent}.
    return request.params[name if name in request.params else name.removesuffix("_id")]
