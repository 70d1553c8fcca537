"""The one place that maps errors to statuses."""

from typing import NotRequired

from typing_extensions import TypedDict

from factkeep.service.api.messages import Response, json_response
from factkeep.service.domain import errors

_STATUSES: dict[type[errors.FactkeepError], int] = {
    errors.BadInput: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.MethodNotAllowed: 405,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Busy: 429,
    errors.RateLimited: 429,
    errors.Unavailable: 503,
    errors.DiskFull: 503,
}


class Problem(TypedDict):
    code: str
    message: str
    hint: str
    field: NotRequired[str]
    """The first input that is wrong."""
    reason: NotRequired[str]
    """How it is wrong, as a word that a form can translate."""
    limit: NotRequired[float]


class ErrorReply(TypedDict):
    error: Problem


def error_response(error: errors.FactkeepError, content: object = None) -> Response:
    at = error.at._asdict() if error.at else {}
    problem = error.as_json() | {name: part for name, part in at.items() if part is not None}
    response = json_response(content or {"error": problem}, _STATUSES.get(type(error), 500))
    response.error_code = error.code
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, errors.RateLimited):
        response.headers["Retry-After"] = str(error.retry_after)
    elif response.status_code in (429, 503):
        response.headers["Retry-After"] = "1"
    return response


def internal_error() -> errors.FactkeepError:
    return errors.FactkeepError(
        "The service failed on this call.",
        "Retry it. If it fails again, the service's log says where.",
        code="internal_error",
    )
