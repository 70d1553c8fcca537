"""Does API Gateway's job locally: finds a path's resource, and makes the Lambda event."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from factkeep.service.api.app import UNKNOWN_PATH, App
from factkeep.service.api.routing import ROUTES

# A fixed segment wins over a parameter: facts/delete is not facts/{id}.
_RESOURCES = sorted({route.path for route in ROUTES}, key=lambda path: (path.count("{"), path))


def invoke(
    app: App,
    method: str,
    path: str,
    query: Mapping[str, list[str]] | None,
    headers: Iterable[tuple[str, str]],
    body: bytes,
) -> dict[str, Any]:
    """Returns Lambda's reply, with `statusCode`, `headers` and `body`."""
    resource, parameters = _find_resource(path)
    lists: dict[str, list[str]] = {}
    for name, value in headers:
        lists.setdefault(name, []).append(value)
    event = {
        "requestContext": {"resourcePath": resource, "httpMethod": method, "path": path},
        "pathParameters": parameters,
        "multiValueQueryStringParameters": query,
        "headers": {name: values[-1] for name, values in lists.items()},
        "multiValueHeaders": lists,
        "body": body,
        "stageVariables": None,
    }
    return app(event, None)


@lru_cache(maxsize=64)
def _find_resource(path: str) -> tuple[str, Mapping[str, str]]:
    """The route's path, such as /v1/tools/{name}, and the values of its parameters."""
    given = (path.rstrip("/") or "/").split("/")
    for resource in _RESOURCES:
        parts = resource.split("/")
        pairs = list(zip(parts, given, strict=False))
        if len(parts) == len(given) and all(a == b or (b and a[:1] == "{") for a, b in pairs):
            return resource, {name[1:-1]: value for name, value in pairs if name[:1] == "{"}
    return UNKNOWN_PATH, {}
