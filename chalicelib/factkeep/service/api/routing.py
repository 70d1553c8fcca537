"""The route decorator. A handler's parameters say what it needs, and so what the spec shows.

service        the wired product
request        the raw request
agent, admin   the caller, which must be of that kind
project        an admin inside the path's {project}
body, query    the JSON body or the query string, parsed into the annotated model
call_id        what marks the call as a retry, if anything
any other      the path parameter of that name
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from chalice.app import Request

from factkeep.service.api import messages
from factkeep.service.api.messages import Response, json_response
from factkeep.service.bootstrap import Service
from factkeep.service.domain.inputs import parse

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Route(NamedTuple):
    method: str
    path: str
    handler: Callable[..., Any]
    needs: dict[str, Any]
    reply: Any
    documented: bool
    viewer: bool = False
    counted: bool = True

    def run(self, request: Request, open_service: Callable[[], Service]) -> Response:
        needs = self.needs
        given: dict[str, Any] = {}
        # The caller comes first: a stranger learns nothing from how their input is refused.
        if "agent" in needs:
            given["agent"] = open_service().auth.agent(request.headers)
        elif "admin" in needs:
            given["admin"] = open_service().auth.admin(request.headers)
        elif "project" in needs:
            auth, project_id = open_service().auth, (request.uri_params or {})["project"]
            given["project"] = auth.enter(auth.admin(request.headers), project_id)
        if given and not self.viewer:
            caller = given["project"].admin if "project" in given else next(iter(given.values()))
            caller.check_not_viewer()

        def handle() -> Any:
            for name, annotation in needs.items():
                if name not in given:
                    given[name] = _supply(name, annotation, request, open_service)
            return self.handler(**given)

        if "agent" in given and self.counted:
            calls, name = open_service().agent_calls, self.handler.__name__
            reply = calls.run(given["agent"], name, handle, writes=not self.viewer)
        else:
            reply = handle()
        return reply if isinstance(reply, Response) else json_response(reply)


ROUTES: list[Route] = []
"""Importing `api.routes` fills it, and `App` makes each a Chalice route."""


def route(
    method: str, path: str, *, documented: bool = True, viewer: bool = False, counted: bool = True
) -> Callable[[Handler], Handler]:
    """Only a route that says `viewer`, and so changes nothing, lets a viewer's key in.

    An agent's route is `counted` in usage and, unless it says `viewer`, in `writes_per_minute`.
    """

    def register(handler: Handler) -> Handler:
        needs = dict(handler.__annotations__)
        reply = needs.pop("return")
        ROUTES.append(Route(method, path, handler, needs, reply, documented, viewer, counted))
        return handler

    return register


def _supply(name: str, model: Any, request: Request, open_service: Callable[[], Service]) -> Any:
    match name:
        case "service":
            return open_service()
        case "request":
            return request
        case "body":
            return parse(model, messages.json_body(request))
        case "query":
            return parse(model, messages.query_arguments(request))
        case "call_id":
            return messages.call_id(request)
    # `project_id` and `agent_id` are the bare {project} and {agent}.
    return (request.uri_params or {})[name.removesuffix("_id")]
